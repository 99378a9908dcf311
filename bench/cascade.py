"""What the cascade owes to its CRFs: python bench/cascade.py LIFTCRF TRAINING VALIDATION OUT

TRAINING and VALIDATION are data sets. Each row is trained with three seeds for about the same time, on one thread, and as many
runs share the machine as it has cores. Finished runs in OUT are reused.
"""

import json
import os
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

SEEDS = (1, 2, 3)
CASCADE = "--preset cascade --pretrain-epochs 0 --set augmentation.scenes=0"
ROWS = {  # an epoch is one crop from each pair
    "cascade": f"{CASCADE} --schedule ground:18",
    "no CRF, then a tuned one": f"{CASCADE} --schedule unary:20 --set retune=true",
    "fixed edge costs": f"{CASCADE} --schedule ground:18 --set design.fixed_edges=true",
    "pyramid": "--preset pyramid --epochs 19",
}


class Run(NamedTuple):
    seconds: float  # of the processor, for all of train
    weight: float  # the pairwise one
    wrong: list[float]  # the pixels of each validation pair
    pixels: list[int]


def measure(row: str, seed: int) -> Run:
    program, training, validation, out = sys.argv[1:]
    folder = Path(out) / f"{list(ROWS).index(row)}-{seed}"
    timed = folder.with_suffix(".seconds")
    if not timed.exists():
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        flags = f"--val none --crops-per-pair 1 --threads 1 --seed {seed} {ROWS[row]}".split()
        subprocess.run([program, "train", "--data", training, "--out", folder, *flags], check=True, capture_output=True)
        timed.write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before))
    flags = ["--split", "all", "--per-pair", "--json", "--threads", "1"]
    scores = json.loads(subprocess.check_output([program, "eval", "--model", folder / "model.safetensors", "--data", validation, *flags]))
    pairs = scores["per_pair"]
    wrong = [p["bad3"] / 100 * p["pixels"] for p in pairs]
    return Run(float(timed.read_text()), scores["inference"]["pairwise"]["weight"], wrong, [p["pixels"] for p in pairs])


def removed(ours: list[Run], theirs: list[Run]) -> str:
    """The share of their errors that we do not make, with a 95% interval from resampling the seeds and the pairs."""
    a, b = (np.array([run.wrong for run in runs]) for runs in (ours, theirs))
    random = np.random.default_rng(1)
    shares = []
    for _ in range(10000):
        cells = np.ix_(*(random.integers(n, size=n) for n in a.shape))
        shares.append(100 * (1 - a[cells].sum() / b[cells].sum()))
    low, high = np.percentile(shares, [2.5, 97.5])
    return f"{100 * (1 - a.sum() / b.sum()):.0f}% ({low:.0f} to {high:.0f})"


def main() -> None:
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        jobs = {(row, seed): pool.submit(measure, row, seed) for seed in SEEDS for row in ROWS}
        rows = {row: [jobs[row, seed].result() for seed in SEEDS] for row in ROWS}
    for row, runs in rows.items():
        bad3 = [100 * sum(run.wrong) / sum(run.pixels) for run in runs]
        seconds, weights = np.mean([run.seconds for run in runs]), [run.weight for run in runs]
        print(f"{row}: bad3 {np.mean(bad3):.2f} {np.round(bad3, 2)} in {seconds:.0f} s, weights {weights};", end=" ")
        print(f"the cascade removes {removed(rows['cascade'], runs)}")


if __name__ == "__main__":
    main()
