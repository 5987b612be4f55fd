"""Users' agents at the table: in the seats, in hints and in reviews."""

import re
from collections import Counter

import numpy as np
import pytest
from fastapi.testclient import TestClient
from web.visits import move, open_game, play_until

from whist_env import Tables, decode_batch, load_agent, parse_card
from whist_env.errors import AgentError
from whist_env.play.game import Game, Setup
from whist_env.play.review import Review
from whist_env.play.roster import Roster
from whist_env.web.app import create_app
from whist_env.web.room import Room

SEATS = ("north", "east", "west", "adviser")


class Lowest:
    def __init__(self, seed=None):
        pass

    def act(self, observation):
        return observation["action_mask"].argmax(axis=1)


class Counting(Lowest):
    """Its card depends on all that it has been shown in the episode."""

    recall = "last_trick"
    calls = 0

    def initial_memory(self, n):
        return np.zeros(n, np.int64)

    def act(self, observation, memory):
        Counting.calls += len(memory)
        memory = (31 * memory + (observation["observation"] > 0) @ np.arange(465)) % 10007
        legal = map(np.flatnonzero, observation["action_mask"])
        return np.array([cards[n % len(cards)] for cards, n in zip(legal, memory, strict=True)]), memory


class CountingAloud(Counting):
    def probabilities(self, observation, memory):
        cards, memory = self.act(observation, memory)
        return 3 * np.eye(52)[cards] + observation["action_mask"], memory


class Hoarder(Lowest):
    hoards = ()

    def __init__(self, seed=None):
        self.cards = set()
        Hoarder.hoards += (self.cards,)

    def act(self, observation):
        self.cards.update(*(view.hand for view in decode_batch(observation)))
        return super().act(observation)


class Failing(Lowest):
    concurrency = 1  # like a language model, it is not tried out before the game

    def __init__(self, seed=None, how="raises"):
        self.how, self.counters = how, Counter()

    def act(self, observation):
        if self.how == "raises":
            raise TimeoutError("no answer")
        self.counters.update(unusable=1, decisions=1)
        return (
            super().act(observation) if self.how == "mumbles" else observation["action_mask"].argmin(axis=1)
        )


def name(agent, settings=""):
    return f"{__name__}:{agent.__name__}{settings}"


def server(agent, folder):
    room = Room(Roster([agent]), Setup(*[agent] * 4), folder, seed=1)
    return TestClient(create_app(room), base_url="http://127.0.0.1")


def best(preferences):
    return next(iter(preferences))


@pytest.mark.parametrize("agent", [Counting, CountingAloud])
def test_memory_lasts_the_game_in_seats_hints_and_reviews_and_over_a_restart(agent, tmp_path):
    tables, expected = Tables(1, 1, episode="game", points_to_win=30), []
    memories = [agent().initial_memory(1) for _ in range(4)]
    for _ in range(104):
        seat = tables.turn[0]
        cards, memories[seat] = agent().act(tables.observe(recall="last_trick"), memories[seat])
        tables.step(cards)
        expected += cards.tolist()

    client = server(name(agent), tmp_path)
    state = open_game(client, **dict.fromkeys(SEATS, name(agent)), rules={"points_to_win": 30}).json()
    game = f"/api/games/{state['key']}"
    while len(state["results"]) < 2:
        client = server(name(agent), tmp_path) if state["moves"] == 70 else client
        if state["waiting_for"] == "person":
            state = move(client, state, "play", card=best(client.get(f"{game}/hint").json()["preferences"]))
        else:
            state = move(client, state)
        state = state.json()
    boards = client.get(f"{game}/boards").json()["boards"]
    assert [parse_card(card) for board in boards for card in board["plays"]] == expected

    for deal, trick in ((1, 0), (1, 5), (1, 5), (0, 3), (1, 2)):
        study = {"board": boards[deal], "game": state["key"], "agent": name(agent), "trick": trick}
        liked = client.post("/api/review/preferences", json=study).json()["preferences"]
        assert list(map(best, liked)) == boards[deal]["plays"][4 * trick :][:4]


