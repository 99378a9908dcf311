"""The wheel's tag."""

import runpy

import pytest
from conftest import ROOT

setuptools = pytest.importorskip("setuptools")


@pytest.mark.parametrize("given", ["manylinux2014_x86_64", "musllinux_1_2_aarch64", "linux_x86_64"])
def test_a_given_platform_is_kept(given, monkeypatch):
    arguments = {}
    monkeypatch.setattr(setuptools, "setup", arguments.update)
    runpy.run_path(str(ROOT / "setup.py"))
    command = setuptools.Distribution(arguments).get_command_obj("bdist_wheel")
    command.plat_name = given
    command.ensure_finalized()
    assert command.get_tag() == ("py3", "none", given)
