"""The forms that real files take, and boards that cannot be used."""

import io
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from whist_env import Deal, Rules, card_name, read_pbn
from whist_env.pbn import MAX_BYTES, PbnError, PbnWarning, files, parse_pbn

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
    "a repeated tag": BOARD.replace("[Declarer", '[Dealer "W"]\n[Declarer'),
    "repeated tags": BOARD.replace('[Result "9"]', '[Contract "1H"]\n[Result "9"]\n[Result "2"]'),
    "a repeated heading": BOARD.split("[Declarer")[0] + BOARD,
    "a repeated play": BOARD + '[Play "N"]\nC8 C5 CT CA\n',
    "an auction that the contract overrules": BOARD.replace("[Play", '[Auction "N"]\n1H AP\n[Play'),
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


def test_games_with_no_empty_line_between_them_stay_apart():
    other = DEAL.replace("N:", "E:")
    assert parse_pbn(DEAL + other + DEAL, strict=True) == [only(DEAL), only(other), only(DEAL)]
    second = f'[Board "5"]\n{other}'
    assert [board.number for board in parse_pbn(BOARD + second + BOARD, strict=True)] == [4, 5, 4]


WHIST = BOARD.replace(
    '[Contract "3NT"]', '[TurnUp "H9"] [WhistRules "points_to_win=10"] [WhistScore "NS 0 EW 8"]'
)


@pytest.mark.parametrize("heading", ["", '[Board "4"]\n', '[Deal "#"]\n'])
def test_a_second_table_has_all_that_belongs_to_the_board(heading):
    play = '[Play "S"]\nC6 CA C8 C5\n'
    first, second = parse_pbn(f'[North "Ann"]\n{WHIST}\n{heading}{play}', strict=True)
    assert (second.deal, second.number, second.rules) == (first.deal, 4, Rules(points_to_win=10))
    assert (card_name(second.plays[0]), second.result, second.players) == ("C6", None, None)


def test_a_second_table_keeps_its_own_trump():
    _, second = parse_pbn(f'{WHIST}\n[Board "4"]\n[Declarer "W"]\n[Contract "2S"]\n', strict=True)
    assert (second.deal.dealer, second.deal.trump, second.deal.turn_up) == (3, 3, None)


@pytest.mark.parametrize("table", [TABLE.split("[Play")[0], TABLE.replace('[Contract "3NT"]\n', "")])
def test_a_second_table_that_leaves_out_more_is_read_with_a_warning(table):
    with pytest.warns(PbnWarning, match="1 board is read though it breaks the standard: a .*table without"):
        first, second = parse_pbn(f"{BOARD}\n{table}")
    assert (second.deal, second.number, second.result) == (first.deal, 4, (4, 9))


def test_a_plus_holds_a_place_and_makes_the_result_partial():
    board = only(BOARD.replace("- SA D8 -\n*", "+ SA D8 S3").replace('"9"', '"2"'))
    assert " ".join(map(card_name, board.plays[8:])) == "SA D8 S3"
    assert (board.tricks, board.result) == ((0, 2), None)


def test_a_finished_auction_names_the_first_of_the_side_to_bid_the_trump():
    board = only(
        f'{DEAL}[Result "10"]\n[Auction "W"]\n- 1D 1S =1= Pass\n2H! X 2S Pass\n4S $3 Pass Pass\nPass\n'
    )
    assert (board.deal.dealer, board.deal.trump, board.deal.turn_up, board.result) == (1, 3, None, (3, 10))


def typed(deal):
    return BOARD.replace(DEAL, f'[Deal "{deal}"]\n')


