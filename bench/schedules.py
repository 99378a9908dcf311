"""What lifting and pruning save on the cascade: python bench/schedules.py LIFTCRF TRAINING VALIDATION OUT PART [--also DATA]

TRAINING and VALIDATION are lists of pairs. The runs are timed, so give each a core of its own. The same call resumes.

credit   compares the four schedules that split the credit, each beside its control of equal cost.
lifting  compares ways to lift with pruned training throughout, and with stopping that early.
others   does so for the LIFT paper's clusters, and for a switch that waits until the loss levels off.

Each run has the whole decay of its rate, so times are those of whole runs, and not of points on a curve. OUT/PART has the report.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

SEEDS, STUDENT = 3, 4.303  # the second is the factor of their 95% interval
STEPS = {"credit": 300, "lifting": 1600, "others": 500}
Phases = list[tuple[str, float]]  # each level and its options, with its share of the steps
PARTS: dict[str, dict[str, Phases]] = {
    "credit": {
        "unpruned": [("unpruned", 1)],
        "pruned": [("ground", 1)],
        "lifted, then unpruned": [("blocks2", 0.5), ("unpruned", 0.5)],
        "lifted, then pruned": [("blocks2", 0.5), ("ground", 0.5)],
        "the same, twice as long": [("blocks2", 1), ("ground", 1)],
    },
    "lifting": {
        "pruned": [("ground", 1)],
        "stopped early": [("ground", 0.7)],
        "a third lifted": [("blocks2", 1 / 3), ("ground", 2 / 3)],
        "two thirds lifted": [("blocks2", 2 / 3), ("ground", 1 / 3)],
        "both coarse scales": [("blocks4", 0.25), ("blocks2", 0.35), ("ground", 0.4)],
        "mixed": [("blocks2", 1 / 12), ("ground", 1 / 60)] * 8 + [("ground", 0.2)],
    },
    "others": {
        "pruned": [("ground", 1)],
        "stopped early": [("ground", 0.8)],
        "the paper's clusters": [("top1+connected", 1 / 3), ("ground", 2 / 3)],
        "adaptive": [("blocks2:gain=10", 1), ("ground", 2 / 3)],
    },
}


class Row(NamedTuple):
    name: str
    seconds: np.ndarray  # of each seed's stage 2
    models: list[Path]
    scores: str


def phase(level: str, steps: int) -> str:
    name, *options = level.split(":")
    return ":".join([name, f"{steps}steps", *options])


def compare(options: argparse.Namespace) -> list[Row]:
    out, controls = options.out / options.part, SEEDS if options.part == "credit" else 0
    flags = ["--data", options.training, "--data", options.validation, "--val-list", options.validation, "--out", out, "--threads", 1]
    flags += ["--seeds", SEEDS, "--control-seeds", controls, "--crops-per-pair", 1, "--set", "validate_every=0"]
    for name, phases in PARTS[options.part].items():
        flags += ["--schedule", name + "=" + ",".join(phase(level, round(share * options.steps)) for level, share in phases)]
    rows = []
    for arm in json.loads(subprocess.check_output([options.program, "compare", "--json", *map(str, flags)]))["schedules"]:
        logs = [[epoch["seconds"] for epoch in run["log"] if epoch["stage"] == 2] for run in arm["runs"]]
        seconds = np.array([sum(sum(parts.values()) - parts["validation"] for parts in log) for log in logs])
        scores = f"bad3 {arm['bad3']:.2f}, bad1 {arm['further']['bad1']:.2f}"
        rows.append(Row(arm["name"], seconds, [out / run["folder"] for run in arm["runs"]], scores))
    return rows


def share(row: Row, reference: Row) -> str:
    logs = np.log(row.seconds / reference.seconds)
    half = STUDENT * logs.std(ddof=1) / np.sqrt(SEEDS)
    low, middle, high = np.exp(logs.mean() + np.array([-half, 0, half]))
    return f"{middle:.2f} ({low:.2f} to {high:.2f})"


def scored(program: str, row: Row, data: str) -> str:
    calls = ([program, "eval", "--json", "--split=all", "--data", data, "--model", str(model)] for model in row.models)
    scores = [json.loads(subprocess.check_output(call)) for call in calls]
    return ", ".join(f"{figure} {np.mean([score[figure] for score in scores]):.2f}" for figure in ("bad3", "bad2"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("program", "training", "validation"):
        parser.add_argument(name)
    parser.add_argument("out", type=Path)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--steps", type=int, help=f"of a whole run; by default {STEPS}")
    parser.add_argument("--also", metavar="DATA", help="score each row on these pairs too")
    options = parser.parse_args()
    options.steps = options.steps or STEPS[options.part]
    rows = compare(options)
    for row in rows:
        also = f"; on {options.also} {scored(options.program, row, options.also)}" if options.also else ""
        print(f"{row.name:48} {row.scores}, {row.seconds.mean():4.0f} s, {share(row, rows[0])} of the first row's{also}")


if __name__ == "__main__":
    main()
