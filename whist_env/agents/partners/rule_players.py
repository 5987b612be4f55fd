"""The suite's rule players: the heuristic's book, less some rules, under the habits of `habits.py`."""

from typing import ClassVar

import numpy as np

from whist_env.agents.base import Pace, ViewAgent
from whist_env.agents.heuristic import following, leading, renouncing
from whist_env.agents.heuristic.book import RULES, Rule, choose_cards
from whist_env.agents.partners import habits
from whist_env.engine.bits import lowest
from whist_env.engine.jit import kernel
from whist_env.engine.record import Ints, Records

CLASSICAL, REVERSED, SHY, CASHING, BEGINNER = range(5)
_THE_CALL = (following.call_for_trumps, leading.answer_the_call)


class RulePlayer(ViewAgent):
    """It is deterministic, so `seed` changes nothing."""

    pace = Pace.FAST
    style: ClassVar[int]
    without: ClassVar[tuple[Rule, ...]] = ()

    def __init__(self, seed: int | None = None) -> None:
        self._without = sum(1 << RULES.index(rule) for rule in self.without)

    def choose(self, views: Records) -> Ints:
        return _in_style(views, choose_cards(views, self._without), self.style)


class Classical(RulePlayer):
    """Opens its long suit with the classical card. High-low shows a doubleton, and is no call."""

    style = CLASSICAL
    without = (*_THE_CALL, leading.lead_a_singleton, leading.lead_a_sequence)


class Reversed(RulePlayer):
    """Gives and reads every signal the other way round."""

    style = REVERSED
    without = _THE_CALL


class Shy(RulePlayer):
    """Leads a trump only when it has nothing else, and takes every ruff."""

    style = SHY
    without = (
        *_THE_CALL,
        leading.draw_trumps,
        leading.lead_long_trumps,
        renouncing.keep_long_trumps,
        renouncing.leave_the_ruff_to_partner,
    )


class Cashing(RulePlayer):
    """Takes every trick at the first chance."""

    style = CASHING
    without = (*_THE_CALL, following.finesse)


class Beginner(RulePlayer):
    """Remembers no card, and uses none of the book."""

    style = BEGINNER


@kernel
def _in_style(views: Records, book_cards: Ints, style: int) -> Ints:
    cards = np.empty(len(views), np.int64)
    for row in range(len(views)):
        view, card = views[row], 1 << book_cards[row]
        if style == CLASSICAL:
            card = habits.classical(view, card)
        elif style == REVERSED:
            card = habits.reversed_signals(view, card)
        elif style == SHY:
            card = habits.shy(view, card)
        elif style == CASHING:
            card = habits.cashing(view, card)
        else:
            card = habits.beginner(view)
        cards[row] = lowest(card)
    return cards
