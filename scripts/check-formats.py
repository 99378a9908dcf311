"""Reads liftcrf's files with OpenCV, NumPy, safetensors and plyfile, and checks the values that they find.

    python scripts/check-formats.py LIFTCRF
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import plyfile
import safetensors

PROGRAM = Path(sys.argv[1]).resolve()
MODEL = Path(__file__).resolve().parent.parent / "stereo/testdata/model-v3.safetensors"
SHIFT, FOCAL, BASELINE = 12, 500, 0.3


def check(folder):
    def liftcrf(*args):
        return json.loads(subprocess.run([PROGRAM, *map(str, args), "--json"], cwd=folder, check=True, stdout=subprocess.PIPE).stdout)

    def opencv(name):
        return cv2.imread(str(folder / name), cv2.IMREAD_UNCHANGED)

    # The lower half is nearer, so that a map that is upside down cannot pass.
    wall = cv2.GaussianBlur(np.random.default_rng(1).integers(0, 256, (96, 300, 3), np.uint8), (0, 0), 1)
    left, right = wall[:, :256], np.vstack([wall[:48, SHIFT:][:, :256], wall[48:, 2 * SHIFT :][:, :256]])
    cv2.imwrite(str(folder / "left.png"), left)
    cv2.imwrite(str(folder / "right.png"), right)
    for out in "d.npy", "d.pfm", "d.png":
        liftcrf("predict", "left.png", "right.png", "-o", out, "--confidence", "c.pfm", "--depth", "z.npy", "--cloud", "cloud.ply", "--focal", FOCAL, "--baseline", BASELINE)

    d = np.load(folder / "d.npy")
    np.testing.assert_allclose([np.median(d[:48]), np.median(d[48:])], [SHIFT, 2 * SHIFT], atol=0.5)
    np.testing.assert_array_equal(opencv("d.pfm"), d)
    np.testing.assert_allclose(opencv("d.png") / 256, d, atol=1 / 256)
    assert 0 <= opencv("c.pfm").min() and 0.5 < np.median(opencv("c.pfm")) and opencv("c.pfm").max() <= 1

    rows, columns = np.nonzero(d > 0)
    z = FOCAL * BASELINE / d[rows, columns]
    np.testing.assert_allclose(np.load(folder / "z.npy")[rows, columns], z, rtol=1e-6)
    cloud = plyfile.PlyData.read(folder / "cloud.ply")["vertex"]
    for axis, want in {"x": (columns - 127.5) * z / FOCAL, "y": (rows - 47.5) * z / FOCAL, "z": z}.items():
        np.testing.assert_allclose(cloud[axis], want, rtol=1e-5)
    np.testing.assert_array_equal(np.stack([cloud["blue"], cloud["green"], cloud["red"]], 1), left[rows, columns])

    facts = liftcrf("inspect", MODEL)
    with safetensors.safe_open(MODEL, "numpy") as model:
        assert json.loads(model.metadata()["stereo"])["pairwise"] == facts["pairwise"]
        layers = [[model.get_tensor(f"layers.{i}.{part}") for part in ("weight", "bias")] for i in range(len(facts["network"]["layers"]))]
    assert sum(tensor.size for layer in layers for tensor in layer) == facts["weights"]

    # The network once more, in NumPy from the stored tensors, must choose the labels that liftcrf chooses.
    def features(image):
        x = image[:, :, ::-1].astype(np.float32)
        x = (x - x.mean((0, 1))) / x.std((0, 1))
        for (weight, bias), layer in zip(layers, facts["network"]["layers"]):
            size, step = layer["kernel"], layer["dilation"]
            padded = np.pad(x, [(size // 2 * step,) * 2] * 2 + [(0, 0)])
            x = bias + sum(padded[v * step :][:96, u * step :][:, :256] @ weight[:, :, v, u].T for v in range(size) for u in range(size))
            x = np.maximum(x, 0) if layer["activation"] == "relu" else x
        return x

    ours, theirs = features(left), features(right)
    best = np.argmax([(ours[:, 128:] * theirs[:, 128 - k : 256 - k]).sum(2) for k in range(32)], 0)
    liftcrf("predict", "left.png", "right.png", "-o", "d.npy", "--model", MODEL, "--no-crf", "--subpixel=false", "--cross-check=false", "--labels", 32)
    assert np.mean(np.load(folder / "d.npy")[:, 128:] == best) > 0.999


with tempfile.TemporaryDirectory() as scratch:
    check(Path(scratch))
print("OpenCV, NumPy, safetensors and plyfile read liftcrf's values")
