import itertools
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import liftcrf


def test_a_chain_against_brute_force():
    random = np.random.default_rng(5)
    unary, pairwise = random.random((6, 3)), random.random((3, 3))
    energies = {x: unary[range(6), x].sum() + pairwise[x[:-1], x[1:]].sum() for x in itertools.product(range(3), repeat=6)}
    got = liftcrf.solve(unary, pairwise, edges=[(i, i + 1) for i in range(5)])
    assert tuple(got.labels) == min(energies, key=energies.get)
    assert got.energy == pytest.approx(min(energies.values())) == pytest.approx(got.lower_bound)


def test_one_number_stands_for_all_weights(grid):
    unary, pairwise = grid["unary"], grid["pairwise"]
    got, want = liftcrf.solve(unary, pairwise, weights_x=0.5, weights_y=0.5), liftcrf.solve(unary, 0.5 * pairwise)
    assert got.energy == pytest.approx(want.energy)


def test_a_batch_keeps_its_order(grid):
    problems = [{"unary": np.roll(grid["unary"], k, -1), "level": level} for k, level in enumerate(["unpruned", "top1", "unary"] * 3)]
    for got, problem in zip(liftcrf.solve_batch(problems, pairwise=grid["pairwise"], solver="trws"), problems, strict=True):
        assert_array_equal(got.labels, liftcrf.solve(**problem, pairwise=grid["pairwise"], solver="trws").labels)
    assert liftcrf.solve_batch([]) == []
    with pytest.raises(ValueError, match="no level"):
        liftcrf.solve_batch([grid, grid | {"level": "top0"}])


def test_float32_unaries_are_not_copied():
    unary = np.zeros((64, 64, 100), np.float32)
    pairwise = 1 - np.eye(100)
    tracemalloc.start()
    liftcrf.solve(unary, pairwise, level="unary")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < unary.nbytes / 10


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"unary": np.full((24, 40, 5), np.nan)}, ValueError, r"unary\[0, 0, 0\] is NaN"),
        ({"unary": np.zeros((24, 0, 5))}, ValueError, "not empty"),
        ({"unary": np.zeros((1, 1, 1, 1, 5))}, ValueError, "5 axes"),
        ({"unary": np.zeros((24, 40, 5), complex)}, ValueError, "dtype"),
        ({"unary": np.zeros((24, 40, 5), object)}, ValueError, "dtype"),
        ({"unary": "unary.npy"}, ValueError, "dtype"),
        ({"unary": 1}, ValueError, r"shape \(\)"),
        ({"unary": None}, ValueError, "no array unary"),
        ({"pairwise": np.eye(4)}, ValueError, r"must have \(5, 5\)"),
        ({"weights_x": -np.ones((24, 39))}, ValueError, "not negative"),
        ({"weights_x": -1}, ValueError, "not negative"),
        ({"cliques": [0, 1, 2], "clique_sizes": [3], "min_marginals": True}, ValueError, "^min_marginals needs trws: .* cliques"),
        ({"start": np.full((24, 40), 5)}, ValueError, "a label from 0 to 4"),
        ({"solver": "trws\nlevel=unary"}, ValueError, "no solver"),
        ({"iterations": 1.5}, ValueError, "iterations=1.5"),
        ({"solver": "fastpd", "min_marginals": True}, ValueError, "^min_marginals needs solver=trws"),
        ({"pruner": "missing.json"}, FileNotFoundError, "missing.json"),
        ({"memory": "1 MB"}, MemoryError, "memory"),
        ({"memory": 1000}, MemoryError, "memory"),
        ({"weight_x": 1}, TypeError, "weight_x"),
    ],
)
def test_bad_input(grid, change, error, words):
    with pytest.raises(error, match=words):
        liftcrf.solve(**grid | change)


def test_a_warning_points_at_the_caller(grid):
    with pytest.warns(liftcrf.InputWarning, match="not a metric") as caught:
        liftcrf.solve(**grid | {"pairwise": grid["pairwise"] ** 3}, solver="expansion")
    assert caught[0].filename == __file__
