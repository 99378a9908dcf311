"""Runs a list of liftcrf's ops in PyTorch. The methods of Graph in the Go package nn define what each computes.

Each tensor has the op's own shape, after an axis for the batch.
"""

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ._chains import min_marginals


class Op(NamedTuple):
    kind: str
    a: SimpleNamespace  # the attributes, by their names in nn/internal/op
    inputs: Sequence[int]
    outputs: Sequence[int]
    shape: Sequence[int]  # of the first output
    freed: Sequence[int]  # the inputs that no later op reads


def read(listing: Sequence[SimpleNamespace]) -> list[Op]:
    last_reader = {array: k for k, op in enumerate(listing) for array in op.inputs or ()}
    ops = []
    for k, op in enumerate(listing):
        inputs = op.inputs or ()
        ops.append(Op(op.kind, op.attributes, inputs, op.outputs, op.shape, [array for array in set(inputs) if last_reader[array] == k]))
    return ops


def run(ops: Sequence[Op], parameters: Mapping[str, Tensor], images: Mapping[str, Tensor]) -> Tensor:
    """Returns the last op's output."""
    first = images["left"]
    arrays: dict[int, Tensor] = {}
    for op in ops:
        if op.kind == "Image":
            out: Tensor | tuple[Tensor, ...] = images[op.a.Name]
        elif op.kind == "Parameter":
            out = parameters[op.a.Name][None]
        elif op.kind == "Number":
            out = first.new_full((1, *op.shape), op.a.Value)
        elif op.kind == "Convolution":
            out = convolution(op, *(arrays[array] for array in op.inputs))
        else:
            out = KINDS[op.kind](op, *(arrays[array].expand(len(first), *arrays[array].shape[1:]) for array in op.inputs))
        arrays.update(zip(op.outputs, out if isinstance(out, tuple) else (out,)))
        for array in op.freed:
            del arrays[array]
    return arrays[ops[-1].outputs[0]]


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"": lambda x: x, "relu": torch.relu, "tanh": torch.tanh}

FUNCTIONS: dict[str, Callable[[Tensor, float, float], Tensor]] = {
    "affine": lambda x, a, b: a * x + b if b else a * x,
    "clamp": lambda x, a, b: x.clamp(a, b),
    "inside": lambda x, a, b: ((a < x) & (x < b)).to(x.dtype),
    "exp": lambda x, a, b: x.clamp(-30, 80).exp(),
    "log": lambda x, a, b: (x + a).log(),
    "reciprocal": lambda x, a, b: (x + a).reciprocal(),
}

OPERATIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {"plus": torch.add, "minus": torch.sub, "times": torch.mul}


