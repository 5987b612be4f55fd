import sys

import numpy as np
import pytest
from playing import tables_after

from whist_env.cli.app import main


@pytest.fixture(scope="session")
def seen():
    """180 observations from all stages of a game."""
    parts = [tables_after(plies, n=12, episode="game").observe() for plies in range(0, 195, 13)]
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


@pytest.fixture
def export(monkeypatch, capsys):
    """Runs `whist export`, and returns its exit code and what it wrote to stderr."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["whist", "export", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().err

    return run
