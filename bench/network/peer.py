"""The peer: liftcrf's network, correlation and losses in PyTorch.

Its arguments are files that hold a network and a sample each. It reads one call a line, "FUNCTION [ARGUMENT...]",
and answers each with one number.
"""

import functools
import json
import sys
import time

import safetensors
import torch
import torch.nn.functional as F

CHUNK = 32  # left pixels that one matrix product matches; a whole row would score ten times the labels


class Network(torch.nn.Module):
    def __init__(self, architecture):
        super().__init__()
        self.specs, self.layers = architecture["layers"], torch.nn.ModuleList()
        inputs = architecture["inputs"]
        for spec in self.specs:
            kernel, dilation = spec["kernel"], spec["dilation"]
            self.layers.append(torch.nn.Conv2d(inputs, spec["channels"], kernel, padding=kernel // 2 * dilation, dilation=dilation))
            inputs = spec["channels"]

    def features(self, x):
        pad_after = True
        for spec, layer in zip(self.specs, self.layers):
            x = layer(x)
            if spec["kernel"] == 2:
                d = spec["dilation"]
                x, pad_after = x[..., d:, d:] if pad_after else x[..., :-d, :-d], not pad_after
            x = {"relu": torch.relu_, "tanh": torch.tanh, "none": lambda x: x}[spec["activation"]](x)
        return x[0].permute(1, 2, 0)

    def forward(self, s):
        """Returns each left pixel's products with a window of right ones: label d of x is at x % CHUNK + labels-1-d."""
        left, right = self.features(s.left), self.features(s.right)
        height, width, channels = left.shape
        spare = -width % CHUNK
        right = F.pad(right * s.inside, (0, 0, s.labels - 1 - (right.shape[1] - width), spare))
        chunks = F.pad(left, (0, 0, 0, spare)).reshape(height, -1, CHUNK, channels)
        return (chunks @ right.unfold(1, CHUNK + s.labels - 1, CHUNK)).flatten(0, 2)


class Sample:
    def __init__(self, path):
        self.file = safetensors.safe_open(path, "pt")
        width, height, self.labels, outside = json.loads(self.file.metadata()["input"])
        self.size = height, width
        self.left, self.right = (self.extra(side).view(1, height, -1, 3).permute(0, 3, 1, 2) for side in ("left", "right"))
        self.inside = (torch.arange(self.right.shape[3]) >= outside)[:, None]
        self.target, self.subgradient = self.entries("target"), self.entries("subgradient")

    def extra(self, name):
        return self.file.get_tensor("extra." + name)

    def entries(self, name):
        """Returns a sparse matrix as the rows and columns of its pixels' scores in Network's result, and its values there."""
        pixel, label, value = self.extra(name).view(-1, 3).T
        pixels, row = pixel.long().unique(return_inverse=True)
        values = torch.zeros(len(pixels), self.labels).index_put_((row, label.long()), value, accumulate=True)
        width = self.size[1]
        rows = pixels // width * (width + -width % CHUNK) + pixels % width
        return rows, (rows % CHUNK)[:, None] + torch.arange(self.labels - 1, -1, -1), values


def cross_entropy(network, s):
    rows, columns, target = s.target
    return F.cross_entropy(network(s).index_select(0, rows).gather(1, columns).float(), target, reduction="sum")


def unaries_of(products, s):
    height, width = s.size
    window = products.shape[1]
    band = products.as_strided((len(products) // CHUNK, CHUNK, s.labels), (CHUNK * window, window + 1, 1))
    return -band.flip(2).float().softmax(2).view(height, -1, s.labels)[:, :width]


def structured(network, s):
    """Returns the part of the hinge loss that depends on the weights, and the unaries that a solver would get."""
    products, (rows, columns, subgradient) = network(s), s.subgradient
    loss = -(products.index_select(0, rows).gather(1, columns).float().softmax(1) * subgradient).sum()
    return loss, unaries_of(products.detach(), s)


@functools.cache
def variant(function, mode):
    return torch.compile(function) if mode == "compiled" else function


class Peer:
    def __init__(self, paths):
        self.samples = [Sample(path) for path in paths]
        file = self.samples[0].file
        self.network = Network(json.loads(file.metadata()["nn.architecture"]))
        self.network.load_state_dict({name: file.get_tensor(name) for name in self.network.state_dict()})
        self.network.to(memory_format=torch.channels_last)
        self.optimiser = torch.optim.Adam(self.network.parameters(), lr=0, fused=True)

    def step(self, stage, arithmetic, mode):
        """Returns the mean seconds of a training step. Stage 2 leaves out the CRF, and takes the file's subgradient."""
        start = time.perf_counter()
        for s in self.samples:
            with torch.autocast("cpu", enabled=arithmetic == "bfloat16"):
                loss = variant(cross_entropy, mode)(self.network, s) if stage == "1" else variant(structured, mode)(self.network, s)[0]
            loss.backward()
            self.optimiser.step()
            self.optimiser.zero_grad()
        return (time.perf_counter() - start) / len(self.samples)

    def error(self, sample, result, arithmetic):
        """Returns the relative distance of the file's unaries or gradient from PyTorch's in float32."""
        s = self.samples[int(sample)]
        if result == "unaries":
            base = unaries_of(self.network(s).detach(), s).flatten()
        else:
            cross_entropy(self.network, s).backward()
            base = torch.cat([p.grad.flatten() for p in self.network.parameters()])
            self.optimiser.zero_grad()
        return float((s.extra(f"{result}.{arithmetic}") - base).double().norm() / base.double().norm())


if __name__ == "__main__":
    peer = Peer(sys.argv[1:])
    for line in sys.stdin:
        function, *arguments = line.split()
        print(getattr(peer, function)(*arguments), flush=True)
