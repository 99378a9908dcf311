"""What the two losses share: their margins, and their place in a lift schedule."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.utils.module_tracker import ModuleTracker

from .._library import Answer, Arrays, Setting, library, lines_of, stoppable


class Margin(NamedTuple):
    """By how much a label should lose to the truth: scale * min(max(|label - truth| - slack, 0), limit).

    With the default slack and limit, every wrong label has the same margin, as classes need.
    """

    scale: float = 1
    slack: float = 0
    limit: float = 1


@dataclass(frozen=True, eq=False)
class Step:
    """What a call of a loss has solved. The figures are means over the batch, but the work is a sum."""

    level: str
    labels: Tensor  # the labelling that the loss found, in the shape of the truth
    clusters: float  # the nodes of the CRF that was solved
    active_ratio: float  # the percentage of its labels that were not pruned
    work: float  # counted in steps of the solver, and not timed


class Scheduled(torch.nn.Module):
    """A loss that follows a schedule. The library holds no state of it, and gets that with each call."""

    level: str  # of the next step
    rate: float  # the learning rate that the trainer would take for the next step, from `rate`, `decay` and the schedule
    done: bool  # the schedule has ended; further steps keep to its last level

    last: Step | None = None  # of the last call
    steps: int = 0  # that this object has taken
    work: float = 0  # of those steps

    def __init__(
        self, margin: Margin | float, class_weights: ArrayLike | None, cost_matrix: ArrayLike | None, settings: Mapping[str, Setting]
    ) -> None:
        super().__init__()
        if not isinstance(margin, Margin) and np.ndim(margin) != 0:
            raise ValueError(f"the margin is {margin}; give one number, or Margin(scale, slack, limit). For class weights, give class_weights")
        self._margin = Margin(*np.atleast_1d(margin).tolist())
        self._class_weights, self._cost_matrix = checked("class_weights", class_weights, 1), checked("cost_matrix", cost_matrix, 2)
        if self._cost_matrix is not None and (self._cost_matrix.diagonal().any() or self._margin[1:] != Margin()[1:]):
            raise ValueError("cost_matrix must have zeros on its diagonal, and takes the place of the margin's slack and limit")
        self._settings: dict[str, Setting] = {**settings, "margin": self._margin._asdict()}
        self._recent: deque[tuple[Tensor, Answer]] = deque(maxlen=256)  # a few values of each call, and the place that it met
        self._move_to(self._call(""))

    def get_extra_state(self) -> Tensor:
        return torch.frombuffer(bytearray(self._place.texts["state"].encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        self._move_to(self._call(bytes(state.tolist()).decode()))

    def extra_repr(self) -> str:
        return f"{self._settings['schedule']}, at {self.level}"

    def _costs(self, labels: int) -> tuple[Tensor, Tensor]:
        """Returns the margin of each label (a column) for each truth (a row) at the scale 1, and the weight of each truth."""
        apart = (torch.arange(labels) - torch.arange(labels)[:, None]).abs().float()
        costs = (apart - self._margin.slack).clamp(0, self._margin.limit) if self._cost_matrix is None else self._cost_matrix
        weights = torch.ones(labels) if self._class_weights is None else self._class_weights
        if len(costs) != labels or len(weights) != labels:
            raise ValueError(f"the unaries have {labels} labels, and class_weights or cost_matrix has another number")
        return costs, weights

    def _begin(self, unary: Tensor, truth: Tensor) -> tuple[Answer, bool]:
        """Returns a call's place in the schedule, and whether the call is new. One that the backward pass repeats gets its first place."""
        mark = torch.cat([spread_over(unary), spread_over(truth).to(unary.device)])
        if ModuleTracker().is_bw and self._recent:
            _, place = min(reversed(self._recent), key=lambda call: (call[0] - mark).abs().sum().item())  # a GPU may round otherwise
            return place, False
        self._recent.append((mark, self._place))
        return self._place, True

    def _end(self, step: Step, outcome: Answer | Tensor) -> None:
        """Ends a new call. The outcome is the library's answer if that has solved the step, and else the loss."""
        self.last = step
        if not self.training:
            return
        adaptive = "gain" in str(self._settings["schedule"])
        if isinstance(outcome, Tensor):  # only a gain reads the loss, for which a GPU must be waited for
            outcome = self._call(self._place.texts["state"], loss=outcome.item() if adaptive else 0.0)
        self._move_to(outcome)
        self.steps += 1
        self.work += step.work
        if adaptive and torch.distributed.is_available() and torch.distributed.is_initialized():  # each rank has its own loss
            states = [outcome.texts["state"]]
            torch.distributed.broadcast_object_list(states, src=0)
            self._move_to(self._call(states[0]))

    def _call(self, state: str, batch: Mapping[str, NDArray[np.generic]] | None = None, **more: Setting) -> Answer:
        batch = batch or {}
        samples = len(batch["unary"]) if batch else 0
        arrays = Arrays([(name, array[k]) for k in range(samples) for name, array in batch.items()])
        settings = lines_of({**self._settings, **more})
        return stoppable(lambda stop: library().liftcrf_hinge(arrays, samples, len(batch), settings, state.encode(), stop))

    def _move_to(self, answer: Answer) -> None:
        self._place = Answer(answer.numbers, answer.texts)
        self._settings["schedule"] = answer.texts["schedule"]  # a schedule's file is read once
        self.level, self.rate, self.done = answer.texts["level"], answer.numbers["rate"], bool(answer.numbers["done"])


