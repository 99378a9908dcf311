"""The peer for the preset pyramid: the same network and loss in PyTorch, and its forward pass in ONNX Runtime.

It takes the arguments and calls of peer.py.
"""

import functools
import io
import json
import sys
import time
from collections.abc import Callable

import safetensors
import torch
import torch.nn.functional as F
from torch import Tensor

CHUNK = 32  # left cells that one matrix product matches
POOLING = 4


class Sample:
    """A file that holds the network, a crop and its target."""

    def __init__(self, path: str) -> None:
        self.file = safetensors.safe_open(path, "pt")
        width, height, self.labels, _ = json.loads(self.file.metadata()["input"])
        self.images = torch.stack([self.extra(side).view(height, width, 3) for side in ("left", "right")]).permute(0, 3, 1, 2)
        cell, label, value = self.extra("target").view(-1, 3).T
        self.cells, row = cell.long().unique(return_inverse=True)
        self.target = torch.zeros(len(self.cells), self.labels).index_put_((row, label.long()), value, accumulate=True)

    def extra(self, name: str) -> Tensor:
        return self.file.get_tensor("extra." + name)


class Network(torch.nn.Module):
    """stereo.Pyramid, for a number of labels that is a multiple of POOLING. Both images go through as one batch."""

    def __init__(self, sample: Sample) -> None:
        super().__init__()
        settings = json.loads(sample.file.metadata()["nn.networks"])[""]["settings"]
        self.sizes = {"features": len(settings["features"]), "aggregation": len(settings["aggregation"])}
        self.labels = sample.labels
        layouts = {4: torch.channels_last, 5: torch.channels_last_3d}
        tensors = {name: sample.file.get_tensor(name) for name in list(sample.file.keys()) if not name.startswith("extra.")}
        self.weights = torch.nn.ParameterDict({
            name.replace(".", "_"): t.contiguous(memory_format=layouts[t.dim()]) if name.endswith("weight") else t
            for name, t in tensors.items()
        })

    def conv(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        weight = self.weights[name + "_weight"]
        function = F.conv2d if weight.dim() == 4 else F.conv3d
        if weight.shape[-1] == 4:  # pads as for an even size
            x = F.pad(x, (0, x.shape[3] % 2, 0, x.shape[2] % 2))
        return function(x, weight, self.weights[name + "_bias"], stride, (int(weight.shape[-1]) - 1) // 2)

    def join(self, name: str, large: Tensor, small: Tensor) -> Tensor:
        repeated = F.interpolate(self.conv(name, small), scale_factor=2.0)
        return large + repeated[tuple(slice(int(n)) for n in large.shape)]

    def descend(self, part: str, first: Tensor) -> list[Tensor]:
        skips, activate = [first], torch.tanh_ if part == "features" else torch.relu_
        for i in range(1, self.sizes[part]):
            skips.append(activate(self.conv(f"{part}_skip{i}", activate(self.conv(f"{part}_down{i}", skips[-1], 2)))))
        return skips

    def features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        skips = self.descend("features", self.conv("features_skip0", self.conv("features_down0", images, 2).tanh_()).tanh_())
        for i in range(len(skips) - 2, 0, -1):
            skips[i] = self.conv(f"features_join{i}", self.join(f"features_up{i}", skips[i], skips[i + 1])).tanh_()
        return self.conv("features_out", self.join("features_up0", skips[0], skips[1])), skips[2][:1]

    def correlate(self, features: Tensor) -> Tensor:
        """Returns height x width x labels. Each chunk meets a mirrored window of the right row, and its scores lie in a band."""
        left, right = features.permute(0, 2, 3, 1)
        height, width, channels = (int(n) for n in left.shape)
        spare, window = -width % CHUNK, CHUNK + self.labels - 1
        columns = (torch.arange(0, width, CHUNK)[:, None] + torch.arange(window - 1, -1, -1)).flatten()
        windows = F.pad(right, (0, 0, self.labels - 1, spare)).index_select(1, columns).view(height, -1, window, channels)
        products = F.pad(left, (0, 0, 0, spare)).reshape(height, -1, CHUNK, channels) @ windows.transpose(2, 3)
        band = products.flatten(2)[..., CHUNK - 1 : CHUNK - 1 + CHUNK * (window - 1)].view(height, -1, CHUNK, window - 1)
        return band[..., : self.labels].reshape(height, -1, self.labels)[:, :width]

    def gate(self, name: str, volume: Tensor, context: Tensor) -> Tensor:
        return volume * (self.conv(name, context).tanh() + self.weights[name + "_offset"].view(1, -1, 1, 1))[..., None]

    def aggregate(self, scores: Tensor, context: Tensor) -> Tensor:
        pooled = [F.avg_pool2d(x.permute(2, 0, 1)[None], POOLING, ceil_mode=True)[0].permute(1, 2, 0) for x in (scores, scores.softmax(2))]
        x = torch.cat([p.unflatten(2, (-1, POOLING)) for p in pooled], 3) * self.weights["aggregation_scale"]
        x = self.gate("aggregation_gate0", self.conv("aggregation_in", x.permute(3, 0, 1, 2)[None]).relu_(), context)
        skips = self.descend("aggregation", self.conv("aggregation_skip0", x).relu_())
        x = skips[-1]
        for i in range(len(skips) - 2, -1, -1):
            x = self.join(f"aggregation_up{i}", skips[i], x)
            x = self.conv(f"aggregation_join{i}", self.gate("aggregation_gate1", x, context) if i == 0 else x).relu_()
        return self.conv("aggregation_out", x)[0].permute(1, 2, 3, 0).flatten(2)

    def scores(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the scores, and those before aggregation."""
        features, context = self.features(images)
        scores = self.correlate(features)
        prior = F.interpolate(self.aggregate(scores, context).permute(2, 0, 1)[None], scale_factor=float(POOLING), mode="bilinear")
        return scores + prior[0].permute(1, 2, 0)[: scores.shape[0], : scores.shape[1]], scores

    def forward(self, images: Tensor) -> Tensor:
        return -self.scores(images)[0].float().softmax(2)


def cross_entropy(network: Network, s: Sample) -> Tensor:
    main, auxiliary = (F.cross_entropy(x.flatten(0, 1).index_select(0, s.cells).float(), s.target, reduction="sum") for x in network.scores(s.images))
    return main + 0.3 * auxiliary


@functools.cache
def loss_in(mode: str) -> Callable[[Network, Sample], Tensor]:
    return torch.compile(cross_entropy) if mode == "compiled" else cross_entropy


class Peer:
    def __init__(self, paths: list[str]) -> None:
        self.samples = [Sample(path) for path in paths]
        self.network = Network(self.samples[0])
        self.optimiser = torch.optim.Adam(self.network.parameters(), lr=0, fused=True)

    def step(self, _stage: str, arithmetic: str, mode: str) -> float:
        """Returns the mean seconds of a stage-1 step. It has fused Adam, which is cheaper than the preset's Muon."""
        start = time.perf_counter()
        for s in self.samples:
            with torch.autocast("cpu", enabled=arithmetic == "bfloat16"):
                loss = loss_in(mode)(self.network, s)
            loss.backward()
            self.optimiser.step()
            self.optimiser.zero_grad()
        return (time.perf_counter() - start) / len(self.samples)

    def error(self, sample: str, result: str, arithmetic: str) -> float:
        """Returns the relative distance of the file's unaries or gradient from PyTorch's in float32."""
        s = self.samples[int(sample)]
        if result == "unaries":
            base = self.network(s.images).detach().flatten()
        else:
            cross_entropy(self.network, s).backward()
            order = json.loads(s.file.metadata()["parameters"])
            base = torch.cat([self.network.weights[name.replace(".", "_")].grad.flatten() for name in order])
            self.optimiser.zero_grad()
        return float((s.extra(f"{result}.{arithmetic}") - base).double().norm() / base.double().norm())

    @functools.cached_property
    def onnx_pass(self) -> Callable[[], object]:
        import onnxruntime

        images, exported = self.samples[0].images.contiguous(), io.BytesIO()
        torch.onnx.export(self.network, (images,), exported, input_names=["images"], dynamo=False)  # type: ignore[arg-type]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(exported.getvalue(), options)
        return lambda: session.run(None, {"images": images.numpy()})

    def onnx(self) -> float:
        """Returns the seconds that ONNX Runtime takes for the first sample's unaries."""
        run, start = self.onnx_pass, time.perf_counter()
        run()
        return time.perf_counter() - start


if __name__ == "__main__":
    peer = Peer(sys.argv[1:])
    for line in sys.stdin:
        function, *arguments = line.split()
        print(getattr(peer, function)(*arguments), flush=True)
