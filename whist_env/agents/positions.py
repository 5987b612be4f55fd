"""Asking any player about views that belong to no game in progress, as search and exact solving do."""

from typing import Any

import numpy as np

from whist_env.agents.base import ViewAgent
from whist_env.agents.player import SeatedPlayer
from whist_env.agents.referee import Referee
from whist_env.cards import card_name, cards_in
from whist_env.engine.record import Floats, Ints, Records
from whist_env.engine.tables import Tables


class AnyPosition(ViewAgent):
    """A player as an agent that reads views. The views of one batch share their rule options."""

    def __init__(self, seated: SeatedPlayer) -> None:
        seated.player.check()
        self.seated, self._tables = seated, Tables(1, 0, illegal_move="raise")

    def choose(self, views: Records) -> Ints:
        return self._referee(views).ask(0, np.arange(len(views)))

    def _probabilities(self, views: Records) -> Floats:
        return self._referee(views).probabilities(0, np.arange(len(views)))

    def beliefs(self, views: Records) -> Floats:
        """As for `Referee.beliefs`."""
        return self._referee(views).beliefs(0, np.arange(len(views)))

    def _referee(self, views: Records) -> Referee:
        if len(views) and (rules := _rules_of(views[0])) != _rules_of(self._tables.records[0]):
            self._tables = Tables(1, 0, illegal_move="raise", **rules)
        return _ViewReferee(self._tables.at(views), [self.seated])


class _ViewReferee(Referee):
    def _position(self, row: int) -> str:
        return f"  hand: {' '.join(map(card_name, cards_in(int(self.tables.records['hands'][row, 0]))))}"


def _rules_of(view: Any) -> dict[str, Any]:
    return {name: view[name].item() for name in ("points_to_win", "honours", "ranks")}
