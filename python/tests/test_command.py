"""The package gives exactly what the command does."""

import re
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, write_ppm
from numpy.testing import assert_array_equal

import liftcrf


def flags(settings):
    return [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]


def assert_solves_alike(command, arrays, **settings):
    np.savez("crf.npz", **arrays)
    want = command("solve", "crf.npz", "-o", "labels.npy", *flags(settings))
    got = liftcrf.solve(**arrays, **settings)
    assert got.labels.dtype == np.int32
    assert_array_equal(got.labels, np.load("labels.npy"))
    del want["seconds"]
    assert {key: getattr(got, key) for key in want} == want


@pytest.mark.parametrize(
    "settings", [{}, {"solver": "trws", "iterations": 3}, {"solver": "Fast-TRWS"}, {"solver": "expansion", "level": "top2+connected"}]
)
def test_a_grid(command, grid, settings):
    assert_solves_alike(command, grid, **settings)


@pytest.mark.parametrize(
    "convert",
    [
        lambda u: u.astype(np.float64) + 1e9,
        lambda u: u.astype(np.float16),
        lambda u: u.astype(">f4"),
        lambda u: (4 * u).astype(np.int8),
        lambda u: u > 0,
        np.asfortranarray,
        lambda u: u[::-1, :, ::-1],
        lambda u: np.frombuffer(b"." + u.tobytes(), np.float32, offset=1).reshape(u.shape),
        lambda u: u.tolist(),
    ],
)
def test_any_type_and_layout(command, grid, convert):
    assert_solves_alike(command, grid | {"unary": convert(grid["unary"])})


def test_every_term_of_a_graph(command):
    random = np.random.default_rng(3)
    unary = random.normal(size=(30, 4))
    unary[::7, 1] = np.inf
    arrays = {
        "unary": unary,
        "pairwise": [1 - np.eye(4), abs(np.arange(4) - np.arange(4)[:, None])],
        "edges": np.stack([np.arange(29), np.arange(1, 30)], 1),
        "weights": random.random(29),
        "edge_types": random.integers(2, size=29),
        "cliques": np.arange(20),
        "clique_sizes": [8, 12],
        "clique_weights": [2, 3],
        "clique_truncations": [2, 4],
        "label_costs": [0, 1, 5, np.inf],
        "start": np.zeros(30, int),
    }
    assert_solves_alike(command, arrays)


def test_a_pruner_and_min_marginals(command, grid):
    np.savez("crf.npz", **grid)
    command("ibyl", "fit", "crf.npz", "-o", 'a "prüner".json')
    assert_solves_alike(command, grid, pruner=Path('a "prüner".json'))
    command("solve", "crf.npz", "--min-marginals", "m.npy")
    assert_array_equal(liftcrf.solve(**grid, min_marginals=True).min_marginals, np.load("m.npy"))


def assert_predicts_alike(command, images, *arguments, **settings):
    command("predict", "left.ppm", "right.ppm", "-o", "d.npy", "--confidence", "c.npy", *arguments)
    got = liftcrf.predict(*images, **settings)
    assert_array_equal(got.disparity, np.load("d.npy"), strict=True)
    assert_array_equal(got.confidence, np.load("c.npy"), strict=True)
    return got


def test_the_default_prediction(command, pair):
    got = assert_predicts_alike(command, pair)
    assert np.median(got.disparity) == pytest.approx(6, abs=1)
    assert got.depth is None


def test_each_built_in_model(command, pair):
    names = re.findall(r'= "([\w-]+)"', (ROOT / "stereo/open.go").read_text())
    assert "built-in" in names
    for name in names:
        assert_predicts_alike(command, pair, f"--model={name}", "--labels=16", model=name, labels=16)


def test_settings_of_inference(command, pair):
    model = str(ROOT / "stereo/testdata/trained-pyramid.safetensors")
    settings = {"model": model, "labels": np.int64(24), "cross_check": False, "solver": "fastpd", "level": "unpruned"}
    assert_predicts_alike(command, pair, *flags(settings), "--set=pairwise.weight=0.7", **settings, pairwise={"weight": 0.7})


def test_cameras_filters_and_hints(command, pair):
    hints = np.zeros((48, 96))
    hints[::4, ::4] = 3
    np.save("hints.npy", hints)
    settings = {"labels": 24, "focal": 100, "baseline": 0.2, "min_disparity": -4, "min_confidence": 0.3, "max_depth": 9, "drop_edges": True}
    got = assert_predicts_alike(command, pair, *flags(settings), "--hints=hints.npy", "--depth=z.npy", hints=hints, **settings)
    assert_array_equal(got.depth, np.load("z.npy"))


@pytest.mark.parametrize("convert", [lambda m: m[..., 1], lambda m: m * np.uint16(200) + np.uint16(7)], ids=["grey", "16 bits"])
def test_other_images(command, pair, convert):
    left, right = map(convert, pair)
    write_ppm("left.ppm", left)
    write_ppm("right.ppm", right)
    assert_predicts_alike(command, (left, right), "--labels=16", labels=16)


def test_scores(command, pair):
    random = np.random.default_rng(4)
    truth = random.uniform(5, 90, (48, 96)).astype(np.float32)
    estimate = truth + random.normal(0, 3, truth.shape).astype(np.float32).clip(-4, 9)
    truth[::3], estimate[:, ::5] = np.nan, np.nan
    for folder, disparity in {"truth": truth, "estimates": estimate}.items():
        Path(folder).mkdir()
        np.save(f"{folder}/left.npy", disparity)
    Path("pairs.txt").write_text("left.ppm right.ppm truth/left.npy\n")
    want = command("eval", "--data", "pairs.txt", "--split", "all", "--pred", "estimates", "--trust-truth")
    got = vars(liftcrf.score(estimate, truth))
    assert got == {key: want[key] for key in got}


def test_a_pruner_is_the_commands(command, grid):
    np.savez("crf.npz", **grid)
    command("ibyl", "fit", "crf.npz", "--lambda=3", "-o", "want.json")
    pruner = liftcrf.fit_pruner([{"unary": grid.pop("unary")}], "got.json", pruning_lambda=3, **grid)
    assert pruner.read_bytes() == pruner.with_name("want.json").read_bytes()
    assert liftcrf.solve(**np.load("crf.npz"), pruner=pruner).active_ratio < 100
