"""Programs in C and C++, linked with the package's library."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

import liftcrf


def build(source, *compiler):
    folder = Path(liftcrf.__file__).parent
    linking = [f"-L{folder}", "-lliftcrf", f"-Wl,-rpath,{folder}"]
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    subprocess.run([*compiler, *warnings, ROOT / source, f"-I{ROOT}/cmd/libliftcrf", *linking, "-o", "program"], check=True)
    return "./program"


def test_the_example_writes_the_commands_map(command, pair):
    subprocess.run([build("examples/c/predict.c", "cc", "-std=c99"), "left.ppm", "right.ppm", "got.pfm"], check=True)
    command("predict", "left.ppm", "right.ppm", "--labels=64", "-o", "want.pfm")
    assert Path("got.pfm").read_bytes() == Path("want.pfm").read_bytes()


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-xc++", "-std=c++11")])
def test_right_and_wrong_calls(compiler):
    assert subprocess.run([build("python/tests/testdata/calls.c", *compiler)], check=False).returncode == 0


@pytest.mark.skipif("LIFTCRF_TEST_LIBRARY" not in os.environ, reason="it needs the archive of `scripts/release 0.1 library`")
def test_a_program_builds_against_the_unpacked_release(pair, rig):
    subprocess.run(["tar", "-xf", os.environ["LIFTCRF_TEST_LIBRARY"], "--strip-components=1"], check=True)
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", Path("lib/pkgconfig/liftcrf.pc").resolve()], text=True).split()
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "c/depth.c", *flags, "-o", "program"], check=True)
    Path("lib/libliftcrf.so").unlink()  # a program needs only the soname
    np.savez("rig.npz", **rig)
    said = subprocess.check_output(["./program", "left.ppm", "right.ppm", "depth.pfm", "rig.npz"], text=True)
    assert said.startswith("liftcrf 0.1:")
    np.testing.assert_array_equal(liftcrf.read_map("depth.pfm"), liftcrf.predict(*pair, calibration=rig).depth)
