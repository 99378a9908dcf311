"""The library beside Python's signals, threads, forks and memory. A script that could crash or hang has its own process."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, mprotect and /proc")

PRELUDE = """
import os, signal, threading, time
import numpy as np
import liftcrf

random = np.random.default_rng(0)
small = dict(unary=random.random((16, 16, 4), np.float32), pairwise=1 - np.eye(4))
"""


def run(script):
    Path("script.py").write_text(PRELUDE + script)
    return subprocess.check_output([sys.executable, "script.py"], text=True, timeout=60).splitlines()


def test_ctrl_c_stops_a_solve():
    # The timer's thread can send the signal only if the GIL is free, and a solve that ran to its end would have no status.
    script = """
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background inherits SIG_IGN
statuses, error_of = [], liftcrf._library.error_of
liftcrf._library.error_of = lambda result: statuses.append(result.status) or error_of(result)
endless = dict(unary=random.random((200, 200, 64), np.float32), pairwise=random.random((64, 64)), solver="trws", iterations=10**8)
for call in lambda: liftcrf.solve(**endless), lambda: liftcrf.solve_batch([endless] * 5):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        call()
    except KeyboardInterrupt:
        print(set(statuses) == {liftcrf._library.STOPPED})
        statuses.clear()
print(liftcrf.solve(**small).status)
"""
    assert run(script) == ["True", "True", "converged"]


def test_ctrl_c_stops_a_long_prediction_after_brief_ones():
    # The signal is sent as the call begins, and only a call on another thread can end with that status.
    script = """
signal.signal(signal.SIGINT, signal.default_int_handler)
library, statuses, threads = liftcrf._library.library(), [], []
predict, model = library.liftcrf_predict, liftcrf.Model("synthetic", align=False, warn=False)
liftcrf._predict.BRIEF = 1e9

def watched(handle, left, right, hints, stop):
    threads.append(threading.current_thread() is threading.main_thread())
    if left.width > 64:
        os.kill(os.getpid(), signal.SIGINT)
        while not stop.value:
            time.sleep(0.01)
    result = predict(handle, left, right, hints, stop)
    statuses.append(result.contents.status)
    return result

library.liftcrf_predict = watched
image = random.integers(0, 256, (64, 200), np.uint8)
try:
    for width in 64, 64, 128:
        model.predict(image[:, :width], image[:, 4 : 4 + width])
except KeyboardInterrupt:
    print(threads, statuses[-1] == liftcrf._library.STOPPED)
"""
    assert run(script) == ["[False, True, False] True"]


def test_the_workers_of_a_data_loader():
    script = """
class Maps:
    def __len__(self):
        return 1

    def __getitem__(self, k):
        return liftcrf.solve(**small).status

if __name__ == "__main__":
    from torch.utils.data import DataLoader

    def load(data, method):
        try:
            print(*DataLoader(data, batch_size=None, num_workers=1, multiprocessing_context=method))
        except RuntimeError as error:
            print(str(error).splitlines()[-1])

    load(Maps(), "fork")  # the library is not loaded yet
    model = liftcrf.Model()
    load(Maps(), "fork")
    load(["no call"], "fork")
    load(Maps(), "spawn")
    print(liftcrf.solve(**small).status)
"""
    before, after, *others = run(script)
    assert "forked after liftcrf was loaded" in after and "multiprocessing_context='spawn'" in after
    assert [before, *others] == ["converged", "no call", "converged", "converged"]


def test_unaries_are_not_written_nor_read_past_their_ends():
    script = """
import ctypes, mmap, warnings

warnings.simplefilter("ignore")
protect = ctypes.CDLL(None).mprotect
protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
solved = 0
for labels in 1, 2, 3, 7, 16, 17, 33, 70:
    pages = np.frombuffer(mmap.mmap(-1, 10 * mmap.PAGESIZE), np.float32).reshape(10, -1)
    inner = pages[1:-1].reshape(-1)
    inner[:] = random.random(inner.size)
    assert protect(pages.ctypes.data, pages.nbytes, 0) == protect(inner.ctypes.data, inner.nbytes, mmap.PROT_READ) == 0
    distance = abs(np.arange(labels) - np.arange(labels)[:, None])
    for unary in inner[: 99 * labels], inner[-99 * labels :]:
        for pairwise in np.minimum(distance, 1), np.minimum(distance, 3), distance**2:
            for solver in "trws", "fast-trws", "fastpd", "expansion":
                for level in "unpruned", "top2+cp1+connected", "ground":
                    liftcrf.solve(unary.reshape(9, 11, labels), pairwise, solver=solver, level=level, iterations=2)
                    solved += 1
        liftcrf.solve(unary.reshape(99, labels), distance, edges=[(0, 98)], min_marginals=True)
        liftcrf.solve(unary.reshape(9, 11, labels), distance, label_costs=np.r_[np.ones(labels - 1) * np.inf, 0])
print(solved)
"""
    assert run(script) == [str(8 * 2 * 3 * 4 * 3)]


def test_memory_stays_flat():
    # Each result holds 64 kB, so results that were never freed would add 50 MB.
    script = """
unary, resident = random.random((128, 128, 2), np.float32), []
for _ in range(1000):
    liftcrf.solve(unary, 1 - np.eye(2), level="unary")
    with open("/proc/self/statm") as file:
        resident.append(int(file.read().split()[1]) * os.sysconf("SC_PAGESIZE"))
print(np.median(resident[900:]) - np.median(resident[100:200]), len(os.listdir("/proc/self/task")) - 2 * os.cpu_count())
"""
    growth, threads = map(float, run(script)[0].split())
    assert growth < 15e6 and threads < 50


def test_a_call_at_exit():
    code = "import atexit, liftcrf; atexit.register(lambda: print(liftcrf.solve([[[1.0, 2.0]]], [[0, 1], [1, 0]]).energy))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1.0"
