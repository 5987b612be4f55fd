import sys

import pytest

from whist_env.cli.app import main


@pytest.fixture
def whist(capfd, monkeypatch, tmp_path):
    """Runs the command line in an empty folder. Returns the exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["whist", *line.split(), *more])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capfd.readouterr()

    return run
