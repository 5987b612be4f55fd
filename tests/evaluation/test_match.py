import json
from pathlib import Path

import numpy as np
import pytest
from evaluation.match_bots import FearsTheAce, Highest, Impatient, Lowest, Revokes

import whist_env
from whist_env import Deal, Rules, Tables
from whist_env.agents.base import Pace
from whist_env.agents.player import Player
from whist_env.errors import AgentError, InvalidDealError, InvalidInputError
from whist_env.evaluation import Interrupted, MatchError, play_match
from whist_env.evaluation.duplicate import Match
from whist_env.evaluation.intervals import ratio
from whist_env.evaluation.match import play_to_margin

FIXTURE = Path(__file__).parents[1] / "fixtures" / "evaluation" / "match-v1.json"
SUITS_APART = "N:AKQJT98765432... .AKQJT98765432.. ..AKQJT98765432. ...AKQJT98765432"


def replay(board, **rules):
    """The points that each side scores on a board."""
    tables = Tables(1, 0, autoreset=False, illegal_move="raise", **rules)
    tables.reset(deals=board.deal)
    for card in board.plays:
        tables.step([card])
    return tables.score[0] - board.deal.score


def test_an_agent_ties_with_itself_on_every_pair():
    result = play_match("heuristic", "heuristic", 300)
    assert not result.surplus.any()
    assert result.edge_ci95[0] < result.edge == 0 < result.edge_ci95[1] < 0.01


def test_swapping_the_sides_turns_the_sign():
    forth, back = play_match("heuristic", Lowest(), 40), play_match(Lowest(), "heuristic", 40)
    assert forth.edge > 0.5
    assert forth.surplus.tolist() == (-back.surplus).tolist()


def test_figures_agree_with_the_boards():
    result = play_match("heuristic", "random", 30, honours=True, keep_boards=True)
    boards = result.boards()
    assert [board.deal for board in boards[::2]] == [board.deal for board in boards[1::2]]
    tricks = np.array([board.tricks[place % 2] for place, board in enumerate(boards)])
    points = [replay(board, honours=True) for board in boards]
    net = [scored[place % 2] - scored[1 - place % 2] for place, scored in enumerate(points)]
    assert result.edge == pytest.approx(tricks.mean() - 6.5)
    assert result.figures["deals_won"].value == pytest.approx((tricks > 6).mean())
    assert result.figures["points"].value == pytest.approx(np.mean(net))


def test_each_of_four_agents_plays_its_own_seat():
    agents = {"Lowest": Lowest(), "Highest": Highest(), "heuristic": whist_env.load_agent("heuristic")}
    result = play_match((agents["Lowest"], agents["Highest"]), ("heuristic", "random"), 3, keep_boards=True)
    first, second = result.boards()[:2]
    assert first.players == ("Lowest", "heuristic", "Highest", "random")
    assert second.players == ("heuristic", "Lowest", "random", "Highest")
    assert (result.a, result.b) == ("Lowest + Highest", "heuristic + random")
    tables = Tables(1, 0)
    for board in result.boards():
        tables.reset(deals=board.deal)
        for seat, card in zip(board.seats, board.plays, strict=True):
            if agent := agents.get(board.players[seat]):
                assert agent.act(tables.observe())[0] == card
            tables.step([card])


@pytest.mark.parametrize("episode", ["game", "rubber"])
def test_games_and_rubbers_agree_with_a_plain_loop(episode):
    rules, agents = {"episode": episode, "honours": True}, (Lowest(), Highest())
    result = play_match(*agents, 12, seed=5, **rules)
    tables = Match((), range(12), 5, Rules(**rules)).start()
    ours = np.repeat([0, 1], 12)
    while not tables.done.all():
        low, high = (agent.act(tables.observe()) for agent in agents)
        tables.step(np.where(tables.turn % 2 == ours, low, high))
    assert result.figures["games_won"].value == tables.games[np.arange(24), ours].sum() / tables.games.sum()
    if episode == "rubber":
        values = tables.rubber_value * (1 - 2 * ours)
        assert result.figures["rubber_value"].value == pytest.approx(values.mean())
        assert result.figures["rubbers_won"].value == pytest.approx((values > 0).mean())


def test_the_edge_of_games_counts_only_deals_that_both_tables_played():
    result = play_match("random", "random", 10, episode="game", keep_boards=True)
    playings = {}
    for board in result.boards():
        playings.setdefault(board.number, []).append(board)
    pairs = [boards for boards in playings.values() if len(boards) == 2]
    assert 10 < len(pairs) < len(playings)
    assert all(first.deal.hands == second.deal.hands for first, second in pairs)
    assert result.edge == pytest.approx(np.mean([(a.tricks[0] + b.tricks[1]) / 2 for a, b in pairs]) - 6.5)


def test_a_seed_deals_the_same_whoever_plays_and_for_how_long():
    def deals(agent, count, seed):
        return [board.deal for board in play_match(agent, "random", count, seed, keep_boards=True).boards(9)]

    assert deals("random", 20, 1) == deals(Lowest(), 9, 1) != deals("random", 20, 2)
    assert len(set(deals(Lowest(), 9, 1))) == 9
    assert Tables(1, 1).deal(0) not in deals("random", 9, 1)