def watched(agent, seed=1, **rules):
    roster = Roster([agent])
    return roster, Game(roster, Setup(*[agent] * 5, rules=rules), seed)


def finish_deal(game):
    while game.board() is None:
        game.think()
        game.advance()


def test_an_agent_with_memory_takes_each_turn_once():
    _, game = watched(name(Counting), episode="game", points_to_win=30)
    Counting.calls = 0
    finish_deal(game)
    game.next_deal()
    finish_deal(game)
    assert Counting.calls == 104


def test_a_hint_has_the_agents_own_probabilities():
    _, game = watched(name(CountingAloud))
    while game.scene().turn != 2:
        game.advance()
    chances = list(game.hint().preferences.values())
    assert len(chances) > 1
    assert chances == pytest.approx(np.array([4] + [1] * (len(chances) - 1)) / (len(chances) + 3), abs=1e-4)


def test_no_instance_is_shown_two_hands():
    roster, game = watched(name(Hoarder))
    for hoard in Hoarder.hoards:
        hoard.clear()
    while game.board() is None:
        game.hint() if game.scene().turn == 2 else None
        game.advance()
    Review(game.board(), game=game).preferences(roster.agent(name(Hoarder)), 0)
    seen = [sum(1 << card for card in hoard) for hoard in Hoarder.hoards if hoard]
    assert sorted(seen) == sorted(game.board().deal.hands)


@pytest.mark.parametrize("agent", ["champion", "champion,aim=game"])
def test_a_name_is_one_player_in_a_game_and_in_its_review(roster, agent):
    rules = {"episode": "game", "points_to_win": 2}  # near the end of a game, the two aims differ
    game, tables, player = (
        Game(roster, Setup(*[agent] * 5, rules=rules), 1),
        Tables(1, 1, **rules),
        load_agent(agent),
    )
    finish_deal(game)
    reviews = Review(game.board(), game=game), Review(game.board())
    for ply, card in enumerate(game.cards[:16]):
        stated = player.probabilities(tables.observe())[0]
        assert card == stated.argmax()
        for review in reviews:
            liked = review.preferences(roster.agent(agent), ply // 4)[ply % 4]
            assert list(liked.values()) == pytest.approx(stated[list(map(parse_card, liked))], abs=1e-3)
        tables.step([card])


@pytest.mark.parametrize(
    ("how", "cause"), [("raises", "raised TimeoutError: no answer"), ("cheats", "played an illegal card")]
)
def test_a_failure_names_the_agent_and_shows_no_hand(tmp_path, how, cause):
    client = server(agent := name(Failing, f",how={how}"), tmp_path)
    state = open_game(client, east=agent).json()
    state = play_until(client, state, lambda state: state["scene"]["turn"] == 1)
    error = move(client, state).json()["error"]
    assert error.startswith(f"the agent {agent} at East {cause}")
    assert not re.search(r"\w*\.\w*\.\w*\.", error.replace(agent, ""))
    assert client.get(f"/api/games/{state['key']}").json() == state


def test_a_card_chosen_for_an_agent_is_reported(tmp_path):
    client = server(agent := name(Failing, ",how=mumbles"), tmp_path)
    state = open_game(client, east=agent).json()
    assert state["warnings"] == []
    (warning,) = play_until(client, state, lambda state: state["moves"] == 4)["warnings"]
    assert warning.startswith(f"{agent} has given no usable reply in 1 of 1 decisions")


def test_an_agent_that_cannot_play_is_refused_before_the_table_opens():
    assert Roster([name(Lowest)]).menu[0] == name(Lowest)
    with pytest.raises(AgentError, match=r"Broken at \w+ raised ZeroDivisionError"):
        Roster([name(Broken)])


class Broken(Lowest):
    def act(self, observation):
        return 1 / 0
