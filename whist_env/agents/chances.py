"""The chances with which an agent really plays, which its `probabilities` need not be."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whist_env._support.checks import as_array, whole_number
from whist_env.agents.base import Agent, Pace, reads_views
from whist_env.agents.referee import described
from whist_env.cards import NUM_CARDS, card_name
from whist_env.engine.inputs import checked_cards
from whist_env.engine.legal import legal_masks, observations, random_cards
from whist_env.engine.record import Ints, Records
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError
from whist_env.view import SeatView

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

    def __init__(self, agent: Agent, name: str, draws: int | None = None, **rules: Any) -> None:
        if getattr(agent, "sees_hidden_cards", False):
            raise AgentError(f"{name} sees hidden cards, so its play is no policy for a seat")
        self.agent, self.name = agent, name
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
        agent = self.agent
        positions, repeats = _SLOW_TRIAL if getattr(agent, "pace", None) == Pace.SLOW else _TRIAL
        views = _free_positions(positions, rules)
        tally, temperature = self._tally(views, repeats), getattr(agent, "temperature", None)
        states, symmetric = hasattr(agent, "probabilities"), getattr(agent, "symmetric_suits", False) is True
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
            f"{self.name} {fault}, so its chances are unknown. "
            "To estimate them from N cards in each position, give draws=N (--draws N)"
        )

    def _tally(self, views: Records, draws: int) -> Weights:
        tally, rows, legal = np.zeros((len(views), NUM_CARDS)), np.arange(len(views)), legal_masks(views)
        for _ in range(draws):
            cards = self._ask(lambda: checked_cards(self._cards(views), len(views)))
            allowed = (cards >= 0) & (cards < NUM_CARDS) & (legal[rows, cards % NUM_CARDS] > 0)
            if not allowed.all():
                row = allowed.argmin()
                raise AgentError(f"{self.name} played the illegal card {cards[row]}, {_where(views[row])}")
            tally[rows, cards] += 1
        return tally

    def _cards(self, views: Records) -> Any:
        return self.agent.choose(views) if reads_views(self.agent) else self.agent.act(observations(views))

    def _stated(self, views: Records) -> Weights:
        probabilities: Any = self.agent.probabilities  # type: ignore[attr-defined]
        stated = self._ask(lambda: as_array(probabilities(observations(views)), np.float64))
        if stated.shape != (len(views), NUM_CARDS):
            raise AgentError(
                f"{self.name}'s probabilities have shape {stated.shape}, not ({len(views)}, {NUM_CARDS})"
            )
        stated = np.where(legal_masks(views), stated, 0)
        if not (
            sound := (stated >= 0).all(axis=1) & ((sums := stated.sum(axis=1)) > 0) & (sums < np.inf)
        ).all():
            where = _where(views[sound.argmin()])
            raise AgentError(f"{self.name}'s probabilities are no chances for the legal cards, {where}")
        return np.asarray(stated / sums[:, None])

    def _ask(self, question: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        try:
            return question()
        except (Exception, SystemExit) as error:
            raise AgentError(f"{self.name} raised {described(error)}") from error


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


def _where(view: Any) -> str:
    seen = SeatView.from_record(view)
    played = " ".join(card_name(play.card) for play in seen.history) or "no card"
    return f"holding {' '.join(map(card_name, seen.hand))} after {played}"
