"""Who sits where at the training tables, what is trump, what the score is, and what a reward is worth."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whist_env.agents.base import Agent
from whist_env.agents.loading import for_episode, load_agent
from whist_env.cards import NUM_RANKS, SUITS
from whist_env.engine.record import Flags, Ints
from whist_env.errors import AgentError
from whist_env.evaluation.players import Player
from whist_training.config import Config, Seating, TrainingRules

LEARNER, PAST_SELF = -1, 0  # other guests are numbered from 1

# The seats that a guest takes: the learner's partner, its opponents, or all three.
_GUEST_SEATS = np.array([[0, 0, 1, 0], [0, 1, 0, 1], [0, 1, 1, 1], [0, 1, 1, 1]], np.bool_)
_ROTATION_LENGTH = 400
# A win is scaled so that one trick moves the return about as far as it does under the other rewards.
_WIN_SCALE = {"deal": 1.5, "game": 4.0, "rubber": 8.0}


def guest_names(seating: Seating) -> list[str]:
    """The guests that `draw_seats` numbers from 1: the opponents, the partners, then the strangers."""
    return [*seating.opponents, *seating.partners, *(seating.strangers if seating.stranger_share else [])]


def load_guest(name: str, episode: str = "deal", ranks: int = NUM_RANKS) -> Agent:
    """The agent of this name, if it plays fair and takes the pack."""
    guest = load_agent(for_episode(name, episode))
    if getattr(guest, "sees_hidden_cards", False):
        raise AgentError(f"{name} sees hidden cards, so only evaluation can seat it")
    replace(Player.of(guest), name=name).check_pack(ranks)
    return guest


def guest_tables(seating: Seating, size: int) -> list[Flags]:
    """The tables where each guest may sit, bool[size], from the past self on. They stay the same."""
    lots, fixed = _spread(size), len(seating.opponents) + len(seating.partners)
    past = lots < seating.past_share
    strange = ~past & (lots < seating.past_share + seating.stranger_share)
    return [past, *[np.ones(size, np.bool_)] * fixed, *[strange] * (len(guest_names(seating)) - fixed)]


def draw_seats(seating: Seating, size: int, rng: np.random.Generator) -> Ints:
    """For each table's seats, LEARNER or a guest's number: int[size, 4]. North is always the learner."""
    tables, first_partner = guest_tables(seating, size), 1 + len(seating.opponents)
    guest = np.where(tables[PAST_SELF], PAST_SELF, LEARNER)
    if seating.stranger_share:
        stranger = first_partner + len(seating.partners) + rng.integers(len(seating.strangers), size=size)
        guest = np.where(tables[-1], stranger, guest)
    seats = np.where(rng.choice(_GUEST_SEATS, size), guest[:, None], LEARNER)
    if seating.opponents:
        seats[:, 1::2] = 1 + rng.integers(len(seating.opponents), size=(size, 1))
    if seating.partners:  # East too, wherever that is the learner
        partners = first_partner + rng.integers(len(seating.partners), size=(size, 2))
        seats[:, 2:] = np.where(seats[:, :2] == LEARNER, partners, seats[:, 2:])
    return seats


def table_rules(config: Config) -> dict[str, Any]:
    """The options of the training tables. The shares of other trumps are woven into a long rotation."""
    rules, seating = config.rules.model_dump(exclude={"illegal_move"}), config.seating
    if not seating.no_trump_share and not seating.fixed_trump_share:
        return rules
    own = [rules["trump"]] if isinstance(rules["trump"], str) else rules["trump"]
    rotation = own * math.ceil(_ROTATION_LENGTH / len(own))
    for place, lot in enumerate(_spread(len(rotation))):
        if lot < seating.fixed_trump_share:
            rotation[place] = SUITS[place % 4]
        elif lot < seating.fixed_trump_share + seating.no_trump_share:
            rotation[place] = "NT"
    return rules | {"trump": rotation}


def late_scores(config: Config, scores: Ints, rng: np.random.Generator) -> Ints:
    """The tables' scores, int[n, 2], with `late_share` of them drawn afresh."""
    weights = np.arange(1, config.rules.points_to_win + 1) ** 2  # the aims differ most near game
    drawn = rng.choice(len(weights), scores.shape, p=weights / weights.sum())
    return np.where(rng.random((len(scores), 1)) < config.seating.late_share, drawn, scores)


def reward_scale(rules: TrainingRules) -> float:
    """What the engine's rewards are multiplied by, so that one entropy bonus suits them all."""
    return {"tricks": 0.5, "points": 1.0, "win": _WIN_SCALE[rules.episode]}[rules.reward]


def _spread(size: int) -> NDArray[np.float64]:
    """Numbers from 0 to 1, of which every short run is spread evenly: multiples of the golden ratio."""
    return np.asarray(np.arange(1, size + 1) * (1 + math.sqrt(5)) / 2 % 1)
