"""Times a model's predictions beside OpenCV's SGBM, in its quickest mode and with 192 labels.

    python bench/model/speed.py LIFTCRF DATA MODEL [pair] [folder] [python] [threads] [growth] [start]

Each ratio is the median over interleaved rounds. LIFTCRF_KERNELS=avx2 holds liftcrf to those kernels, and the part python needs the package installed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

PROGRAM, KITTI, MODEL = sys.argv[1], Path(sys.argv[2]) / "kitti2015/training", sys.argv[3]
Round = dict[str, float]


def files(number: int) -> list[Path]:
    return [KITTI / f"image_{side}/{number:06d}_10.png" for side in (2, 3)]


def read(number: int) -> list[np.ndarray]:
    return [np.asarray(cv2.imread(str(file))) for file in files(number)]


def liftcrf(*args: object) -> dict:
    return json.loads(subprocess.run([PROGRAM, *map(str, args), "--json"], check=True, capture_output=True).stdout)


def bench(number: int, *flags: object) -> dict:
    return liftcrf("bench", "--init", MODEL, *files(number), *flags)["prediction"]


def sgbm() -> cv2.StereoSGBM:
    return cv2.StereoSGBM.create(0, 192, 5, 600, 2400, 1, 63, 10, 100, 2, cv2.STEREO_SGBM_MODE_SGBM_3WAY)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def usual(work: Callable[[], object]) -> float:
    """Leaves out the first call, which allocates."""
    return statistics.median([timed(work) for _ in range(8)][1:])


def report(one: Callable[[int], Round], count: int = 5) -> None:
    """Gives each round another pair, and compares each time with the round's first."""
    rounds = [one(5 * (1 + k % 8)) for k in range(count)]
    first = next(iter(rounds[0]))
    for name in rounds[0]:
        ratio = statistics.median(r[name] / r[first] for r in rounds)
        print(f"  {name:28} {1000 * statistics.median(r[name] for r in rounds):7.1f} ms {ratio:6.2f}", flush=True)


def pair(_: Path) -> None:
    def one(number: int) -> Round:
        peer, (left, right), ours = sgbm(), read(number), bench(number)
        checking = next(part["seconds"] for part in ours["parts"] if part["name"].startswith("checking"))
        return {"SGBM": usual(lambda: peer.compute(left, right)), "liftcrf": ours["seconds"], "its check": checking, "--fast": ours["fast_seconds"]}

    report(one, 16)


def folder(scratch: Path) -> None:
    """Both sides read and write PNG files. SGBM also takes a pair on each core at once, and our time includes the program's start."""
    numbers = range(1, 41)

    def match(number: int) -> None:
        left, right = read(number)
        cv2.imwrite(str(scratch / f"{number}.png"), sgbm().compute(left, right).clip(0).astype(np.uint16))

    def one(_: int) -> Round:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            peer = timed(lambda: list(pool.map(match, numbers)))
        ours = timed(lambda: liftcrf("predict", "--model", MODEL, KITTI / "image_2", KITTI / "image_3", "-o", scratch / "out", "--overwrite"))
        return {"SGBM": peer / len(numbers), "liftcrf": ours / len(numbers)}

    report(one)


def python(_: Path) -> None:
    """The package calls the C library, so it also bounds what that adds."""
    from liftcrf import Model

    model = Model(MODEL)

    def one(number: int) -> Round:
        left, right = (np.ascontiguousarray(image[..., ::-1]) for image in read(number))
        return {"Go": bench(number)["seconds"], "Python": usual(lambda: model.predict(left, right))}

    report(one, 16)


def threads(_: Path) -> None:
    report(lambda number: {"two threads": bench(number, "--threads", 2)["seconds"], "one": bench(number, "--threads", 1)["seconds"]})


def growth(scratch: Path) -> None:
    """Tiles a pair two by five. Each size is predicted three times in one call, on one thread."""

    def seconds(tiles: tuple[int, int, int]) -> float:
        for side, image in zip(("left", "right"), read(10)):
            (scratch / side).mkdir(exist_ok=True)
            for copy in range(3):
                cv2.imwrite(str(scratch / side / f"{copy}.png"), np.tile(image, tiles))
        flags = ["--labels", 128, "--threads", 1, "--format", "npy", "--overwrite"]
        return liftcrf("predict", "--model", MODEL, scratch / "left", scratch / "right", "-o", scratch / "out", *flags)["seconds"] / 3

    report(lambda _: {"a pair": seconds((1, 1, 1)), "ten times its pixels": seconds((5, 2, 1))})


def start(scratch: Path) -> None:
    report(lambda _: {"starting and loading": timed(lambda: liftcrf("inspect", MODEL))})
    measured = ["/usr/bin/time", "-f", "%M", PROGRAM, "predict", "--model", MODEL, *map(str, files(10)), "-o", str(scratch / "map.png")]
    kilobytes = int(subprocess.run(measured, check=True, capture_output=True).stderr.split()[-1])
    print(f"  one pair takes {kilobytes * 1024 / 1e6:.0f} MB")


PARTS = {part.__name__: part for part in (pair, folder, python, threads, growth, start)}
for name in sys.argv[4:] or PARTS:
    print(name)
    with tempfile.TemporaryDirectory() as temporary:
        PARTS[name](Path(temporary))
