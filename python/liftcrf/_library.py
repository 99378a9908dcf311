"""The C library of liftcrf.h: its types, its results, and calls that Ctrl-C can stop."""

import ctypes
import functools
import json
import math
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
import numpy.ma
from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")
FilePath: TypeAlias = str | os.PathLike[str]
Setting: TypeAlias = "bool | int | float | np.generic | FilePath | Mapping[str, Setting] | None"


class InputWarning(UserWarning):
    """Something looks wrong with an input, though the call has given its result."""


class Array(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("type", c_char_p), ("data", c_void_p), ("axes", c_int), ("shape", c_int64 * 4))


class Image(ctypes.Structure):
    _fields_ = (
        ("path", c_char_p),
        ("pixels", c_void_p),
        ("channels", c_char_p),
        ("width", c_int),
        ("height", c_int),
        ("bits", c_int),
        ("stride", c_size_t),
    )


class Result(ctypes.Structure):
    _fields_ = (
        ("status", c_int),
        ("system_error", c_int),
        ("error", c_char_p),
        ("warnings", c_char_p),
        ("count", c_size_t),
        ("arrays", POINTER(Array)),
    )


OK, INVALID, SYSTEM, TOO_LARGE, STOPPED, FORKED, INTERNAL = range(7)


@functools.cache
def library() -> ctypes.CDLL:
    """Loads the library at its first use, so that a process may fork until then. ctypes releases the GIL in each call."""
    suffix = {"win32": "dll", "darwin": "dylib"}.get(sys.platform, "so")
    loaded = ctypes.CDLL(str(Path(__file__).with_name(f"libliftcrf.{suffix}")))
    arrays, image, text, stop, result = POINTER(Array), POINTER(Image), c_char_p, POINTER(c_int), POINTER(Result)
    for function, returns, arguments in (
        (loaded.liftcrf_solve, result, (arrays, c_size_t, text, stop)),
        (loaded.liftcrf_open_calibrated, result, (text, text, arrays, c_size_t, POINTER(c_uint64))),
        (loaded.liftcrf_set_threads, result, (c_int,)),
        (loaded.liftcrf_python, result, (text, arrays, c_size_t, text, stop)),
        (loaded.liftcrf_predict, result, (c_uint64, image, image, arrays, stop)),
        (loaded.liftcrf_read_map, result, (text, text)),
        (loaded.liftcrf_write_map, result, (text, arrays)),
        (loaded.liftcrf_score, result, (arrays, arrays, text)),
        (loaded.liftcrf_hinge, result, (arrays, c_size_t, c_size_t, text, text, stop)),
        (loaded.liftcrf_close, None, (c_uint64,)),
        (loaded.liftcrf_free, None, (result,)),
    ):
        function.restype, function.argtypes = returns, arguments
    return loaded


def unmasked(name: str, given: ArrayLike) -> NDArray[np.generic]:
    """Returns the array in C order. It refuses masked values, which NumPy's conversion would take as valid."""
    if np.ma.is_masked(given):
        raise ValueError(f"{name} has masked values, which only a map may have; fill them")
    return np.asarray(given, order="C")


class Arrays:
    """Named arrays as an argument of a call. Those in C order are not copied, and all live as long as this does."""

    def __init__(self, named: Sequence[tuple[str, ArrayLike]]) -> None:
        self.values = [unmasked(name, value) for name, value in named]
        self.list = (Array * len(named))()
        for k, value in enumerate(self.values):
            self.list[k] = Array(named[k][0].encode(), value.dtype.str.encode(), value.ctypes.data, value.ndim, value.shape[:4])
        self._as_parameter_ = ctypes.cast(ctypes.addressof(self.list), POINTER(Array))


def map_of(name: str, given: ArrayLike) -> Arrays:
    """A masked pixel is unknown."""
    if isinstance(given, np.ma.MaskedArray):
        given = np.where(np.ma.getmaskarray(given), np.nan, given.data)
    return Arrays([(name, given)])


def path_of(path: FilePath) -> bytes:
    encoded = os.fsencode(path)
    if not encoded or b"\0" in encoded:
        raise ValueError(f"{path!r} cannot be the name of a file")
    return encoded


def lines_of(settings: Mapping[str, Setting], table: str = "") -> bytes:
    """Writes KEY=VALUE for each setting but those that are None."""
    lines = b""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            lines += lines_of(value, f"{table}{key}.")
        elif value is not None:
            plain = value.item() if isinstance(value, np.generic) else value
            lines += f"{table}{key}={json.dumps(plain, ensure_ascii=False, default=os.fspath)}\n".encode()
    return lines


