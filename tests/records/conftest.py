import sys

import pytest

from whist_env import Board, Tables, load_agent
from whist_env.cli.app import main


@pytest.fixture(scope="session")
def boards():
    """Forty boards of random play: whole, cut short at each place in a trick, and unplayed."""
    made = []
    for trump in ("turn_up", "NT", "H", "C"):
        tables, agent = Tables(10, len(made), autoreset=False, trump=trump), load_agent("random")
        for _ in range(52):
            tables.step(agent.choose(tables.views()))
        lengths = (52, 52, 52, 51, 48, 0, 1, 22, 23, 25)
        made += [Board(tables.deal(row), tables.plays(row)[:length]) for row, length in enumerate(lengths)]
    return made


@pytest.fixture
def whist(monkeypatch, capsys):
    """Runs the command line, and gives its status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["whist", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
