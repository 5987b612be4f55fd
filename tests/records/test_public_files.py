"""Files that bridge programs wrote."""

import re
import warnings

import pytest

from whist_env import card_name, read_pbn
from whist_env.pbn import parse_pbn, pbn_text

# Boards read, whole plays among them, and records left out.
EXPECTED = {
    "bigdeal": (14, 0, 0),
    "bridge_env_unknown_values": (4, 0, 0),
    "bridgebots_sample": (3, 0, 0),
    "bridgecomposer_latin1": (15, 0, 0),
    "dealmaster_pro": (26, 0, 0),
    "endplay_sample": (1, 0, 1),
    "pbn_verifier_correct_10": (6, 0, 25),
    "realbridge_excerpt": (183, 49, 15),
    "schiphol": (1, 0, 0),
}


def read(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return read_pbn(path), [str(warning.message) for warning in caught]


@pytest.mark.parametrize("name", EXPECTED)
def test_every_file_reads(name, shared_data):
    boards, reports = read(shared_data / "pbn" / f"{name}.pbn")
    assert (len(boards), sum(len(board.plays) == 52 for board in boards), len(reports)) == EXPECTED[name]
    assert all(
        re.search(r"line \d+: .* left out: .*(passed out|hidden|revoke|no Deal)", text) for text in reports
    )
    assert parse_pbn(pbn_text(boards), strict=True) == boards


def test_every_whole_play_comes_to_its_result(shared_data):
    path = shared_data / "pbn" / "realbridge_excerpt.pbn"
    lines = path.read_text(encoding="latin-1").split("\n")
    for board in [board for board in read(path)[0] if len(board.plays) == 52]:
        result = next(line for line in lines[board.line :] if line.startswith("[Result"))
        assert result == f'[Result "{board.tricks[board.deal.dealer % 2]}"]'


def test_endplay_finds_the_same_order_of_play(shared_data):
    pbn = pytest.importorskip("endplay.parsers.pbn")
    path = shared_data / "pbn" / "realbridge_excerpt.pbn"
    theirs = [
        board for board in pbn.loads(path.read_text(encoding="latin-1")) if not board.contract.is_passout()
    ]
    for board, other in zip(read(path)[0], theirs, strict=True):
        names = [card.suit.name[0].upper() + card.rank.abbr for card in other.play if card.suit.name != "nt"]
        assert list(map(card_name, board.plays)) == names