HANDS = NORTH, EAST, SOUTH, WEST = DEAL[9:-3].split()
SIGNS = ["♠{} ♥{} ♦{} ♣{}".format(*hand.split(".")) for hand in HANDS]
LAPSES = {
    "rows in the order played": BOARD.replace("S5 SK S8 S2\n- SA D8 -", "SK S8 S2 S5\nSA D8"),
    "rows from another seat": BOARD.replace('[Play "S"]', '[Play "N"]'),
    "cards with the rank first": BOARD.replace("CT CA C8 C5", "10c, A♣, ♣8, 5C"),
    "an unquoted event": "[Event Club night; {late] " + BOARD,
    "an unclosed event": "[Event Club night\n" + BOARD,
    "a tag of two words": '[Home Team "Us"]\n' + BOARD,
    "no quotes": BOARD.replace('"', ""),
    "single quotes": BOARD.replace('"', "'"),
    "a lost quote": BOARD.replace('"3NT"', '"3NT'),
    "a second deal": BOARD + DEAL.replace("N:", "E:"),
    "only an auction": BOARD.replace('[Declarer "E"]\n[Contract "3NT"]', '[Auction "N"]\n1D 1NT P 3N\nAP'),
    "a trump alone": BOARD.replace("3NT", "nt"),
    "commas": typed("N:" + ", ".join(HANDS)),
    "slashes": typed("N:" + "/".join(HANDS)),
    "the seat's name": typed("North: " + " ".join(HANDS)),
    "no colon": typed(f"S {SOUTH} {WEST} {NORTH} {EAST}"),
    "every seat named": typed(f"N:{NORTH} S:{SOUTH} West {WEST} e : {EAST}"),
    "spaces round the dots": typed("N:" + " ".join(HANDS).replace(".", " . ")),
    "spaces for the dots": typed("N:" + " | ".join(HANDS).replace(".", " ")),
    "suit signs": typed("N: " + "; ".join(SIGNS).replace("T", " 10 ")),
    "suit letters": typed("N: " + " ".join("S:{} H:{} D:{} C:{}".format(*hand.split(".")) for hand in HANDS)),
    **{
        f"dotted suits as in {form}": typed("N:" + " ".join(form.format(*hand.split(".")) for hand in HANDS))
        for form in (
            "S{}.H{}.D{}.C{}",
            "♠{}.♥{}.♦{}.♣{}",
            "s:{}.h:{}.d:{}.c:{},",
            "S {}. H {}. D {}. C {}",
            "C{3}.D{2}.H{1}.S{0}",
            "S{}.{}.{}.{}",
        )
    },
    "letters in one hand": typed(f"N:S8.HKQ87.DKQJT8.CJ84 {EAST} {SOUTH} {WEST}"),
    "South named before its spades": typed(f"N: {SIGNS[0]} S: {SIGNS[2]} W: {SIGNS[3]}"),
    "one hand hidden": typed(f"N:{NORTH} - {SOUTH} {WEST}"),
    "three hands": typed(f"N:{NORTH} {EAST} {SOUTH}"),
}


@pytest.mark.parametrize("form", LAPSES)
def test_what_has_one_meaning_is_read_with_one_warning_for_the_file(form):
    with pytest.warns(PbnWarning, match="2 boards are read though they break the standard") as caught:
        boards = parse_pbn("\n".join([LAPSES[form], BOARD, LAPSES[form]]))
    assert boards == [only(BOARD)] * 3 and {board.number for board in boards} == {4}
    assert len(caught) == 1 and caught[0].filename == __file__
    with pytest.raises(PbnError, match="is at fault"):
        parse_pbn(LAPSES[form], strict=True)


@pytest.mark.parametrize("void", ["", "-", "void", "\u2014"])
@pytest.mark.parametrize(
    "hand",
    ["{}.{}.{}.{},", "S {} H {} D {} C {}", "♠{} ♥{} ♦{} ♣{} /", "S{}.H{}.D{}.C{}", "S:{}. H:{}. D:{}. C:{}"],
)
@pytest.mark.parametrize("seats", [("W: ", "", "", ""), ("W: ", "N: ", "E: ", "S: ")])
def test_a_typed_deal_may_have_voids(hand, void, seats):
    hands = [["AKQJT98765432" if suit == seat else void for suit in range(4)] for seat in range(4)]
    text = " ".join(seat + hand.format(*suits) for seat, suits in zip(seats, hands, strict=True))
    deal = Deal.from_options({"deal": text})
    assert deal.hands == tuple(0x1FFF << 13 * suit for suit in (2, 1, 0, 3))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_names_saved_on_windows(encoding):
    name = "Šimon O\u2019Brien \u2013 Zoë"
    assert only(f'[North "{name}"]\n{BOARD}'.encode(encoding)).players[0] == name


def test_a_bare_deal_draws_its_turn_up_by_seed():
    deals = [only(f'[Dealer "W"]\n[Contract "?"]\n{DEAL}', seed=seed).deal for seed in range(100)]
    assert {deal.dealer for deal in deals} == {3} and len({deal.turn_up for deal in deals}) == 13
    assert parse_pbn(f'{BOARD}\n[Dealer "W"]\n{DEAL}', seed=5)[1].deal == deals[5]
    assert (only(DEAL).plays, only(DEAL).deal.dealer) == ((), 0)


