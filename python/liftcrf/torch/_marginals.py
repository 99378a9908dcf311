"""A grid CRF as a layer, and the structured hinge on its min-marginals."""

import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor

from .._library import FilePath
from ._chains import min_marginals
from ._schedule import Margin, Scheduled, Step, broadcast, nearest_labels, truth_of

FORBIDDEN = 1e30  # stands for an infinite unary, whose differences would be NaN
LEVELS = ("unpruned", "ground", "blocks2", "blocks4", "unary", "cross-entropy")


def sweep(unary: Tensor, weights_x: Tensor | ArrayLike = 1, weights_y: Tensor | ArrayLike = 1) -> Tensor:
    """Returns the min-marginals (B, H, W, L) of a grid CRF. `argmin(-1)` of those is its labelling.

    A min-marginal is the least energy of a labelling that has a label at a pixel, less a constant for each pixel. It is exact on a
    spanning tree of the pixel, and approximate on the grid. All three arguments have a gradient.

    unary (B, H, W, L) holds costs, so lower is better. weights_x (B, H, W-1) and weights_y (B, H-1, W) are what two neighbours pay
    if their labels differ, and must not be negative. For labels that have an order, give them a last axis of three: the rise, the
    fall and the cap. A jump of j labels, to the right or down, then costs min(max(rise * j, -fall * j), cap).
    """
    return swept(*planes_of(unary, weights_x, weights_y)).transpose(2, 3)


def planes_of(unary: Tensor, weights_x: Tensor | ArrayLike, weights_y: Tensor | ArrayLike) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the unaries, and the three costs of the edge to each pixel's left and above it, all as (B, H, count, W)."""
    if unary.ndim != 4 or unary.numel() == 0:
        raise ValueError(f"unary has the shape {tuple(unary.shape)} and must have (B, H, W, L); unary.movedim(1, -1) puts a network's channels last")
    _, height, width, _ = unary.shape

    def costs(name: str, given: Tensor | ArrayLike, rows: int, columns: int) -> Tensor:
        ordered = torch.as_tensor(given).ndim == 4
        weights = broadcast(name, given, unary, rows, columns, 3) if ordered else broadcast(name, given, unary, rows, columns)[..., None]
        if weights.is_cpu and weights.numel() and not (weights.amin() >= 0 and weights.amax() < torch.inf):  # a GPU would have to be waited for
            raise ValueError(f"{name} must hold finite numbers that are not negative, such as those of softplus")
        return F.pad(weights.transpose(2, 3), (width - columns, 0, 0, 0, height - rows, 0)).expand(-1, -1, 3, -1).contiguous()

    planes = unary.transpose(2, 3).to(torch.promote_types(unary.dtype, torch.float32)).contiguous()
    if planes.is_cpu and not planes.amin() > -torch.inf:
        raise ValueError("unary has a cost that is NaN or -Inf")
    if not planes.is_cpu or planes.amax() > FORBIDDEN:
        planes = planes.clamp(max=FORBIDDEN)
    return planes, costs("weights_x", weights_x, height, width - 1), costs("weights_y", weights_y, height - 1, width)


def swept(unary: Tensor, across: Tensor, down: Tensor, labels: Tensor | None = None) -> Tensor:
    """This is Graph.Sweep of the Go package nn: both orders, with doubled costs in the second pass."""
    rows_first = min_marginals(min_marginals(unary, across, labels, True), 2 * down, labels, False)
    columns_first = min_marginals(min_marginals(unary, down, labels, False), 2 * across, labels, True)
    return torch.lerp(rows_first, columns_first, 0.5)


def block_sums(planes: Tensor, rows: int, columns: int) -> Tensor:
    planes = F.pad(planes, (0, -planes.shape[3] % columns, 0, 0, 0, -planes.shape[1] % rows))
    return sum(planes[:, y::rows, :, x::columns] for y in range(rows) for x in range(columns))  # type: ignore[return-value]


def swept_in_blocks(unary: Tensor, across: Tensor, down: Tensor, side: int) -> Tensor:
    """Returns the min-marginals of the CRF in which each square shares a label, for each of its pixels."""
    lifted = block_sums(unary, side, side), block_sums(across[..., ::side], side, 1), block_sums(down[:, ::side], 1, side)
    return swept(*lifted) / side**2


def enlarged(planes: Tensor, side: int, like: Tensor) -> Tensor:
    return planes.repeat_interleave(side, 1).repeat_interleave(side, 3)[:, : like.shape[1], :, : like.shape[3]]


