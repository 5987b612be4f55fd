"""`analyse_board` and `whist analyse`."""

import io
import json
import sys
from functools import partial

import pytest

from whist_env import Board, Deal, Tables, WhistError, card_name, load_agent, parse_card, write_pbn
from whist_env._support import extras
from whist_env.agents.solver import card_costs
from whist_env.evaluation import analysis
from whist_env.evaluation.analysis import analyse_board

# North has thirteen tricks at no-trump, unless it leads the spade two to East's king.
BLUNDER = Board(
    Deal.from_options(
        {
            "deal": "N:A2.AKQJT987654.. K.32.AKQJT98765. QJT9876..432.432 543...AKQJT98765",
            "dealer": "W",
            "trump": "NT",
        }
    ),
    map(parse_card, ["S2", "SK", "S6", "S3"]),
)


@pytest.fixture
def whist(whist):
    return partial(whist, "analyse")


@pytest.fixture
def file(tmp_path):
    write_pbn(tmp_path / "game.pbn", [BLUNDER, Board(BLUNDER.deal), Board(BLUNDER.deal, [parse_card("HA")])])
    return tmp_path / "game.pbn"


def test_a_blunder_is_priced():
    pytest.importorskip("endplay")
    lead, *rest = analyse_board(BLUNDER, "oracle")
    assert (lead.trick, lead.seat, lead.agent_cost) == (1, 0, 0)
    assert lead.cost >= 11 and lead.card not in lead.best and lead.agent_card in lead.best
    assert [line.cost for line in rest] == [0, 0, 0]


def test_costs_and_choices_match_their_sources(boards):
    pytest.importorskip("endplay")
    board, agent, tables = boards[0], load_agent("heuristic"), Tables(1, autoreset=False)
    lines = analyse_board(board, agent)
    assert [line.cost for line in lines] == card_costs(board.deal, board.plays)
    tables.reset(deals=board.deal)
    for line in lines:
        assert (line.seat, line.agent_card) == (tables.turn[0], agent.act(tables.observe())[0])
        assert (line.agent_cost == 0) == (line.agent_card in line.best)
        tables.step([line.card])
    assert analyse_board(Board(board.deal), agent) == []
    assert analyse_board(BLUNDER)[0].agent_card is None


def test_an_agents_illegal_card_is_named():
    class Stubborn:
        def act(self, observation):
            return [parse_card("SA")] * len(observation["observation"])

    with pytest.raises(WhistError, match="Stubborn played an illegal card: East does not hold SA"):
        analyse_board(BLUNDER, Stubborn())


def test_the_table(whist, file):
    pytest.importorskip("endplay")
    status, out, err = whist(file, "--agent", "oracle", "--mistakes")
    cost = analyse_board(BLUNDER)[0].cost
    assert status == 0 and "1 board with no play" in err
    assert (
        "Agent: oracle (sees hidden cards)" in out and f"Tricks lost: North-South {cost}, East-West 0" in out
    )
    rows = [line.split()[:4] for line in out.splitlines() if line.lstrip()[:1].isdigit()]
    assert rows == [["1", "North", "S2", str(cost)]]


def test_json_is_alone_on_stdout(whist, file):
    pytest.importorskip("endplay")
    status, out, _ = whist(file, "--agent", "heuristic", "--board", 3, "--json")
    (board,) = (report := json.loads(out))["boards"]
    assert (status, report["version"], report["sees_hidden_cards"], board["number"]) == (0, 1, False, 3)
    (line,) = board["cards"]
    assert (line["seat"], line["card"], line["cost"], board["tricks_lost"]) == ("N", "HA", 0, [0, 0])
    assert line["agent_card"] == card_name(analyse_board(BLUNDER, "heuristic")[0].agent_card)


def test_without_the_solver_the_agent_still_speaks(whist, file, monkeypatch):
    monkeypatch.setitem(sys.modules, "endplay", None)
    status, out, err = whist(file, "--agent", "heuristic")
    assert status == 0 and "[solver]" in out and "same card" in out and "Tricks lost" not in out
    status, _, err = whist(file, "--agent", "heuristic", "--mistakes")
    assert status == 1 and "[solver]" in err


def test_a_name_that_the_output_cannot_spell_is_escaped(whist, file, monkeypatch):
    write_pbn(file, [Board(BLUNDER.deal, BLUNDER.plays, players=["Łukasz"] * 4)], overwrite=True)
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert whist(file, "--agent", "random")[0] == 0
    assert rb"\u0141ukasz" in pipe.buffer.getvalue()


def test_where_the_solver_has_no_wheel_the_note_says_so(whist, file, monkeypatch):
    monkeypatch.setitem(sys.modules, "endplay", None)
    monkeypatch.setattr(extras, "_SOLVER_HAS_WHEELS", False)
    assert "needs Python 3.13 or older" in whist(file, "--agent", "random")[1]


def test_ctrl_c_keeps_the_finished_boards(whist, file, monkeypatch):
    analyse = analysis._analyse_with

    def interrupted(board, player):
        if board.number == 3:
            raise KeyboardInterrupt
        return analyse(board, player)

    monkeypatch.setattr(analysis, "_analyse_with", interrupted)
    status, out, _ = whist(file, "--agent", "random", "--json")
    assert status == 130 and [board["number"] for board in json.loads(out)["boards"]] == [1]


def test_bad_input_gets_one_line(whist, file):
    spoilt = file.with_name("spoilt.pbn")
    spoilt.write_text(file.read_text("utf-8").replace("1NT", "Pass"))
    for arguments, message in [
        ((file.with_name("absent.pbn"),), "No such file"),
        ((file, "--board", 9), "no usable board numbered 9"),
        ((file, "--board", 2), "no play to analyse"),
        ((file, "--agent", "heuristik"), "Did you mean"),
        ((spoilt,), "is left out: it was passed out"),
        ((spoilt, "--strict"), "error: " + f"{spoilt}, line 18"),
    ]:
        status, out, err = whist(*arguments)
        assert (status, out) == (1, "") and message in err
