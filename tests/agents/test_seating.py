"""Every kind of agent in every kind of seat: its cards, its loads, its seeding, its JSON and its closing."""

import json
from collections import Counter
from pathlib import Path
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from agents import seeded_play

import whist_env
from whist_env import Referee, Tables, play_match
from whist_env.agents.remembering import Remembering
from whist_env.errors import AgentError, InvalidInputError

PINNED = json.loads((Path(__file__).parents[1] / "fixtures" / "seeded-play.json").read_text("utf-8"))


@pytest.mark.parametrize("name", seeded_play.MATCHES)
def test_seeded_matches_keep_their_cards(name):
    assert seeded_play.match_cards(name) == PINNED["matches"][name]


@pytest.mark.parametrize("name", seeded_play.ENVIRONMENTS)
def test_seeded_environments_keep_their_rewards(name):
    assert seeded_play.environment_rewards(name) == PINNED["environments"][name]


class Least:
    def act(self, observation):
        return observation["action_mask"].argmax(axis=1)


class Counted(Least):
    made: ClassVar[list] = []

    def __init__(self):
        self.made.append(self)
        self.closed = 0

    def close(self):
        self.closed += 1


class Stateless(Counted):
    stateless = True


class WithMemory(Counted):
    recall = "last_trick"

    def initial_memory(self, n):
        return np.zeros(n, int)

    def act(self, observation, memory):
        held = observation["observation"][:, whist_env.OBSERVATION_SLICES["hand"]].sum(axis=1)
        assert (memory % 13 == 13 - held).all()
        return super().act(observation), memory + 1


class Ordinary(Counted):
    """Its attributes have the names of optional members, and mean something else."""

    temperature = recall = concurrency = pace = stateless = has_belief_head = reseed = np.ones(3)
    details: ClassVar = {"weights": np.ones(2), "path": Path("here"), (1, 2): np.float32(0.5)}
    counters: ClassVar = Counter({np.int64(3): np.int64(1), "seconds": np.float32(0.5)})


class Drawing(Counted):
    def reseed(self, seed):
        self.rng = np.random.default_rng(seed)

    def __init__(self, seed=None):
        super().__init__()
        self.reseed(seed)

    def act(self, observation):
        masks = observation["action_mask"]
        return (masks * (1 + self.rng.random(masks.shape))).argmax(axis=1)


def at_a_referee(agent, seed):
    tables = Tables(4, 0, autoreset=False)
    with Referee(tables, [agent, "heuristic", agent, "heuristic"], seed=seed) as referee:
        referee.advance()
    return [tables.plays(row) for row in range(4)]


def in_a_match(agent, seed):
    deals = [Tables(1, number).deal(0) for number in range(3)]
    result = play_match(agent, "heuristic", deals, seed=seed, workers=1, keep_boards=True)
    assert json.loads(json.dumps(result.to_dict()))["deals"] == 3
    return [board.plays for board in result.boards()]


def in_an_environment(agent, seed):
    with gymnasium.make("whist_env:Whist-v0", opponents=agent) as env:
        seen, _ = env.reset(seed=seed, options=Tables(1, 0).deal(0).options())
        observations = []
        for _ in range(13):
            seen = env.step(seen["action_mask"].argmax())[0]
            observations.append(seen["observation"].tolist())
    return observations


SEATS = {at_a_referee: 2, in_a_match: 4, in_an_environment: 2}  # and how many of N, E, S and W it holds


@pytest.mark.parametrize("seat", SEATS)
@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize("kind", [Counted, Stateless, WithMemory, Ordinary, Drawing])
def test_every_kind_of_agent_in_every_seat(kind, by_name, seat):
    Counted.made.clear()
    agent = f"{__name__}:{kind.__name__}" if by_name else kind()
    played = seat(agent, 1)

    # A name is loaded once to see what it declares, and then for its seats.
    loads = 1 + (1 if kind is Stateless else SEATS[seat]) if by_name else 1
    assert [one.closed for one in Counted.made] == [int(by_name)] * loads
    assert seat(agent, 1) == played
    if kind is Drawing:
        assert seat(agent, 2) != played
    else:
        assert played == seat(f"{__name__}:Least", 1)


@pytest.mark.parametrize("seat", SEATS)
def test_a_seed_fixes_a_built_in_agent_that_is_wrapped_or_given_as_an_object(seat):
    agent = whist_env.load_agent("random", seed=None)
    assert seat(agent, 1) == seat(agent, 1) == seat(Remembering(agent), 1) == seat("random", 1)


