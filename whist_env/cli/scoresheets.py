"""Matches and scorecards as terminal tables."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from whist_env.cards import NUM_RANKS
from whist_env.cli.printing import print_parts, table_of
from whist_env.evaluation import MatchResult, Scorecard
from whist_env.evaluation.figures import PERCENT, PLAIN, SIGNED, counted, duration, margin, span
from whist_env.evaluation.scorecard.model import (
    ANCHOR,
    POSITIONS,
    Conventions,
    Edge,
    Entry,
    Named,
    OpenHand,
    Scaled,
    Share,
    Standing,
    Teamwork,
)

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
    pack = f" with {result.rules.ranks} ranks" * (result.rules.ranks < NUM_RANKS)
    heading = f"{result.a} against {result.b}: {played}{pack}, seed {result.seed}"
    print_parts([heading, table_of(("", "first side", "95% interval"), rows)])


def print_scorecard(card: Scorecard) -> None:
    """Each agent's figures, then the cross-table."""
    parts = [part for entry in card.agents if entry.is_begun for part in _entry(entry, card.deal_set)]
    print_parts([*parts, *(_standings(card.standings) if card.standings else []), *card.notes])


def _entry(entry: Entry, deal_set: str) -> Iterator[RenderableType]:
    yield f"{entry.label} on {deal_set}"
    if entry.rungs:
        yield from _deals(entry)
    if entry.games:
        yield from _games(entry)
    if entry.teamwork:
        yield from _teamwork(entry, entry.teamwork)
    if entry.conventions:
        yield from _conventions(entry.conventions)


def _other(agent: Named, entry: Entry) -> str:
    return agent.label + " (itself)" * (agent.name == entry.name)


def _deals(entry: Entry) -> Iterator[RenderableType]:
    rows = [_edge_row(_other(rung.opponent, entry), rung) for rung in entry.rungs]
    if entry.with_stranger:
        rows.append(_edge_row(f"{ANCHOR}, partnered by it", entry.with_stranger))
    yield table_of(("against", "edge", "95% interval", "deals"), rows)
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
        ("trick", [str(trick) for trick in range(1, NUM_RANKS + 1)], losses.by_trick),
        ("position", POSITIONS, losses.by_position),
    ):
        yield table_of((title, *names), [("lost", *(format(part.tricks, PLAIN) for part in parts))], gap=0)


def _standings(standings: Sequence[Standing]) -> Iterator[RenderableType]:
    names = [f"{place} {row.label}" for place, row in enumerate(standings, 1)]
    rated = [(format(row.rating, SIGNED), span(row.rating_ci95)) for row in standings]
    edges = [[_cell(match) for match in row.against] for row in standings]
    yield f"Ratings, in tricks a deal above {ANCHOR}"
    yield table_of(("", "rating", "95% interval"), [(a, *b) for a, b in zip(names, rated, strict=True)])
    yield "Cross-table: the row's edge against the column"
    places = map(str, range(1, len(standings) + 1))
    yield table_of(("", *places), [(a, *b) for a, b in zip(names, edges, strict=True)])


def _cell(match: Edge | None) -> str:
    if match is None:
        return ""
    return f"{match.edge:{SIGNED}}\n±{margin(match.edge, match.edge_ci95):.3f}"


def _games(entry: Entry) -> Iterator[RenderableType]:
    rows = [
        (
            _other(match.opponent, entry),
            format(match.games_won, PERCENT),
            span(match.games_won_ci95, PERCENT),
            f"{match.games:,}",
        )
        for match in entry.games
    ]
    yield "Duplicate games to 5, with honours"
    yield table_of(("against", "games won", "95% interval", "games"), rows)


def _teamwork(entry: Entry, teamwork: Teamwork) -> Iterator[RenderableType]:
    played = counted(teamwork.partners[0].deals, "duplicate deal")
    yield f"Beside each partner of {teamwork.suite}: {played} against {ANCHOR}"
    for title, held_out, mean in (
        ("held out", True, teamwork.held_out),
        ("for training", False, teamwork.training),
    ):
        rows = [
            _scaled_row(_other(one.partner, entry), one)
            for one in teamwork.partners
            if one.held_out == held_out
        ]
        rows += [_scaled_row("mean", mean)] if mean else []
        if rows:
            yield table_of((title, "edge", "95% interval", "score", "95% interval"), rows, gap=0)
    yield (
        f"A score of 0 is {ANCHOR} in the agent's seat, and 1 is a network tuned to that partner "
        f"for {teamwork.response_cpu_minutes:.1f} CPU-minutes.\n"
    )


def _scaled_row(title: str, one: Scaled) -> tuple[str, ...]:
    figures = (
        format(one.edge, SIGNED),
        span(one.edge_ci95),
        format(one.score, PLAIN),
        span(one.score_ci95, PLAIN),
    )
    return title, *(f" {figure}" for figure in figures)


def _conventions(found: Conventions) -> Iterator[RenderableType]:
    rows = [(one.play, f"{one.classical:.0%}", *_share(one), f"{one.cases:,}") for one in found.habits]
    yield f"Opening leads and signals in {counted(found.deals, 'duplicate deal')} against {ANCHOR}"
    yield table_of(("how often it", "classical", "agent", "95% interval", "cases"), rows)
    yield table_of(
        ("where the rule", "the agent plays"),
        [(one.play, one.leads_text) for one in found.habits if one.leads],
    )
    if signals := found.signals:
        yield (
            f"Signals are worth {signals.worth:{SIGNED}} tricks a deal ({span(signals.worth_ci95)})\n"
            f"Its edge is {signals.edge:{SIGNED}} ({span(signals.edge_ci95)})\n"
            f"When it picks at random among equal cards, {signals.edge_at_random:{SIGNED}} "
            f"({span(signals.edge_at_random_ci95)})\n"
        )
    if found.agreement:
        kinds = [
            (
                one.cards,
                *_share(one.same),
                _share(one.same_or_equal)[0],
                f"{one.chance:{PERCENT}}",
                f"{one.same.cases:,}",
            )
            for one in found.agreement
        ]
        yield f"Agreement with {counted(found.boards, 'recorded deal')}, where there was a choice"
        yield table_of(("", "same", "95% interval", "or equal", "by chance", "cards"), kinds)


def _share(one: Share) -> tuple[str, str]:
    if one.share is None or one.share_ci95 is None:
        return "-", "-"
    return format(one.share, PERCENT), span(one.share_ci95, PERCENT)
