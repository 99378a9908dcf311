"""The guide's recipe beside tuned CRFs, after equally many steps: python bench/python/recipe.py

The task and the training are those of examples/pytorch/compare.py. All are scored on new images. Each seed's tuned CRFs get the
weight, and the sensitivity to contrast, that are best on those very images.
"""

import itertools
import runpy
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

import liftcrf
from liftcrf.torch import sweep

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/pytorch/compare.py"))
SEEDS, STEPS = range(1, 6), 250


def trained(level: str, seed: int, images: Tensor) -> dict[str, Tensor]:
    network = EXAMPLE["train"](liftcrf.Run(f"{level}:{STEPS}steps", seed))
    with torch.no_grad():
        return EXAMPLE["crf_of"](network, images)


def by_expansion(unary: Tensor, across: Tensor, down: Tensor) -> Tensor:
    problems = ({"unary": u, "weights_x": x, "weights_y": y} for u, x, y in zip(unary, across, down))
    return torch.stack([torch.from_numpy(s.labels) for s in liftcrf.solve_batch(problems, pairwise=1 - np.eye(4), solver="expansion")])


def main() -> None:
    torch.manual_seed(1000)
    images, classes = EXAMPLE["scenes"](32)
    smooth = F.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    steps = [smooth.diff(dim=axis).square().sum(1) for axis in (3, 2)]
    solvers = {"expansion": by_expansion, "sweep": lambda *crf: sweep(*crf).argmin(-1)}

    def error(labels: Tensor) -> float:
        return 100 * (labels != classes).float().mean().item()

    rows: dict[str, list[float]] = {}
    for seed in SEEDS:
        found = {"the recipe": error(sweep(**trained("unpruned", seed, images)).argmin(-1))}
        logits = trained("cross-entropy", seed, images)["unary"]
        found["no CRF"] = error(logits.argmin(-1))
        for (name, unary, unit), solver in itertools.product((("logits", logits, 3), ("probabilities", -(-logits).softmax(-1), 0.8)), solvers):
            settings = itertools.product((0.5, 0.7, 1, 1.4, 2, 2.8), (0, 2, 5))
            labellings = (solvers[solver](unary, *(unit * weight * (-contrast * s).exp() for s in steps)) for weight, contrast in settings)
            found[f"tuned on {name}, by {solver}"] = min(map(error, labellings))
        for name, value in found.items():
            rows.setdefault(name, []).append(value)
    for name, errors in rows.items():
        print(f"{name:37} {np.mean(errors):.2f} {np.round(errors, 2)}; the recipe makes {1 - sum(rows['the recipe']) / sum(errors):.0%} fewer")


if __name__ == "__main__":
    main()
