"""The rules and the paths of the files that commands read and write."""

import json
from dataclasses import replace

import pytest

from whist_env import Board, Rules, read_pbn, write_pbn

MATCH = ("eval", "random", "random", "--json")
LONG = Rules(episode="game", honours=True, points_to_win=10)


@pytest.fixture
def save(boards, home):
    """Writes a board at 0-0 and one at 0-8, under the rules given for each."""

    def write(first, second):
        late = replace(boards[1].deal, score=(0, 8))
        write_pbn("two.pbn", [Board(boards[0].deal, rules=first), Board(late, rules=second)])
        return *MATCH, "--deals-file", "two.pbn"

    return write


def played_under(outcome):
    rules = json.loads(outcome[1])["rules"]
    return rules["episode"], rules["honours"], rules["points_to_win"]


def test_a_match_saves_its_rules_and_is_played_again_under_them(whist, home):
    whist(*MATCH, "--deals=2", "--episode=game", "--honours", "--points-to-win=10", "--save=~/long.pbn")
    assert {board.rules for board in read_pbn(home / "long.pbn")} == {LONG}
    again = whist(*MATCH, "--deals-file=~/long.pbn")
    assert played_under(again) == ("deal", True, 10) and "points_to_win=10, as recorded" in again[2]


def test_flags_overrule_the_file(whist, save):
    assert played_under(whist(*save(LONG, LONG), "--no-honours", "--points-to-win=9")) == ("deal", False, 9)


def test_a_score_too_high_names_its_board_and_the_option(whist, save):
    command = save(None, None)
    status, _, err = whist(*command)
    assert status == 1 and "board 2 at line 22 starts at 0-8" in err and "--points-to-win 9 or more" in err
    assert played_under(whist(*command, "--deals=1")) == ("deal", False, 5)


def test_boards_under_different_rules_need_a_flag(whist, save):
    command = save(replace(LONG, honours=False), LONG)
    status, _, err = whist(*command)
    assert status == 1 and "board 1 at line 5 has honours=False" in err and "--no-honours" in err
    assert played_under(whist(*command, "--honours")) == ("deal", True, 10)


def test_an_analysis_names_the_rules(whist, boards, home):
    board = Board(replace(boards[0].deal, score=(0, 8)), boards[0].plays[:1], rules=LONG)
    write_pbn(home / "one.pbn", [board])
    command = "analyse", "~/one.pbn", "--agent=random"
    assert "North-South 0, East-West 8 in a game to 10, with honours" in whist(*command)[1]
    assert Rules(**json.loads(whist(*command, "--json")[1])["boards"][0]["rules"]) == LONG


def test_a_report_is_looked_for_at_home(whist, home):
    (home / "report.html").touch()
    assert f"{home / 'report.html'} already exists" in whist("benchmark", "random", "--html=~/report.html")[2]
