"""Compares lift schedules on a task that is not stereo: segmenting noisy images. The report is comparison/report.html."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import liftcrf
from liftcrf.torch import MarginalHinge, sweep


def scenes(count: int) -> tuple[Tensor, Tensor]:
    """Returns images (B, 3, H, W) and their classes (B, H, W). Each class has a colour, under heavy noise."""
    classes = F.interpolate(torch.randn(count, 4, 3, 3), 48, mode="bicubic").argmax(1)
    return torch.eye(4, 3)[classes].movedim(-1, 1) + 0.7 * torch.randn(count, 3, 48, 48), classes


def crf_of(network: nn.Module, images: Tensor, weight: float = 1) -> dict[str, Tensor]:
    out = network(images).movedim(1, -1)  # labels go last
    weights = weight * F.softplus(out[..., 4:])
    return {"unary": out[..., :4], "weights_x": weights[:, :, 1:, 0], "weights_y": weights[:, 1:, :, 1]}


def learn(network: nn.Module, optimiser: torch.optim.Optimizer, hinge: MarginalHinge) -> None:
    images, classes = scenes(2)
    optimiser.param_groups[0]["lr"] = hinge.rate
    optimiser.zero_grad()
    hinge(truth=classes, **crf_of(network, images)).backward()
    optimiser.step()


def train(run: liftcrf.Run) -> nn.Module:
    torch.manual_seed(0)
    images, classes = scenes(24)  # the same for all runs

    @torch.no_grad()
    def errors(weight: float) -> Tensor:
        return 100 * (sweep(**crf_of(network, images, weight)).argmin(-1) != classes).float().mean((1, 2))

    torch.manual_seed(run.seed)
    network = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 6, 1))
    optimiser = torch.optim.Adam(network.parameters())
    stage1, hinge = MarginalHinge("cross-entropy:50steps", rate=0.01, decay=1), MarginalHinge(run.schedule, rate=0.01)
    while not stage1.done:  # with random unaries, the edges would learn to cost nothing
        learn(network, optimiser, stage1)
    run.validate(hinge, errors)
    while not hinge.done:
        learn(network, optimiser, hinge)
        if hinge.steps % 25 == 0 or hinge.done:
            run.validate(hinge, errors)
    return network


if __name__ == "__main__":
    print(liftcrf.compare(train, {"unpruned": "unpruned:250steps", "lifted": "blocks2:125steps,unpruned:125steps"}, seeds=3, out="comparison"))
