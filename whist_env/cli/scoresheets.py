"""Matches and scorecards as terminal tables."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table

from whist_env.evaluation import MatchResult, Scorecard
from whist_env.evaluation.figures import PERCENT, PLAIN, SIGNED, counted, duration, span
from whist_env.evaluation.scorecard.model import ANCHOR, POSITIONS, Edge, Entry, OpenHand, Standing

_NARROWEST_NAMES = 14
_FIGURES = {
    "edge": ("edge, tricks a deal", SIGNED),
    "points": ("net points a deal", SIGNED),
    "deals_won": ("deals won", PERCENT),
    "games_won": ("games won", PERCENT),
    "rubbers_won": ("rubbers won", PERCENT),
    "rubber_value": ("net value a rubber", SIGNED),
}


def print_match(result: MatchResult) -> None:
    """Side A's figures."""
    rows = [
        (title, format(figure.value, style), span(figure.ci95, style))
        for name, figure in result.figures.items()
        for title, style in [_FIGURES[name]]
    ]
    played = counted(result.deals, f"duplicate {result.rules.episode}")
    heading = f"{result.a} against {result.b}: {played}, seed {result.seed}"
    _print([heading, _table(("", "first side", "95% interval"), rows)])


def print_scorecard(card: Scorecard) -> None:
    """Each agent's figures, then the cross-table."""
    parts = [part for entry in card.agents if entry.rungs for part in _entry(entry, card.deal_set)]
    _print([*parts, *(_standings(card.standings) if card.standings else []), *card.notes])


def _entry(entry: Entry, deal_set: str) -> Iterator[RenderableType]:
    rows = [_edge_row(rung.opponent.label, rung) for rung in entry.rungs]
    if entry.with_stranger:
        rows.append(_edge_row(f"{ANCHOR}, partnered by it", entry.with_stranger))
    yield f"{entry.label} on {deal_set}"
    yield _table(("against", "edge", "95% interval", "deals"), rows)
    if entry.open_hand:
        yield from _open_hand(entry.open_hand)
    if time := entry.seconds_a_decision:
        batched = "" if time.batched is None else f", {duration(time.batched)} in a batch"
        yield f"Time a decision: {duration(time.single)} alone{batched}\n"


def _edge_row(title: str, match: Edge) -> tuple[str, ...]:
    return title, format(match.edge, SIGNED), span(match.edge_ci95), f"{match.deals:,}"


def _open_hand(losses: OpenHand) -> Iterator[RenderableType]:
    lost = losses.lost
    yield (
        f"Tricks lost against open-hand play: {lost.tricks:{PLAIN}} a deal "
        f"({span(lost.tricks_ci95, PLAIN)}, {counted(losses.deals, 'deal')})"
    )
    for title, names, parts in (
        ("trick", [str(trick) for trick in range(1, 14)], losses.by_trick),
        ("position", POSITIONS, losses.by_position),
    ):
        yield _table((title, *names), [("lost", *(format(part.tricks, PLAIN) for part in parts))], gap=0)


def _standings(standings: Sequence[Standing]) -> Iterator[RenderableType]:
    names = [f"{place} {row.label}" for place, row in enumerate(standings, 1)]
    rated = [(format(row.rating, SIGNED), span(row.rating_ci95)) for row in standings]
    edges = [[_cell(match) for match in row.against] for row in standings]
    yield f"Ratings, in tricks a deal above {ANCHOR}"
    yield _table(("", "rating", "95% interval"), [(a, *b) for a, b in zip(names, rated, strict=True)])
    yield "Cross-table: the row's edge against the column"
    places = map(str, range(1, len(standings) + 1))
    yield _table(("", *places), [(a, *b) for a, b in zip(names, edges, strict=True)])


def _cell(match: Edge | None) -> str:
    if match is None:
        return ""
    low, high = match.edge_ci95
    return f"{match.edge:{SIGNED}}\n±{max(match.edge - low, high - match.edge):.3f}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]], gap: int = 1) -> Table:
    figures = (Column(header, justify="right", no_wrap=True) for header in headers[1:])
    table = Table(Column(headers[0], overflow="fold"), *figures, box=box.SIMPLE_HEAD, padding=(0, gap))
    for row in rows:
        table.add_row(*row)
    return table


def _print(parts: Iterable[RenderableType]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a result is not lost to a narrow encoding
    # Names come from files, so nothing in them is read as markup.
    console = Console(markup=False, emoji=False, highlight=False)
    width = console.width
    for part in parts:
        # A table wider than the terminal runs on, rather than lose digits.
        console.width = (
            max(width, _NARROWEST_NAMES + _figures_width(part)) if isinstance(part, Table) else width
        )
        console.print(part, soft_wrap=isinstance(part, str))


def _figures_width(table: Table) -> int:
    columns = ([column.header, *column.cells] for column in table.columns[1:])
    widths = (max(len(line) for cell in cells for line in str(cell).split("\n")) for cells in columns)
    return sum(width + 1 + 2 * table.padding[1] for width in widths)
