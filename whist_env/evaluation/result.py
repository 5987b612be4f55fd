"""What a match came to."""

from dataclasses import dataclass, field
from typing import Any

from whist_env.engine.record import Records
from whist_env.evaluation.intervals import Estimate, Interval, ratio
from whist_env.evaluation.players import Side
from whist_env.rules import Rules

MATCH_FORMAT = 1
EDGE_BOUNDS = (-6.5, 6.5)
_SHARE = (0.0, 1.0)
_POINTS = (-11.0, 11.0)  # seven tricks over the book and four honours
_RUBBER_VALUE = (-8.0, 8.0)


@dataclass(frozen=True, eq=False)
class MatchResult:
    """Side A's figures, each with a 95% interval over pairs."""

    a: Side
    b: Side
    rules: Rules
    seed: int
    requested: int
    totals: Records = field(repr=False)
    played: Records = field(repr=False)

    @property
    def deals(self) -> int:
        """How many deals, games or rubbers were played twice."""
        return len(self.totals)

    @property
    def edge(self) -> float:
        """A's mean tricks a deal minus 6.5."""
        return self.figures["edge"].value

    @property
    def edge_ci95(self) -> Interval:
        """The 95% interval of `edge`: (low, high)."""
        return self.figures["edge"].ci95

    @property
    def figures(self) -> dict[str, Estimate]:
        """`edge`, `points` and `deals_won`; for games `games_won`; for rubbers two more."""
        totals, deals = self.totals, self.totals["deals"]
        figures = {
            "edge": ratio(totals["tricks"] - 13 * deals // 2, deals, EDGE_BOUNDS),
            "points": ratio(totals["points"], deals, _POINTS),
            "deals_won": ratio(totals["deals_won"], deals, _SHARE),
        }
        if self.rules.episode != "deal":
            figures["games_won"] = ratio(totals["games_won"], totals["games"], _SHARE)
        if self.rules.episode == "rubber":
            figures["rubbers_won"] = ratio(totals["rubbers_won"], 2, _SHARE)
            figures["rubber_value"] = ratio(totals["value"], 2, _RUBBER_VALUE)
        return figures

    def to_dict(self) -> dict[str, Any]:
        """What `whist eval --json` prints."""
        data: dict[str, Any] = {"format_version": MATCH_FORMAT, "deals": self.deals, "seed": self.seed}
        for name, figure in self.figures.items():
            data |= {name: figure.value, f"{name}_ci95": list(figure.ci95)}
        return data
