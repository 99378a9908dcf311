import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """Runs the command liftcrf, and returns its JSON."""
    program = tmp_path_factory.mktemp("command") / "liftcrf"
    subprocess.run(["go", "build", "-o", program, "./cmd/liftcrf"], cwd=ROOT, check=True)
    return lambda *arguments: json.loads(subprocess.check_output([program, "--json", *map(str, arguments)]))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def grid():
    random = np.random.default_rng(1)
    stripes = np.arange(40) // 8
    return {
        "unary": (random.normal(size=(24, 40, 5)) - 1.5 * np.eye(5)[stripes]).astype(np.float32),
        "pairwise": np.minimum(abs(np.arange(5) - np.arange(5)[:, None]), 2).astype(np.float32),
        "weights_x": random.random((24, 39), np.float32),
        "weights_y": random.random((23, 40), np.float32),
    }


def write_ppm(path, pixels):
    height, width = pixels.shape[:2]
    header = f"P{6 if pixels.ndim == 3 else 5} {width} {height} {np.iinfo(pixels.dtype).max}\n"
    Path(path).write_bytes(header.encode() + pixels.astype(pixels.dtype.newbyteorder(">")).tobytes())


@pytest.fixture
def pair():
    """Returns RGB images of a wall at disparity 6, and writes them to left.ppm and right.ppm."""
    random = np.random.default_rng(2)
    blocks = random.integers(200, size=(12, 26, 3)).repeat(4, 0).repeat(4, 1)
    wall = (blocks + random.integers(56, size=blocks.shape)).astype(np.uint8)
    left, right = wall[:, :96], wall[:, 6:102]
    write_ppm("left.ppm", left)
    write_ppm("right.ppm", right)
    return left, right


@pytest.fixture
def rig():
    """Returns raw cameras, 20 cm apart, that suit the pair."""
    matrix, distortion = np.array([[120, 0, 47.5], [0, 120, 23.5], [0, 0, 1]]), [-0.05, 0, 0, 0, 0]
    return {"K1": matrix, "D1": distortion, "K2": matrix, "D2": distortion, "R": np.eye(3), "T": [-0.2, 0, 0]}
