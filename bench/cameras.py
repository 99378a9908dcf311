"""Measures rectifying, negative disparities, clouds, hints, adapting and streams, beside OpenCV where it has the same.

    [MODEL_FLAGS='--model kitti'] python bench/cameras.py LIFTCRF DATA {opencv|euroc|shift|edges|hints|adapt|stream}...

LIFTCRF is the program, and DATA is laid out as for LIFTCRF_DATA. The default model is the built-in one, and adapt takes no MODEL_FLAGS.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

PROGRAM, DATA = str(Path(sys.argv[1]).resolve()), Path(sys.argv[2]).resolve()
MODEL = os.environ.get("MODEL_FLAGS", "").split()
SIZE, LABELS, FRAMES = (640, 480), 96, 45
ROTATION, TRANSLATION = np.array([0.01, -0.015, 0.008]), np.array([[-0.12], [0.002], [-0.001]])
CAMERAS = [np.array([[440.0, 0, 324], [0, 442, 234], [0, 0, 1]]), np.array([[436.0, 0, 312], [0, 437, 246], [0, 0, 1]])]
LENSES = {
    "plumb_bob": [-0.28, 0.07, 0.002, -0.001, 0.004],
    "rational_polynomial": [0.4, 0.05, 0.001, 0.002, 0.01, 0.7, -0.05, 0.02],
    "equidistant": [0.02, -0.03, 0.01, -0.002],
}


def liftcrf(*args: object) -> dict:
    return json.loads(subprocess.run([PROGRAM, *map(str, args), *MODEL, "--json"], check=True, capture_output=True).stdout)


def read(path: Path) -> np.ndarray:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))


def write_rig(path: Path, model: str) -> None:
    file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    file.write("distortion_model", model)
    file.write("R", ROTATION)
    file.write("T", TRANSLATION)
    for k, camera in enumerate(CAMERAS, 1):
        file.write(f"M{k}", camera)
        file.write(f"D{k}", np.array(LENSES[model]))
    file.release()


def opencv(scratch: Path) -> None:
    """Rectifies an image whose colours are its coordinates, and compares those with OpenCV's maps for the same new cameras."""
    gain = 100
    rows, columns = np.indices(SIZE[::-1])
    cv2.imwrite(str(scratch / "ramp.png"), (gain * np.dstack([columns, rows, rows])).astype(np.uint16))
    for model, coefficients in LENSES.items():
        write_rig(scratch / "rig.yml", model)
        liftcrf("predict", *[scratch / "ramp.png"] * 2, "--calibration", scratch / "rig.yml", "--rectified", scratch / "out", "-o", scratch / "d.npy", "--fast", "--labels", 8, "--align=false")
        new, errors = cv2.FileStorage(str(scratch / "out/calibration.yaml"), cv2.FILE_STORAGE_READ), []
        for k, side in enumerate(["left", "right"], 1):
            camera = CAMERAS[k - 1], np.array(coefficients), new.getNode(f"R{k}").mat(), new.getNode(f"P{k}").mat()
            maps = (cv2.fisheye if model == "equidistant" else cv2).initUndistortRectifyMap(*camera, SIZE, cv2.CV_32FC1)
            errors.append(np.linalg.norm(read(scratch / f"out/{side}.png")[..., :2] / gain - np.dstack(maps), axis=2).max())
        print(f"{model}: at most {max(errors):.3f} px from OpenCV's")


