"""Minimising the energy of a CRF."""

import functools
import math
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import Arrays, FilePath, call, library, lines_of, path_of, run_in, stoppable


@dataclass(frozen=True, eq=False)
class Solution:
    """A labelling and its energy. `lower_bound` is one that no labelling's energy is under, if the solver has proved it.

    `clusters` counts the nodes of the CRF that was solved, and `active_ratio` is the percentage of its labels that were not pruned.
    """

    labels: NDArray[np.int32]  # (H, W) or (N,)
    energy: float
    lower_bound: float | None
    status: str  # "converged" or "iteration limit"
    solver: str
    level: str
    iterations: int
    clusters: int
    active_ratio: float
    seconds: float
    min_marginals: NDArray[np.float32] | None  # in the shape of the unaries, if they were asked for


def solve(
    unary: ArrayLike,
    pairwise: ArrayLike,
    *,
    weights_x: ArrayLike | None = None,
    weights_y: ArrayLike | None = None,
    edges: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    edge_types: ArrayLike | None = None,
    cliques: ArrayLike | None = None,
    clique_sizes: ArrayLike | None = None,
    clique_weights: ArrayLike | None = None,
    clique_truncations: ArrayLike | None = None,
    label_costs: ArrayLike | None = None,
    start: ArrayLike | None = None,
    solver: str | None = None,
    iterations: int = 0,
    level: str | None = None,
    pruner: FilePath | None = None,
    min_marginals: bool = False,
    memory: str | int | None = None,
) -> Solution:
    """Minimises the energy of a CRF. The arguments are the arrays and flags of the command `liftcrf solve`.

    A grid has unary (H, W, L), pairwise (L, L), and optionally weights_x (H, W-1) and weights_y (H-1, W).
    Any other graph has unary (N, L), pairwise, edges (M, 2), and optionally weights (M,).
    An edge from i to j costs its weight times pairwise[label of i, label of j]. +Inf forbids a label or a pair.
    A single number stands for a whole array of weights.

    With no solver, one is chosen that suits the CRF. With 0 iterations, it runs until the energy stops falling.
    A level is "unpruned", "ground", "topK[+cpN][+connected]", "blocks2", "blocks4" or "unary".
    A pruner is a file from `fit_pruner` or `liftcrf ibyl fit`.
    """
    given = {
        "unary": unary,
        "pairwise": pairwise,
        "weights_x": weights_x,
        "weights_y": weights_y,
        "edges": edges,
        "weights": weights,
        "edge_types": edge_types,
        "cliques": cliques,
        "clique_sizes": clique_sizes,
        "clique_weights": clique_weights,
        "clique_truncations": clique_truncations,
        "label_costs": label_costs,
        "start": start,
    }
    arrays = Arrays([(name, array) for name, array in given.items() if array is not None])
    settings = lines_of(
        {"solver": solver, "iterations": iterations, "level": level, "pruner": pruner, "min_marginals": min_marginals, "memory": memory}
    )
    answer = stoppable(lambda stop: library().liftcrf_solve(arrays, len(arrays.values), settings, stop)).warn()
    numbers, texts = answer.numbers, answer.texts
    return Solution(
        labels=answer.integers["labels"],
        energy=numbers["energy"],
        lower_bound=numbers["lower_bound"] if math.isfinite(numbers["lower_bound"]) else None,
        status=texts["status"],
        solver=texts["solver"],
        level=texts["level"],
        iterations=int(numbers["iterations"]),
        clusters=int(numbers["clusters"]),
        active_ratio=numbers["active_ratio"],
        seconds=numbers["seconds"],
        min_marginals=answer.singles.get("min_marginals"),
    )


def solve_batch(problems: Iterable[Mapping[str, ArrayLike | FilePath]], **common: ArrayLike | FilePath) -> list[Solution]:
    """Solves CRFs in parallel. Each problem holds arguments of `solve`, and `common` holds those that all share."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return run_in(pool, [functools.partial(solve, **{**common, **problem}) for problem in problems])  # type: ignore[arg-type]


def fit_pruner(
    problems: Iterable[Mapping[str, ArrayLike]],
    path: FilePath,
    *,
    pruning_lambda: float = 1,
    solver: str | None = None,
    iterations: int = 0,
    **common: ArrayLike,
) -> Path:
    """Fits a pruner as `liftcrf ibyl fit` does, and returns the file that it wrote, for `solve(..., pruner=path)`.

    The problems are as for `solve_batch`, and of one kind. A larger lambda prunes fewer labels.
    """
    whole = [{**common, **problem} for problem in problems]
    arrays = {f"{k}/{name}": array for k, problem in enumerate(whole) for name, array in problem.items()}
    request = {"problems": len(whole), "path": os.fsdecode(path_of(path)), "lambdas": [pruning_lambda], "solver": solver, "iterations": iterations}
    call("fit pruner", arrays, request).warn()
    return Path(path)