def test_remembering_keeps_probabilities_and_counters():
    tables = Tables(3, 0)
    stated = Referee(tables, Remembering("random")).probabilities()
    assert stated == pytest.approx(tables.observe()["action_mask"] / 13)
    assert Referee(tables, Remembering(Ordinary())).counters == {"Remembering": {"3": 1, "seconds": 0.5}}
    assert not hasattr(Remembering(Least()), "reseed")


def test_an_environment_does_not_load_a_stateless_agent_again():
    Counted.made.clear()
    env = gymnasium.make("whist_env:Whist-v0", opponents=f"{__name__}:Stateless")
    for seed in range(4):
        env.step(env.reset(seed=seed)[0]["action_mask"].argmax())
    assert len(Counted.made) == 2


class CountsTurns(WithMemory):
    turns: ClassVar[list] = []

    def act(self, observation, memory):
        self.turns += memory.tolist()
        return super().act(observation, memory)


def test_set_agents_with_the_same_name_keeps_the_memory_and_closes_the_old_instances():
    name = f"{__name__}:CountsTurns"
    CountsTurns.turns.clear()
    Counted.made.clear()
    env = gymnasium.make("whist_env:Whist-v0", partner=name, episode="game", points_to_win=50)
    seen, _ = env.reset(seed=0)
    for _ in range(20):
        env.unwrapped.set_agents(partner=name)
        seen = env.step(seen["action_mask"].argmax())[0]
    assert CountsTurns.turns == list(range(len(CountsTurns.turns))) and len(CountsTurns.turns) >= 20
    assert sum(not one.closed for one in Counted.made) <= 1


def test_the_caller_plays_only_where_it_is_waited_for():
    tables, alone = Tables(8, 0, illegal_move="raise"), Tables(8, 0)
    referee = Referee(tables, [None, WithMemory(), None, Least()])
    for _ in range(60):
        lowest = Least().act(tables.observe())
        assert (referee.waiting == (tables.turn % 2 == 0)).all()
        rewards, done = referee.step(np.where(referee.waiting, lowest, 99))
        expected_rewards, expected_done = alone.step(lowest)
        assert (rewards == expected_rewards).all() and (done == expected_done).all()
    with pytest.raises(InvalidInputError, match="waits for your card"):
        referee.step()
    referee.advance()
    assert referee.waiting.all()


def test_resetting_the_tables_starts_the_memories_afresh():
    tables = Tables(1, 0, episode="game", points_to_win=50)
    referee = Referee(tables, CountsTurns())
    for cards, first_turns in ((56, 4), (4, 4)):
        CountsTurns.turns.clear()
        for _ in range(cards):
            referee.step()
        assert CountsTurns.turns.count(0) == first_turns
        tables.reset()


@pytest.mark.parametrize(
    ("agents", "seating", "message"),
    [
        (["random"] * 3, None, "four seats, not 3"),
        (["random"], [0, 0, 0, 1], "index of one of 1 agents"),
        (["random"], [[0] * 4] * 3, r"int\[2, 4\]"),
        ("champoin", None, "Did you mean"),
    ],
)
def test_a_bad_seating_is_refused_and_changes_nothing(agents, seating, message):
    referee = Referee(Tables(2, 0), [None, "random", None, "random"])
    with pytest.raises((InvalidInputError, AgentError), match=message):
        referee.set_agents(agents, seating)
    assert referee.seating.tolist() == [[-1, 0, -1, 0]] * 2


def test_advance_refuses_to_play_for_ever():
    with pytest.raises(InvalidInputError, match="never stop"):
        Referee(Tables(2, 0), "random").advance()


def test_a_trick_that_ends_before_the_learners_first_card_is_paid_with_it():
    tables = Tables(1, 0, autoreset=False)
    Referee(tables, "heuristic").advance()
    options, plays = tables.deal(0).options(), [whist_env.card_name(card) for card in tables.plays(0)]
    leaders = tables.records["players"][0, ::4]
    trick = np.flatnonzero(leaders[:-1] != leaders[1:])[0]
    env = gymnasium.make("whist_env:Whist-v0", seat=int(leaders[trick]))
    seen, _ = env.reset(options=options | {"plays": plays[: 4 * trick + 1]})
    total, ended = 0, False
    while not ended:
        seen, reward, ended, *_ = env.step(whist_env.load_agent("heuristic").act(seen))
        total += reward
    winners = np.append(leaders[1:], tables.turn)[trick:]
    assert total == np.where(winners % 2 == leaders[trick] % 2, 1, -1).sum()

    env = gymnasium.make("whist_env:Whist-v0", seat=int(leaders[-1]))
    with pytest.raises(InvalidInputError, match="leave the learner no card"):
        env.reset(options=options | {"plays": plays[:49]})