def convolution(op: Op, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Under autocast only products have fewer bits, since the other ops hold labels and disparities."""
    a, before = op.a, op.a.Lead * op.a.Dilation
    below, right = ((op.shape[k] - 1) * a.Stride + (a.Kernel - 1) * a.Dilation + 1 - before - x.shape[k + 1] for k in range(2))
    padded = F.pad(x, (0, 0, 0, max(right - before, 0), 0, max(below - before, 0))) if max(below, right) > before else x
    out = F.conv2d(padded.permute(0, 3, 1, 2), weight[0], bias[0], a.Stride, before, a.Dilation)
    return ACTIVATIONS[a.Activation](out.permute(0, 2, 3, 1)[:, : op.shape[0], : op.shape[1]]).to(x.dtype)


def window(x: Tensor, axis: int, start: int, size: int, extend: bool = False) -> Tensor:
    """Beyond x it has zeros, or if extend the nearest position."""
    length = x.shape[axis]
    if 0 <= start and start + size <= length:
        return x.narrow(axis, start, size)
    if extend:
        return x.index_select(axis, torch.arange(start, start + size, device=x.device).clamp(0, length - 1))
    before = max(-start, 0)
    padded = F.pad(x, (0, 0) * (x.ndim - 1 - axis) + (before, max(start + size - length, 0)))
    return padded.narrow(axis, start + before, size)


def add_repeated(op: Op, x: Tensor, small: Tensor) -> Tensor:
    repeated = F.interpolate(small.permute(0, 3, 1, 2), scale_factor=op.a.Factor).permute(0, 2, 3, 1)
    return x + repeated[:, : x.shape[1], : x.shape[2]]


def correlate_at(_: Op, left: Tensor, right: Tensor, labels: Tensor) -> Tensor:
    batch, height, width, channels = left.shape
    columns = torch.arange(width, device=left.device) - labels.long()
    nearest = columns.clamp(0, width - 1)
    if labels.shape[2] > 16:  # one product of the whole rows is quicker
        scores = (right @ left.transpose(2, 3)).to(left.dtype).gather(2, nearest)
    else:
        pixels, rows = right.reshape(-1, channels), width * torch.arange(batch * height, device=left.device).view(batch, height, 1, 1)
        scores = torch.stack([(left * pixels.index_select(0, at.flatten()).view(left.shape)).sum(3) for at in (rows + nearest).unbind(2)], 2)
    return scores * (columns == nearest)


def shuffle(op: Op, x: Tensor) -> Tensor:
    batch, height, count, width = x.shape
    if op.a.Inverse:
        return x.reshape(batch, height // 2, 2, count, width // 2, 2).permute(0, 1, 2, 5, 3, 4).reshape(batch, *op.shape)
    return x.reshape(batch, height, 2, 2, count // 4, width).permute(0, 1, 2, 4, 5, 3).reshape(batch, *op.shape)


def top(op: Op, x: Tensor) -> tuple[Tensor, Tensor]:
    """Of equal numbers the earlier comes first, which topk does not promise."""
    count = op.shape[1]
    places = x.detach().max(2, keepdim=True).indices if count == 1 else x.detach().argsort(dim=2, descending=True, stable=True)[:, :, :count]
    return x.gather(2, places), places


def lookup(op: Op, values: Tensor, labels: Tensor, wanted: Tensor) -> Tensor:
    _, height, _, width = values.shape
    total = torch.zeros_like(wanted)
    for v, row in enumerate(op.a.Stencil):
        for u, weight in enumerate(row):
            if weight:
                own, named = (window(window(x, 1, v - 1, height), 3, u - 1, width)[:, :, None] for x in (values, labels.detach()))
                nearness = (named - wanted.detach()[:, :, :, None]).abs_().neg_().add_(1).relu_()
                total = total.add((own * nearness).sum(3), alpha=weight)
    return total


def count(op: Op, x: Tensor) -> Tensor:
    return torch.arange(op.a.First, op.a.First + op.shape[1], dtype=x.dtype, device=x.device)[:, None].expand(len(x), *op.shape)


KINDS: dict[str, Callable[..., Tensor | tuple[Tensor, ...]]] = {
    "Activate": lambda op, x: ACTIVATIONS[op.a.Activation](x),
    "AddRepeated": add_repeated,
    "Combine": lambda op, a, b: OPERATIONS[op.a.Operation](a, b),
    "Concat": lambda op, *parts: torch.cat(parts, op.a.Axis + 1),
    "CorrelateAt": correlate_at,
    "Count": count,
    "LogSoftmax": lambda op, x: x.log_softmax(2),
    "Lookup": lookup,
    "Map": lambda op, x: FUNCTIONS[op.a.Function](x, op.a.A, op.a.B),
    "MinMarginals": lambda op, unary, costs, labels=None: min_marginals(unary, costs, labels, op.a.Axis == 2),
    "Shuffle": shuffle,
    "Sum": lambda op, x: x.sum(op.a.Axis + 1, keepdim=True),
    "Take": lambda op, x, places: x.gather(2, places),
    "Top": top,
    "Transpose": lambda op, x: x.transpose(2, 3).contiguous(),
    "UnitLength": lambda op, x: x * (x.square().sum(-1, keepdim=True) + 1e-12).rsqrt(),
    "View": lambda op, x: (x.detach() if op.a.Constant else x).reshape(len(x), *op.shape),
    "Window": lambda op, x: window(x, op.a.Axis + 1, op.a.From, op.shape[op.a.Axis], op.a.Extend),
}
