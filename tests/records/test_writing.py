"""Boards, and what is written of them."""

import pickle
from dataclasses import replace
from pathlib import Path

import pytest

from whist_env import Board, Deal, Rules, Tables, card_name, read_pbn, write_pbn
from whist_env.errors import IllegalCardError, InvalidCardError, InvalidDealError, InvalidInputError
from whist_env.pbn import PbnError, files, parse_pbn, pbn_text

FIXTURE = Path(__file__).parents[1] / "fixtures" / "records-v1" / "three_boards.pbn"
FIXTURE_2 = FIXTURE.parents[1] / "records-v2" / "two_boards.pbn"
NAMES = ('say "hi"] [Deal "x', "C:\\runs\\", "{a; b} 100%", "Zoë ♠")


def test_what_is_written_reads_back_the_same(boards, tmp_path):
    scored = Board(replace(boards[0].deal, score=(99, 3)))
    claimed = Board(boards[1].deal, boards[1].plays[:30], result=boards[1].tricks)
    write_pbn(tmp_path / "out.pbn", [*boards, scored, claimed])
    for seed in (0, 1):
        assert read_pbn(tmp_path / "out.pbn", strict=True, seed=seed) == [*boards, scored, claimed]
    assert [path.name for path in tmp_path.iterdir()] == ["out.pbn"]
    assert parse_pbn(pbn_text([])) == []


def test_names_stay_text(boards):
    named = [replace_players(boards[0], NAMES), replace_players(boards[1], ("a\n\n[b", "##c", "", "\udc80"))]
    first, second = parse_pbn(pbn_text(named).encode(), strict=True)
    assert (first.players, first.number) == (NAMES, 7)
    assert second.players == ("a  [b", "##c", "", "")


@pytest.mark.parametrize("name", ["#1 seed", "#", "##", "## top", "?", "-", "\\#", "a\\#", "--", "??"])
def test_a_name_that_looks_like_a_mark_of_pbn_is_kept(boards, name):
    players = [("Ann", "Bob", "Cy", "Di"), (name, "", name, "Di"), ("", "", "", "Di")]
    text = pbn_text([replace_players(boards[0], names) for names in players])
    assert [board.players for board in parse_pbn(text, strict=True)] == players
    assert ('[North "#1 seed"]' in text) == (name == "#1 seed")


def test_the_games_of_a_rubber_are_saved_and_shown_to_the_players(boards):
    tables = Tables(1, seed=0, episode="rubber")
    while not tables.games.any():
        tables.step(tables.observe()["action_mask"].argmax(axis=1))
    board = Board(tables.deal(0), rules=tables.rules, games=tuple(tables.games[0]))
    read, plain = parse_pbn(pbn_text([board, boards[0]]), strict=True)
    assert (sum(read.games), read.games, plain.games) == (1, board.games, None)
    assert (read.positions().observe()["observation"] == tables.observe()["observation"]).all()


def test_a_drawn_turn_up_is_not_passed_off_as_recorded(boards):
    (bare,) = parse_pbn(f'[Deal "{boards[0].deal.options()["deal"]}"]')
    again, recorded = parse_pbn(pbn_text([bare, boards[0]]), strict=True, seed=1)
    assert (bare.turn_up_drawn, again.turn_up_drawn, recorded.turn_up_drawn) == (True, True, False)
    assert again == bare


def replace_players(board, players):
    return Board(board.deal, board.plays, players=players, number=7)


def test_version_1_still_opens():
    whole, partial, unplayed = read_pbn(FIXTURE, strict=True)
    assert (whole.tricks, whole.players[0], card_name(whole.deal.turn_up)) == ((7, 6), "heuristic-v1", "D3")
    assert " ".join(map(card_name, partial.plays)) == "CK C2 C4 C6 S2 S4 SA S5 C5 C9"
    assert (partial.deal.score, partial.deal.trump, partial.tricks, partial.result) == (
        (3, 1),
        4,
        (0, 2),
        None,
    )
    assert (unplayed.plays, unplayed.deal.dealer) == ((), 1)
    assert (whole.rules, partial.rule_options(True, 2)) == (None, {"honours": True, "points_to_win": 4})


def test_version_2_is_what_is_written():
    scored, plain = read_pbn(FIXTURE_2, strict=True)
    assert scored.rules == Rules("game", "win", honours=True, points_to_win=10, trump=["turn_up", "NT"])
    assert (scored.deal.score, scored.tricks, scored.players[0], plain.rules) == ((0, 8), (7, 6), "Zoë", None)
    assert pbn_text([scored, plain]).encode() == FIXTURE_2.read_bytes()


def test_a_saved_deal_is_seen_again_as_it_was(boards):
    tables = Tables(1, episode="game", honours=True, points_to_win=10)
    tables.reset(deals=replace(boards[0].deal, score=(0, 8)))
    (board,) = parse_pbn(pbn_text([Board(tables.deal(0), rules=tables.rules)]), strict=True)
    again = Tables(1, **board.rule_options())
    again.reset(deals=board.deal)
    assert (again.observe()["observation"] == tables.observe()["observation"]).all()


