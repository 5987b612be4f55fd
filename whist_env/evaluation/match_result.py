"""What a match came to."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, InstanceOf

from whist_env.agents.player import Player, label
from whist_env.cards import NUM_RANKS
from whist_env.engine.record import Ints, Records
from whist_env.errors import InvalidInputError
from whist_env.evaluation.duplicate import Match, Outcome, deal_of
from whist_env.evaluation.intervals import Edges, Estimate, Interval, ratio
from whist_env.evaluation.layout import (
    INTERVAL,
    PERCENT,
    SIGNED,
    Block,
    Heading,
    Row,
    Table,
    counted,
    estimates,
    figure_cells,
    span,
)
from whist_env.evaluation.result import Result
from whist_env.pbn import Board
from whist_env.rules import Rules

_SHARE = (0.0, 1.0)
_RUBBER_VALUE = (-8.0, 8.0)
_LEAST_SHOWN = 0.1  # the share of the games or rubbers that must reach a deal for the report to show it
_FIGURES = {
    "edge": ("edge, tricks a deal", SIGNED),
    "points": ("net points a deal", SIGNED),
    "deals_won": ("deals won", PERCENT),
    "games_won": ("games won", PERCENT),
    "rubbers_won": ("rubbers won", PERCENT),
    "rubber_value": ("net value a rubber", SIGNED),
}


class DealEdge(BaseModel):
    """The edge in the `deal`-th deal of a game or rubber, over the `pairs` whose tables both got so far."""

    deal: int
    pairs: int
    edge: float
    edge_ci95: Interval


class MatchResult(Result):
    """Side A's results in a duplicate match. Each has a 95% interval over the pairs of tables.

    Attributes:
        a: Side A's name, marked if it sees hidden cards.
        b: The same for side B.
        players: The two partners of side `"a"` and of side `"b"`. Each has its `name`, `recall` and
            `sees_hidden_cards`. Where they apply, it also has the SHA-256 of its `weights`, its `details`,
            and its `counters`, which cover both seats if it is its own partner.
        seed: The seed of its deals.
        deals_requested: How many deals were asked for. `deals` is smaller if the match was cut short.
        illegal_move: `"raise"` or `"replace"`, as given to `play_match`.
    """

    a: str
    b: str
    players: dict[str, list[dict[str, Any]]]
    seed: int
    deals_requested: int
    illegal_move: str = Field(exclude=True)
    outcome: InstanceOf[Outcome] = Field(exclude=True)
    one_player_sides: list[bool] = Field(exclude=True)

    @classmethod
    def of(cls, match: Match, outcome: Outcome, describe: Callable[[Player], dict[str, Any]]) -> Self:
        north, east, south, west = match.players[:4]
        return cls(
            a=match.side_label(0),
            b=match.side_label(1),
            players={"a": [describe(north), describe(south)], "b": [describe(east), describe(west)]},
            rules=match.rules,
            seed=match.seed,
            deals_requested=len(match.pairs),
            illegal_move=match.illegal_move,
            outcome=outcome,
            one_player_sides=[north is south, east is west],
        )

    def __repr__(self) -> str:
        return (
            f"<{self.a} against {self.b}: edge {self.edge:{SIGNED}} ({span(self.edge_ci95)}), "
            f"{counted(self.deals, f'duplicate {self.rules.episode}')}>"
        )

    @property
    def deals(self) -> int:
        """How many deals, games or rubbers were played twice."""
        return len(self.outcome.totals)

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
        return self.outcome.totals["surplus"].astype(np.int64)

    @property
    def edges(self) -> NDArray[np.float64]:
        """Each pair's share of the edge, in tricks a deal, float[deals]. Their mean is `edge`.

        Use them for a paired test between two matches with the same seed. In games and rubbers, a pair counts
        in proportion to the number of deals that it played.
        """
        return np.asarray(self.surplus / self.outcome.totals["deals"].mean())

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        """`edge`, `points` and `deals_won`; with games, `games_won`; with rubbers, two more."""
        return figures_of(self.outcome.totals, self.rules.episode, self.rules.ranks)

    @cached_property
    def by_deal(self) -> list[DealEdge]:
        """In games and rubbers, the edge in the first deal, the second, and so on. Otherwise it is empty."""
        if self.rules.episode == "deal":
            return []
        rounds = self.outcome.rounds
        edges = []
        for number in range(rounds["round"].max() + 1):
            surplus = rounds["surplus"][rounds["round"] == number]
            edge = ratio(surplus, 2, (-self.rules.ranks / 2, self.rules.ranks / 2))
            edges.append(DealEdge(deal=number + 1, pairs=len(surplus), **edge.named("edge")))
        return edges

    def boards(self, pairs: int | None = None) -> list[Board]:
        """Get the deals as they were played. The match needs `keep_boards=True`.

        Args:
            pairs: Take only this many pairs from the start of the match.

        Returns:
            Each deal at its first table and then at its second, under one number, ready for `write_pbn`.
        """
        played = self.outcome.played
        if not len(played):
            raise InvalidInputError("the cards were not kept: call play_match with keep_boards=True")
        if pairs is not None:
            played = played[np.isin(played["pair"], self.outcome.totals["pair"][:pairs])]
        seats = [self.players[side][partner] for partner in (0, 1) for side in "ab"]
        names = [label(player["name"], player["sees_hidden_cards"]) for player in seats]
        numbers = 1 + np.unique(played[["pair", "round"]], return_inverse=True)[1]
        return [
            Board(
                deal_of(one),
                tuple(one["plays"].tolist()),
                rules=self.rules,
                games=tuple(one["games"].tolist()) if self.rules.episode == "rubber" else None,
                number=int(number),
                players=tuple(names[seat ^ int(one["swapped"])] for seat in range(4)),
            )
            for one, number in zip(played, numbers, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        found = super().to_dict() | {"deals": self.deals}
        for name, figure in self.figures.items():
            found |= {name: figure.value, f"{name}_ci95": list(figure.ci95)}
        if self.by_deal:
            found["by_deal"] = [deal.model_dump(mode="json") for deal in self.by_deal]
        if self.illegal_move == "replace":
            illegal = self.outcome.totals["illegal"]
            found["illegal_cards"] = {"a": int(illegal[:, ::2].sum()), "b": int(illegal[:, 1::2].sum())}
        return found

    def _titles(self) -> tuple[str, str]:
        played = counted(self.deals_requested, f"duplicate {self.rules.episode}")
        if self.deals < self.deals_requested:
            played = f"{self.deals:,} of {played}"
        return f"{self.a} against {self.b}", f"{played}, seed {self.seed}"

    def _blocks(self) -> Iterator[Block]:
        rows = []
        for name, figure in self.figures.items():
            title, style = _FIGURES[name]
            rows.append((title, *figure_cells(*figure, style)))
        yield Table(("", "first side", INTERVAL), rows)
        if self.illegal_move == "replace" and not self.outcome.totals["illegal"].any():
            yield "No illegal card was played."
        if self.by_deal:
            yield Heading(f"The edge in each deal of a {self.rules.episode}")
            deals = [
                Row(f"deal {one.deal}", one.edge, one.edge_ci95, [f"{one.pairs:,}"])
                for one in self.by_deal
                if one.pairs >= _LEAST_SHOWN * self.deals
            ]
            yield estimates(("", "edge", f"{self.rules.episode}s"), deals)

    def _rows(self) -> Iterator[dict[str, Any]]:
        row = {"a": self.a, "b": self.b, "deals": self.deals, "seed": self.seed}
        for name, figure in self.figures.items():
            row |= figure.named(name)
        yield row

    def _described_players(self) -> Iterator[dict[str, Any]]:
        for partners, is_one_player in zip(self.players.values(), self.one_player_sides, strict=True):
            yield from partners[:1] if is_one_player else partners


def figures_of(totals: Records, episode: str, ranks: int = NUM_RANKS) -> dict[str, Estimate]:
    """A match's figures from its TOTALS[pairs]."""
    most = float(Rules(ranks=ranks).most_points)
    figures = {
        "edge": ratio(totals["surplus"], totals["deals"], (-ranks / 2, ranks / 2)),
        "points": ratio(totals["points"], totals["deals"], (-most, most)),
        "deals_won": ratio(totals["deals_won"], totals["deals"], _SHARE),
    }
    if episode != "deal":
        figures["games_won"] = ratio(totals["games_won"], totals["games"], _SHARE)
    if episode == "rubber":
        figures["rubbers_won"] = ratio(totals["rubbers_won"], 2, _SHARE)
        figures["rubber_value"] = ratio(totals["value"], 2, _RUBBER_VALUE)
    return figures


def paired_edges(results: Sequence[MatchResult]) -> Edges:
    """Each match's edge in each pair that all of them finished, float[matches, pairs].

    Games and rubbers differ in length, so the edge is a ratio. Its samples are then the edge plus each pair's
    residual, which have the ratio's mean and its variance.
    """
    all_totals = [result.outcome.totals for result in results]
    finished = reduce(np.intersect1d, (totals["pair"] for totals in all_totals))
    shared = np.stack([totals[np.isin(totals["pair"], finished)] for totals in all_totals])
    mean_length = shared["deals"].mean(axis=1, keepdims=True)
    shares = shared["surplus"] / mean_length
    return np.asarray(shares - shares.mean(axis=1, keepdims=True) * (shared["deals"] / mean_length - 1))
