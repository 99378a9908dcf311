import csv
import functools
import itertools
import runpy
import shutil
import types
from pathlib import Path

import pytest
from conftest import ROOT

import liftcrf

SCHEDULES = {"full": "unpruned:40steps", "=<b>": "blocks2:40steps"}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = types.SimpleNamespace(perf_counter=lambda: clock.now, now=0.0)
    monkeypatch.setattr(liftcrf._compare, "time", clock)


def train(run, calls, floor=4, items=3):
    """An unpruned step takes a second, and any other a quarter. The error falls with the steps, and a control's is best at a weight of 2."""
    calls.append((run.schedule, run.seed))
    level, steps = run.schedule.removesuffix("steps").split(":")
    loss, clock = types.SimpleNamespace(level=level, steps=0, work=0, done=False), liftcrf._compare.time

    def errors(weight):
        clock.now += 1000
        extra = 3 + abs(weight - 2) if level in ("unary", "cross-entropy") else 0
        return [floor + extra + (40 + k + run.seed) / (1 + loss.steps) for k in range(items)]

    run.validate(loss, errors)
    clock.now += int(steps) * (1 if level == "unpruned" else 0.25)
    loss.steps, loss.work, loss.done = int(steps), int(steps) * (10 if level == "unpruned" else 1), True
    run.validate(loss, errors)


def test_the_controls_the_times_and_the_report():
    calls = []
    found = liftcrf.compare(functools.partial(train, calls=calls), SCHEDULES, 2, "out")
    assert [spec for spec, seed in calls if seed == 1] == [*SCHEDULES.values(), "unpruned:10steps", "unary:40steps", "cross-entropy:40steps"]
    assert found.errors["tuned CRF"] == pytest.approx(found.errors["full"] + 3) and found.errors["full"] == pytest.approx(4 + 42.5 / 41)
    rows = list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))
    assert [(r["name"], r["seconds"], r["work"], r["speed_up"]) for r in rows[:2]] == [("full", "40", "100", "1"), ("'=<b>", "10", "10", "4")]
    page = found.report.read_text()
    assert "Use “=&lt;b&gt;”" in page and "It beats stopping early" in page and "bad3" not in page.split("base64")[0]
    assert Path("out/error.pdf").exists()


def test_finished_runs_are_reused_until_the_function_changes():
    calls = []

    def count(seeds, **changes):
        before = len(calls)
        liftcrf.compare(functools.partial(train, calls=calls, **changes), SCHEDULES, seeds, "out", control_seeds=0)
        return len(calls) - before

    assert [count(1), count(1), count(2), count(1, floor=5)] == [2, 0, 2, 2]


def test_an_exception_loses_only_its_own_run():
    numbers = itertools.count()

    def fragile(run):
        if next(numbers) == 1:
            raise KeyboardInterrupt
        train(run, [])

    with pytest.raises(KeyboardInterrupt):
        liftcrf.compare(fragile, SCHEDULES, 1, "out", control_seeds=0)
    liftcrf.compare(fragile, SCHEDULES, 1, "out", control_seeds=0)
    assert next(numbers) == 3


def test_a_stored_run_of_version_1_and_a_damaged_one():
    stored = ROOT / "experiment/testdata/own-v1.json"
    again = functools.partial(liftcrf.compare, lambda run: train(run, []), ["unpruned:40steps"], 1, "out", control_seeds=0)
    want = again().errors
    (path,) = Path("out/seed-1").iterdir()
    path.write_text(stored.read_text().replace("NAME", path.name))
    assert again().errors == want
    shutil.copy(stored, path)
    with pytest.raises(ValueError, match=f"{path.name}.*remove it"):
        again()


@pytest.mark.parametrize(
    ("function", "schedules", "words"),
    [
        (lambda run: None, SCHEDULES, "ended early"),
        (lambda run: train(run, [], items=2 + run.seed), SCHEDULES, "all must score the same"),
        (lambda run: train(run, [], floor=float("nan")), SCHEDULES, "finite"),
        (lambda run: 1 / 0, ["unpruned:1steps", "grond:1steps"], "no level"),
    ],
)
def test_refusals(function, schedules, words):
    with pytest.raises(ValueError, match=words):
        liftcrf.compare(function, schedules, 2, "out")


def test_the_examples_recipe_beats_its_tuned_crf():
    example = runpy.run_path(ROOT / "examples/pytorch/compare.py")
    errors = liftcrf.compare(example["train"], {"recipe": "unpruned:150steps"}, 1, "out").errors
    assert errors["recipe"] < 0.95 * errors["tuned CRF"] < 5
