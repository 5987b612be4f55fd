"""Who sits where at the training tables, what is trump, what the score is, and what a reward is worth."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whist_env.agents.player import Player
from whist_env.agents.referee import CALLER
from whist_env.cards import SUITS
from whist_env.engine.record import Flags, Ints
from whist_env.networks.metadata import TRICK_RETURN, PlaySettings
from whist_env.rules import MAX_POINTS, Rules
from whist_training.config import Config, Seating, TrainingRules

LEARNER, PAST_SELF = CALLER, -2  # the players in `Seating.agents` are numbered from 0

# The seats that a past self or one of `strangers` takes: the learner's partner, its opponents, or all three.
_OTHER_SEATS = np.array([[0, 0, 1, 0], [0, 1, 0, 1], [0, 1, 1, 1], [0, 1, 1, 1]], np.bool_)
_ROTATION_LENGTH = 400
# A win is scaled so that one trick moves the return about as far as it does under the other rewards.
_WIN_SCALE = {"deal": 1.5, "game": 4.0, "rubber": 8.0}


def fixed_players(config: Config) -> dict[str, Player]:
    """Each fixed agent by name. A player holds its weights, so it stays the same for the whole run."""
    players = {name: Player.of(name) for name in dict.fromkeys(config.seating.agents)}
    for player in players.values():
        for rules in config.all_rules:
            player.check(rules.ranks)
    return players


def tables_of(seating: Seating, player: int, size: int) -> Flags:
    """The tables where the past self or a fixed agent may sit, bool[size]. They stay the same in a run."""
    lots = _spread(size)
    if player == PAST_SELF:
        return lots < seating.past_share
    if player < len(seating.opponents) + len(seating.partners):
        return np.ones(size, np.bool_)
    return (lots >= seating.past_share) & (lots < seating.past_share + seating.stranger_share)


def draw_seats(seating: Seating, size: int, rng: np.random.Generator) -> Ints:
    """The number of the player in each seat of each table, int[size, 4]. North is always the learner."""
    first_partner = len(seating.opponents)
    other = np.where(tables_of(seating, PAST_SELF, size), PAST_SELF, LEARNER)
    if seating.stranger_share:
        first = first_partner + len(seating.partners)
        drawn = first + rng.integers(len(seating.strangers), size=size)
        other = np.where(tables_of(seating, first, size), drawn, other)
    seats = np.where(rng.choice(_OTHER_SEATS, size), other[:, None], LEARNER)
    if seating.opponents:
        seats[:, 1::2] = rng.integers(len(seating.opponents), size=(size, 1))
    if seating.partners:  # East too, wherever that is the learner
        partners = first_partner + rng.integers(len(seating.partners), size=(size, 2))
        seats[:, 2:] = np.where(seats[:, :2] == LEARNER, partners, seats[:, 2:])
    return seats


def table_rules(config: Config) -> dict[str, Any]:
    """The options of the training tables. The shares of other trumps are woven into a long rotation."""
    rules, seating = config.rules.model_dump(), config.seating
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


def single_deal_target(config: Config, before: PlaySettings | None) -> int:
    """The `points_to_win` that the network is shown in single deals.

    An observation does not say whether the episode is a deal or a game. So a run with both marks its single
    deals by a target that no real game has. A network that was trained `before` keeps the target it knows.
    """
    deals = [rules for rules in config.all_rules if rules.episode == "deal"]
    has_games = len(deals) < len(config.all_rules)
    if before and before.zero_score and (before.knows_scores or not has_games):
        return before.zero_score.points_to_win
    return MAX_POINTS if has_games else deals[0].points_to_win


def rules_as_shown(config: Config, target: int) -> list[Rules]:
    """The run's rules as its network sees them, with `target` as the `points_to_win` of single deals."""
    single: dict[str, Any] = {"points_to_win": target}
    return [
        Rules(**rules.model_dump() | (single if rules.episode == "deal" else {}))
        for rules in config.all_rules
    ]


def reward_scale(rules: TrainingRules) -> float:
    """What the engine's rewards are multiplied by, so that one entropy bonus suits them all."""
    return {"tricks": 1 / TRICK_RETURN, "points": 1.0, "win": _WIN_SCALE[rules.episode]}[rules.reward]


def _spread(size: int) -> NDArray[np.float64]:
    """Numbers from 0 to 1, of which every short run is spread evenly: multiples of the golden ratio."""
    return np.asarray(np.arange(1, size + 1) * (1 + math.sqrt(5)) / 2 % 1)
