"""A cascade as a PyTorch module, and the crops that it trains on."""

import functools
import json
import os
import weakref
from collections.abc import Callable, Sequence
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor

from .._library import FilePath, Setting, call, library, lines_of, path_of
from . import _ops


class Cascade(torch.nn.Module):
    """A stereo model, from `load`. Its parameters have the names of the model's file.

    Images are (B, 3, H, W) or (B, 1, H, W), from 0 to 255, and are taken as they are: rectified, and in one piece.
    `level` is one of the cascade's. `labels` limits the search to the disparities from 0 to labels-1.
    """

    def __init__(self, model: FilePath | None = None, *, level: str = "ground", labels: int | None = None) -> None:
        super().__init__()
        answer = call("load cascade", {}, {"name": None if model is None else os.fsdecode(path_of(model))})
        self._file, self.level, self.labels = answer.bytes["model"].tobytes(), level, labels
        for name, values in answer.singles.items():
            *path, last = name.split(".")
            owner: torch.nn.Module = self
            for part in path:
                if not hasattr(owner, part):
                    owner.add_module(part, torch.nn.Module())
                owner = owner.get_submodule(part)
            owner.register_parameter(last, torch.nn.Parameter(torch.from_numpy(values)))
        self._names = list(answer.singles)
        listing(self._file, 64, 64, level, labels, False)  # refuses a wrong setting now

    def forward(self, left: Tensor, right: Tensor, truth: Tensor | None = None) -> Tensor:
        """Returns the disparities (B, H, W). Given truth of that shape, with NaN where it is unknown, it returns the loss of `liftcrf train`."""
        if left.ndim != 4 or left.shape[1] not in (1, 3) or left.numel() == 0 or right.shape != left.shape:
            raise ValueError(f"the images have the shapes {tuple(left.shape)} and {tuple(right.shape)}; both must be (B, 3, H, W)")
        batch, _, height, width = left.shape
        ops, (least, greatest) = listing(self._file, height, width, self.level, self.labels, truth is not None)
        parameters = self._tensors()
        dtype = torch.promote_types(parameters[self._names[0]].dtype, torch.float32)
        parameters = {name: values.to(dtype) for name, values in parameters.items()}
        images = {"left": normalised(left.to(dtype)), "right": normalised(right.to(dtype))}
        if truth is None:
            return _ops.run(ops, parameters, images)[:, :, 0]
        if truth.shape != (batch, height, width):
            raise ValueError(f"truth has the shape {tuple(truth.shape)} and must have {(batch, height, width)}")
        known = (truth >= least) & (truth <= greatest)
        weights = known.to(dtype) / known.sum((1, 2), keepdim=True).clamp(min=1)
        images["truth"] = torch.stack([torch.where(known, truth.to(dtype), 0), weights], 3)
        return _ops.run(ops, parameters, images).sum() / batch

    def _tensors(self) -> dict[str, Tensor]:
        """Returns the parameters by way of their attributes, which wrappers such as DataParallel replace."""
        return {name: functools.reduce(getattr, name.split("."), self) for name in self._names}  # type: ignore[misc]


def normalised(images: Tensor) -> Tensor:
    """Gives each channel of each image the mean 0 and the variance 1, and puts the channels last."""
    least = 1 / 257**2  # one step of 16 bits, so that a constant channel becomes 0
    variance, mean = torch.var_mean(images, (2, 3), correction=0, keepdim=True)
    return ((images - mean) * variance.clamp(min=least).rsqrt()).expand(-1, 3, -1, -1).permute(0, 2, 3, 1).contiguous()


@functools.lru_cache(maxsize=32)
def listing(file: bytes, height: int, width: int, level: str, labels: int | None, loss: bool) -> tuple[list[_ops.Op], tuple[int, int]]:
    """Returns the ops for images of a size, and the least and the greatest disparity that they search."""
    request = {"height": height, "width": width, "level": level, "labels": labels, "loss": loss}
    text = call("list cascade", {"model": np.frombuffer(file, np.uint8)}, request).texts["listing"]
    found = json.loads(text, object_hook=lambda fields: SimpleNamespace(**fields))
    return _ops.read(found.ops), found.search


def load(model: FilePath | None = None, *, level: str = "ground", labels: int | None = None) -> Cascade:
    """Opens a built-in model, a model's file or a run's folder."""
    return Cascade(model, level=level, labels=labels)


def save(module: Cascade, path: FilePath) -> None:
    """Writes the model that the module was loaded from, with the module's weights."""
    cascades = [own for own in module.modules() if isinstance(own, Cascade)]  # it may be wrapped, as for DistributedDataParallel
    if len(cascades) != 1:
        raise ValueError(f"the module holds {len(cascades)} cascades; give one from liftcrf.torch.load")
    arrays = {name: values.detach().float().numpy(force=True) for name, values in cascades[0]._tensors().items()}
    call("save cascade", {**arrays, "model": np.frombuffer(cascades[0]._file, np.uint8)}, {"path": os.fsdecode(path_of(path))})


class Crops(torch.utils.data.Dataset[tuple[Tensor, Tensor, Tensor]]):
    """So many crops of the kind that `liftcrf train` draws from its training pairs, with its augmentation and its rendered scenes.

    `data` and the settings are those of that command, such as crop="256x128", val="none" or augmentation={"scenes": 0.5}.
    An item is a left and a right image (3, H, W), from 0 to 255, and the truth (H, W), with NaN where it is unknown.
    It depends only on the seed and its index.
    """

    def __init__(self, data: FilePath | Sequence[FilePath] = (), count: int = 1000, *, seed: int = 1, **settings: Setting) -> None:
        paths = [os.fsdecode(path_of(path)) for path in ([data] if isinstance(data, (str, os.PathLike)) else data)]
        if count < 0 or seed < 0:
            raise ValueError("count and seed cannot be negative")
        self._again: Callable[[], Crops] = functools.partial(Crops, paths, count, seed=seed, **settings)
        self._count, self._seed = count, seed
        self._handle = int(call("open crops", {}, {"data": paths, "settings": lines_of(settings).decode()}).warn().numbers["handle"])
        weakref.finalize(self, library().liftcrf_close, self._handle)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor, Tensor]:
        crop = call("draw crop", {}, {"handle": self._handle, "seed": self._seed, "index": range(self._count)[index]}).singles
        deviation = 40  # of the normalised images, so that few pixels are clipped
        left, right = ((127.5 + deviation * torch.from_numpy(crop[side])).clamp(0, 255).permute(2, 0, 1) for side in ("left", "right"))
        truth, weight = torch.from_numpy(crop["truth"]).unbind(2)
        return left, right, torch.where((weight > 0) & (truth < truth.shape[1]), truth, torch.nan)  # a covered pixel's lies beyond the crop

    def __reduce__(self) -> tuple[Callable[[], "Crops"], tuple[()]]:
        """A copy, or another process, opens the data again."""
        return self._again, ()
