"""Disparity maps: their files and their scores. A map is an array (H, W), with NaN or a mask where it is unknown."""

import math
import os
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import FilePath, library, lines_of, map_of, path_of, take

# The values that mark an unknown pixel, beside NaN and infinity. "none" says that no value is such a mark.
Holes: TypeAlias = float | Sequence[float] | Literal["none"] | None


def text_of(holes: Holes) -> str | None:
    return None if holes is None else ",".join(map(str, np.atleast_1d(holes)))


def read_map(path: FilePath, *, scale: float | None = None, holes: Holes = None) -> NDArray[np.float32]:
    """Reads KITTI's .png, a .pfm or a .npy file. `scale` is the stored value of a disparity of 1, which other images need."""
    return take(library().liftcrf_read_map(path_of(path), lines_of({"scale": scale, "holes": text_of(holes)}))).warn().singles["map"]


def write_map(path: FilePath, disparity: ArrayLike) -> None:
    """Writes KITTI's .png, a .pfm or a .npy file, whole or not at all."""
    take(library().liftcrf_write_map(path_of(path), map_of("map", disparity))).warn()


@dataclass(frozen=True)
class Score:
    """The figures of `liftcrf eval`. Rates are in percent, and NaN with no pixels. A sum of scores pools their pixels."""

    pixels: int = 0  # that have truth
    bad1: float = math.nan  # errors above 1 pixel
    bad2: float = math.nan
    bad3: float = math.nan
    bad4: float = math.nan
    bad5: float = math.nan
    d1: float = math.nan  # errors above both 3 pixels and 5% of the truth
    epe: float = math.nan  # the mean error in pixels
    density: float = math.nan  # pixels that had an estimate before its holes were filled

    def __add__(self, other: "Score") -> "Score":
        if not (self.pixels and other.pixels):
            return self if self.pixels else other
        pixels, figures = self.pixels + other.pixels, zip(astuple(self)[1:], astuple(other)[1:])
        return Score(pixels, *((a * self.pixels + b * other.pixels) / pixels for a, b in figures))


def score(
    estimate: ArrayLike,
    truth: ArrayLike,
    *,
    pred_scale: float | None = None,
    pred_holes: Holes = None,
    truth_scale: float | None = None,
    truth_holes: Holes = None,
) -> Score:
    """Scores a map as KITTI does, with its holes filled first. The scales and holes are as for `read_map`."""
    if any(isinstance(given, (str, os.PathLike)) for given in (estimate, truth)):
        raise ValueError("score takes arrays; read_map reads one from a file")
    settings = lines_of(
        {"pred_scale": pred_scale, "pred_holes": text_of(pred_holes), "truth_scale": truth_scale, "truth_holes": text_of(truth_holes)}
    )
    numbers = take(library().liftcrf_score(map_of("estimate", estimate), map_of("truth", truth), settings)).warn().numbers
    return Score(int(numbers.pop("pixels")), **numbers)
