"""Builds the C library into the Python package. It needs Go and a C compiler. pyproject.toml has the rest."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

VERSION = os.environ.get("LIFTCRF_VERSION", "0.dev0")
TAGS = "capi,mit" if VERSION.endswith("+mit") else "capi"  # mit leaves out the model that is not for commercial use


class BuildLibrary(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")

    def build_extension(self, extension: Extension) -> None:
        if not shutil.which("go"):
            sys.exit("building liftcrf needs Go (https://go.dev/dl/) and a C compiler; a release's wheel needs neither")
        target = Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:  # Go also writes a header, which is not wanted
            built = Path(folder, target.name)
            linking = f"-ldflags=-s -w -X main.release={self.distribution.get_version()}"
            flags = [f"-tags={TAGS}", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", linking]
            subprocess.run(["go", "build", *flags, "-o", str(built), "./cmd/libliftcrf"], env={**os.environ, "CGO_ENABLED": "1"}, check=True)
            target.unlink(missing_ok=True)  # overwriting it would crash a process that has it loaded
            shutil.copy(built, target)


class BuildWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        """The library suits any Python, and on Linux needs only a glibc as new as the one that it was linked with."""
        system, (libc, version) = super().get_tag()[2], platform.libc_ver()
        if libc == "glibc" and not self.plat_name_supplied:
            system = system.replace("linux", "manylinux_" + version.replace(".", "_"))
        return "py3", "none", system


setup(
    version=VERSION,
    ext_modules=[Extension("liftcrf.libliftcrf", [])],
    cmdclass={"build_ext": BuildLibrary, "bdist_wheel": BuildWheel},
)