def rows_apart(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Matches SIFT features over the whole images, with Lowe's ratio test."""
    (a, of_a), (b, of_b) = (cv2.SIFT.create().detectAndCompute(image, None) for image in (left, right))
    matches = [best for best, second in cv2.BFMatcher().knnMatch(of_a, of_b, 2) if best.distance < 0.7 * second.distance]
    return np.abs([a[m.queryIdx].pt[1] - b[m.trainIdx].pt[1] for m in matches])


def near_one_plane(points: np.ndarray, within: float) -> float:
    """Returns the share of the points near the best plane that RANSAC finds."""
    random, best = np.random.default_rng(0), 0.0
    for _ in range(200):
        a, b, c = points[random.choice(len(points), 3, replace=False)]
        normal = np.cross(b - a, c - a)
        best = max(best, float(np.mean(np.abs((points - a) @ normal) <= within * np.linalg.norm(normal))))
    return best


def euroc(scratch: Path) -> None:
    """The floor is the rectified image from row 290 down, without the corner that shows the vehicle."""
    out = scratch / "euroc"
    liftcrf("predict", "--data", DATA / "euroc", "-o", out / "d", "--format", "npy", "--rectified", out / "images", "--cloud", out / "clouds")
    for folder in sorted((out / "images").iterdir()):
        apart = rows_apart(read(folder / "left.png"), read(folder / "right.png"))
        body = (out / f"clouds/{folder.name}.ply").read_bytes().split(b"end_header\n", 1)[1]
        points = np.frombuffer(body, [("at", "<f4", 3), ("colour", "u1", 3)])["at"].astype(float)
        cameras = cv2.FileStorage(str(folder / "calibration.yaml"), cv2.FILE_STORAGE_READ)
        pixels = points @ cameras.getNode("P1").mat()[:, :3].T
        x, y = (pixels[:, :2] / pixels[:, 2:]).T
        floor = points[(y >= 290) & ((x < 560) | (y < 390))]
        print(f"{folder.name}: {len(apart)} features, {np.median(apart):.2f} rows apart (median); "
              f"{100 * near_one_plane(floor, 0.05):.1f}% of the floor's {len(floor)} points within 5 cm of one plane")


def shift(scratch: Path) -> None:
    """Cuts the right images of KITTI 2015's validation pairs further left, and scores what both cuts see."""
    by = 32
    for name, moved in ("twin", 0), ("shifted", by):
        for n in range(5, 41, 5):
            left, right, stored = (read(DATA / f"kitti2015/training/{f}/{n:06d}_10.png") for f in ("image_2", "image_3", "disp_noc_0"))
            truth = stored[:, by:] / np.float32(256)
            match = np.arange(truth.shape[1]) - truth
            truth[(truth == 0) | (match < 0) | (match + by > truth.shape[1] - 1)] = np.nan
            for folder in "left", "right", "disparity":
                (scratch / name / folder).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(scratch / f"{name}/left/{n}.png"), left[:, by:])
            cv2.imwrite(str(scratch / f"{name}/right/{n}.png"), right[:, by - moved :][:, : truth.shape[1]])
            np.save(scratch / f"{name}/disparity/{n}.npy", truth - moved)
        result = liftcrf("eval", "--data", scratch / name, "--split", "all", f"--min-disparity={-moved}")
        print(f"{name}: bad3 {result['bad3']:.2f}, mean error {result['epe']:.3f}")


def edges(scratch: Path) -> None:
    """A point floats if it is over 1.5 px from all the truth within 3 pixels, and between the nearest and the furthest of that."""
    for flags in [], ["--drop-edges"], ["--drop-edges", "--min-confidence", "0.5"]:
        floating = kept = pixels = 0
        for scene, scale in {"cones": 4, "teddy": 4, "tsukuba": 16, "venus": 8}.items():
            folder = DATA / "middlebury/stereo/MiddV2" / scene
            liftcrf("predict", folder / "imL.png", folder / "imR.png", "-o", scratch / "d.npy", "--labels", 64, *flags)
            found, truth = np.load(scratch / "d.npy"), np.atleast_3d(read(folder / "groundtruth.png"))[..., 0] / scale
            around = np.lib.stride_tricks.sliding_window_view(np.pad(truth, 3, "edge"), (7, 7)) - found[..., None, None]
            between = (around.min((2, 3)) < 0) & (around.max((2, 3)) > 0) & ((around + found[..., None, None]).min((2, 3)) > 0)
            floating += int(np.sum(between & (np.abs(around).min((2, 3)) > 1.5)))
            kept, pixels = kept + int(np.isfinite(found).sum()), pixels + found.size
        print(f"{' '.join(flags) or 'all points'}: {floating} float, and {100 * kept / pixels:.1f}% of the pixels are kept")


def hints(scratch: Path) -> None:
    """Gives a random share of the truth of KITTI 2015's validation pairs as hints, and scores the rest of the truth."""
    random = np.random.default_rng(1)
    print(f"no hints: bad3 {liftcrf('eval', '--data', DATA / 'kitti2015')['bad3']:.2f}")
    for share, wrong in (0.1, 0), (0.02, 0), (0.1, 0.05):
        for n in range(5, 41, 5):
            truth = read(DATA / f"kitti2015/training/disp_noc_0/{n:06d}_10.png")
            values = np.where(random.random(truth.shape) < wrong, random.integers(256, 256 * 100, truth.shape), truth)
            given = (truth > 0) & (random.random(truth.shape) < share)
            cv2.imwrite(str(scratch / f"{n:06d}_10.png"), (values * given).astype(np.uint16))
        result = liftcrf("eval", "--data", DATA / "kitti2015", "--hints", scratch)
        print(f"{share:.0%} as hints, {wrong:.0%} of them wrong: bad3 {result['bad3']:.2f}")


