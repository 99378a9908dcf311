"""A step through liftcrf.torch.sweep, forward and back, beside the same in plain PyTorch: python bench/python/sweep.py [LABELS]

All have one thread, and the times are the processor's. The first peer is the layer's own code for other devices.
The second knows that the edges are Potts, which the layer does not use.
"""

import sys
import time
from collections.abc import Callable
from unittest import mock

import numpy as np
import torch
from torch import Tensor

import liftcrf
from liftcrf.torch import _chains, _marginals, sweep


def potts_message(belief: Tensor, edge: Tensor, _sources: Tensor, _targets: Tensor) -> Tensor:
    return torch.minimum(belief - belief.min(-1, keepdim=True).values, edge[..., 2:])


def seconds(step: Callable[[], None]) -> float:
    began = time.process_time()
    step()
    return time.process_time() - began


def measure(side: int, labels: int, rounds: int) -> None:
    crf = [torch.rand(1, *shape, requires_grad=True) for shape in ((side, side, labels), (side, side - 1), (side - 1, side))]
    upstream = torch.randn(1, side, side, labels)

    def ours() -> None:
        sweep(*crf).backward(upstream)

    plain = mock.patch.object(_marginals, "min_marginals", _chains.in_pytorch)(lambda: ours())
    potts = mock.patch.object(_chains, "message", potts_message)(lambda: plain())
    ours()
    times = np.array([[seconds(step) for step in (ours, plain, potts)] for _ in range(rounds)])
    ratios = np.median(times / times[:, :1], 0)
    print(f"{side}x{side}, {labels} labels: {1e3 * np.median(times[:, 0]):.1f} ms;", end=" ")
    print(f"PyTorch takes {ratios[1]:.1f} times that, or {ratios[2]:.1f} for Potts")


if __name__ == "__main__":
    torch.set_num_threads(1)
    liftcrf.set_threads(1)
    for side, rounds in ((64, 9), (512, 3)):
        measure(side, int(sys.argv[1]) if len(sys.argv) > 1 else 8, rounds)
