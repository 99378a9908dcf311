"""Scores a model beside OpenCV's SGBM.

    [MODEL_FLAGS='--model kitti --labels 192'] python bench/model/sgbm.py LIFTCRF DATA {accuracy [SET...]|large|picture FILE}

LIFTCRF is the program, and DATA is laid out as for LIFTCRF_DATA. SGBM gets each set's own range of disparities and the
best of a sweep of settings on the very pairs that are scored. Both are scored by liftcrf eval. Without MODEL_FLAGS, accuracy scores both built-in and synthetic.
"""

import itertools
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

PROGRAM, DATA = sys.argv[1], Path(sys.argv[2]).resolve()
MODEL = os.environ.get("MODEL_FLAGS", "").split()
MODES = {"3-way": cv2.STEREO_SGBM_MODE_SGBM_3WAY, "8 paths": cv2.STEREO_SGBM_MODE_HH}


class Pair(NamedTuple):
    name: str
    files: list[Path]
    labels: int  # for SGBM


class Set(NamedTuple):
    flags: list  # that name it for liftcrf eval
    pairs: list[Pair]
    measure: str
    final: tuple[str, ...] = ()  # parts of the names of the pairs that played no part in choosing a model


def liftcrf(*args: object) -> dict:
    return json.loads(subprocess.run([PROGRAM, *map(str, args), "--json"], check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout)


def listed(scratch: Path, data: Path, pairs: list[Pair]) -> list:
    with tempfile.NamedTemporaryFile("w", dir=scratch, suffix=".txt", delete=False) as file:
        file.writelines(pair.name + "\n" for pair in pairs)
    return ["--data", data, "--val-list", file.name, "--region", "noc"]


def sets(scratch: Path) -> dict[str, Set]:
    def kitti(year: int, folders: list[str], numbers: range, labels: int) -> Set:
        pairs = [Pair(f"{n:06d}_10", [DATA / f"kitti{year}/training/{f}/{n:06d}_10.png" for f in folders], labels) for n in numbers]
        return Set(listed(scratch, DATA / f"kitti{year}", pairs), pairs, "bad3")

    def scenes(folder: str, views: str, labels: dict[str, int], measure: str, *final: str) -> Set:
        pairs = [Pair(name, [DATA / folder / name / f"im{view}.png" for view in views], n) for name, n in labels.items()]
        return Set(listed(scratch, DATA / folder, pairs), pairs, measure, final)

    quarter = {"Teddy": 64, "Adirondack": 80, "Playroom": 96, "Playtable": 80, "Shelves": 64}
    eth3d = ["delivery_area_1s", "delivery_area_2l", "playground_1s", "playground_2l", "forest_1s"]
    return {
        "2015": kitti(2015, ["image_2", "image_3"], range(5, 41, 5), 128),
        "2012": kitti(2012, ["image_0", "image_1"], range(48, 64), 192),
        "2012-final": kitti(2012, ["image_0", "image_1"], range(112, 128), 192),
        "middlebury": scenes("middlebury/stereo/MiddV2", "LR", {"cones": 64, "teddy": 64, "tsukuba": 16, "venus": 32}, "bad3"),
        "quarter": scenes("middlebury/stereo/MiddEval3", "01", {f"trainingQ/{name}": n for name, n in quarter.items()}, "bad2", "Playtable", "Shelves"),
        "eth3d": scenes("eth3d", "01", {f"two_view_training/{name}": 64 for name in eth3d}, "bad1", "playground", "forest"),
    }


def read(files: Iterable[Path]) -> list[np.ndarray]:
    return [np.asarray(cv2.imread(str(file), cv2.IMREAD_UNCHANGED)) for file in files]


def matcher(image: np.ndarray, labels: int, mode: str = "3-way", block: int = 5, smoothness: int = 8) -> cv2.StereoSGBM:
    p1 = smoothness * (image.shape[2] if image.ndim == 3 else 1) * block**2
    return cv2.StereoSGBM.create(0, labels, block, p1, 4 * p1, 1, 63, 10, 100, 2, MODES[mode])


def sgbm(images: list[np.ndarray], labels: int, setting: tuple[str, int, int]) -> np.ndarray:
    """Pads the images on the left, where SGBM would otherwise find nothing."""
    padded = [cv2.copyMakeBorder(image, 0, 0, labels, 0, cv2.BORDER_REPLICATE) for image in images]
    found = matcher(images[0], labels, *setting).compute(*padded)[:, labels:] / np.float32(16)
    return np.where(found < 0, np.nan, found)


def row(name: str, result: dict, of: Set) -> None:
    def pooled(final: bool) -> float:
        pairs = [p for p in result["per_pair"] if any(part in p["name"] for part in of.final) == final]
        return float(np.average([p[of.measure] for p in pairs], weights=[p["pixels"] for p in pairs]))

    parts = f" ({pooled(False):.2f} chosen on, {pooled(True):.2f} scored once)" if of.final else ""
    each = " ".join(f"{p[of.measure]:.1f}" for p in result["per_pair"])
    print(f"  {name:32} {of.measure} {result[of.measure]:5.2f}{parts}  bad1 {result['bad1']:5.2f}  mean error {result['epe']:.2f}  each: {each}", flush=True)


def accuracy(scratch: Path) -> None:
    for name in sys.argv[4:] or sets(scratch):
        scored, out, results = sets(scratch)[name], Path(tempfile.mkdtemp(dir=scratch)), {}
        for setting in itertools.product(MODES, [3, 5], [4, 8, 16]):
            for pair in scored.pairs:
                np.save(out / pair.name.replace("/", "-"), sgbm(read(pair.files), pair.labels, setting))
            results[setting] = liftcrf("eval", "--pred", out, "--pred-holes", "none", "--per-pair", *scored.flags)
        best = min(results, key=lambda setting: results[setting][scored.measure])
        print(name)
        row("SGBM {}, block {}, P1 {}".format(*best), results[best], scored)
        for flags in [MODEL, [*MODEL, "--fast"]] + ([] if MODEL else [["--model", "synthetic"]]):
            row(" ".join(["liftcrf", *flags]), liftcrf("eval", "--per-pair", *flags, *scored.flags), scored)


def large(scratch: Path) -> None:
    """Measures the memory of a 3000x2000 pair, and compares its bands with the whole, which a pyramid fits in 16 GB."""

    def predict(size: tuple[int, int], *flags: object) -> tuple[float, np.ndarray]:
        files = [scratch / "left.png", scratch / "right.png"]
        for file, image in zip(files, read(DATA / f"middlebury/stereo/MiddV2/cones/im{side}.png" for side in "LR")):
            cv2.imwrite(str(file), cv2.resize(image, size, interpolation=cv2.INTER_CUBIC))
        return liftcrf("predict", *MODEL, *files, "-o", scratch / "out.npy", *flags)["seconds"], np.load(scratch / "out.npy")

    seconds, banded = predict((3000, 2000), "--labels", 400)
    print(f"3000x2000, 400 labels: {seconds:.0f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9:.2f} GB")
    whole = predict((3000, 2000), "--labels", 400, "--set", "memory=16GB")[1]
    print(f"{whole.shape[1]}x{whole.shape[0]}: bands agree with the whole on {100 * np.mean(np.abs(whole - banded) <= 1):.2f}% of the pixels")


def picture(scratch: Path) -> None:
    """Draws a validation pair's left image above both maps, in one scale of colours. SGBM's holes are black."""
    pair = sets(scratch)["2015"].pairs[1]
    images = read(pair.files)
    liftcrf("predict", *MODEL, *pair.files, "-o", scratch / "out.npy")
    maps = {"SGBM": sgbm(images, pair.labels, ("3-way", 5, 8)), "liftcrf": np.load(scratch / "out.npy")}
    greatest, panels = np.percentile(maps["liftcrf"], 99.5), [images[0]]
    for name, found in maps.items():
        panel = cv2.applyColorMap((255 * np.nan_to_num(found / greatest).clip(0, 1)).astype(np.uint8), cv2.COLORMAP_TURBO)
        panel[np.isnan(found)] = 0
        panels.append(cv2.putText(panel, name, (20, 360), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (255, 255, 255), 3, cv2.LINE_AA))
    small = [cv2.resize(panel, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA) for panel in panels]
    cv2.imwrite(sys.argv[4], np.vstack(small))


with tempfile.TemporaryDirectory() as folder:
    {"accuracy": accuracy, "large": large, "picture": picture}[sys.argv[3]](Path(folder))
