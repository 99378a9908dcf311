"""liftcrf's CRF solvers and stereo models, on NumPy arrays. The layers and losses for PyTorch are in liftcrf.torch."""

from ._compare import Comparison, Run, compare
from ._library import InputWarning, set_threads
from ._maps import Score, read_map, score, write_map
from ._predict import Model, Prediction, predict
from ._solve import Solution, fit_pruner, solve, solve_batch

__all__ = [
    "Comparison",
    "InputWarning",
    "Model",
    "Prediction",
    "Run",
    "Score",
    "Solution",
    "compare",
    "fit_pruner",
    "predict",
    "read_map",
    "score",
    "set_threads",
    "solve",
    "solve_batch",
    "write_map",
]