def test_a_trump_rotation_moves_on_from_pair_to_pair():
    result = play_match(Lowest(), "random", 7, trump=["H", "NT", "C"], keep_boards=True)
    assert [board.deal.trump for board in result.boards()[::2]] == [2, 4, 0, 2, 4, 0, 2]


def test_given_deals_are_played_in_order():
    deals = [Tables(6, 3).deal(row) for row in range(6)]
    result = play_match(Lowest(), "random", [*deals[:5], deals[5].options()], keep_boards=True)
    assert [board.deal for board in result.boards()[::2]] == deals


def test_hands_that_are_left_open_are_dealt_alike_at_both_tables():
    deals = [{"deal": "N:AKQJ.T98.765.432 - - -"}] * 2
    first, twin, second, _ = play_match("random", "random", deals, keep_boards=True).boards()
    assert first.deal == twin.deal != second.deal and first.deal.hands[0] == second.deal.hands[0]


def test_a_learners_own_rule_options_are_accepted():
    agent = Lowest()
    agent.recall = "last_trick"
    plain = play_match(agent, "heuristic", 4).to_dict()
    assert play_match(agent, "heuristic", 4, reward="win", recall="last_trick").to_dict() == plain


def test_games_give_the_edge_by_deal_number():
    result = play_match("heuristic", "random", 20, episode="rubber", keep_boards=True)
    played = result.outcome.played
    edges = {}
    for board, one in zip(result.boards(), played, strict=True):
        edges.setdefault((one["round"], one["pair"]), []).append(board.tricks[int(one["swapped"])] - 6.5)
    for number, found in enumerate(result.by_deal):
        pairs = [tables for (deal, _), tables in edges.items() if deal == number and len(tables) == 2]
        assert (found.deal, found.pairs, found.edge) == (
            number + 1,
            len(pairs),
            pytest.approx(np.mean(pairs)),
        )
    assert result.by_deal[0].pairs == 20 > result.by_deal[-1].pairs
    assert result.to_dict()["by_deal"][1]["edge"] == result.by_deal[1].edge and "deal 2" in str(
        result.report()
    )


@pytest.mark.parametrize("pace", Pace)
def test_chunks_cover_the_match_once(pace):
    agent = Lowest()
    agent.pace = pace
    chunks = Match((Player.of(agent),) * 4, range(1234), 0, Rules()).chunks()
    assert [pair for chunk in chunks for pair in chunk.pairs] == list(range(1234))


def test_an_agent_that_raises_is_named_with_the_position_that_it_fails_on():
    with pytest.raises(MatchError) as caught:
        play_match("random", FearsTheAce(), 50)
    headline, position, options, played = str(caught.value).splitlines()
    assert headline.startswith("FearsTheAce raised ValueError: the ace of spades (match_bots.py, line")
    assert "table" in position
    env = whist_env.env()
    env.reset(options=eval(options.partition(":")[2]))
    for card in played.split()[1:]:
        env.step(whist_env.parse_card(card))
    with pytest.raises(ValueError, match="the ace of spades"):
        FearsTheAce().act(env.last()[0])


def test_an_illegal_card_stops_the_match():
    with pytest.raises(MatchError, match=r"(?s)Revokes played an illegal card: .*must follow suit.*to play"):
        play_match(Revokes(), "random", 10)


@pytest.mark.parametrize("episode", ["deal", "game"])
def test_illegal_cards_can_be_replaced_and_counted(episode):
    result = play_match(Revokes(), "random", 6, illegal_move="replace", keep_boards=True, episode=episode)
    differ = 0
    for board in result.boards():
        chosen = Revokes().act(board.positions().observe())  # which refuses a record with an illegal card
        ours = [board.players[seat] == "Revokes" for seat in board.seats]
        differ += (chosen[:52] != board.plays)[ours].sum()
    assert result.to_dict()["illegal_cards"] == {"a": differ, "b": 0} and differ > 0
    assert f"Revokes chose {differ} illegal cards" in result.to_html()


@pytest.mark.parametrize("episode", ["deal", "game"])
def test_the_mean_of_the_pairs_edges_is_the_edge(episode):
    result = play_match("heuristic", "random", 30, episode=episode)
    assert result.edges.shape == (30,) and result.edges.mean() == pytest.approx(result.edge)


def test_a_margin_gives_the_plain_match_of_that_length():
    result = play_match("heuristic", "random", margin=0.08, seed=2)
    assert 0.05 < result.edge_ci95[1] - result.edge <= 0.08
    assert result.to_dict() == play_match("heuristic", "random", result.deals, seed=2).to_dict()


