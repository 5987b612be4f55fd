"""What a match came to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from whist_env.cards import NUM_RANKS
from whist_env.engine.record import Ints, Records
from whist_env.errors import InvalidInputError
from whist_env.evaluation.boards import boards_of
from whist_env.evaluation.figures import SIGNED, counted, span
from whist_env.evaluation.intervals import Estimate, Interval, ratio
from whist_env.evaluation.players import Side, printable, side_label
from whist_env.pbn import Board
from whist_env.rules import Rules

MATCH_FORMAT = 1
EDGE_BOUNDS = (-NUM_RANKS / 2, NUM_RANKS / 2)
_SHARE = (0.0, 1.0)
_RUBBER_VALUE = (-8.0, 8.0)
_RULES_THAT_MATTER = ("episode", "honours", "points_to_win", "trump", "version")


@dataclass(frozen=True, eq=False, repr=False)
class MatchResult:
    """Side A's figures, each with a 95% interval over the pairs of tables."""

    _a: Side
    _b: Side
    rules: Rules
    seed: int
    deals_requested: int
    _totals: Records
    _played: Records | None = None

    def __repr__(self) -> str:
        return (
            f"<{self.a} against {self.b}: edge {self.edge:{SIGNED}} ({span(self.edge_ci95)}), "
            f"{counted(self.deals, f'duplicate {self.rules.episode}')}>"
        )

    @property
    def a(self) -> str:
        """Side A's name, marked if it sees hidden cards."""
        return side_label(self._a)

    @property
    def b(self) -> str:
        """Side B's name, marked if it sees hidden cards."""
        return side_label(self._b)

    @property
    def deals(self) -> int:
        """How many deals, games or rubbers were played twice."""
        return len(self._totals)

    @property
    def edge(self) -> float:
        """A's mean tricks a deal minus half of the tricks: 6.5, in the full pack."""
        return self.figures["edge"].value

    @property
    def edge_ci95(self) -> Interval:
        """The 95% interval of `edge`: (low, high)."""
        return self.figures["edge"].ci95

    @property
    def surplus(self) -> Ints:
        """For each pair, A's tricks beyond half of those in the deals that both tables played, int[deals]."""
        return _surplus(self._totals, self.rules.ranks)

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        """`edge`, `points` and `deals_won`; with games, `games_won`; with rubbers, two more."""
        return figures_of(self._totals, self.rules.episode, self.rules.ranks)

    def boards(self, pairs: int | None = None) -> list[Board]:
        """Each deal as played at its first table and then its second, for all pairs or the first `pairs`."""
        if self._played is None:
            raise InvalidInputError("the cards were not kept: call play_match with keep_boards=True")
        played = self._played if pairs is None else self._played[self._played["pair"] < pairs]
        return boards_of(played, self._a, self._b, self.rules)

    def to_dict(self) -> dict[str, Any]:
        """What `whist eval --json` prints."""
        rules = {name: getattr(self.rules, name) for name in _RULES_THAT_MATTER}
        if self.rules.ranks != NUM_RANKS:
            rules["ranks"] = self.rules.ranks
        figures: dict[str, Any] = {}
        for name, figure in self.figures.items():
            figures |= {name: figure.value, f"{name}_ci95": list(figure.ci95)}
        return {
            "format_version": MATCH_FORMAT,
            "a": self.a,
            "b": self.b,
            **figures,
            "deals": self.deals,
            "deals_requested": self.deals_requested,
            "seed": self.seed,
            "rules": rules | {"trump": trump if isinstance(trump := self.rules.trump, str) else list(trump)},
            "players": {"a": _described(self._a), "b": _described(self._b)},
        }


def figures_of(totals: Records, episode: str, ranks: int = NUM_RANKS) -> dict[str, Estimate]:
    """A match's figures from its TOTALS[pairs]."""
    most = float(Rules(ranks=ranks).most_points)
    figures = {
        "edge": ratio(_surplus(totals, ranks), totals["deals"], (-ranks / 2, ranks / 2)),
        "points": ratio(totals["points"], totals["deals"], (-most, most)),
        "deals_won": ratio(totals["deals_won"], totals["deals"], _SHARE),
    }
    if episode != "deal":
        figures["games_won"] = ratio(totals["games_won"], totals["games"], _SHARE)
    if episode == "rubber":
        figures["rubbers_won"] = ratio(totals["rubbers_won"], 2, _SHARE)
        figures["rubber_value"] = ratio(totals["value"], 2, _RUBBER_VALUE)
    return figures


def _surplus(totals: Records, ranks: int) -> Ints:
    return np.asarray(totals["tricks"] - ranks * totals["deals"] // 2, np.int64)


def _described(side: Side) -> list[dict[str, Any]]:
    return [{"name": printable(one.name), "sees_hidden_cards": one.sees_hidden_cards} for one in side]