class MarginalHinge(Scheduled):
    """The loss with which a cascade trains its CRFs, for any network. It trains the unaries and the edges' weights through `sweep`.

    At each pixel with truth, the best labelling that has the true label must beat every labelling that has a wrong one, by the
    margin. The cross-entropy of the negated min-marginals is added to that. The loss is the mean over the batch's pixels with truth.

    The schedule's levels are "unpruned"; "blocks2" and "blocks4", where each square shares a label; "ground", where each pixel keeps
    the `keep` labels that "blocks4" ranks best; and "unary" and "cross-entropy", which have no CRF. The second has no hinge either.
    Steps are counted as by `StructuredHinge`.
    """

    def __init__(
        self,
        schedule: FilePath | None = None,
        *,
        steps_per_epoch: int | None = None,
        margin: Margin | float = 1,
        class_weights: ArrayLike | None = None,
        cost_matrix: ArrayLike | None = None,
        keep: int = 8,
        rate: float | None = None,
        decay: float | None = None,
    ) -> None:
        super().__init__(margin, class_weights, cost_matrix, {"schedule": schedule, "steps_per_epoch": steps_per_epoch, "rate": rate, "decay": decay})
        for phase in str(self._settings["schedule"]).split(","):
            if phase.split(":")[0] not in LEVELS or "solver=" in phase:
                raise ValueError(f"MarginalHinge cannot follow {phase}: it has no solver, and the levels {', '.join(LEVELS)}")
        if keep < 2:
            raise ValueError(f"keep is {keep}, and must be at least 2")
        self.keep = keep

    def forward(self, unary: Tensor, truth: Tensor | ArrayLike, weights_x: Tensor | ArrayLike = 1, weights_y: Tensor | ArrayLike = 1) -> Tensor:
        """Takes the arguments of `sweep`, and truth (B, H, W). That counts as its nearest label, and is unknown outside 0 to L-1."""
        truth = truth_of(unary, truth, 4).to(unary.device)
        planes, across, down = planes_of(unary, weights_x, weights_y)
        costs, class_weights = (x.to(planes) for x in self._costs(unary.shape[-1]))
        place, new = self._begin(unary, truth)
        level = place.texts["level"]
        side = int(level.removeprefix("blocks")) if level.startswith("blocks") else 1

        true, known = nearest_labels(truth[:, :, None], len(costs))
        target = torch.zeros_like(planes).scatter_(2, true, class_weights[true] * known)
        if side > 1:
            target = block_sums(target, side, side)
        mass = target.sum(2, keepdim=True)
        margins = place.numbers["margin_scale"] * costs.T @ (target / mass.clamp(min=1e-20))  # a block's are the mean of its pixels'

        marginals, labels, work = self._solve(level, side, planes, across, down, true, known)
        if labels is not None:
            target, margins = target.gather(2, labels), margins.gather(2, labels)
        loss = -(marginals.neg().log_softmax(2) * target).sum()
        if level != "cross-entropy":
            augmented = margins - marginals
            truest = (margins - 1e-6 * target).min(2, keepdim=True).indices  # the label of least loss; within a slack, the true one
            loss = loss + (mass * (augmented.max(2, keepdim=True).values - augmented.gather(2, truest))).sum()
        loss = loss / mass.sum().clamp(min=1e-20)
        if new:
            best = marginals.detach().min(2, keepdim=True).indices
            best = enlarged(best, side, planes) if labels is None else labels.gather(2, best)
            _, rows, active, columns = marginals.shape
            self._end(Step(level, best[:, :, 0], rows * columns, 100 * active / len(costs), work), loss.detach())
        return loss

    def _solve(
        self, level: str, side: int, unary: Tensor, across: Tensor, down: Tensor, true: Tensor, known: Tensor
    ) -> tuple[Tensor, Tensor | None, int]:
        """Returns the min-marginals, their labels if those are pruned, and the work, which is counted as a cascade's is."""
        directions = 8
        if level in ("unary", "cross-entropy"):
            return unary, None, 0
        if level != "ground" or self.keep >= unary.shape[2]:
            marginals = swept_in_blocks(unary, across, down, side) if side > 1 else swept(unary, across, down)
            return marginals, None, 2 * directions * marginals.numel()
        with torch.no_grad():
            coarse = swept_in_blocks(unary, across, down, 4)
            ranks = enlarged(coarse, 4, unary) + unary
            ranks.scatter_(2, true, ranks.gather(2, true).masked_fill(known, -torch.inf))  # the truth stays
            labels = ranks.topk(self.keep, 2, largest=False).indices
        marginals = swept(unary.gather(2, labels), across, down, labels.to(unary.dtype))
        return marginals, labels, directions * (2 * coarse.numel() + self.keep * marginals.numel())
