"""What lifting and pruning save on the cascade: python bench/schedules.py LIFTCRF TRAINING VALIDATION OUT [--middlebury DATA] [--final DATA]

TRAINING and VALIDATION are lists of pairs. Run it alone on the machine, since the runs are timed.
The same call resumes. Options after -- go to `liftcrf compare`.

1. OUT/credit compares the four schedules that split the credit, each beside its control of equal cost.
2. Unpruned runs of several lengths show how soon the baseline's final bad3 can be reached without lifting or pruning.
3. Pruned runs of several lengths do the same for lifting alone, in bad3 and in detail.

Each run has the whole decay of its rate, so times are those of whole runs, and not of points on a curve.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

STUDENT = {2: 12.706, 3: 4.303, 4: 3.182, 5: 2.776}  # the factor of a 95% interval, by the number of seeds
SHARES = (0.25, 0.5, 0.75, 1)  # of the whole length


class Row(NamedTuple):
    name: str
    seconds: np.ndarray  # of each seed
    bad3: float
    bad1: float
    models: list[Path]


def compare(options: argparse.Namespace, schedules: dict[str, str], controls: bool, name: str) -> dict[str, Row]:
    """All calls share OUT/runs, and so their runs. Each keeps a copy of its report in OUT/name."""
    runs = options.out / "runs"
    flags = ["--data", options.training, "--data", options.validation, "--val-list", options.validation, "--out", runs]
    flags += ["--seeds", options.seeds, "--set", "validate_every=0"]
    flags += ["--control-seeds", options.seeds if controls else 0, *(f"--schedule={row}={spec}" for row, spec in schedules.items())]
    results = json.loads(subprocess.check_output([options.program, "compare", "--json", *map(str, flags), *options.flags]))
    (options.out / name).mkdir(exist_ok=True)
    for file in (*runs.glob("results.*"), *runs.glob("*.pdf"), runs / "report.html"):
        (options.out / name / file.name).write_bytes(file.read_bytes())
    rows = {}
    for arm in results["schedules"]:
        stages = [[epoch["seconds"] for epoch in run["log"] if epoch["stage"] == 2] for run in arm["runs"]]
        seconds = np.array([sum(sum(parts.values()) - parts["validation"] for parts in stage) for stage in stages])
        rows[arm["name"]] = Row(arm["name"], seconds, arm["bad3"], arm["further"]["bad1"], [runs / run["folder"] for run in arm["runs"]])
        if controls:
            against = arm["against_equal_cost"] or {"mean": 0, "verdict": ""}
            print(f"{arm['name']:48} bad3 {arm['bad3']:.2f}, bad1 {arm['further']['bad1']:.2f}, {seconds.mean():5.0f} s", end="")
            print(f"; {against['mean']:+.2f} from equal cost, {against['verdict']}" if against["verdict"] else "")
    return rows


def quickest(rows: dict[str, Row], prefix: str, goal: Row, detail: bool = False) -> Row | None:
    reached = (row for row in rows.values() if row.name.startswith(prefix) and row.bad3 <= goal.bad3 and (not detail or row.bad1 <= goal.bad1))
    return min(reached, key=lambda row: row.seconds.mean(), default=None)


def share(row: Row | None, reference: Row | None) -> str:
    """The interval is over the seeds' times. It leaves out the doubt as to which length is the first to be accurate enough."""
    if row is None or reference is None:
        return "no run gets there"
    logs = np.log(row.seconds / reference.seconds)
    half = STUDENT.get(len(logs), 2.571) * logs.std(ddof=1) / np.sqrt(len(logs))
    low, middle, high = np.exp(logs.mean() + np.array([-half, 0, half]))
    return f"{row.name} takes {middle:.2f} ({low:.2f} to {high:.2f}) of the time of {reference.name}"


def scored(options: argparse.Namespace, row: Row, data: str, figure: str) -> str:
    calls = ([options.program, "eval", "--json", "--split=all", "--data", data, "--model", model] for model in row.models)
    scores = [json.loads(subprocess.check_output(call))[figure] for call in calls]
    return f"{row.name} has {figure} {np.mean(scores):.2f} {np.round(scores, 2)} on {data}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("program", "training", "validation"):
        parser.add_argument(name)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=2000, help="of a whole run")
    parser.add_argument("--seeds", type=int, default=3, choices=range(2, 100), metavar="N")
    parser.add_argument("--lifted", type=float, default=0.31, help="the share of the steps at blocks2; by default the preset's")
    parser.add_argument("--middlebury", help="also score detail on these pairs")
    parser.add_argument("--final", help="confirm the lifted schedule on these pairs; give it only once")
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options = parser.parse_args(sys.argv[1:end])
    options.flags = sys.argv[end + 1 :]

    def phases(level: str, lifted: float = 0, length: float = 1) -> str:
        steps = round(length * options.steps)
        first = round(lifted * steps)
        return f"blocks2:{first}steps,{level}:{steps - first}steps" if first else f"{level}:{steps}steps"

    credit = {"unpruned": phases("unpruned"), "pruned": phases("ground")}
    credit |= {"lifted, then unpruned": phases("unpruned", options.lifted), "lifted, then pruned": phases("ground", options.lifted)}
    print("1. the credit")
    whole = compare(options, credit, True, "credit")

    kinds = {"unpruned": ("unpruned", 0), "pruned": ("ground", 0), "lifted": ("ground", options.lifted)}
    lengths = {f"{name} x{length}": phases(*kind, length) for name, kind in kinds.items() for length in SHARES}
    rows = compare(options, lengths, False, "lengths")
    print("2. to the baseline's bad3:", share(quickest(rows, "lifted", whole["unpruned"]), quickest(rows, "unpruned", whole["unpruned"])))
    for detail in (False, True):
        ours, theirs = (quickest(rows, name, whole["pruned"], detail) for name in ("lifted", "pruned"))
        print(f"3. to pruned's bad3{' and bad1' * detail}:", share(ours, theirs))
    lifted = whole["lifted, then pruned"]
    steps = round(options.steps * lifted.seconds[0] / whole["pruned"].seconds[0])
    early = compare(options, {"stopped early": f"ground:{steps}steps", "lifted": credit["lifted, then pruned"]}, False, "early")["stopped early"]
    print(f"   lifted has {lifted.bad3:.2f} and {lifted.bad1:.2f}; pruned for as long, {early.bad3:.2f} and {early.bad1:.2f} (see OUT/early)")
    for data, figure in ((options.middlebury, "bad2"), (options.final, "bad3")):
        for row in (whole["unpruned"], whole["pruned"], lifted) if data else ():
            print("  ", scored(options, row, data, figure))


if __name__ == "__main__":
    main()