FAULTS = [
    ("8.KQ87.KQJT8.J84 Q932.932.9763.K5", "- -", 3, "North's hand is hidden"),
    ("8.KQ87.KQJT8.J84 Q932", "- Q93", 3, "North's hand is hidden"),
    ('"N:8.', '"8.', 3, "a deal is a seat, a colon"),
    (" Q932", ", W:Q932", 3, "unknown rank ','"),
    ("CT CA C8 C5", "CA C8 C5", 8, "in trick 1, South does not hold CA"),
    (
        '[Declarer "E"]\n[Contract "3NT"]\n[Result "9"]\n[Play "S"]',
        '[Contract "3NT"]\n[Play "N"]',
        6,
        "who leads",
    ),
    ('[Contract "3NT"]', '[Auction "N"] 1NT AP', 5, "makes North the Declarer"),
    ('[Contract "3NT"]', '[Auction "E"] 1NT Pass Pass', 7, "no Contract"),
    ('[Contract "3NT"]', '[Auction "E"] 1NT 9Z AP', 7, "no Contract"),
    ('[Contract "3NT"]', '[Auction "E"] Pass AP', 7, "no Contract"),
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
    ('[Result "9"]', '[WhistGames "NS 2 EW 0"]', 6, "WhistGames is written"),
    ('"N:8.KQ87', '"N:H8.KQ87', 3, "unknown rank 'H'"),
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


CHESS = '[Event "Club"]\n[Board "1"]\n[White "A"]\n[Black "B"]\n[Result "1-0"]\n\n1. e4 e5 {a deal} 1-0\n'


@pytest.mark.parametrize(
    "data",
    [b"\x89PNG\r\n\x00\xff", b"board,deal\n1,N:...", b'{"deal": ["x"]}', CHESS, BOARD.replace(DEAL, "")],
)
def test_another_kind_of_file_is_refused(data):
    with pytest.raises(PbnError, match="not a PBN file"):
        parse_pbn(data)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "PDF"])
def test_a_picture_is_refused_in_one_line(kind):
    picture = io.BytesIO()
    Image.open(Path(__file__).parents[2] / "docs" / "images" / "table.webp").convert("RGB").save(
        picture, kind
    )
    with pytest.raises(PbnError, match="not a PBN file"):
        parse_pbn(picture.getvalue() + b'[x "\xff')


def test_an_empty_file_is_refused():
    with pytest.raises(PbnError, match="is empty"):
        parse_pbn(b"\r\n")


def test_a_huge_file_is_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "huge.pbn").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(PbnError, match=r"huge\.pbn is over the limit of 256 MiB"):
        read_pbn(tmp_path / "huge.pbn")
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(PbnError, match="over the limit"):
        parse_pbn(BOARD)


def test_reading_needs_neither_the_solver_nor_torch():
    code = "import sys, whist_env; whist_env.pbn.parse_pbn(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, BOARD], text=True).split()
    assert "whist_env.pbn" in modules and not {"endplay", "torch"} & set(modules)


@pytest.mark.parametrize(
    ("name", "seat"),
    [
        ("sud", 2),
        ("Süd", 2),
        ("Z", 2),
        ("NORD", 0),
        ("Nor.", 0),
        ("Ost", 1),
        ("est", 1),
        ("Ouest", 3),
        ("V", 3),
    ],
)
def test_a_seats_name_with_one_meaning_is_read(name, seat):
    records = [
        f'[Dealer "{name}"]\n{DEAL}',
        f'[Declarer "{name}"]\n[Contract "1H"]\n{DEAL}',
        DEAL.replace("N:", f"{name.rstrip('.')}:"),
    ]
    with pytest.warns(PbnWarning, match="3 boards are read"):
        boards = parse_pbn("\n".join(records))
    assert [board.deal.dealer for board in boards] == [seat] * 3
    assert boards[2].deal.hands[seat] == boards[0].deal.hands[0]


def test_a_play_may_start_at_a_seat_with_a_foreign_name():
    with pytest.warns(PbnWarning, match="1 board is read"):
        assert parse_pbn(BOARD.replace('Play "S"', 'Play "sud"')) == [only(BOARD)]


@pytest.mark.parametrize(
    ("name", "words"), [("O", "may mean East or West"), ("1", "not a seat"), ("None", "not a seat")]
)
def test_a_seats_name_without_one_meaning_is_refused(name, words):
    with pytest.raises(PbnError, match=words):
        only(f'[Dealer "{name}"]\n{DEAL}')
