import contextlib
import functools
import math
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from conftest import write_ppm
from numpy.testing import assert_array_equal

import liftcrf


@pytest.fixture(scope="module")
def model():
    return liftcrf.Model(labels=16)


@pytest.mark.parametrize(
    ("convert", "order"),
    [
        (lambda m: m[..., ::-1].copy(), "bgr"),
        (lambda m: np.dstack([m[..., ::-1], m[..., 0]]), "bgr"),
        (lambda m: np.dstack([m, m[..., 0]]), "rgb"),
        (lambda m: (m * np.uint16(257)).astype(">u2"), "rgb"),
        (lambda m: m.astype(np.float32) / 255, "rgb"),
        (np.asfortranarray, "rgb"),
    ],
    ids=["bgr", "bgra", "rgba", "16 bits", "floats", "fortran"],
)
def test_the_same_pixels_give_the_same_map(model, pair, convert, order):
    want = model.predict("left.ppm", Path("right.ppm")).disparity
    assert_array_equal(model.predict(*map(convert, pair), order=order).disparity, want)


def test_a_map_outlasts_its_model_and_later_calls(pair):
    with contextlib.closing(liftcrf.Model(labels=16)) as model:
        first = model.predict(*pair)
        first.confidence[:] = 7
        row, wanted = first.disparity[3], first.disparity.copy()
        del first
        for _ in range(20):
            other = model.predict(*(np.tile(image[::-1], (4, 4, 1)) for image in pair))
        assert other.confidence.max() <= 1
        assert_array_equal(model.predict(*pair).disparity, wanted)
    assert_array_equal(row, wanted[3])


def test_the_order_of_colours_counts(model, pair):
    assert not np.array_equal(model.predict(*pair, order="bgr").disparity, model.predict(*pair).disparity)


def test_a_model_serves_threads_and_can_be_pickled(model, pair):
    want = model.predict(pair[0], "right.ppm").disparity
    with ThreadPoolExecutor(3) as pool:
        for got in pool.map(lambda m: m.predict(*pair), [model, model, pickle.loads(pickle.dumps(model))]):
            assert_array_equal(got.disparity, want)


@pytest.mark.parametrize(
    ("convert", "words"),
    [
        (lambda m: m[1:], "one size"),
        (lambda m: m[:0], "left image: it has 96x0 pixels"),
        (lambda m: m.transpose(2, 0, 1), r"shape \(3, 48, 96\)"),
        (lambda m: m.astype(np.float32), "from 0 to 1"),
        (lambda m: m.astype(np.int64), "int64"),
        (lambda m: None, "cv2.imread"),
        (lambda m: "left.ppm\0", "cannot be the name"),
        (lambda m: __file__, "test_stereo.py"),
    ],
)
def test_bad_images(model, pair, convert, words):
    with pytest.raises(ValueError, match=words):
        model.predict(convert(pair[0]), pair[1])


def test_bad_calls(pair):
    with pytest.raises(FileNotFoundError, match="missing.png"):
        liftcrf.predict("missing.png", "right.ppm")
    with pytest.raises(FileNotFoundError, match="missing"):
        liftcrf.Model("missing")
    with pytest.raises(ValueError, match='no setting "lables"'):
        liftcrf.Model(lables=3)
    with pytest.raises(ValueError, match="^max_depth goes with calibration"):
        liftcrf.Model(max_depth=3)
    with pytest.raises(ValueError, match="hints is 2x1"):
        liftcrf.predict(*pair, hints=[[1, 2]])
    closed = liftcrf.Model()
    closed.close()
    with pytest.raises(ValueError, match="not open"):
        closed.predict(*pair)


def test_a_warning_names_the_callers_line(pair):
    with pytest.warns(liftcrf.InputWarning, match="labels") as caught:
        liftcrf.predict(*pair, labels=4)
    assert caught[0].filename == __file__
    assert np.median(liftcrf.predict(*pair, labels=4, warn=False).disparity) == pytest.approx(6, abs=0.5)


@pytest.mark.parametrize("name", ["map.png", "map.PFM", "märk--fast.npy"])
def test_a_map_survives_its_file(name):
    liftcrf.write_map(name, [[17873 / 256, np.nan, 3], [np.inf, 0.5, 255]])
    assert_array_equal(liftcrf.read_map(name, holes="none"), np.float32([[17873 / 256, np.nan, 3], [np.nan, 0.5, 255]]), strict=True)


def test_scales_and_holes():
    write_ppm("map.pgm", np.uint8([[0, 8, 20]]))
    with pytest.raises(ValueError, match="8 bits .* with scale$"):
        liftcrf.read_map("map.pgm")
    assert_array_equal(liftcrf.read_map("map.pgm", scale=4, holes="none"), [[np.nan, 2, 5]])

    marked = np.tile(np.float32([-1, 20, 21, 22]), (20, 5))
    np.save("map.npy", marked)
    with pytest.warns(liftcrf.InputWarning, match="the map holds the value -1, .* give holes=-1"):
        liftcrf.read_map("map.npy")
    assert np.isnan(liftcrf.read_map("map.npy", holes=[-1, -999])[:, 0]).all()
    with pytest.raises(ValueError, match="truth_holes"):
        liftcrf.score(abs(marked), marked)
    assert liftcrf.score(16 * abs(marked), marked, pred_scale=16, truth_holes=-1) == liftcrf.Score(300, 0, 0, 0, 0, 0, 0, 0, 100)
    assert marked[0, 0] == -1
    with pytest.warns(liftcrf.InputWarning, match="as unknown"):
        liftcrf.write_map("map.png", [[300]])


