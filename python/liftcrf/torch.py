"""The structured hinge as a PyTorch loss, which trains any network through a lift schedule."""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.utils.module_tracker import ModuleTracker

from ._library import Answer, Arrays, FilePath, Setting, library, lines_of, stoppable

__all__ = ["Margin", "StructuredHinge"]


class Margin(NamedTuple):
    """By how much a label should lose to the truth: scale * min(max(|label - truth| - slack, 0), limit).

    With the default slack and limit, every wrong label has the same margin, as classes need.
    """

    scale: float = 1
    slack: float = 0
    limit: float = 1


class StructuredHinge(torch.nn.Module):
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

    level: str  # of the next step
    rate: float  # the learning rate that the trainer would take for the next step, from `rate`, `decay` and the schedule
    done: bool  # the schedule has ended; further steps keep to its last level

    def __init__(
        self,
        schedule: FilePath | None = None,
        *,
        steps_per_epoch: int | None = None,
        margin: Margin | float = 1,
        solver: str | None = None,
        iterations: int | None = None,
        pruning_lambda: float | None = None,
        pruning_refit: int | None = None,
        rate: float | None = None,
        decay: float | None = None,
        latent: bool = True,
        memory: str | int | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(margin, Margin) and np.ndim(margin) != 0:
            raise ValueError(f"the margin is {margin}; give one number, or Margin(scale, slack, limit). The loss has no class weights")
        self.latent, self._state = latent, ""
        self._recent: deque[tuple[NDArray[np.float64], str]] = deque(maxlen=256)  # a few values of each call, and the state that it met
        self._settings: dict[str, Setting] = {
            "schedule": schedule,
            "steps_per_epoch": steps_per_epoch,
            "margin": Margin(*np.atleast_1d(margin).tolist())._asdict(),
            "solver": solver,
            "iterations": iterations,
            "pruning": {"lambda": pruning_lambda, "refit": pruning_refit},
            "rate": rate,
            "decay": decay,
            "memory": memory,
        }
        self._move_to(self._call({}, self._state))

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
    ) -> Tensor:
        """Returns the loss of a batch of CRFs, on the device of `unary`. The arrays are those of `liftcrf.solve`.

        Grids have unary (B, H, W, L) and truth (B, H, W), and optionally weights_x (B, H, W-1) and weights_y (B, H-1, W).
        Other graphs have unary (B, N, L), truth (B, N), edges (B, M, 2), and optionally weights (B, M).
        Weights and edges are broadcast to those shapes. Unaries are costs, so lower is better, and pairwise is (L, L).
        Truth may lie between two labels. It is unknown where it is NaN or outside 0 to L-1.
        """
        crf = batch_of(unary, truth, pairwise, weights_x, weights_y, edges, weights)
        learnt = torch.is_grad_enabled() and any(t.requires_grad for name, t in crf.items() if name not in ("unary", "truth"))
        answer = self._solve({name: array_of(t) for name, t in crf.items()}, self.latent and learnt)

        # The labellings are fixed now, so autograd differentiates the difference of their energies.
        x = {name: torch.from_numpy(a).to(unary.device, torch.long).view(unary.shape[:-1]) for name, a in answer.integers.items()}
        dtype = torch.promote_types(unary.dtype, torch.float32)
        costs = unary.gather(-1, torch.stack([x["truth"], x["solution"]], -1)).to(dtype)
        unary_part = torch.where(x["truth"] != x["solution"], costs[..., 0] - costs[..., 1], 0).flatten(1).sum(1)
        pairwise_part = pairwise_difference(crf, x["truth"], x["solution"])
        if "latent" in x:
            ramp = pairwise_difference(crf, x["latent"], x["solution"])
            pairwise_part = pairwise_part.detach() + (ramp - ramp.detach())
        margin, known = (torch.as_tensor(answer.doubles[name], dtype=dtype, device=unary.device) for name in ("margin", "known"))
        return ((unary_part + pairwise_part + margin) / known.clamp(min=1)).mean()

    def get_extra_state(self) -> Tensor:
        return torch.frombuffer(bytearray(self._state.encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        self._move_to(self._call({}, bytes(state.tolist()).decode()))

    def extra_repr(self) -> str:
        return f"{self._settings['schedule']}, at {self.level}"

    def _solve(self, batch: dict[str, NDArray[np.generic]], latent: bool) -> Answer:
        """Takes a step, unless this call repeats an earlier one during the backward pass. That is solved as it was the first time."""
        mark = np.concatenate([spread_over(batch["unary"]), spread_over(batch["truth"])])
        if ModuleTracker().is_bw and self._recent:
            _, state = min(reversed(self._recent), key=lambda call: abs(call[0] - mark).sum())  # a GPU may round otherwise
            return self._call(batch, state, latent)
        answer = self._call(batch, self._state, latent)
        self._recent.append((mark, self._state))
        if self.training:
            self._move_to(answer)
            self._follow_first_rank()
        return answer

    def _follow_first_rank(self) -> None:
        """A gain ends a phase by the loss, and each rank has its own."""
        if torch.distributed.is_available() and torch.distributed.is_initialized() and "gain" in str(self._settings["schedule"]):
            states = [self._state]
            torch.distributed.broadcast_object_list(states, src=0)
            self._move_to(self._call({}, states[0]))

    def _call(self, batch: dict[str, NDArray[np.generic]], state: str, latent: bool = False) -> Answer:
        samples = len(batch["unary"]) if batch else 0
        arrays = Arrays([(name, array[k]) for k in range(samples) for name, array in batch.items()])
        settings = lines_of({**self._settings, "latent": latent})
        return stoppable(lambda stop: library().liftcrf_hinge(arrays, samples, len(batch), settings, state.encode(), stop))

    def _move_to(self, answer: Answer) -> None:
        self._state, self._settings["schedule"] = answer.texts["state"], answer.texts["schedule"]  # a schedule's file is read once
        self.level, self.rate, self.done = answer.texts["level"], answer.numbers["rate"], bool(answer.numbers["done"])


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
    real = torch.promote_types(unary.dtype, torch.float32)
    crf = {"unary": unary, "truth": torch.as_tensor(truth, dtype=torch.float32)}
    if unary.ndim not in (3, 4) or unary.numel() == 0 or crf["truth"].shape != unary.shape[:-1]:
        raise ValueError(
            f"unary has the shape {tuple(unary.shape)} and truth {tuple(crf['truth'].shape)}; they must be (B, H, W, L) and (B, H, W), "
            "or (B, N, L) and (B, N). unary.movedim(1, -1) puts a network's channels last"
        )

    def add(name: str, given: Tensor | ArrayLike | None, *shape: int, dtype: torch.dtype = real) -> None:
        tensor = torch.as_tensor(1 if given is None else given, dtype=dtype, device=unary.device)
        try:
            crf[name] = tensor.expand(len(unary), *shape)
        except RuntimeError:
            raise ValueError(f"{name} has the shape {tuple(tensor.shape)}, which does not broadcast to {(len(unary), *shape)}") from None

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
        if ends.ndim < 2 or ends.shape[-1] != 2 or ends.is_floating_point():
            raise ValueError(f"edges is {ends.dtype} of shape {tuple(ends.shape)}; it must hold integers, in the shape (M, 2) or (B, M, 2)")
        add("edges", ends, ends.shape[-2], 2, dtype=torch.long)
        add("weights", weights, ends.shape[-2])
    else:
        raise ValueError("unary (B, H, W, L) goes with weights_x and weights_y, and unary (B, N, L) with edges and weights")
    return crf


def array_of(tensor: Tensor) -> NDArray[np.generic]:
    """A float32 tensor on the CPU is not copied."""
    return (tensor.detach().float() if tensor.is_floating_point() else tensor).numpy(force=True)


def spread_over(array: NDArray[np.generic]) -> NDArray[np.float64]:
    """Returns 64 finite values from all over an array."""
    values = array.flat[np.linspace(0, array.size - 1, 64, dtype=int)]
    return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)


def pairwise_difference(crf: dict[str, Tensor], a: Tensor, b: Tensor) -> Tensor:
    """Returns, for each sample, the pairwise energy of the labelling a less that of b."""
    table = crf["pairwise"][0].nan_to_num(posinf=0)  # the loss is finite, so an infinite cost is on edges of weight 0 alone

    def distances(x: Tensor) -> dict[str, Tensor]:
        if "edges" in crf:
            return {"weights": table[x.gather(1, crf["edges"][..., 0]), x.gather(1, crf["edges"][..., 1])]}
        return {"weights_x": table[x[:, :, :-1], x[:, :, 1:]], "weights_y": table[x[:, :-1], x[:, 1:]]}

    of_a, of_b = distances(a), distances(b)
    return torch.cat([(crf[name] * (of_a[name] - of_b[name])).flatten(1) for name in of_a], 1).sum(1)
