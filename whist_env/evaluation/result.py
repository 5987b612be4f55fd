"""What a match came to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whist_env.agents.spec import BUILT_IN
from whist_env.cards import NUM_RANKS
from whist_env.engine.record import Ints, Records
from whist_env.errors import InvalidInputError
from whist_env.evaluation.boards import boards_of
from whist_env.evaluation.figures import PERCENT, SIGNED, counted, span
from whist_env.evaluation.intervals import Estimate, Interval, ratio
from whist_env.evaluation.report.html import Reported
from whist_env.evaluation.report.layout import INTERVAL, Note, Report, Table, figure_cells
from whist_env.evaluation.sides import Side, side_label
from whist_env.pbn import Board
from whist_env.rules import Rules

MATCH_FORMAT = 1
EDGE_BOUNDS = (-NUM_RANKS / 2, NUM_RANKS / 2)
_SHARE = (0.0, 1.0)
_RUBBER_VALUE = (-8.0, 8.0)
_RULES_THAT_MATTER = ("episode", "honours", "points_to_win", "trump", "version")
_FIGURES = {
    "edge": ("edge, tricks a deal", SIGNED),
    "points": ("net points a deal", SIGNED),
    "deals_won": ("deals won", PERCENT),
    "games_won": ("games won", PERCENT),
    "rubbers_won": ("rubbers won", PERCENT),
    "rubber_value": ("net value a rubber", SIGNED),
}


@dataclass(frozen=True, eq=False, repr=False)
class MatchResult(Reported):
    """Side A's results in a duplicate match. Each has a 95% interval over the pairs of tables.

    Attributes:
        rules: The rule options of the match.
        seed: The seed of its deals.
        deals_requested: How many deals were asked for. `deals` is smaller if the match was cut short.
        illegal_move: `"raise"` or `"replace"`, as given to `play_match`.
    """

    _a: Side
    _b: Side
    rules: Rules
    seed: int
    deals_requested: int
    illegal_move: str
    _totals: Records
    _played: Records | None
    _counters: Sequence[Counter[str]]  # of North, East, South and West at the first table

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
        """For each pair, A's tricks beyond half, summed over both tables, int[deals]. See `edges`."""
        return _surplus(self._totals, self.rules.ranks)

    @property
    def edges(self) -> NDArray[np.float64]:
        """Each pair's share of the edge, in tricks a deal, float[deals]. Their mean is `edge`.

        Use them for a paired test between two matches with the same seed. In games and rubbers, a pair counts
        in proportion to the number of deals that it played.
        """
        return np.asarray(self.surplus / self._totals["deals"].mean())

    @property
    def players(self) -> dict[str, list[dict[str, Any]]]:
        """The two partners of side `"a"` and of side `"b"`.

        Each has its `name`, `recall` and `sees_hidden_cards`. Where they apply, it also has the SHA-256 of
        its `weights`, its `details`, and its `counters`, which cover both seats if it is its own partner.
        """
        return {
            name: [
                player.to_dict() | ({"counters": dict(counters)} if counters else {})
                for player, counters in zip(side, self._counters[first::2], strict=True)
            ]
            for first, (name, side) in enumerate((("a", self._a), ("b", self._b)))
        }

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        """`edge`, `points` and `deals_won`; with games, `games_won`; with rubbers, two more."""
        return figures_of(self._totals, self.rules.episode, self.rules.ranks)

    def boards(self, pairs: int | None = None) -> list[Board]:
        """Get the deals as they were played. The match needs `keep_boards=True`.

        Args:
            pairs: Take only this many pairs from the start of the match.

        Returns:
            Each deal at its first table and then at its second, ready for `write_pbn`.
        """
        if self._played is None:
            raise InvalidInputError("the cards were not kept: call play_match with keep_boards=True")
        played = self._played if pairs is None else self._played[self._played["pair"] < pairs]
        return boards_of(played, self._a, self._b, self.rules)

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON values.

        Returns:
            What `whist eval --json` prints.
        """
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
            **({"illegal_cards": self._illegal_cards()} if self.illegal_move == "replace" else {}),
            "players": self.players,
        }

    def report(self) -> Report:
        """Lay the result out.

        Returns:
            The tables and remarks that the terminal and notebooks show.
        """
        rows = [
            (title, *figure_cells(*figure, style))
            for name, figure in self.figures.items()
            for title, style in [_FIGURES[name]]
        ]
        played = counted(self.deals, f"duplicate {self.rules.episode}")
        pack = f" with {self.rules.ranks} ranks" * (self.rules.ranks < NUM_RANKS)
        remarks = [remark for side in self.players.values() for one in side for remark in remarks_on(one)]
        if self.illegal_move == "replace" and not any(self._illegal_cards().values()):
            remarks.append("No illegal card was played.")
        return Report(
            f"{self.a} against {self.b}",
            f"{played}{pack}, seed {self.seed}",
            [Table(("", "first side", INTERVAL), rows), *dict.fromkeys(remarks)],
        )

    def _illegal_cards(self) -> dict[str, int]:
        return {
            name: sum(
                self._counters[seat]["illegal_cards"]
                for seat in (first, first + 2)[: 2 - (side[0] is side[1])]
            )
            for first, (name, side) in enumerate((("a", self._a), ("b", self._b)))
        }


def remarks_on(player: Mapping[str, Any]) -> list[str | Note]:
    """What a reader of a result should know about one entry of `MatchResult.players`."""
    name, counters, remarks = player["name"], Counter[str](player.get("counters", {})), list[str | Note]()
    if "weights" in player and name not in BUILT_IN:
        remarks.append(f"{name} played with the weights {player['weights'][:8]}.")
    if player["recall"] != "deal":
        remarks.append(f"{name} was shown only the last trick and the current one.")
    if illegal := counters.pop("illegal_cards", 0):
        remarks.append(
            Note(f"{name} chose {counted(illegal, 'illegal card')}. Random legal ones were played.")
        )
    if decisions := counters.pop("decisions", 0):
        unusable = counters.pop("unusable", 0)
        text = f"{name} gave no usable reply in {unusable:,} of {counted(decisions, 'decision')}"
        remarks.append(Note(f"{text} ({unusable / decisions:.1%}), where a random legal card was played."))
    if known := {**counters, **player.get("details", {})}:
        facts = (f"{key.replace('_', ' ')} {value}" for key, value in known.items())
        remarks.append(f"{name}: {', '.join(facts)}.")
    return remarks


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