def adapt(scratch: Path) -> None:
    """Adapts on the images of KITTI 2015's 32 training pairs, and scores its 8 validation pairs."""
    random = np.random.default_rng(1)
    for n, (side, folder) in itertools.product(range(1, 41), {"left": "image_2", "right": "image_3", "disparity": "disp_noc_0"}.items()):
        image = read(DATA / f"kitti2015/training/{folder}/{n:06d}_10.png")
        dark = image if side == "disparity" else (60 * (image / 255) ** 1.5 + random.normal(0, 3, image.shape)).round().clip(0, 255).astype(np.uint8)
        for light, values in {"day": image, "dark": dark}.items():
            path = scratch / light / ("adapted" if n % 5 else "scored") / side / f"{n}.png"
            if side != "disparity" or n % 5 == 0:
                path.parent.mkdir(parents=True, exist_ok=True)
                cv2.imwrite(str(path), values)
    for model, light in ("synthetic", "day"), ("built-in", "dark"), ("built-in", "day"):
        out, began = scratch / f"{model}-{light}", time.perf_counter()
        views = liftcrf("adapt", "--data", scratch / light / "adapted", "--init", model, "--out", out)["adapted"]
        minutes = (time.perf_counter() - began) / 60
        before, after = (liftcrf("eval", "--data", scratch / light / "scored", "--split", "all", "--model", m)["bad3"] for m in (model, out))
        print(f"{model}, {light}: bad3 {before:.2f} to {after:.2f} in {minutes:.1f} min; "
              f"disagreement {views['disagreement_before']:.1f} to {views['disagreement_after']:.1f}", flush=True)


def frame_time(ends: list[float]) -> float:
    warm = 5  # frames, after which both sides have their memory
    return (ends[FRAMES - 1] - ends[warm - 1]) / (FRAMES - warm)


def time_sgbm(views: list, maps: list) -> float:
    """SGBM runs in its quickest mode, on frames in memory and with no padding."""
    smoothness, ends = 8 * 25 * np.atleast_3d(views[0]).shape[2], []
    peer = cv2.StereoSGBM.create(0, LABELS, 5, smoothness, 4 * smoothness, 1, 63, 10, 100, 2, cv2.STEREO_SGBM_MODE_SGBM_3WAY)
    for _ in range(FRAMES):
        peer.compute(*(cv2.remap(view, whole, part, cv2.INTER_LINEAR) for view, (whole, part) in zip(views, maps)))
        ends.append(time.perf_counter())
    return frame_time(ends)


def time_stream(frames: Path, flags: list[str]) -> float:
    """liftcrf reads its frames from a pipe, and writes to another."""
    command, ends = [PROGRAM, "stream", "--size", f"{2 * SIZE[0]}x{SIZE[1]}", *flags, *MODEL], []
    with (
        subprocess.Popen(["cat", frames], stdout=subprocess.PIPE) as camera,
        subprocess.Popen(command, stdin=camera.stdout, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as program,
    ):
        while program.stdout and program.stdout.read(4 * SIZE[0] * SIZE[1]):
            ends.append(time.perf_counter())
    return frame_time(ends)


def stream(scratch: Path) -> None:
    """Both sides rectify and match the same frames: Cones, as a rig with distortion would see it."""
    model, speeds = "plumb_bob", [[], ["--fast"]]
    write_rig(scratch / "rig.yml", model)
    scene = [cv2.resize(read(DATA / f"middlebury/stereo/MiddV2/cones/im{side}.png"), SIZE) for side in "LR"]
    lenses = [(camera, np.array(LENSES[model])) for camera in CAMERAS]
    new: tuple = cv2.stereoRectify(*lenses[0], *lenses[1], SIZE, ROTATION, TRANSLATION, alpha=0)
    maps = [cv2.initUndistortRectifyMap(*lenses[k], new[k], new[k + 2], SIZE, cv2.CV_16SC2) for k in range(2)]
    grid = np.indices(SIZE).T.astype(np.float32).reshape(-1, 1, 2)
    sources = [cv2.undistortPoints(grid, *lenses[k], R=new[k], P=new[k + 2]).reshape(*SIZE[::-1], 2) for k in range(2)]
    raw = [cv2.remap(view, source[..., 0], source[..., 1], cv2.INTER_LINEAR) for view, source in zip(scene, sources)]
    for pixels, views in {"bgr24": raw, "gray": [cv2.cvtColor(view, cv2.COLOR_BGR2GRAY) for view in raw]}.items():
        (scratch / "frames").write_bytes(np.hstack(views).tobytes() * FRAMES)
        flags = ["--pixels", pixels, "--calibration", str(scratch / "rig.yml")]
        rounds = [[time_sgbm(views, maps), *(time_stream(scratch / "frames", flags + speed) for speed in speeds)] for _ in range(5)]
        for k, name in enumerate(["SGBM", *(" ".join(["liftcrf", *speed]) for speed in speeds)]):
            print(f"{pixels}, {name}: {1000 * statistics.median(r[k] for r in rounds):.1f} ms a frame, {statistics.median(r[k] / r[0] for r in rounds):.2f} times SGBM's")


for name in sys.argv[3:]:
    with tempfile.TemporaryDirectory() as temporary:
        {"opencv": opencv, "euroc": euroc, "shift": shift, "edges": edges, "hints": hints, "adapt": adapt, "stream": stream}[name](Path(temporary))
