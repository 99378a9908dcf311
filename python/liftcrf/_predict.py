"""Finding the disparities of a stereo pair."""

import functools
import os
import time
import weakref
from collections.abc import Callable, Mapping
from ctypes import c_uint64
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import Answer, Arrays, FilePath, Image, Setting, library, lines_of, map_of, path_of, pinned, stoppable, take, unmasked

Order: TypeAlias = Literal["rgb", "bgr"]
Calibration: TypeAlias = FilePath | Mapping[str, ArrayLike]

# Ctrl-C may wait for this many seconds. A call that it can stop needs another thread, which costs about 2 ms.
BRIEF = 0.25


@dataclass(frozen=True, eq=False)
class Prediction:
    """Maps (H, W) of the rectified left image, with NaN where they are unknown."""

    disparity: NDArray[np.float32]  # in pixels
    confidence: NDArray[np.float32]  # from 0 to 1
    image: NDArray[np.uint8]  # (H, W, 3), RGB: that image

    # These need a calibration. Lengths are in metres, with x to the right, y down and z ahead.
    depth: NDArray[np.float32] | None = None
    points: NDArray[np.float32] | None = None  # (H, W, 3)
    camera: NDArray[np.float64] | None = None  # the image's matrix (3, 3)
    baseline: float | None = None


def prediction_of(answer: Answer) -> Prediction:
    return Prediction(**answer.singles, image=answer.bytes["image"], camera=answer.doubles.get("camera"), baseline=answer.numbers.get("baseline"))


class Model:
    """A stereo model that is ready to predict. It keeps its memory between pairs, and predicts one at a time.

    The name is that of a built-in model, a model's file or a run's folder. The settings are those of the command
    `liftcrf predict`, such as labels=192, fast=True, pairwise={"weight": 0.5}, calibration="rig.yaml" or min_confidence=0.5.
    A calibration may also be arrays by OpenCV's names: K1, D1, K2, D2, R and T for raw cameras, or P1 and P2 for rectified ones.
    threads=2 calls `set_threads`. level="unary" leaves out the CRF. align=False takes each pair as it is, and warn=False gives no warnings.
    """

    def __init__(self, name: FilePath | None = None, *, calibration: Calibration | None = None, **settings: Setting) -> None:
        given = dict(calibration) if isinstance(calibration, Mapping) else calibration
        self._again, self._handle = functools.partial(Model, name, calibration=given, **settings), c_uint64()
        self._close = weakref.finalize(self, library().liftcrf_close, self._handle)
        self._brief: tuple[int, int] | None = None  # the size of the last pair, if that was in arrays and took under BRIEF
        arrays = Arrays(list(given.items()) if isinstance(given, dict) else [])
        lines = lines_of(settings if isinstance(given, dict) else {**settings, "calibration": given})
        take(library().liftcrf_open_calibrated(None if name is None else path_of(name), lines, arrays, len(arrays.values), self._handle)).warn()

    def predict(self, left: ArrayLike | FilePath, right: ArrayLike | FilePath, *, order: Order = "rgb", hints: ArrayLike | None = None) -> Prediction:
        """Finds the disparities of a pair, which is rectified unless the model has a calibration of raw cameras.

        An image is a file, or an array (H, W) or (H, W, 1, 3 or 4) of uint8, uint16, or floats from 0 to 1.
        Give order="bgr" for arrays from OpenCV. Hints are a sparse map (H, W) from another sensor, with 0 or NaN
        elsewhere. They are depths in metres if there is a calibration, and otherwise disparities, unless hints_as says which.
        """
        return prediction_of(self._predict(left, right, order, hints).warn())

    def _predict(self, left: ArrayLike | FilePath, right: ArrayLike | FilePath, order: Order, hints: ArrayLike | None) -> Answer:
        views = View("left", left, order), View("right", right, order)
        sparse = None if hints is None else map_of("hints", hints)
        size, start = (views[0].image.width, views[0].image.height), time.monotonic()
        answer = stoppable(
            lambda stop: library().liftcrf_predict(self._handle, views[0].image, views[1].image, sparse, stop), pinned, size == self._brief
        )
        self._brief = size if all(size) and time.monotonic() - start < BRIEF else None
        return answer

    def close(self) -> None:
        """Frees the model now, and not when it is collected."""
        self._close()

    def __reduce__(self) -> tuple[Callable[[], "Model"], tuple[()]]:
        """A copy, or another process, opens the model again."""
        return self._again, ()


def predict(
    left: ArrayLike | FilePath,
    right: ArrayLike | FilePath,
    *,
    order: Order = "rgb",
    hints: ArrayLike | None = None,
    model: FilePath | None = None,
    calibration: Calibration | None = None,
    **settings: Setting,
) -> Prediction:
    """Opens a model and predicts one pair, as `Model(model, **settings).predict(left, right)` does."""
    return prediction_of(Model(model, calibration=calibration, **settings)._predict(left, right, order, hints).warn())


class View:
    """An image as an argument of a call, with the array that holds its pixels."""

    def __init__(self, side: str, given: ArrayLike | FilePath, order: Order) -> None:
        if order not in ("rgb", "bgr"):
            raise ValueError(f"the order is {order!r}; give 'rgb', or 'bgr' for arrays from OpenCV")
        if given is None:
            raise ValueError(f"the {side} image is None, which cv2.imread returns if it cannot read a file")
        if isinstance(given, (str, os.PathLike)):
            self.image = Image(path=path_of(given))
            return
        pixels = unmasked(f"the {side} image", given)
        channels = {(): "grey", (1,): "grey", (3,): order, (4,): order + "a"}.get(pixels.shape[2:])
        if pixels.ndim < 2 or channels is None:
            raise ValueError(f"the {side} image has the shape {pixels.shape}; it must be (H, W), or (H, W, C) with 1, 3 or 4 channels")
        if pixels.dtype.kind == "f":
            floats = pixels.astype(np.float64)
            if not ((floats >= 0) & (floats <= 1)).all():
                raise ValueError(f"the {side} image has floats from {floats.min():g} to {floats.max():g}; they must be from 0 to 1")
            pixels = np.rint(floats * 65535).astype(np.uint16)
        if pixels.dtype.kind != "u" or pixels.itemsize > 2:
            raise ValueError(f"the {side} image has the dtype {pixels.dtype}; it must be uint8, uint16, or floats from 0 to 1")
        self.pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
        height, width = pixels.shape[:2]
        self.image = Image(None, self.pixels.ctypes.data, channels.encode(), width, height, 8 * pixels.itemsize)