def view_of(array: Array) -> NDArray[np.generic]:
    """Returns an array of a result without a copy. It is valid until that is freed."""
    shape, dtype = array.shape[: array.axes], np.dtype(array.type.decode())
    return np.ndarray(shape, dtype, (ctypes.c_byte * (math.prod(shape) * dtype.itemsize)).from_address(array.data or 0))


def pinned(view: NDArray[np.generic]) -> NDArray[np.generic]:
    """Keeps a view valid for as long as it, or any view of it, lives."""
    handle = int(call("pin", {"array": view}, {}, brief=True).numbers["handle"])
    weakref.finalize(view.base, library().liftcrf_close, handle).atexit = False  # type: ignore[misc]  # its stub lacks the setter
    return view


# Makes an array outlast its result.
Keep: TypeAlias = Callable[[NDArray[np.generic]], NDArray[np.generic]]


@dataclass
class Answer:
    """The content of a result."""

    numbers: dict[str, float] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    singles: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    doubles: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    integers: dict[str, NDArray[np.int32]] = field(default_factory=dict)
    bytes: dict[str, NDArray[np.uint8]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add(self, array: Array, keep: Keep) -> None:
        name, dtype = array.name.decode(), array.type.decode()
        if dtype == "S":
            self.texts[name] = ctypes.string_at(array.data).decode()
        elif array.axes == 0:
            self.numbers[name] = ctypes.c_double.from_address(array.data).value
        else:
            getattr(self, {"f4": "singles", "f8": "doubles", "i4": "integers", "u1": "bytes"}[dtype])[name] = keep(view_of(array))

    def warn(self, stacklevel: int = 3) -> "Answer":
        """Issues the warnings, at the line that called the caller."""
        for message in self.warnings:
            warnings.warn(message, InputWarning, stacklevel=stacklevel)
        return self


def take(pointer: "ctypes._Pointer[Result]", keep: Keep = np.copy) -> Answer:
    """Returns a result's content or raises its error, and frees it."""
    try:
        result = pointer.contents
        if result.status != OK:
            raise error_of(result)
        answer = Answer(warnings=os.fsdecode(result.warnings).splitlines())
        for k in range(result.count):
            answer.add(result.arrays[k], keep)
        return answer
    finally:
        library().liftcrf_free(pointer)


def error_of(result: Result) -> Exception:
    message = os.fsdecode(result.error)
    if result.status == SYSTEM:
        return OSError(result.system_error, message)
    if result.status == FORKED:
        message += "; start it with the method 'spawn', as in DataLoader(..., multiprocessing_context='spawn')"
    return {INVALID: ValueError, TOO_LARGE: MemoryError}.get(result.status, RuntimeError)(message)


class Worker(threading.local):
    stop: c_int | None = None  # the flag of the job that this thread runs


worker = Worker()


def run_in(pool: ThreadPoolExecutor, jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Runs jobs on a pool's threads. An exception, KeyboardInterrupt included, stops their calls and waits for them."""
    stop, futures = c_int(), []

    def run(job: Callable[[], T]) -> T:
        worker.stop = stop
        return job()

    try:
        for job in jobs:
            futures.append(pool.submit(run, job))
        return [future.result() for future in futures]
    except BaseException:
        stop.value = 1
        wait([future for future in futures if not future.cancel()])
        raise


@functools.cache
def helper(_process: int) -> ThreadPoolExecutor:
    """Returns the thread that makes the main thread's calls. A forked process has another ID, and needs its own."""
    return ThreadPoolExecutor(1, "liftcrf")


def stoppable(call: Callable[[c_int | None], "ctypes._Pointer[Result]"], keep: Keep = np.copy, brief: bool = False) -> Answer:
    """Makes a call that takes a stop flag. Python handles signals only on the main thread, so that stays out of C unless the call is brief."""
    main = threading.main_thread()
    if brief or threading.current_thread() is not main or not main.is_alive():  # at exit, no helper can start
        return take(call(worker.stop), keep)
    try:
        return run_in(helper(os.getpid()), [lambda: stoppable(call, keep)])[0]
    except (ValueError, OSError, MemoryError, RuntimeError) as error:
        raise error.with_traceback(None) from None  # the frames of the helper would hide the caller's


def call(name: str, named: Mapping[str, ArrayLike], request: Mapping[str, object], brief: bool = False) -> Answer:
    """Makes one of the calls in python.go."""
    arrays, text = Arrays(list(named.items())), json.dumps(request, default=lambda number: number.item()).encode()
    return stoppable(lambda stop: library().liftcrf_python(name.encode(), arrays, len(named), text, stop), brief=brief)


def set_threads(threads: int) -> None:
    """Sets the number of threads for all later calls of the process. At first there is one for each core."""
    take(library().liftcrf_set_threads(threads))
