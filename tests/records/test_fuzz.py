"""Damaged files give boards, warnings or a `PbnError`, and nothing else. Set WHIST_FUZZ for more rounds."""

import os
import random
import re
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whist_env import Tables
from whist_env.pbn import PbnError, PbnWarning, parse_pbn, pbn_text

ROUNDS = int(os.environ.get("WHIST_FUZZ", "1000"))
PIECES = [
    *'[]{}";%\\#*-?!^=$:. \n\r\t\x00\xa0\ufeff\u017f²٣İßNESWHDCT0123456789',
    *("\n\n", "##", "10", "--", "NT", "^R", "Pass", "NS 9", "9" * 5000, "=1=", "\ud800"),
    *("+", "♠", ",", "N:", '[Auction "N"]\n1S AP\n', '[WhistRules "trump=,"]', "[Deal ", "[Board 1]"),
    *(f'[{tag} "{value}"]' for tag in ("Deal", "Play", "Result", "TurnUp", "Contract") for value in "#? N"),
]


def check(data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            boards = parse_pbn(data)
        except PbnError:
            return []
    for warning in caught:
        assert warning.category is PbnWarning and re.match(r"PBN, line \d+: ", str(warning.message))
        assert str(warning.message).isprintable() and len(str(warning.message)) < 400
    assert parse_pbn(pbn_text(boards).encode(), strict=True) == boards
    return boards


def damaged(text, rng):
    for _ in range(rng.choice((1, 1, 2, 5))):
        values = [match.end() for match in re.finditer(' "', text)]
        start = rng.choice(values) if values and rng.random() < 0.4 else rng.randrange(len(text) + 1)
        source = rng.randrange(len(text) + 1)
        piece = rng.choice(
            ("", rng.choice(PIECES), rng.choice(PIECES), text[source : source + rng.randrange(40)])
        )
        text = text[:start] + piece + text[start + rng.choice((0, 1, 1, 2, 3, 30)) :]
    return text


def test_damaged_files(boards):
    rng, tables = random.Random(0), Tables(1, autoreset=False, illegal_move="raise", points_to_win=100)
    kept = 0
    for _ in range(ROUNDS):
        survivors = check(damaged(pbn_text(rng.sample(boards, 2)), rng))
        kept += len(survivors)
        for board in survivors[:1]:
            tables.reset(deals=board.deal)
            for card in board.plays:
                tables.step([card])
            assert board.tricks == tuple(tables.tricks[0])
    assert ROUNDS < kept < 2 * ROUNDS


def test_a_file_cut_anywhere_gives_a_start_of_its_play(boards):
    text = pbn_text(boards[:1])
    for end in range(len(text)):
        for board in check(text[:end]):
            assert board.deal.hands == boards[0].deal.hands
            assert board.plays == boards[0].plays[: len(board.plays)]


@settings(max_examples=ROUNDS // 5, deadline=None, derandomize=True, database=None)
@given(st.binary() | st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_noise(data):
    assert check(data) == []


@pytest.mark.parametrize(
    "piece", ["{", "[", '"', '" ', "\\", "[ ", "=1", " ", "\n", "[a ", '[a "', "[Board 1]"]
)
def test_long_runs_of_one_mark(piece):
    """A pattern that backtracked would take minutes over these."""
    assert check('[Deal "?"]\n[Play "N"]\n' + piece * 100_000) == check('[Deal "' + piece * 100_000) == []
