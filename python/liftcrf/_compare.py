"""Comparing lift schedules on a task of your own."""

import functools
import hashlib
import json
import os
import time
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ._library import FilePath, call, path_of

WEIGHTS = (0, *(2 ** (k / 2) for k in range(-8, 9)))  # the factors among which a control is tuned


class Loss(Protocol):
    """What a run reads of a loss from liftcrf.torch."""

    level: str
    done: bool
    steps: int
    work: float


class Run:
    """One run of a comparison. Train with its `schedule` and its `seed`."""

    def __init__(self, schedule: str, seed: int, tuned: bool = False) -> None:
        self.schedule, self.seed, self._tuned = schedule, seed, tuned
        self._log: list[dict[str, object]] = []
        self._level, self._steps, self._work, self._since, self._done = "", 0, 0.0, 0.0, False

    def validate(self, loss: Loss, errors: Callable[[float], ArrayLike]) -> None:
        """Call this before the first step, after the last, and as often between as the curve should have points. It is not timed.

        `errors(weight)` returns the error of each validation item, with the CRF's edges scaled by that weight. The weight is 1,
        except at the end of a control that has trained with no CRF. That control gets the best of several.
        """
        seconds = time.perf_counter() - self._since if self._log else 0
        if not self._log and loss.steps:
            raise ValueError("call run.validate before the first step too: that starts the clock")
        items = min((items_of(errors(weight)) for weight in (WEIGHTS if self._tuned and loss.done else (1,))), key=sum)
        self._log.append({
            "stage": 2 if self._log else 1,
            "epoch": len(self._log),
            "level": self._level,
            "steps": loss.steps - self._steps,
            "work": {"inference": round(loss.work - self._work)},
            "seconds": {"network": seconds},
            "validation": {"crf": sum(items) / len(items), "items": items},
        })
        self._level, self._steps, self._work, self._done = loss.level, loss.steps, loss.work, loss.done
        self._since = time.perf_counter()


def items_of(errors: ArrayLike) -> list[float]:
    items = np.atleast_1d(np.asarray(errors.tolist() if hasattr(errors, "tolist") else errors, float))  # a tensor may be on any device
    if items.ndim != 1 or not items.size or not np.isfinite(items).all():
        raise ValueError(f"the errors have the shape {items.shape}; give one finite number for each validation item")
    return items.tolist()


@dataclass(frozen=True)
class Comparison:
    """It prints as the command's table."""

    report: Path  # the page. The plots, results.tex, results.csv and results.json lie beside it
    errors: dict[str, float]  # the final one of each row, as a mean over its seeds
    table: str

    def __str__(self) -> str:
        return f"{self.table}the report is {self.report}"


def compare(
    train: Callable[[Run], object],
    schedules: Mapping[str, FilePath] | Iterable[FilePath],
    seeds: int = 3,
    out: FilePath = "comparison",
    *,
    control_seeds: int | None = None,
    target: float | None = None,
) -> Comparison:
    """Calls `train(run)` for each schedule, control and seed, and writes the report of `liftcrf compare` in the folder `out`.

    The first schedule is the reference, and a mapping names the rows. Seeds count from 1. Finished runs are kept, so a second call
    resumes. They are trained anew if `train` has changed, or what it uses of its own module. After any other change, choose another `out`.
    """
    if isinstance(schedules, (str, os.PathLike)):
        raise TypeError("schedules is a single one; give a list, or a mapping from names")
    named = schedules.items() if isinstance(schedules, Mapping) else ((spec, spec) for spec in schedules)
    design = {
        "schedules": [{"name": os.fspath(name), "phases": os.fspath(spec)} for name, spec in named],
        "seeds": seeds,
        "controlSeeds": seeds if control_seeds is None else control_seeds,
        "target": target,
    }
    code = fingerprint(train)
    request: dict[str, object] = {"folder": os.fsdecode(path_of(out)), "code": code, "design": design}
    while asked := (answer := call("compare", {}, request).warn()).texts.get("run"):
        run = Run(*json.loads(asked))
        try:
            train(run)
        finally:
            changed_by_training[fingerprint(train)] = code
        if not run._done:
            raise ValueError("train has ended early: make the loss from run.schedule, and call run.validate once it is done")
        request.update(asked=asked, log=run._log)
    rows = json.loads(answer.texts["results"])["schedules"]
    return Comparison(Path(out, "report.html"), {row["name"]: row["bad3"] for row in rows}, answer.texts["table"])


# What a function changes itself, such as a list of its losses, does not make it another. This leads back to its first fingerprint.
changed_by_training: dict[str, str] = {}


def fingerprint(train: Callable[[Run], object]) -> str:
    code = hashlib.sha256("\n".join(described(train, {})).encode()).hexdigest()
    return changed_by_training.get(code, code)


def described(value: object, seen: dict[int, object], module: str | None = None) -> Iterator[str]:
    """Yields what a function depends on: its code, and the constants, functions and classes of its own module that it names."""
    if isinstance(value, (bool, int, float, str, bytes, Path, type(None))):
        yield repr(value)
        return
    if id(value) in seen:
        return
    seen[id(value)] = value  # which keeps its number from being used again
    parts: list[object] = []
    if isinstance(value, (tuple, list)):
        parts = list(value)
    elif isinstance(value, dict):
        parts = [*value, *value.values()]
    elif isinstance(value, functools.partial):
        parts = [value.func, value.args, value.keywords]
    elif isinstance(value, types.CodeType):
        parts = [value.co_code, value.co_names, value.co_consts]
    elif hasattr(value, "__wrapped__"):
        parts = [value.__wrapped__]
    elif isinstance(value, types.MethodType):
        parts = [value.__func__, value.__self__]
    elif isinstance(value, types.FunctionType) and value.__module__ == (module := module or value.__module__):
        used = [value.__globals__[name] for name in names_in(value.__code__) if name in value.__globals__]
        parts = [value.__code__, value.__defaults__, value.__kwdefaults__, *(cell.cell_contents for cell in value.__closure__ or ()), *used]
    elif isinstance(value, type) and value.__module__ == module:
        parts = [member for name, member in vars(value).items() if callable(member) or not name.startswith("__")]
    elif type(value).__name__.endswith("Namespace") or type(value).__module__ == (module := module or type(value).__module__):
        parts = [type(value), getattr(value, "__dict__", None)]
    for part in parts:
        yield from described(part, seen, module)


def names_in(code: types.CodeType) -> list[str]:
    return [*code.co_names, *(name for inner in code.co_consts if isinstance(inner, types.CodeType) for name in names_in(inner))]
