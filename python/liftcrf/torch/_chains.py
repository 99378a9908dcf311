"""The min-marginals of a grid's rows or columns. All tensors are planes, (B, H, count, W), as in the Go package nn."""

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .._library import call


def min_marginals(unary: Tensor, costs: Tensor, labels: Tensor | None, across: bool) -> Tensor:
    """The costs are the rise, fall and cap of the edge before each node. Without labels, the ith plane is label i."""
    if unary.device.type == "cpu" and unary.dtype == torch.float32:
        return Kernels.apply(unary, costs, labels, across)
    return in_pytorch(unary, costs, labels, across)


class Kernels(torch.autograd.Function):
    """liftcrf's own, which read and write the tensors' memory."""

    @staticmethod
    def forward(ctx: torch.autograd.function.FunctionCtx, unary: Tensor, costs: Tensor, labels: Tensor | None, across: bool) -> Tensor:
        unary, costs = unary.contiguous(), costs.float().contiguous()
        labels = unary.new_empty(0) if labels is None else labels.float().contiguous()
        out = torch.empty_like(unary)
        run(across, unary=unary, costs=costs, labels=labels, out=out)
        ctx.save_for_backward(unary, costs, labels)
        ctx.across = across  # type: ignore[attr-defined]
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: torch.autograd.function.FunctionCtx, d_out: Tensor) -> tuple[Tensor, Tensor, None, None]:
        unary, costs, labels = ctx.saved_tensors  # type: ignore[attr-defined]
        d_unary, d_costs = torch.empty_like(unary), torch.empty_like(costs)
        across = ctx.across  # type: ignore[attr-defined]
        run(across, unary=unary, costs=costs, labels=labels, d_out=d_out.contiguous(), d_unary=d_unary, d_costs=d_costs)
        return d_unary, d_costs, None, None


def run(across: bool, **tensors: Tensor) -> None:
    call("min-marginals", {name: t.detach().numpy() for name, t in tensors.items() if t.numel()}, {"across": across}, brief=True)


def in_pytorch(unary: Tensor, costs: Tensor, labels: Tensor | None, across: bool) -> Tensor:
    """Passes the messages of all chains, in both directions, together."""
    if labels is None:
        labels = torch.arange(unary.shape[2], dtype=unary.dtype, device=unary.device)[:, None].expand_as(unary)
    order = (3, 0, 1, 2) if across else (1, 0, 3, 2)  # node, sample, chain, plane
    own, costs, labels = (x.permute(order) for x in (unary, costs, labels))
    costs = costs[1:]
    unaries, active = (torch.stack([x, x.flip(0)], 1).unbind() for x in (own, labels))
    edges = torch.stack([costs, costs.flip(0)[..., [1, 0, 2]]], 1).unbind()  # on the way back, a rise is a fall
    messages = [torch.zeros_like(unaries[0])]
    for node, edge in enumerate(edges):
        messages.append(message(unaries[node] + messages[-1], edge, active[node], active[node + 1]))
    forth, back = torch.stack(messages).unbind(1)
    return (own + forth + back.flip(0)).permute([order.index(axis) for axis in range(4)])


def message(belief: Tensor, edge: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
    """Returns min(cap, min over k of (belief(k) + cost of the jump from k) - min over k of belief(k)) for each target."""
    rise, fall, cap = edge.split(1, -1)
    with torch.no_grad():  # only the best jump has a gradient, so autograd need not keep the others
        jumps = targets[..., :, None] - sources[..., None, :]
        best = (belief[..., None, :] + torch.maximum(rise[..., None] * jumps, -fall[..., None] * jumps)).argmin(-1)
        jump = targets - sources.gather(-1, best)
    cost = belief.gather(-1, best) + torch.where(jump > 0, rise, -fall) * jump - belief.min(-1, keepdim=True).values
    return torch.where(cost < cap, cost, cap)
