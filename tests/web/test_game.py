import os
import re
import time
from contextlib import closing

import numpy as np
import pytest

from whist_env import Deal, Tables, decode_batch, load_agent, parse_card
from whist_env.errors import InvalidInputError
from whist_env.pbn import parse_pbn, pbn_text
from whist_env.table.game import Game, Setup
from whist_env.table.review import Review
from whist_env.table.roster import Roster
from whist_env.table.solver import SolverError, SolverQueue
from whist_env.table.words import read_trumps, strength


def watch(roster, seed, **rules):
    game = Game(
        roster, Setup("heuristic", "heuristic", "heuristic", "random", "heuristic", rules=rules), seed
    )
    boards = []
    while game.waiting_for != "nothing":
        game.next_deal() if game.waiting_for == "deal" else game.advance()
        boards += filter(None, [game.board()])
    return game, boards


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "rules",
    [
        {"episode": "rubber", "honours": True},
        {"episode": "game", "points_to_win": 7, "trump": ["H", "NT"]},
        {},
    ],
)
def test_a_sitting_is_the_engines_episode(roster, rules, seed):
    game, boards = watch(roster, seed, **rules)
    tables = Tables(1, seed, autoreset=False, illegal_move="raise", reward="points", **rules)
    for board, result in zip(boards, game.results, strict=True):
        assert tables.deal(0) == board.deal
        paid = sum(tables.step([card])[0][0, 0] for card in board.plays)
        assert (result.tricks, result.points[0] - result.points[1]) == (board.tricks, paid)
        assert bool(re.search(r"score \d for", str(result.details))) == (
            sum(result.points) > max(board.tricks) - 6
        )
    last = game.results[-1]
    assert tables.done[0] and last.score == tuple(tables.score[0])
    assert last.headline.endswith(rules.get("episode", "deal"))
    if value := tables.rubber_value[0]:
        assert last.details[-1].endswith(f"worth {abs(value)}.") and last.winners == (value < 0)


def played_out(roster, deal, **rules):
    """The result of a replay in which South plays the first legal card."""
    game = Game(roster, Setup(*["heuristic"] * 4, rules=rules), deal=deal)
    while game.board() is None:
        game.play(parse_card(game.legal()[0])) if game.legal() else game.advance()
    return game.results[0]


def test_the_headline_names_the_side_that_the_score_does(roster):
    results = [watch(roster, seed, honours=True)[0].results[0] for seed in range(60)]
    for result in results:
        ours, theirs = zip(result.score, result.tricks, strict=True)
        assert result.headline == f"{'North-South' if ours > theirs else 'East-West'} win the deal"
        assert ("level" in result.details[-1]) == (ours[0] == theirs[0])
    assert {"level" in result.details[-1] for result in results if result.tricks[result.winners] > 6} == {
        True,
        False,
    }
    assert any(result.tricks[result.winners] == 6 for result in results)


@pytest.mark.parametrize(
    ("score", "target", "honours", "headline"),
    [
        ((0, 0), 10, "score 4 for all four honours.", "North-South win the deal"),
        ((6, 0), 10, "score 4 for all four honours.", "North-South win the game"),
        ((0, 8), 10, "score nothing for all four honours: tricks count first", "East-West win the game"),
        ((9, 0), 10, "score nothing for all four honours: they began the deal one", "East-West win the deal"),
    ],
)
def test_honours_score_or_the_result_says_why_not(roster, score, target, honours, headline):
    # North's four trumps take four tricks, and East's nine take the rest.
    hands = "N:AKQJ.T98765432.. T98765432.AKQJ.. ..AKQJT98765432. ...AKQJT98765432"
    deal = Deal.from_options({"deal": hands, "dealer": "E", "trump": "S", "score": score})
    result = played_out(roster, deal, episode="game", honours=True, points_to_win=target)
    assert result.tricks == (4, 9)
    assert (result.headline, f"North-South {honours}" in result.details[1]) == (headline, True)
    assert "honours" not in str(played_out(roster, deal, points_to_win=target).details)


@pytest.mark.parametrize(
    ("episode", "target", "points", "prize"),
    [("deal", 5, 9, "deal"), ("deal", 1, 9, "deal"), ("game", 5, 5, "game")],
)
def test_five_odd_tricks_and_four_honours(roster, episode, target, points, prize):
    # North's eleven trumps take eleven tricks, and its two small clubs take none.
    hands = "N:AKQJT987654...32 32.AKQJT987654.. ..AKQJT98765432. .32..AKQJT987654"
    deal = Deal.from_options({"deal": hands, "dealer": "N", "trump": "S"})
    game = Game(
        roster,
        Setup(*["heuristic"] * 4, rules={"episode": episode, "honours": True, "points_to_win": target}),
        deal=deal,
    )
    while game.board() is None:
        game.play(parse_card(game.legal()[0])) if game.legal() else game.advance()
    (result,), reviewed = game.results, Review(game.board()).scenes[-1]
    assert (result.tricks, result.points, result.prize) == ((11, 2), (points, 0), prize)
    assert game.scene().score == reviewed.score == (points, 0)
    assert game.scene().games is reviewed.games is None