def checked(name: str, given: ArrayLike | None, axes: int) -> Tensor | None:
    if given is None:
        return None
    values = torch.as_tensor(given, dtype=torch.float32, device="cpu").detach().clone()
    if values.shape != values.shape[:1] * axes or not values.ndim or not (values.isfinite() & (values >= 0)).all():
        raise ValueError(f"{name} must have the shape {'(L,)' if axes == 1 else '(L, L)'}, and finite numbers that are not negative")
    return values


def spread_over(x: Tensor) -> Tensor:
    """Returns 64 finite values from all over a tensor."""
    places = torch.arange(64, device=x.device) * (x.numel() - 1) // 63
    return x.detach().take(places).float().nan_to_num(posinf=0, neginf=0)


def truth_of(unary: Tensor, truth: Tensor | ArrayLike, *axes: int) -> Tensor:
    """Returns the truth as a tensor, if it suits unaries that may have so many axes."""
    truth = torch.as_tensor(truth, dtype=torch.float32)
    if unary.ndim not in axes or unary.numel() == 0 or truth.shape != unary.shape[:-1]:
        raise ValueError(
            f"unary has the shape {tuple(unary.shape)} and truth {tuple(truth.shape)}; they must be (B, H, W, L) and (B, H, W)"
            f"{', or (B, N, L) and (B, N)' if 3 in axes else ''}. unary.movedim(1, -1) puts a network's channels last"
        )
    return truth


def nearest_labels(truth: Tensor, labels: int) -> tuple[Tensor, Tensor]:
    """Returns the label nearest to each truth, or 0, and whether it is known."""
    known = (truth >= 0) & (truth <= labels - 1)
    return torch.where(known, truth + 0.5, 0).long(), known


def broadcast(name: str, given: Tensor | ArrayLike, like: Tensor, *shape: int) -> Tensor:
    """Returns an array for each sample of a batch, with the batch's device and at least float32."""
    tensor = torch.as_tensor(given, dtype=torch.promote_types(like.dtype, torch.float32), device=like.device)
    try:
        return tensor.expand(len(like), *shape)
    except RuntimeError:
        raise ValueError(f"{name} has the shape {tuple(tensor.shape)}, which does not broadcast to {(len(like), *shape)}") from None