def test_an_export_file_has_crlf_line_ends(boards):
    text = pbn_text(boards)
    assert "% EXPORT\r\n" in text and text.count("\n") == text.count("\r\n") == text.count("\r")


def test_a_tilde_is_the_home_folder(boards, home):
    write_pbn("~/mine.pbn", boards)
    assert read_pbn(home / "mine.pbn") == read_pbn("~/mine.pbn") == boards
    with pytest.raises(PbnError, match="already exists"):
        write_pbn("~/mine.pbn", boards)


def test_a_newer_version_is_refused():
    with pytest.raises(PbnError, match="version 3: upgrade"):
        parse_pbn(FIXTURE.read_text("utf-8").replace("version 1", "version 3"))


def test_endplay_opens_what_is_written(boards):
    pbn = pytest.importorskip("endplay.parsers.pbn")
    named = [*boards, replace_players(boards[0], ('a "b"', "c", "oracle (sees hidden cards)", "é"))]
    for ours, theirs in zip(named, pbn.loads(pbn_text(named)), strict=True):
        played = [card for card in theirs.play if card.suit.name != "nt"]  # its padding for "-"
        assert [card.suit.name[0].upper() + card.rank.abbr for card in played] == list(
            map(card_name, ours.plays)
        )
        assert Deal.from_options({"deal": theirs.deal.to_pbn()}).hands == ours.deal.hands
        assert theirs.contract.declarer == ours.deal.dealer
        if ours.result:
            assert 7 + theirs.contract.result == ours.result[ours.deal.dealer % 2]


def test_no_file_is_lost_or_half_written(boards, tmp_path, monkeypatch):
    path = tmp_path / "kept.pbn"
    path.write_text("mine")
    with pytest.raises(PbnError, match="already exists"):
        write_pbn(path, boards)
    with pytest.raises(InvalidInputError, match="expected boards"):
        write_pbn(path, [*boards, "a deal"], overwrite=True)
    with pytest.raises(PbnError, match="cannot write"):
        write_pbn(tmp_path / "missing" / "new.pbn", boards)
    with monkeypatch.context() as patch, pytest.raises(PbnError, match="over the limit"):
        patch.setattr(files, "MAX_BYTES", 1000)
        write_pbn(path, boards, overwrite=True)
    assert path.read_text("utf-8") == "mine" and list(tmp_path.iterdir()) == [path]
    write_pbn(path, boards, overwrite=True)
    assert read_pbn(path) == boards


def test_a_board_agrees_with_the_engine(boards):
    for board in boards:
        tables, seats = Tables(1, autoreset=False, illegal_move="raise"), []
        tables.reset(deals=board.deal)
        for card in board.plays:
            seats.append(tables.turn[0])
            tables.step([card])
        assert (board.tricks, board.seats) == (tuple(tables.tricks[0]), tuple(seats))
        assert pickle.loads(pickle.dumps(board)) == board


def test_a_turn_up_completes_the_deal(boards):
    deal = boards[0].deal
    assert Board(Deal(deal.hands, turn_up=deal.turn_up)).deal == deal


def test_a_board_refuses_what_is_no_play(boards):
    deal, plays = boards[0].deal, boards[0].plays
    for error, message, make in [
        (InvalidDealError, "all four hands", lambda: Board(Deal())),
        (InvalidDealError, "a dealer and a trump", lambda: Board(Deal(deal.hands))),
        (InvalidDealError, "not 53", lambda: Board(deal, [*plays, 0])),
        (InvalidCardError, "0 to 51", lambda: Board(deal, [-1])),
        (IllegalCardError, "trick 1: .* does not hold", lambda: Board(deal, plays[1:])),
        (InvalidInputError, "13 tricks", lambda: Board(deal, result=(7, 7))),
        (InvalidInputError, "a Rules", lambda: Board(deal, rules={"honours": True})),
        (InvalidDealError, "game to 5 is already", lambda: Board(replace(deal, score=(0, 8)), rules=Rules())),
        (InvalidInputError, "each side's games", lambda: Board(deal, games=(2, 0))),
        (InvalidInputError, "four names", lambda: Board(deal, players="NESW")),
    ]:
        with pytest.raises(error, match=message):
            make()


@pytest.mark.parametrize("event", [None, 'The "Cavendish" \\ 1862', "?"])
def test_the_event_is_kept(boards, event):
    (board,) = parse_pbn(pbn_text([Board(boards[0].deal, event=event)]), strict=True)
    assert board.event == event


@pytest.mark.parametrize(
    ("options", "words"),
    [({"deal": "N:AKQJ.T98.765.432 - - -"}, "four hands"), ({"plays": "S2"}, "no plays")],
)
def test_a_board_needs_a_whole_deal_from_its_start(boards, options, words):
    deal = Deal.from_options(boards[0].deal.options() | {"turn_up": None} | options)
    with pytest.raises(InvalidInputError, match=words):
        Board(deal)