def test_the_review_of_a_rubber_counts_the_games_already_won(roster):
    game, boards = watch(roster, 0, episode="rubber")
    won = [0, 0]
    for board, result in zip(parse_pbn(pbn_text(boards)), game.results, strict=True):
        scenes = Review(board).scenes
        assert list(scenes[0].games) == won
        won[result.winners] += result.prize != "deal"
        assert list(scenes[-1].games) == won
    assert max(won) == 2


def test_a_replay_of_a_watched_deal_seats_the_person(roster):
    watched, (board,) = watch(roster, 0)
    game, own_cards = Game(roster, watched.setup, deal=board), 0
    while game.board() is None:
        own_cards += game.waiting_for == "person"
        game.play(parse_card(game.legal()[0])) if game.legal() else game.advance()
    assert (own_cards, game.board().players[2], board.players[2]) == (13, "You", "heuristic")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("hearts, spades", ["H", "S"]),
        (" Heart;SPADE then no trumps.", ["H", "S", "NT"]),
        ("♥ ♦ and no-trump", ["H", "D", "NT"]),
        ("♥\ufe0f♤", ["H", "S"]),
        ("♥then♠NT", ["H", "S", "NT"]),
        ("hdsc", ["H", "D", "S", "C"]),
        ("H,NT,turn up", ["H", "NT", "turn_up"]),
        (["h", "nt"], ["H", "NT"]),
        ("Clubs", "C"),
        ("turn_up", "turn_up"),
    ],
)
def test_ways_to_type_trumps(typed, meant):
    assert read_trumps(typed) == meant


@pytest.mark.parametrize(
    ("typed", "fault"), [("hearts, spdes", "'spdes' is not a trump"), (", ", "at least one")]
)
def test_unclear_trumps_are_refused_in_plain_words(typed, fault):
    with pytest.raises(InvalidInputError, match=fault):
        read_trumps(typed)


def test_every_agent_on_the_menu_has_a_word_on_its_strength(roster):
    assert all(map(strength, roster.menu))
    assert (strength("club-v1"), strength("runs/club")) == (strength("club"), None)


def history(cards):
    """The positions of a deal in which each seat plays its lowest legal card."""
    tables, records = Tables(1, seed=2), []
    for _ in range(cards):
        records.append(tables.records.copy())
        tables.step(tables.observe()["action_mask"].argmax(axis=1))
    return tables, np.concatenate([*records, tables.records])


@pytest.mark.parametrize("name", ["random", "heuristic", "champion"])
def test_any_agent_gives_a_whole_hint(roster, name):
    tables, positions = history(22)
    (view,), hint = decode_batch(tables.observe()), roster.agent(name).hint(positions)
    assert parse_card(hint.opinion.choices[0]) in view.legal
    if hasattr(load_agent(name), "probabilities"):
        assert set(map(parse_card, hint.opinion.probabilities)) == set(view.legal)
        assert sum(hint.opinion.probabilities.values()) == pytest.approx(1, abs=0.01)
    assert set(map(parse_card, hint.beliefs)) == set(view.unseen)
    chances = np.array(list(hint.beliefs.values()))
    assert chances.sum(axis=1) == pytest.approx(1, abs=0.01)
    assert chances.sum(axis=0) == pytest.approx([8, 7, 7], abs=0.1)
    assert hint.counted == (name != "champion")


def test_pimc_plays_in_another_process_and_is_not_shown_as_certain():
    pytest.importorskip("endplay")
    tables, positions = history(32)
    with closing(Roster(["pimc:1"])) as roster:
        card = roster.agent("pimc:1").card(positions)
        assert roster.agent("pimc:1")._copies["plays"].solver._worker is not None
        opinion = roster.agent("pimc:1").opinion(positions)
    assert (list(map(parse_card, opinion.choices)), opinion.probabilities) == ([card], {})
    assert tables.observe()["action_mask"][0, card]


def test_the_worker_outlives_a_crash_and_a_stall():
    worker = SolverQueue()
    with pytest.raises(SolverError, match="stopped unexpectedly"):
        worker.call(os._exit, 1)
    assert worker.call(os.getppid) == os.getpid()
    worker._seconds = 0.1
    with pytest.raises(SolverError, match="no answer"):
        worker.call(time.sleep, 600)
    worker.close()