@pytest.mark.parametrize("chances", [[0.05, 0.2, 0.4, 0.25, 0.1], [0.0, 0.0, 0.97, 0.0, 0.03]])
def test_a_margin_biases_neither_the_edge_nor_the_cover(chances):
    rng, surpluses = np.random.default_rng(0), np.arange(-2, 3)

    def one_match():
        (pilot, deals), tried = rng.choice(surpluses, (2, 2500), p=chances), []
        play_to_margin(
            0.04,
            lambda n: ratio(pilot[:n], 2, (-7, 7)),
            lambda n: tried.append(ratio(deals[:n], 2, (-7, 7))) or tried[-1],
        )
        return tried[-1].value, *tried[-1].ci95

    (edges, lows, highs), truth = np.transpose([one_match() for _ in range(2000)]), surpluses @ chances / 2
    assert (highs - edges <= 0.04).all() and ((lows < truth) & (truth < highs)).mean() > 0.935
    assert abs(edges.mean() - truth) < 0.002


def test_an_agent_that_fails_leaves_the_finished_deals():
    class Tires(Lowest):
        chunks = 0

        def act(self, observation):
            self.chunks += len(observation["action_mask"]) / (4 * 52)
            assert self.chunks < 2.5
            return super().act(observation)

    with pytest.raises(MatchError, match="Tires raised AssertionError") as caught:
        play_match(Tires(), "heuristic", 100)
    assert caught.value.result.figures == play_match(Lowest(), "heuristic", 8).figures


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda n: None, "bad answer"),
        (lambda n: 3, r"shape \(\d+,\)"),
        (lambda n: np.zeros(n), "must be integers"),
        (lambda n: np.full(n, 52), "played 52, but a card is"),
        (lambda n: exit(1), "raised SystemExit"),
    ],
)
def test_an_answer_that_is_no_card_stops_the_match(answer, message):
    class Odd:
        def act(self, observation):
            return answer(len(observation["action_mask"]))

    with pytest.raises(MatchError, match=f"Odd .*{message}"):
        play_match(Odd(), "random", 4)


def test_ctrl_c_carries_what_has_finished():
    with pytest.raises(Interrupted) as caught:
        play_match(Impatient(130), "heuristic", 100)
    partial = caught.value.result
    assert (partial.deals, partial.deals_requested) == (8, 100)
    assert partial.figures == play_match(Lowest(), "heuristic", 8).figures


def test_ctrl_c_before_anything_has_finished_is_plain():
    with pytest.raises(KeyboardInterrupt) as caught:
        play_match(Impatient(3), "random", 100)
    assert not isinstance(caught.value, Interrupted)


def test_the_oracle_is_seated_and_marked():
    pytest.importorskip("endplay")
    result = play_match("oracle", "random", 1, workers=1, keep_boards=True)
    assert result.edge > 0
    assert result.to_dict()["players"]["a"][0] == {
        "name": "oracle",
        "sees_hidden_cards": True,
        "recall": "deal",
    }
    assert result.a == result.to_dict()["a"] == result.boards()[0].players[0] == "oracle (sees hidden cards)"
    assert result.a in repr(result)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"deals": 0}, InvalidInputError, "deals must be"),
        ({"deals": "a.pbn"}, InvalidInputError, "deals must be"),
        ({"deals": []}, InvalidInputError, "number of deals"),
        ({"deals": [Deal(score=(5, 0))]}, InvalidDealError, "already over"),
        ({"deals": 5, "margin": 0.1}, InvalidInputError, "either margin or deals"),
        ({"margin": 0}, InvalidInputError, "margin must be"),
        ({"illegal_move": "retry"}, InvalidInputError, "illegal_move must be"),
        ({"recall": "last_trick"}, InvalidInputError, "random has recall='deal'"),
        (
            {"deals": [{"deal": SUITS_APART, "trump": "S", "dealer": "W", "plays": ["SA"]}]},
            InvalidInputError,
            "plays",
        ),
        ({"seed": -1}, InvalidInputError, "seed must be"),
        ({"workers": 0}, InvalidInputError, "workers must be"),
        ({"honors": True}, InvalidInputError, "Did you mean 'honours'"),
        ({"a": "heuristik"}, AgentError, "Did you mean 'heuristic'"),
        ({"a": ["random"] * 3}, AgentError, "pair of partners"),
        ({"a": "evaluation.match_bots:broken"}, AgentError, "broken.*RuntimeError: no weights"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        play_match(**{"a": "random", "b": "random"} | arguments)


def test_boards_must_be_asked_for():
    with pytest.raises(InvalidInputError, match="keep_boards=True"):
        play_match("random", "random", 1).boards()


def test_the_stored_match_repeats():
    stored = json.loads(FIXTURE.read_text("utf-8"))
    sides = ([player["name"] for player in stored["players"][side]] for side in "ab")
    fresh = play_match(*sides, stored["deals"], stored["seed"], **stored["rules"]).to_dict()
    for side, players in stored.pop("players").items():
        assert all(
            old.items() <= new.items() for old, new in zip(players, fresh["players"][side], strict=True)
        )
    for key, value in stored.items():
        assert fresh[key] == (pytest.approx(value) if key.endswith("ci95") else value)