def test_bad_maps():
    with pytest.raises(ValueError, match="read_map"):
        liftcrf.score(np.ones((2, 3)), "truth.png")
    with pytest.raises(ValueError, match="one size"):
        liftcrf.score(np.ones((2, 3)), np.ones((3, 2)))
    with pytest.raises(ValueError, match=r"must be \(H, W\)"):
        liftcrf.write_map("map.pfm", np.ones((1, 2, 3)))
    with pytest.raises(ValueError, match="format"):
        liftcrf.write_map("map.jpg", np.ones((2, 3)))
    with pytest.raises(FileNotFoundError):
        liftcrf.read_map("map.pfm")
    assert os.listdir() == []


def test_scores_pool_their_pixels():
    estimate, truth = np.float32([[104, 13, 13.01], [5, 6, 7]]), np.float32([[100, 10, 10], [5, np.nan, np.nan]])
    score = functools.partial(liftcrf.score, pred_holes="none", truth_holes="none")
    rows = [score(estimate[[y]], truth[[y]]) for y in range(2)]
    assert (rows[0].bad3, rows[0].d1) == pytest.approx((200 / 3, 100 / 3))
    nothing = score([[1]], [[np.nan]])
    assert math.isnan(nothing.bad3)
    assert astuple(sum([*rows, nothing], liftcrf.Score())) == pytest.approx(astuple(score(estimate, truth)))


@pytest.mark.skipif("LIFTCRF_DATA" not in os.environ, reason="needs LIFTCRF_DATA")
def test_the_sample_of_kittis_development_kit():
    folder = Path(os.environ["LIFTCRF_DATA"], "kitti-devkit")
    got = liftcrf.score(liftcrf.read_map(folder / "disp_est.png"), liftcrf.read_map(folder / "disp_gt.png"))
    assert (got.pixels, got.bad3, got.d1) == pytest.approx((111326, 100 * 16636 / 111326, 100 * 15164 / 111326))


def test_a_masked_pixel_is_unknown(pair):
    exact = np.linspace(5, 9, 64).reshape(8, 8)
    truth = np.ma.masked_greater(exact + 20 * (exact < 7), 20)
    assert (liftcrf.score(exact, truth).pixels, liftcrf.score(exact, truth).bad3) == (truth.count(), 0)
    liftcrf.write_map("truth.npy", truth)
    assert (np.isfinite(np.load("truth.npy")) != truth.mask).all()
    with pytest.raises(ValueError, match="masked"):
        liftcrf.predict(np.ma.masked_greater(pair[0], 100), pair[1])


def test_align_false_takes_a_pair_as_it_is(pair):
    with pytest.raises(ValueError, match="identical"):
        liftcrf.predict(pair[0], pair[0])
    assert np.median(liftcrf.predict(pair[0], pair[0], align=False, labels=16).disparity) < 1


@pytest.mark.parametrize(("settings", "error"), [({"calibration": "none.yaml"}, OSError), ({"lens": "radtan"}, ValueError), ({"hints_as": "x"}, ValueError)])
def test_a_wrong_setting_is_refused_when_it_is_given(settings, error):
    with pytest.raises(error):
        liftcrf.Model(**settings)


def test_points_project_onto_their_pixels_of_the_rectified_image(command, pair, rig):
    p = pickle.loads(pickle.dumps(liftcrf.Model(calibration=rig))).predict(*pair)
    assert np.nanmedian(p.depth) == pytest.approx(120 * 0.2 / 6, rel=0.05) and p.baseline == pytest.approx(0.2)
    known, projected = np.isfinite(p.depth), p.points @ p.camera.T
    np.testing.assert_allclose((projected[..., 1::-1] / projected[..., 2:])[known], np.argwhere(known), atol=1e-3)
    np.testing.assert_array_equal(p.points[..., 2], p.depth)

    np.savez("rig.npz", **rig)
    command("predict", "left.ppm", "right.ppm", "--calibration=rig.npz", "--cloud=cloud.ply", "-o", "map.pfm")
    cloud = np.frombuffer(Path("cloud.ply").read_bytes().partition(b"end_header\n")[2], [("point", "<f4", 3), ("colour", "u1", 3)])
    assert np.array_equal(cloud["point"], p.points[known]) and np.array_equal(cloud["colour"], p.image[known])
    assert not np.array_equal(p.image, pair[0])

    plain = liftcrf.predict(*(image[..., ::-1] for image in pair), order="bgr")
    assert np.array_equal(plain.image, pair[0]) and plain.points is plain.camera is plain.baseline is None
    assert np.array_equal(liftcrf.predict(pair[0][..., 1], pair[1][..., 1]).image, pair[0][..., [1, 1, 1]])
    with pytest.raises(ValueError, match="the calibration.*D2"):
        liftcrf.predict(*pair, calibration={name: array for name, array in rig.items() if name != "D2"})


def test_threads_change_no_map_even_during_a_call(pair):
    model = liftcrf.Model(threads=1)
    want = model.predict(*pair).disparity
    with ThreadPoolExecutor(1) as pool:
        maps = pool.map(lambda _: model.predict(*pair).disparity, range(4))
        for threads in (3, 1, os.cpu_count()):
            liftcrf.set_threads(threads)
        assert all(np.array_equal(found, want) for found in maps)
    with pytest.raises(ValueError, match="threads"):
        liftcrf.Model(threads=0)
