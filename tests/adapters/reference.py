"""Episodes played in the AEC environment, for the adapters to be held against."""

import copy
import pickle
from typing import Any, NamedTuple

import numpy as np

import whist_env

HANDS = "N:AKQ2.J43.T98.765 J43.AKQ2.765.T98 T98.765.AKQ2.J43 765.T98.J43.AKQ2"
RULES = [
    *(
        {"episode": episode, "reward": reward, "honours": True}
        for episode in ("deal", "game", "rubber")
        for reward in ("tricks", "points", "win")
    ),
    {"episode": "game", "trump": ["H", "NT", "turn_up"], "points_to_win": 7},
    {"trump": "NT", "illegal_move": "raise", "version": 0},
]
OPTIONS = [
    {"deal": HANDS, "dealer": "E", "turn_up": "HK"},
    {"deal": HANDS, "dealer": "W", "trump": "NT", "score": (3, 0)},
    {"dealer": "S", "unknown": 1},
]
CASES = [(rules, None) for rules in RULES] + [({"episode": "game"}, options) for options in OPTIONS]
COPIERS = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
STANDINGS = ("tricks", "score", "games", "rubber_value", "illegal_moves")


class Scrambler:
    """An agent whose card is a fixed function of the whole observation."""

    def __init__(self):
        self.batches = []

    def act(self, observation):
        values, masks = np.atleast_2d(observation["observation"], observation["action_mask"])
        self.batches.append(len(masks))
        digest = np.rint(values * 52).astype(int) @ np.arange(values.shape[1])
        cards = (masks.cumsum(axis=1) > (digest % masks.sum(axis=1))[:, None]).argmax(axis=1)
        return cards if observation["action_mask"].ndim == 2 else int(cards[0])


class Reseedable(Scrambler):
    """Notes the seeds of all its instances."""

    seeds: list[int] = []  # noqa: RUF012
    loads = 0

    def __init__(self, seed):
        super().__init__()
        Reseedable.loads += 1
        self.reseed(seed)

    def reseed(self, seed):
        Reseedable.seeds.append(seed)


class Moment(NamedTuple):
    """A position, the card played in it, and what that paid North-South."""

    seat: int | None
    observations: list[dict[str, Any]]
    info: dict[str, Any]
    deal: whist_env.Deal
    card: int | None
    reward: float


def aec_episode(seed, rules, options=None):
    """Every position of an episode among `Scrambler`s, the final one included."""
    env, agent, moments = whist_env.env(**rules), Scrambler(), []
    env.reset(seed, options)
    while True:
        observation, _, over, _, info = env.last()
        seat = None if over else env.possible_agents.index(env.agent_selection)
        position = seat, [env.observe(player) for player in env.possible_agents], info, env.tables.deal(0)
        if over:
            return [*moments, Moment(*position, None, 0.0)]
        env.step(card := agent.act(observation))
        moments.append(Moment(*position, card, env.rewards["player_0"]))


def learner_turns(moments, seats):
    """For each of the learner's turns: the moment, the next that it sees, and its side's reward between."""
    stops = [index for index, moment in enumerate(moments) if moment.seat in (*seats, None)]
    sign = -1 if seats[0] % 2 else 1
    assert not any(moment.reward for moment in moments[: stops[0]])
    return [
        (moments[start], moments[stop], sign * sum(moment.reward for moment in moments[start:stop]))
        for start, stop in zip(stops, stops[1:], strict=False)  # noqa: RUF007
    ]


def assert_sees(moment, seat, observation, info):
    """The same as the AEC environment shows, apart from the one card in an idle seat's mask."""
    expected = moment.observations[seat]
    assert np.array_equal(observation["observation"], expected["observation"])
    mask = expected["action_mask"] if moment.seat == seat else np.eye(52)[0]
    assert np.array_equal(observation["action_mask"], mask)
    assert np.array_equal(info["action_mask"], mask)
    for key in STANDINGS:
        assert np.array_equal(info[key], moment.info[key]), key


def row(batch, index):
    """One table's part of a dict of arrays."""
    return {key: values[index] for key, values in batch.items() if isinstance(values, np.ndarray)}
