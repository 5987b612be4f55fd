"""The kernels' cache, tried on a small package of the trainer's name in a folder of its own."""

import importlib
import sys

import pytest

MAIN = """
from whist_env.engine.jit import kernel
from whist_training_probe.other import inner

@kernel
def outer():
    return inner() + 1
"""
OTHER = """
from whist_env.engine.jit import kernel
from whist_training_probe.constants import LIMIT

@kernel
def inner():
    return LIMIT * {factor}
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "whist_training_probe"
    (folder / "other").mkdir(parents=True)
    (folder / "main.py").write_text(MAIN)
    (folder / "other/__init__.py").write_text(OTHER.format(factor=1))
    (folder / "constants.py").write_text("LIMIT = 100\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(folder / "cache"))
    return folder


def run():
    """The kernel's answer as a new process would get it, and whether it came from the cache."""
    from whist_env.engine import jit

    jit._digest.cache_clear()
    try:
        outer = importlib.import_module("whist_training_probe.main").outer
        return outer(), bool(outer.stats.cache_hits)
    finally:
        for name in [name for name in sys.modules if name.startswith("whist_training_probe")]:
            del sys.modules[name]


def test_a_changed_constant_or_kernel_in_another_folder_is_compiled_in(package):
    assert [run(), run()] == [(101, False), (101, True)]
    (package / "constants.py").write_text("LIMIT = 20\n")
    assert run() == (21, False)
    (package / "other/__init__.py").write_text(OTHER.format(factor=30))
    assert [run(), run()] == [(601, False), (601, True)]


def test_a_terminal_is_told_once_that_code_is_being_compiled(package, capsys, monkeypatch):
    from whist_env.engine import jit

    def printed(is_terminal):
        monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
        monkeypatch.setattr("multiprocessing.parent_process", lambda: None)
        jit._announce_compiling.cache_clear()
        run()
        return capsys.readouterr().err

    assert printed(is_terminal=True).count("is compiling") == 1
    assert printed(is_terminal=True) == ""
    (package / "constants.py").write_text("LIMIT = 20\n")
    assert printed(is_terminal=False) == ""


@pytest.mark.parametrize("kept", [0, 40])
@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_an_emptied_or_cut_file_is_compiled_and_written_again(package, pattern, kept):
    run()
    for file in package.rglob(pattern):
        file.write_bytes(file.read_bytes()[:kept])
    assert [run(), run()] == [(101, False), (101, True)]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_file_that_cannot_be_written_is_done_without(package, pattern):
    run()
    for file in list(package.rglob(pattern)):
        file.unlink()
        file.mkdir()  # which even root cannot write over
    assert [run(), run()] == [(101, False), (101, False)]
