import json
from pathlib import Path

import pytest

from whist_env import read_pbn
from whist_env.evaluation import play_match
from whist_env.evaluation.runner import progress_bar


def test_json_is_alone_on_stdout(whist):
    status, out, err = whist("eval evaluation.match_bots:Noisy heuristic --deals 6 --json")
    result = json.loads(out)
    assert (status, result["deals"]) == (0, 6)
    assert result["edge_ci95"][0] < result["edge"] < result["edge_ci95"][1]
    assert "still thinking" in err


def test_flags_reach_the_match(whist):
    _, out, _ = whist(
        "eval heuristic random --partner-a random --partner-b heuristic --deals 5 --seed 3 --json "
        "--episode rubber --honours --points-to-win 7 --trump H,NT"
    )
    rules = {"episode": "rubber", "honours": True, "points_to_win": 7, "trump": ["H", "NT"]}
    assert (
        json.loads(out)
        == play_match(("heuristic", "random"), ("random", "heuristic"), 5, 3, **rules).to_dict()
    )


def test_margin_and_illegal_move_reach_the_match(whist):
    _, out, _ = whist("eval evaluation.match_bots:Revokes random --margin 0.4 --illegal-move replace --json")
    result = json.loads(out)
    assert result["edge_ci95"][1] - result["edge"] <= 0.4 and result["deals"] < 100
    assert result["illegal_cards"]["a"] > 0


def test_trumps_are_read_as_people_type_them(whist):
    typed, clean = (
        whist(f"eval heuristic random --deals 5 --json --trump {t}") for t in ("Hearts,nt", "H,NT")
    )
    assert typed[:2] == clean[:2] and typed[0] == 0


def test_the_report_states_the_rules(whist):
    out = whist("eval heuristic random --deals 5 --ranks 4 --episode game --trump H,NT --honours")[1]
    assert "Rules: games to 5, trump H then no trumps, honours, 4 ranks." in out


@pytest.mark.parametrize("command", ["", "train", "eval", "play"])
def test_the_help_shows_no_type_after_a_flag(whist, command):
    status, out, _ = whist(f"{command} --help")
    assert status == 0 and "--help" in out and "bool" not in out.lower()


def test_the_table_has_every_figure(whist):
    _, out, _ = whist("eval heuristic random --deals 20 --episode rubber")
    result = play_match("heuristic", "random", 20, episode="rubber")
    assert "heuristic against random: 20 duplicate rubbers" in out
    assert f"{result.edge:+.3f}   {result.edge_ci95[0]:+.3f} to {result.edge_ci95[1]:+.3f}" in out
    assert all(title in out for title in ("points", "games won", "rubbers won"))


def test_saved_deals_read_back_and_replay_to_the_same_result(whist):
    _, first, _ = whist("eval heuristic random --deals 12 --json --save match.pbn")
    assert read_pbn("match.pbn") == play_match("heuristic", "random", 12, keep_boards=True).boards()
    _, second, err = whist("eval heuristic random --deals-file match.pbn --json")
    assert second == first
    assert "24 boards hold 12 distinct deals" in err


def test_a_files_deals_can_be_cut_short_and_given_another_trump(whist):
    whist("eval random random --deals 5 --save first.pbn")
    whist("eval random random --deals-file first.pbn --deals 3 --trump NT --save second.pbn")
    first, second = read_pbn("first.pbn"), read_pbn("second.pbn")
    assert [board.deal.hands for board in second] == [board.deal.hands for board in first[:6]]
    assert {(board.deal.trump, board.deal.turn_up) for board in second} == {(4, None)}
    assert "holds 5 deals" in whist("eval random random --deals-file first.pbn --deals 6")[2]


def test_a_board_that_cannot_be_used_is_reported_and_the_rest_are_played(whist):
    whist("eval random random --deals 2 --save match.pbn")
    with Path("match.pbn").open("a") as file:
        file.write('\n[Board "9"]\n[Deal "N:- - - -"]\n')
    status, out, err = whist("eval random random --deals-file match.pbn --json")
    assert (status, json.loads(out)["deals"]) == (0, 2)
    assert err.startswith("warning: match.pbn, line") and "board 9" in err


def test_a_public_file_plays(whist, shared_data):
    path = shared_data / "pbn" / "bigdeal.pbn"
    _, out, _ = whist("eval heuristic random --json --deals-file", str(path))
    assert json.loads(out)["deals"] == len(read_pbn(path))


@pytest.mark.parametrize("command", ["eval random random --deals 1 --save", "benchmark random --html"])
def test_a_file_is_not_overwritten_unasked(whist, command):
    Path("kept").write_text("mine")
    status, out, err = whist(f"{command} kept")
    assert (status, out, Path("kept").read_text("utf-8")) == (1, "", "mine")
    assert "--overwrite" in err


def test_overwrite_replaces_the_file(whist):
    Path("old.pbn").write_text("mine")
    whist("eval random random --deals 1 --save old.pbn --overwrite")
    assert len(read_pbn("old.pbn")) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--deals 0", "deals must be a whole number"),
        ("--episode match", "episode must be one of"),
        ("--trump H,X", "'x' is not a trump"),
        ("--save nowhere/match.pbn", f"cannot write {Path('nowhere/match.pbn')}"),
        ("--save .", "is a folder"),
        ("--save big.pbn --deals 900000", "--save takes at most"),
        ("--deals-file missing.pbn", "missing.pbn"),
        ("--deals-file hidden.pbn", "holds no deal"),
        ("--partner-b evaluation.match_bots:Revokes", "Revokes played an illegal card"),
    ],
)
def test_bad_input_ends_in_a_message(whist, arguments, message):
    Path("hidden.pbn").write_text('[Deal "N:- - - -"]\n')
    status, out, err = whist(f"eval random random {arguments}")
    assert (status, out) == (1, "")
    assert message in err.partition("error: ")[2]


def test_the_progress_bar_shows_on_a_terminal_only(capsys, monkeypatch):
    for terminal in (False, True):
        monkeypatch.setenv("TTY_COMPATIBLE", str(int(terminal)))
        monkeypatch.setenv("TERM", "xterm")
        with progress_bar("[red]a against b", 8, wanted=True) as bar:
            bar(3)
        out, err = capsys.readouterr()
        assert (out, "[red]a against b" in err, "3/8" in err) == ("", terminal, terminal)
