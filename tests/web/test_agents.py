"""Users' agents at the table: in the seats, in hints and in reviews."""

import re
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from web.visits import hinted_card, move, open_game, play_until

from whist_env import Tables, decode_batch, load_agent, parse_card
from whist_env.errors import AgentError
from whist_env.table.game import Game, Setup
from whist_env.table.review import Review
from whist_env.table.room import Room
from whist_env.table.roster import Roster
from whist_env.table.server import create_app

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
            state = move(client, state, "play", card=hinted_card(client, state))
        else:
            state = move(client, state)
        state = state.json()
    boards = client.get(f"{game}/boards").json()["boards"]
    assert [parse_card(card) for board in boards for card in board["plays"]] == expected

    for deal, trick in ((1, 0), (1, 5), (1, 5), (0, 3), (1, 2)):
        study = {"board": boards[deal], "game": state["key"], "agent": name(agent), "trick": trick}
        liked = client.post("/api/review/opinions", json=study).json()["opinions"]
        assert [opinion["choices"][0] for opinion in liked] == boards[deal]["plays"][4 * trick :][:4]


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
    chances = list(game.hint().opinion.probabilities.values())
    assert len(chances) > 1
    assert chances == pytest.approx(np.array([4] + [1] * (len(chances) - 1)) / (len(chances) + 3), abs=1e-4)


def test_no_instance_is_shown_two_hands():
    roster, game = watched(name(Hoarder))
    for hoard in Hoarder.hoards:
        hoard.clear()
    while game.board() is None:
        game.hint() if game.scene().turn == 2 else None
        game.advance()
    Review(game.board(), game=game).opinions(roster.agent(name(Hoarder)), 0)
    seen = {sum(1 << card for card in hoard) for hoard in Hoarder.hoards if hoard}
    assert seen == set(game.board().deal.hands)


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
            liked = review.opinions(roster.agent(agent), ply // 4)[ply % 4].probabilities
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
    assert error.startswith(f"East's agent {agent} {cause}")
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
    with pytest.raises(AgentError, match=r"Broken raised ZeroDivisionError"):
        Roster([name(Broken)])


class Broken(Lowest):
    def act(self, observation):
        return 1 / 0


def test_an_unusable_reply_is_no_hint_and_no_opinion(tmp_path):
    client = server(agent := name(Failing, ",how=mumbles"), tmp_path)
    state = play_until(client, open_game(client, adviser=agent).json(), lambda state: state["legal"])
    assert "gave no usable reply" in client.get(f"/api/games/{state['key']}/hint").json()["error"]
    board = play_until(client, state, lambda state: state["board"])["board"]
    answer = client.post("/api/review/opinions", json={"board": board, "agent": agent, "trick": 0}).json()
    assert [(one["choices"], one["probabilities"]) for one in answer["opinions"]] == [([], {})] * 4


def test_a_search_gives_a_position_one_answer_and_stands_by_its_own_cards():
    agent = "search:champion,budget=400"
    roster, game = watched(agent)
    finish_deal(game)
    restarted, tricks = Roster([agent]), range(3, 9)
    in_game = [Review(game.board(), game=game).opinions(roster.agent(agent), trick) for trick in tricks]
    from_file = [Review(game.board()).opinions(restarted.agent(agent), trick) for trick in reversed(tricks)]
    assert in_game == from_file[::-1]
    opinions = [opinion for trick in in_game for opinion in trick]
    for card, opinion in zip(game.cards[12:36], opinions, strict=True):
        assert card in map(parse_card, opinion.choices)
    doubtful = [opinion for opinion in opinions if len(opinion.choices) > 1]
    assert doubtful
    assert all(opinion.searches > 1 and max(opinion.probabilities.values()) < 0.99 for opinion in doubtful)


class Stalling(Lowest):
    """The first question waits until the test lets it go."""

    concurrency = 1
    asked, released = threading.Event(), threading.Event()

    def act(self, observation):
        if not Stalling.asked.is_set():
            Stalling.asked.set()
            assert Stalling.released.wait(120)
        return super().act(observation)


@pytest.fixture
def stall():
    """Makes a request in another thread, and returns its future once the agent has begun to think."""

    def stall(request):
        Stalling.asked.clear()
        Stalling.released.clear()
        future = pool.submit(request)
        assert Stalling.asked.wait(120)
        return future

    Stalling.asked.set()
    with ThreadPoolExecutor(1) as pool:
        yield stall
        Stalling.released.set()


def test_the_game_goes_on_while_the_same_agent_thinks_about_a_hint(tmp_path, stall):
    client = server(agent := name(Stalling), tmp_path)
    state = open_game(client, **dict.fromkeys(SEATS, agent)).json()
    state = play_until(client, state, lambda state: state["legal"])
    hint = stall(lambda: client.get(f"/api/games/{state['key']}/hint"))
    assert client.get(f"/api/games/{state['key']}").json() == state
    play_until(client, state, lambda state: state["board"])
    assert not hint.done()
    Stalling.released.set()
    late = hint.result().json()
    assert late["moves"] == state["moves"] and late["opinion"]["choices"][0] in state["legal"]


def test_a_game_can_be_read_and_left_while_an_agent_thinks_about_its_card(tmp_path, stall):
    client = server(agent := name(Stalling), tmp_path)
    state = open_game(client, **dict.fromkeys((*SEATS, "south"), agent)).json()
    card = stall(lambda: move(client, state))
    assert client.get(f"/api/games/{state['key']}").json() == state
    assert open_game(client, north=agent).is_success and client.get("/api/saved").is_success
    assert not card.done()
    Stalling.released.set()
    assert card.result().json()["moves"] == 1


class Wrapping(Lowest):
    """Leaves a file for as long as it is open, as if it ran another program."""

    def __init__(self, seed=None, solves=False):
        self.calls_solver = solves
        self.file = Path(f"{uuid.uuid4()}.open").absolute()
        self.file.touch()

    def close(self):
        self.file.unlink()


@pytest.mark.parametrize("settings", ["", ",solves=true"], ids=["here", "in a worker"])
def test_agents_are_closed_with_the_table(tmp_path, monkeypatch, settings):
    monkeypatch.chdir(tmp_path)
    roster, game = watched(f"web.test_agents:Wrapping{settings}")  # a name that a worker can import
    finish_deal(game)
    assert len(list(tmp_path.glob("*.open"))) == 4
    roster.close()
    assert not list(tmp_path.glob("*.open"))
