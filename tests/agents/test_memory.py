"""An agent with memory takes each of its turns once, with the memory of that table and seat."""

import copy
import pickle
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
from playing import tables_after

import whist_env
from whist_env import OBSERVATION_SLICES, Referee, load_agent, play_match
from whist_env.agents.remembering import Remembering
from whist_env.errors import AgentError, MatchError
from whist_env.evaluation.analysis import analyse_board
from whist_env.evaluation.exploitability import exploitability


def hand_of(observation):
    return observation["observation"][:, OBSERVATION_SLICES["hand"]]


class Strict:
    """Fails unless its memory is that of the seat's previous turn, or a fresh one at an episode's start."""

    recall = "last_trick"

    def __init__(self, seed=None):
        self.most_turns = 0

    def initial_memory(self, n):
        return {"turns": np.zeros(n, int), "hand": (np.zeros((n, 52), bool),)}

    def act(self, observation, memory):
        values, hand, (before,) = observation["observation"], hand_of(observation), memory["hand"]
        assert not values[:, OBSERVATION_SLICES["voids"]].any()
        assert (memory["turns"] % 13 == 13 - hand.sum(axis=1)).all()
        assert (before >= hand)[memory["turns"] % 13 > 0].all()
        scored = sum(values[:, OBSERVATION_SLICES[name]].sum(axis=1) for name in ("score", "games"))
        assert ((memory["turns"] >= 13) == (scored > 0)).all()
        self.most_turns = max(self.most_turns, memory["turns"].max() + 1)
        return observation["action_mask"].argmax(axis=1), {"turns": memory["turns"] + 1, "hand": (hand,)}


def remembering_heuristic(seed=None):
    return Remembering(load_agent("heuristic"))


@pytest.mark.parametrize("episode", ["deal", "rubber"])
def test_matches_keep_a_memory_for_the_whole_episode(episode):
    strict = Strict()
    result = play_match(strict, f"{__name__}:Strict", 9, episode=episode, workers=1)
    assert (strict.most_turns > 13) == (episode == "rubber")
    assert result.edge == 0 and result.players["b"][0]["recall"] == "last_trick"


@pytest.mark.parametrize("episode", ["deal", "game"])
def test_environments_start_memories_afresh_with_each_episode(episode):
    strict = Strict()
    envs = gymnasium.make_vec(
        "whist_env:Whist-v0", 5, seat="random", partner=strict, opponents=[strict, "random"], episode=episode
    )
    for seed, steps in ((0, 5), (0, 20), (1, 100)):  # a reset in mid-deal to the same deals, too
        seen, _ = envs.reset(seed=seed)
        for step in range(steps):
            if step == 30:
                envs.unwrapped.set_agents(opponents=[strict, "heuristic"] if episode == "deal" else None)
                envs = pickle.loads(pickle.dumps(copy.deepcopy(envs)))
            seen, *_ = envs.step(seen["action_mask"].argmax(axis=1))
    assert (strict.most_turns > 13) == (episode == "game")


def test_each_agent_is_shown_its_own_recall_in_an_environment_with_short_recall():
    def returns(agent):
        envs = gymnasium.make_vec(
            "whist_env:Whist-v0", 8, partner=agent, opponents=agent, recall="last_trick"
        )
        seen, total = envs.reset(seed=0)[0], 0
        for _ in range(13):
            seen, rewards, *_ = envs.step(seen["action_mask"].argmax(axis=1))
            total += rewards
        return total.tolist()

    assert returns(f"{__name__}:remembering_heuristic") == returns("heuristic")


def test_a_turn_that_is_asked_about_again_does_not_reach_the_agent():
    tables = whist_env.Tables(3, 0)
    referee = Referee(tables, Strict())
    for _ in range(60):
        cards = referee.cards()
        assert (referee.probabilities().argmax(axis=1) == cards).all()
        tables.step(cards)


def test_single_positions_are_answered_after_a_replay():
    (board, _) = play_match("random", "random", 1, keep_boards=True).boards()
    with_memory, plain = (analyse_board(board, agent) for agent in (remembering_heuristic(), "heuristic"))
    assert with_memory == plain
    assert exploitability(remembering_heuristic()).seats == exploitability("heuristic").seats
    with pytest.raises(AgentError, match="has memory"):
        load_agent(f"search:{__name__}:Strict")


def test_probabilities_get_the_memory_from_before_the_turn():
    class States(Strict):
        def probabilities(self, observation, memory):
            return observation["action_mask"], self.act(observation, memory)[1]

    tables = tables_after(22, n=4)
    referee, legal = Referee(tables, States()), tables.observe()["action_mask"]
    for _ in range(2):
        assert referee.probabilities() == pytest.approx(legal / legal.sum(axis=1)[:, None])
        referee.cards()


class Pair(NamedTuple):
    ones: object
    halves: object


@pytest.mark.parametrize("library", ["numpy", "torch", "jax.numpy"])
def test_memory_may_be_any_librarys_arrays(library):
    xp = pytest.importorskip(library)

    class Counts:
        def initial_memory(self, n):
            zeros = xp.broadcast_to(xp.zeros(1, dtype=xp.int32), (n,))
            return Pair(zeros, zeros)

        def act(self, observation, memory):
            assert isinstance(memory.ones, type(xp.zeros(1)))
            turns = 13 - hand_of(observation).sum(axis=1)
            assert memory.ones.tolist() == turns.tolist() and memory.halves.tolist() == (turns / 2).tolist()
            return observation["action_mask"].argmax(axis=1), Pair(memory.ones + 1, memory.halves + 0.5)

    assert play_match(Counts(), "random", 1).deals == 1


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"initial_memory": lambda _, n: [0] * n}, "leading axis"),
        ({"act": lambda _, seen, memory: seen["action_mask"].argmax(1)}, r"must return \(cards, memory\)"),
        ({"act": lambda _, seen, memory: (seen["action_mask"].argmax(1), {})}, "structure"),
        ({"act": lambda _, seen, memory: (seen["action_mask"].argmax(1), memory | {"turns": 0})}, "shape"),
    ],
)
def test_a_memory_of_the_wrong_form_is_refused(members, message):
    with pytest.raises(MatchError, match=f"Odd .*{message}"):
        play_match(type("Odd", (Strict,), members)(), "random", 2)
