"""The probabilities with which an agent really plays, which may differ from those that it states."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whist_env._support.checks import whole_number
from whist_env.agents.base import Pace
from whist_env.agents.player import Player
from whist_env.agents.referee import AnyPosition
from whist_env.cards import NUM_CARDS
from whist_env.engine.batch import legal_masks, random_cards
from whist_env.engine.record import Ints, Records
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError

Weights: TypeAlias = NDArray[np.float64]

_TRIAL, _SLOW_TRIAL = (256, 64), (32, 8)  # positions, and the cards asked for in each
_ROUNDING = 1e-3
_CARDS = np.arange(NUM_CARDS)


class Chances:
    """Finds out how an agent plays, by asking it many times in some positions under the rule options.

    An agent that always repeats its card is simply asked for it. One that varies must draw from its
    `probabilities`, as they are or at its `temperature`. Given `draws`, the chances are instead a tally of so
    many cards in each position, which is all that can be had from an agent that cannot state them.
    """

    def __init__(self, player: Player, draws: int | None = None, **rules: Any) -> None:
        self.player = player.copy()
        self.name = player.label
        self._agent = AnyPosition(self.player)
        self.draws = 1 if draws is None else whole_number("draws", draws, 1, 10**6)
        self.temperature: float | None = None  # at which it plays its `probabilities`, if it does
        self.symmetric = False  # whether renaming the suits renames its `preferences`
        if draws is None:
            self._try_out(rules)

    def __call__(self, views: Records) -> Weights:
        """The chance of each card, float[n, 52], for views of seats on play."""
        return self.played(self.preferences(views), _CARDS)

    def preferences(self, views: Records) -> Weights:
        """What the agent's play follows from, float[n, 52]: its `probabilities`, or a tally of its cards."""
        return self._tally(views, self.draws) if self.temperature is None else self._stated(views)

    def played(self, preferences: Weights, cards: Ints) -> Weights:
        """The chances, float[n, k], that follow from the `preferences` for some `cards`, both [n, k]."""
        return _tempered(preferences, cards, 1 if self.temperature is None else self.temperature)

    def _try_out(self, rules: dict[str, Any]) -> None:
        positions, repeats = _SLOW_TRIAL if self.player.pace == Pace.SLOW else _TRIAL
        views = _free_positions(positions, rules)
        tally, temperature = self._tally(views, repeats), self.player.temperature
        states, symmetric = self.player.has_probabilities, self.player.symmetric_suits
        stated = self._stated(views) if states else tally
        # Search seldom changes its card, but its probabilities show that it samples.
        steady = not states or np.allclose(stated, self._stated(views), atol=_ROUNDING)
        if steady and (tally.max(axis=1) == repeats).all() and not (states and temperature):
            if states and symmetric and (stated.argmax(axis=1) == tally.argmax(axis=1)).all():
                self.temperature, self.symmetric = 0, True
            return
        if states and steady:
            for candidate in (temperature or 1, 1):
                if _fits(tally, _tempered(stated, _CARDS, candidate)):
                    self.temperature, self.symmetric = candidate, symmetric
                    return
        reason = "they do not follow its probabilities" if states else "it has no probabilities method"
        fault = f"draws its cards at random and {reason}" if steady else "gives other probabilities each time"
        raise AgentError(
            f"{self.name} {fault}, so its policy is unknown. "
            "To estimate it from N cards in each position, give draws=N (--draws N)"
        )

    def _tally(self, views: Records, draws: int) -> Weights:
        tally = np.zeros((len(views), NUM_CARDS))
        for _ in range(draws):
            tally[np.arange(len(views)), self._agent.choose(views)] += 1
        return tally

    def _stated(self, views: Records) -> Weights:
        stated = self._agent.probabilities(views).astype(np.float64)
        return np.asarray(stated / stated.sum(axis=1, keepdims=True))


def _tempered(preferences: Weights, cards: Ints, temperature: float) -> Weights:
    """At a temperature of 0, the lowest of the most preferred cards is certain."""
    shares = preferences / preferences.max(axis=1, keepdims=True)
    if temperature:
        weights = shares ** (1 / temperature)
    else:
        weights = cards == np.where(shares == 1, cards, NUM_CARDS).min(axis=1, keepdims=True)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _fits(tally: Weights, chances: Weights) -> bool:
    """A G-test. By chance the statistic is near its degrees of freedom, and all but never at this limit."""
    drawn, expected = tally > 0, chances * tally.sum(axis=1, keepdims=True)
    if not expected[drawn].all():
        return False
    freedom = np.count_nonzero(chances) - len(chances)
    return bool(2 * tally[drawn] @ np.log(tally[drawn] / expected[drawn]) < 2 * freedom + 50)


def _free_positions(size: int, rules: dict[str, Any]) -> Records:
    """Views from random play, TABLE[size], that leave a choice."""
    tables, rng, found = Tables(size, 0, **rules), np.random.default_rng(0), []
    for _ in range(tables.rules.deal_length):
        found.append(tables.views())
        tables.step(random_cards(found[-1], rng.random(size)))
    views = np.concatenate(found)
    return np.asarray(rng.choice(views[legal_masks(views).sum(axis=1) > 1], size, replace=False))
