"""The forms that real files take, and boards that cannot be used."""

import re
import subprocess
import sys

import pytest

from whist_env import card_name, read_pbn
from whist_env.pbn import MAX_BYTES, PbnError, PbnWarning, parse_pbn, reading

DEAL = '[Deal "N:8.KQ87.KQJT8.J84 Q932.932.9763.K5 765.A64.54.QT976 AKJT4.JT5.A2.A32"]\n'
TABLE = '[Declarer "E"]\n[Contract "3NT"]\n[Result "9"]\n[Play "S"]\nCT CA C8 C5\nS5 SK S8 S2\n- SA D8 -\n*\n'
BOARD = f'[Board "4"]\n[Dealer "N"]\n{DEAL}{TABLE}'  # 11 lines


def only(data, **options):
    (board,) = parse_pbn(data, strict=True, **options)
    return board


def test_a_bridge_record_is_read_as_whist():
    board = only(BOARD)
    assert " ".join(map(card_name, board.plays)) == "CT CA C8 C5 SK S8 S2 S5 SA D8"
    assert (board.deal.dealer, board.deal.trump, board.deal.turn_up) == (1, 4, None)
    assert (board.tricks, board.result, board.number, board.line) == ((0, 2), (4, 9), 4, 1)


FORMS = {
    "CRLF": BOARD.replace("\n", "\r\n"),
    "CRLF twice converted": BOARD.replace("\n", "\r\r\n"),
    "CR": BOARD.replace("\n", "\r"),
    "BOM": BOARD.encode("utf-8-sig"),
    "UTF-16": BOARD.encode("utf-16"),
    "Latin-1": ('[Event "Ålesund \x85"]\n' + BOARD).encode("latin-1"),
    "lower case": BOARD.lower(),
    "10 for T": BOARD.replace("CT", "C10").replace("QT9", "Q109"),
    "3N": BOARD.replace("3NT", "3N"),
    "redoubled": BOARD.replace("3NT", "3NTxx"),
    "two dashes": BOARD.replace("- SA D8 -", "-- SA D8 --"),
    "no star": BOARD.replace("*\n", ""),
    "a short last row": BOARD.replace("D8 -\n*\n", "D8*"),
    "notes": BOARD.replace("CT CA", "CT! =1= $4 CA?! {a\n\nb}"),
    "comments": "% PBN 2.1\n{ [Deal]\n\n}\n" + BOARD.replace("\n", ' ; [Result "1"] {\n% {\n'),
    "comment marks in a value": '[Event "a; {b"]\n' + BOARD,
    "bare quotes in a value": '[Event "the "big" one"]\n' + BOARD,
    "a broken tag that is not needed": '[Event "cut\n' + BOARD,
    "a title": "Tuesday's hands\n\n" + BOARD + "\nWell played\n",
    "loose tags": BOARD.replace("[Dealer ", "[ Dealer\n").replace("]\n[Result ", " ] [Result"),
    "indented": BOARD.replace("\n", " \t\n  "),
    "an empty line in the play": BOARD.replace("C5\n", "C5\n\n"),
    "a side's result": BOARD.replace('"9"', '"NS 4"'),
    "both sides' results": BOARD.replace('"9"', '"EW 9 NS 4"'),
    "no declarer": BOARD.replace('"E"', '"?"'),
    "columns not from the leader": BOARD.split("[Play")[0] + '[Play "W"]\nCA C8 C5 CT\nSK S8 S2 S5\nSA D8',
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_board(form):
    assert only(FORMS[form]) == only(BOARD)


SECOND_TABLES = {
    "no empty line": BOARD + BOARD,
    "no Deal": f'{BOARD}\n[Board "4"]\n{TABLE}',
    "no Deal or Board": f"{BOARD}\n{TABLE}",
    "#": f"{BOARD}\n" + BOARD.replace(DEAL, '[Deal "#"]\n').replace("3NT", "#"),
    "##": BOARD.replace("3NT", "##3NT") + "\n" + BOARD.replace('[Contract "3NT"]\n', ""),
}


@pytest.mark.parametrize("form", SECOND_TABLES)
def test_forms_of_a_second_table(form):
    assert parse_pbn(SECOND_TABLES[form], strict=True) == [only(BOARD)] * 2


def test_a_bare_deal_draws_its_turn_up_by_seed():
    deals = [only(f'[Dealer "W"]\n[Contract "?"]\n{DEAL}', seed=seed).deal for seed in range(100)]
    assert {deal.dealer for deal in deals} == {3} and len({deal.turn_up for deal in deals}) == 13
    assert parse_pbn(f'{BOARD}\n[Dealer "W"]\n{DEAL}', seed=5)[1].deal == deals[5]
    assert (only(DEAL).plays, only(DEAL).deal.dealer) == ((), 0)


FAULTS = [
    ("8.KQ87.KQJT8.J84", "-", 3, "North's hand is hidden"),
    ("KQJT8", "KQJT", 3, "North holds 12 cards"),
    ("KQJT8", "KQJT9", 3, "D9 dealt twice"),
    ('"4"]\n[Dealer "N"]\n' + DEAL, '"5"]\n', 1, "no Deal"),
    ('A32"]', "A32", 3, "a tag is written"),
    ("3NT", "Pass", 5, "passed out"),
    ("3NT", "9Z", 5, "a Contract is"),
    ("3NT", "?", 7, "no Contract"),
    ('"E"', '"X"', 4, "not a seat"),
    ('"S"', '"?"', 7, "no seat in its Play tag"),
    ('[Result "9"]', '[TurnUp "S8"]', 6, "does not hold the turn-up"),
    ('[Result "9"]', '[WhistScore "3"]', 6, "WhistScore is written"),
    ('[Result "9"]', '[WhistRules "honours"]', 6, "WhistRules is written"),
    ('[Result "9"]', '[WhistRules "honors=true"]', 6, "Did you mean 'honours'"),
    ('[Result "9"]', '[WhistRules "points_to_win=0"]', 6, "points_to_win must be"),
    ('[Result "9"]', '[WhistRules "points_to_win=3"] [WhistScore "NS 3 EW 0"]', 6, "already won a game to 3"),
    ("S5 SK", "H4 SK", 9, "a revoke in trick 2: South holds spades"),
    ("S5 SK", "^R H4 SK", 9, "marks a revoke"),
    ("S5 SK", "SK S5", 9, "South does not hold SK"),
    ("S5 SK", "CT SK", 9, "South does not hold CT"),
    ("S5 SK", "S1 SK", 9, "'S1' in the play is not a card"),
    ("*", "- " * 41, 11, "more than 52"),
    ("*", "{ oops", 11, "never closed"),
]


@pytest.mark.parametrize(("old", "new", "line", "reason"), FAULTS)
def test_a_bad_board_is_reported_and_the_rest_load(old, new, line, reason):
    text = "\n".join([BOARD, BOARD.replace(old, new), BOARD])
    with pytest.warns(PbnWarning) as caught:
        assert parse_pbn(text, name="club.pbn") == [only(BOARD)] * 2
    (warning,) = caught
    assert re.match(
        f"club.pbn, line {12 + line}: board . at line 13 is left out: .*{reason}", str(warning.message)
    )
    assert warning.filename == __file__
    with pytest.raises(PbnError, match=f"line {12 + line}: .*{reason}"):
        parse_pbn(text, strict=True)


@pytest.mark.parametrize("result", ["1", "14", "nine", "NS 9 EW 9"])
def test_the_play_overrules_a_wrong_result(result):
    with pytest.warns(PbnWarning, match="line 6: .* kept without its Result"):
        (board,) = parse_pbn(BOARD.replace('"9"', f'"{result}"'))
    assert (board.plays, board.result) == (only(BOARD).plays, None)


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x00\xff", b"board,deal\n1,N:...", b'{"deal": ["x"]}'])
def test_another_kind_of_file_is_refused(data):
    with pytest.raises(PbnError, match="not a PBN file"):
        parse_pbn(data)


def test_an_empty_file_is_refused():
    with pytest.raises(PbnError, match="is empty"):
        parse_pbn(b"\r\n")


def test_a_huge_file_is_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "huge.pbn").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(PbnError, match=r"huge\.pbn is over the limit of 256 MiB"):
        read_pbn(tmp_path / "huge.pbn")
    monkeypatch.setattr(reading, "MAX_BYTES", 100)
    with pytest.raises(PbnError, match="over the limit"):
        parse_pbn(BOARD)


def test_reading_needs_neither_the_solver_nor_torch():
    code = "import sys, whist_env; whist_env.pbn.parse_pbn(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, BOARD], text=True).split()
    assert "whist_env.pbn" in modules and not {"endplay", "torch"} & set(modules)
