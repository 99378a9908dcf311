"""The structured hinge as a PyTorch loss, which trains any network through a lift schedule."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from .._library import FilePath, Setting
from ._schedule import Margin, Scheduled, Step, broadcast, nearest_labels, truth_of


class StructuredHinge(Scheduled):
    """The loss of a structured SVM: the most by which any labelling x violates E(x) >= E(truth) + margin(x).

    It is a mean over each sample's nodes with truth, and then over the batch. liftcrf's trainer finds x at the level
    that the schedule gives, such as "top1+connected:3,ground:3". With no schedule, the level is "unpruned".
    An approximate level may miss the worst x, so the value is a lower estimate, and can be negative.

    Each call in training mode is one step, and `steps_per_epoch` of them are an epoch. Call this module's `eval()`
    before validating, since `no_grad` alone still counts a step. The state_dict holds the position in the schedule and the pruner.
    A call that `torch.utils.checkpoint` repeats is no further step. With `torch.distributed` and a schedule that has a gain,
    every rank must take each step, and all follow the first rank.

    If the weights or the pairwise table need a gradient, a second solve finds a labelling of low energy near the truth, as in the trainer.
    It fills the gaps, and may change known labels. Their gradient then compares x with that labelling.
    With latent=False it is the exact derivative of the loss.
    """

    def __init__(
        self,
        schedule: FilePath | None = None,
        *,
        steps_per_epoch: int | None = None,
        margin: Margin | float = 1,
        class_weights: ArrayLike | None = None,
        cost_matrix: ArrayLike | None = None,
        solver: str | None = None,
        iterations: int | None = None,
        pruning_lambda: float | None = None,
        pruning_refit: int | None = None,
        rate: float | None = None,
        decay: float | None = None,
        latent: bool = True,
        memory: str | int | None = None,
    ) -> None:
        settings: dict[str, Setting] = {
            "schedule": schedule,
            "steps_per_epoch": steps_per_epoch,
            "solver": solver,
            "iterations": iterations,
            "pruning": {"lambda": pruning_lambda, "refit": pruning_refit},
            "rate": rate,
            "decay": decay,
            "memory": memory,
        }
        super().__init__(margin, class_weights, cost_matrix, settings)
        self.latent = latent

    def forward(
        self,
        unary: Tensor,
        truth: Tensor | ArrayLike,
        pairwise: Tensor | ArrayLike,
        *,
        weights_x: Tensor | ArrayLike | None = None,
        weights_y: Tensor | ArrayLike | None = None,
        edges: Tensor | ArrayLike | None = None,
        weights: Tensor | ArrayLike | None = None,
        clusters: Tensor | ArrayLike | None = None,
    ) -> Tensor:
        """Returns the loss of a batch of CRFs, on the device of `unary`. The arrays are those of `liftcrf.solve`.

        Grids have unary (B, H, W, L) and truth (B, H, W), and optionally weights_x (B, H, W-1) and weights_y (B, H-1, W).
        Other graphs have unary (B, N, L), truth (B, N), edges (B, M, 2), and optionally weights (B, M).
        Weights and edges are broadcast to those shapes. Unaries are costs, so lower is better, and pairwise is (L, L).
        Truth may lie between two labels. It is unknown where it is NaN or outside 0 to L-1.
        At the level "clusters", the nodes that have one number in `clusters`, such as a superpixel's, share a label.
        """
        crf = batch_of(unary, truth, pairwise, weights_x, weights_y, edges, weights)
        learnt = torch.is_grad_enabled() and any(t.requires_grad for name, t in crf.items() if name not in ("unary", "truth"))
        costs, class_weights = self._costs(unary.shape[-1])
        if self._class_weights is not None or self._cost_matrix is not None:
            crf["costs"] = (class_weights[:, None] * costs).expand(len(unary), -1, -1)
        if clusters is not None:
            crf["clusters"] = clusters_of(clusters, crf["truth"].shape)
        place, new = self._begin(unary, crf["truth"])
        level = place.texts["level"]
        if level == "cross-entropy":
            loss = cross_entropy(unary, crf["truth"].to(unary.device), class_weights.to(unary.device))
            if new:
                self._end(Step(level, unary.argmin(-1), unary[0, ..., 0].numel(), 100, 0), loss.detach())
            return loss
        answer = self._call(place.texts["state"], {name: array_of(t) for name, t in crf.items()}, latent=self.latent and learnt)

        # The labellings are fixed now, so autograd differentiates the difference of their energies.
        x = {name: torch.from_numpy(a).to(unary.device, torch.long).view(unary.shape[:-1]) for name, a in answer.integers.items()}
        if new:
            figures = {name: float(values.sum()) for name, values in answer.doubles.items()}
            solved = max(int(np.count_nonzero(answer.doubles["known"])), 1)
            self._end(Step(level, x["solution"], figures["clusters"] / solved, figures["active_ratio"] / solved, figures["work"]), answer)
        dtype = torch.promote_types(unary.dtype, torch.float32)
        paid = unary.gather(-1, torch.stack([x["truth"], x["solution"]], -1)).to(dtype)
        unary_part = torch.where(x["truth"] != x["solution"], paid[..., 0] - paid[..., 1], 0).flatten(1).sum(1)
        pairwise_part = pairwise_difference(crf, x["truth"], x["solution"])
        if "latent" in x:
            ramp = pairwise_difference(crf, x["latent"], x["solution"])
            pairwise_part = pairwise_part.detach() + (ramp - ramp.detach())
        margin, known = (torch.as_tensor(answer.doubles[name], dtype=dtype, device=unary.device) for name in ("margin", "known"))
        return ((unary_part + pairwise_part + margin) / known.clamp(min=1)).mean()


def cross_entropy(unary: Tensor, truth: Tensor, class_weights: Tensor) -> Tensor:
    """Unaries are negated logits, unless they are negated probabilities."""
    scores = -unary.flatten(0, -2).float()
    if scores.min() >= 0 and (scores.sum(1) - 1).abs().max() < 0.01:
        scores = scores.clamp(min=1e-30).log()
    labels, known = nearest_labels(truth.flatten(), len(class_weights))
    total = F.cross_entropy(scores, labels.masked_fill(~known, -1), class_weights, ignore_index=-1, reduction="sum")
    return total / (class_weights[labels] * known).sum().clamp(min=1e-20)


def clusters_of(given: Tensor | ArrayLike, shape: torch.Size) -> Tensor:
    clusters = torch.as_tensor(given)
    if clusters.is_floating_point() or clusters.shape not in (shape, shape[1:]):
        raise ValueError(f"clusters is {clusters.dtype} of shape {tuple(clusters.shape)}; it must hold integers, in the truth's shape {tuple(shape)}")
    return clusters.expand(shape)


def batch_of(
    unary: Tensor,
    truth: Tensor | ArrayLike,
    pairwise: Tensor | ArrayLike,
    weights_x: Tensor | ArrayLike | None,
    weights_y: Tensor | ArrayLike | None,
    edges: Tensor | ArrayLike | None,
    weights: Tensor | ArrayLike | None,
) -> dict[str, Tensor]:
    """Returns the arrays of the CRFs by name, on one device, each with the batch as its first axis."""
    crf = {"unary": unary, "truth": truth_of(unary, truth, 3, 4)}

    def add(name: str, given: Tensor | ArrayLike | None, *shape: int) -> None:
        crf[name] = broadcast(name, 1 if given is None else given, unary, *shape)

    labels = unary.shape[-1]
    if (table := tuple(torch.as_tensor(pairwise).shape)) != (labels, labels):
        raise ValueError(f"pairwise has the shape {table} and must have {(labels, labels)}")
    add("pairwise", pairwise, labels, labels)
    if unary.ndim == 4 and edges is None and weights is None:
        height, width = unary.shape[1:3]
        add("weights_x", weights_x, height, width - 1)
        add("weights_y", weights_y, height - 1, width)
    elif unary.ndim == 3 and edges is not None and weights_x is None and weights_y is None:
        ends = torch.as_tensor(edges)
        if ends.ndim < 2 or ends.shape[-1] != 2 or ends.shape[:-2] not in ((), (1,), (len(unary),)) or ends.is_floating_point():
            raise ValueError(f"edges is {ends.dtype} of shape {tuple(ends.shape)}; it must hold integers, in the shape (M, 2) or (B, M, 2)")
        crf["edges"] = ends.to(unary.device, torch.long).expand(len(unary), -1, -1)
        add("weights", weights, ends.shape[-2])
    else:
        raise ValueError("unary (B, H, W, L) goes with weights_x and weights_y, and unary (B, N, L) with edges and weights")
    return crf


def array_of(tensor: Tensor) -> NDArray[np.generic]:
    """A float32 tensor on the CPU is not copied."""
    return (tensor.detach().float() if tensor.is_floating_point() else tensor).numpy(force=True)


def pairwise_difference(crf: dict[str, Tensor], a: Tensor, b: Tensor) -> Tensor:
    """Returns, for each sample, the pairwise energy of the labelling a less that of b."""
    table = crf["pairwise"][0].nan_to_num(posinf=0)  # the loss is finite, so an infinite cost is on edges of weight 0 alone

    def distances(x: Tensor) -> dict[str, Tensor]:
        if "edges" in crf:
            return {"weights": table[x.gather(1, crf["edges"][..., 0]), x.gather(1, crf["edges"][..., 1])]}
        return {"weights_x": table[x[:, :, :-1], x[:, :, 1:]], "weights_y": table[x[:, :-1], x[:, 1:]]}

    of_a, of_b = distances(a), distances(b)
    return torch.cat([(crf[name] * (of_a[name] - of_b[name])).flatten(1) for name in of_a], 1).sum(1)
