"""A language model in the other places that take an agent's name."""

import json
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from fastapi.testclient import TestClient
from web.visits import hinted_card, move, open_game, play_until

from whist_env import load_agent, run_benchmark
from whist_env.table.game import Setup
from whist_env.table.room import Room
from whist_env.table.roster import Roster
from whist_env.table.server import create_app
from whist_env.text import PROMPT_VERSION


def test_it_plays_the_other_seats_of_a_vector_environment(server):
    def observations_with(agent):
        envs = gymnasium.make_vec("Whist-v0", 2, seat="random", partner=agent, opponents=agent, ranks=4)
        seen = [envs.reset(seed=0)[0]]
        for _ in range(6):
            seen.append(envs.step(load_agent("heuristic-v1").act(seen[-1]))[0])
        return [observation["observation"] for observation in seen]

    assert np.array_equal(observations_with(server.agent), observations_with("heuristic-v1"))
    assert server.requests


def test_an_environment_warns_of_its_partners_random_cards(server):
    server.answer = lambda request: "I like turtles."
    env = gymnasium.make("Whist-v0", partner=server.agent)
    with pytest.warns(UserWarning, match="no usable reply in 1 of 1 decisions"):
        env.reset(seed=0)
        env.step(env.unwrapped.action_masks().argmax())


@pytest.mark.filterwarnings("ignore:.*no usable reply")
def test_a_scorecard_shows_that_a_model_is_broken(server):
    server.answer = lambda request: "I like turtles."
    card = run_benchmark(server.agent, track="conventions", deals=1, workers=1)
    entry = json.loads(card.to_json())["agents"][0]
    assert entry["details"]["prompt_version"] == PROMPT_VERSION
    assert entry["counters"]["unusable"] == entry["counters"]["decisions"] > 0
    assert "(100.0%)" in card.to_html()


def test_a_game_in_the_browser_goes_on_after_the_server_has_failed(server, tmp_path):
    seats = dict.fromkeys(("north", "east", "west", "adviser"), server.agent)
    with (
        closing(Roster([server.agent])) as roster,
        closing(Room(roster, Setup(**seats), tmp_path, seed=1)) as room,
    ):
        client = TestClient(create_app(room), base_url="http://127.0.0.1")
        answer, server.answer = server.answer, lambda request: (404, {"error": "no such model"})
        state = open_game(client, **seats).json()
        assert not server.requests
        while (response := move(client, state)).is_success:
            state = response.json()
        assert "no such model" in response.text
        server.answer = answer
        state = play_until(client, state, lambda now: now["moves"] > 4 and now["waiting_for"] == "person")
        assert hinted_card(client, state) in state["legal"]
        assert 2 < len(server.requests) <= state["moves"] + 2
