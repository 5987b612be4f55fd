import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from whist_env import parse_card, read_pbn
from whist_env.cli.app import build_app
from whist_env.errors import InvalidCardError
from whist_env.table.game import Game, Setup
from whist_env.table.terminal import read_card

COMMAND = ["play", "--terminal", "--partner", "heuristic", "--opponents", "heuristic", "--seed", "1"]


def run(lines, *options, charset="utf-8"):
    result = CliRunner(charset=charset).invoke(build_app(), [*COMMAND, *options], "\n".join(lines) + "\n")
    assert result.exit_code == 0, result.exception
    return result.output


def souths_cards(roster):
    """For each deal of the game that COMMAND starts, cards that South may play."""
    game, deals = Game(roster, Setup(*["heuristic"] * 4, rules={"episode": "game"}), seed=1), [[]]
    while game.waiting_for != "nothing":
        if game.waiting_for == "person":
            deals[-1].append(game.legal()[0])
            game.play(parse_card(deals[-1][-1]))
        elif game.waiting_for == "agent":
            game.advance()
        else:
            game.next_deal()
            deals.append([])
    return deals, game.results[-1]


def test_a_whole_game(roster):
    deals, result = souths_cards(roster)
    output = run([line for cards in deals for line in (*cards, "")])
    assert result.headline.endswith("win the game") and result.headline in output
    assert output.count("wins the trick") == 13 * len(deals)


def test_a_revoke_a_typo_and_a_hint_leave_the_turn_alone():
    output = run(["h7", "banana", "ha", "hint", "quit"])
    assert "you must follow suit" in output and "'banana' is not a card" in output and "not hold HA" in output
    assert re.search(r"heuristic would play: .\w+\b", output)
    assert "wins the trick" not in output


def test_review_save_and_replay(roster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("whist_env.table.review.solver_available", lambda: False)
    cards = souths_cards(roster)[0][0]
    output = run([*cards, "review", "", "all", "save", "save", "save whist-1.pbn", "replay", *cards, ""])
    assert output.count("heuristic: ") == 52 and "[solver]" in output and "already exists" in output
    assert read_pbn("whist-1.pbn") == read_pbn("whist-2.pbn") != []
    assert output.count("South deals and turns up") == 2


def test_enter_after_a_hint_plays_the_hinted_card():
    output = run(["hint", ""] * 13 + ["quit"])
    hinted = re.findall(r"would play: (\S+)", output)
    assert re.findall(r"  South (\S+)", re.sub(r".*wins the trick.*", "", output)) == hinted
    assert len(hinted) == 13


def test_a_replay_of_a_watched_deal_is_yours_and_is_saved_so(home):
    options = "--watch", "--episode", "deal", "--honours", "--points-to-win", "10"
    output = run(["replay", *["h", ""] * 13, "save ~/mine.pbn", "quit"], *options)
    (board,) = read_pbn(home / "mine.pbn")
    assert (output.count("Your hand:"), board.players[2]) == (13, "You")
    assert (board.rules.honours, board.rules.points_to_win) == (True, 10)


def test_a_rotation_in_words_goes_on_over_single_deals():
    output = run(["", "again", "", "", "again"], "--watch", "--episode", "deal", "--trump", "hearts, spades")
    assert re.findall(r"deals\. Trumps: . (\w+)", output) == ["hearts", "spades", "hearts"]
    assert "North: heuristic (fair, by the book)" in output


def test_a_rubber_names_its_games_and_an_earlier_deal_can_be_replayed():
    options = "--watch", "--episode", "rubber", "--points-to-win", "1"
    output = run(["", "help", "review 3", "replay 1", "quit"], *options)
    assert "Deal 2 of the rubber, game 2" in output and "no deal 3: choose from 1, 2" in output
    assert "Honours" in output and "A rubber goes to" in output
    first, second, replayed = re.findall(r"\w+ deals and turns up .*", output)
    assert first == replayed != second


class Faltering:
    """Fails once, at the first card after the one that warms it up."""

    stateless = True

    def __init__(self, seed=None):
        self.asked = 0

    def act(self, observation):
        self.asked += 1
        if self.asked == 2:
            raise TimeoutError("no answer")
        return observation["action_mask"].argmax(axis=1)


def test_an_agent_that_fails_can_be_asked_again():
    output = run(["", ""], "--watch", "--episode", "deal", "--opponents", "web.test_terminal:Faltering")
    assert "TimeoutError" in output and output.count("try again") == 1
    assert output.count("wins the trick") == 13


def test_watching_without_unicode():
    output = run([""], "--watch", "--open-hands", "--episode", "deal", "--trump", "NT", charset="ascii")
    assert output.count("wins the trick") == 13 and "No trumps" in output and output.isascii()


@pytest.mark.parametrize("typed", ["HT", "h10", "10h", "th", "♥10", "♥\ufe0f10", "10♡", "h 10", "10", "t"])
def test_ways_to_type_a_card(typed):
    assert read_card(typed, ["HT", "H2"]) == parse_card("HT")


@pytest.mark.parametrize("typed", ["2", "k", "h", "h1", "hh"])
def test_an_unclear_card_is_refused(typed):
    with pytest.raises(InvalidCardError):
        read_card(typed, ["H2", "S2"])


def test_the_review_of_a_later_deal_agrees_with_an_agent_that_has_memory(monkeypatch):
    monkeypatch.setattr("whist_env.table.review.solver_available", lambda: False)
    agent = "web.test_agents:Counting"
    options = "--watch", "--points-to-win", "30", "--partner", agent, "--opponents", agent
    output = run(["", "review", "all", "quit"], *options)
    verdicts = re.findall(rf"(\S+) +{agent}: (\S+)", output)
    assert len(verdicts) == 52 and all(played == preferred for played, preferred in verdicts)


def test_playing_the_champion_imports_no_torch():
    script = (
        "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules)); "
        "from whist_env.cli.app import main; main()"
    )
    command = [sys.executable, "-c", script, "play", "--terminal"]
    output = subprocess.run(command, input="hint\nquit\n", capture_output=True, text=True, check=True).stdout
    assert "would play" in output and output.endswith("False\n")
