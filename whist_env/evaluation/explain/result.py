"""What `whist explain` finds: its JSON, its report and its example positions."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from whist_env.cards import NUM_RANKS, SEAT_NAMES, parse_card
from whist_env.deals import Deal
from whist_env.evaluation.explain.patterns import KINDS
from whist_env.evaluation.figures import PERCENT, SIGNED, counted, span
from whist_env.evaluation.intervals import Interval
from whist_env.evaluation.report.html import Reported
from whist_env.evaluation.report.layout import Block, Cell, Heading, Note, Report, Row, Table, estimates
from whist_env.evaluation.result import remarks_on
from whist_env.pbn import Board
from whist_env.pbn.board import check_full_pack
from whist_env.rules import Rules

PATTERNS_SHOWN = 6
_TRICKS = "tricks a deal"


class Part(BaseModel):
    """The part of the edge that comes from some of the agent's decisions.

    Attributes:
        edge: In tricks a deal. Below 0, the agent's cards there did worse than the reference's would have.
        decisions: How many there were with more than one legal card.
        differences: In how many of those the reference would have played another card.
    """

    edge: float
    edge_ci95: Interval
    decisions: int
    differences: int


class Example(BaseModel):
    """A position in which the agent's `card` took `cost` tricks fewer than `reference_card`.

    Attributes:
        deal: The deal, as the options of an environment's `reset`.
        plays: The cards played before the position, in order.
    """

    deal: dict[str, Any]
    plays: list[str]
    seat: str
    card: str
    reference_card: str
    cost: int


class Pattern(BaseModel):
    """One way in which the agent's card differs from the reference's, and its part of the edge."""

    description: str
    edge: float
    edge_ci95: Interval
    differences: int
    examples: list[Example]


class Explanation(Reported, BaseModel):
    """The result of `run_explanation`. The kinds add up to `edge`, and so do the tricks and the patterns.

    Attributes:
        edge: The agent's edge against the reference, as `play_match` gives it.
        kinds: The part of the edge for each of `opening_lead`, `later_lead`, `second_hand`, `third_hand`,
            `fourth_hand` and `cannot_follow`.
        by_trick: The part of the edge for each trick, from the first.
        patterns: The part of the edge for each way in which the cards differ, the costliest first.
        unexplained: The edge minus the sum of the parts. It is 0 unless the reference plays at random.
        decisions: A NumPy record for each of the agent's cards that was not forced, with the fields `pair`
            (the deal, from 0), `swapped`, `ply`, `seat`, `kind`, `pattern`, `card`, `reference_card` and
            `tricks`, which the card gained. It is not in the JSON.
        players: The agent and the reference, as in `MatchResult.players`.
        complete: False if it was stopped early. It then covers the deals that had finished.
    """

    format_version: int = 1
    agent: str
    reference: str
    players: list[dict[str, Any]]
    deals: int
    seed: int
    ranks: int
    complete: bool
    edge: float
    edge_ci95: Interval
    unexplained: float
    kinds: dict[str, Part]
    by_trick: list[Part]
    patterns: list[Pattern]
    notes: list[str] = []
    decisions: Any = Field(None, exclude=True)

    def __repr__(self) -> str:
        kind = min(self.kinds, key=lambda name: self.kinds[name].edge)
        return (
            f"<Explanation of {self.agent} against {self.reference}: edge {self.edge:{SIGNED}} "
            f"({span(self.edge_ci95)}), of which {kind} {self.kinds[kind].edge:{SIGNED}}>"
        )

    def to_json(self) -> str:
        """Write the result as JSON.

        Returns:
            The text that `whist explain --json` prints.
        """
        return json.dumps(self.model_dump(), indent=1)

    def boards(self) -> list[Board]:
        """The example positions of the costliest patterns.

        Returns:
            Boards for `write_pbn`, numbered as in the report. The play of each stops with the agent's card.
        """
        check_full_pack(self.ranks)
        return [
            Board(
                Deal.from_options(example.deal),
                map(parse_card, [*example.plays, example.card]),
                rules=Rules(),
                number=number,
                players=[
                    (self.agent, self.reference)[(seat - SEAT_NAMES.index(example.seat)) % 2]
                    for seat in range(4)
                ],
            )
            for number, (_, example) in enumerate(self._examples(), 1)
        ]

    def report(self) -> Report:
        """The parts of the edge by kind of decision, by trick and by pattern, and the examples."""
        subtitle = f"{counted(self.deals, 'duplicate deal')}, seed {self.seed}"
        subtitle += f", {self.ranks} ranks" * (self.ranks != NUM_RANKS)
        return Report(f"{self.agent} against {self.reference}", subtitle, list(self._blocks()))

    def kind_rows(self) -> list[Row]:
        """A row for each kind of decision, and one for the whole edge."""
        rows = [_row(title, self.kinds[kind]) for kind, title in KINDS.items()]
        return [*rows, Row("the whole edge", self.edge, self.edge_ci95, [""])]

    def trick_rows(self) -> list[Row]:
        """A row for each trick but the last, in which every card is forced."""
        return [_row(f"trick {number}", part) for number, part in enumerate(self.by_trick[:-1], 1)]

    def _blocks(self) -> Iterator[Block]:
        yield from map(Note, self.notes)
        yield from (remark for player in self.players for remark in remarks_on(player))
        yield (
            "Wherever the agent's card differed from the reference's, the reference played out the deal "
            "after each of the two, and the difference in tricks was charged to that decision. Edges are in "
            "tricks a deal, and a negative one is a loss. The last column is how often a choice differed."
        )
        yield estimates(("decision", "edge", "differs"), self.kind_rows(), _TRICKS)
        yield estimates(("by trick", "edge", "differs"), self.trick_rows(), _TRICKS)
        if not (costly := [one for one in self.patterns[:PATTERNS_SHOWN] if one.edge < 0]):
            return
        yield Heading("The costliest patterns")
        yield (
            "One position's charge is mostly luck, since neither player saw the hidden cards, so patterns "
            f"are ranked by their totals. These are the worst of {len(self.patterns)}, and one whose "
            "interval comes near 0 may be here by chance."
        )
        rows = [
            Row(f"{place}. {one.description}", one.edge, one.edge_ci95, [f"{one.differences:,}"])
            for place, one in enumerate(costly, 1)
        ]
        table = estimates(("the agent", "edge", "times"), rows, _TRICKS)
        yield Table(table.headers, table.rows)
        yield Heading("Example positions")
        yield "Each is among the first in which its pattern cost a trick. --save writes them as PBN boards."
        examples: list[list[str | Cell]] = [
            [
                Cell(f"board {number}", f"{one.seat}, trick {len(one.plays) // 4 + 1}"),
                *(str(place), one.card, one.reference_card, str(one.cost)),
            ]
            for number, (place, one) in enumerate(self._examples(), 1)
        ]
        yield Table(("", "pattern", "agent", "reference", "cost"), examples)

    def _examples(self) -> list[tuple[int, Example]]:
        return [(place, one) for place, pattern in enumerate(self.patterns, 1) for one in pattern.examples]


def _row(title: str, part: Part) -> Row:
    share = format(part.differences / part.decisions, PERCENT) if part.decisions else "-"
    return Row(title, part.edge, part.edge_ci95, [share])
