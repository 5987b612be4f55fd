"""The layout of a scorecard, for the terminal and for HTML alike."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from whist_env.evaluation.figures import PERCENT, PLAIN, SIGNED, counted, duration, margin
from whist_env.evaluation.report.layout import (
    Block,
    Cell,
    Heading,
    Highlights,
    Plot,
    Row,
    Table,
    estimates,
    figure_cells,
    matrix,
)
from whist_env.evaluation.result import remarks_on
from whist_env.evaluation.scorecard.model import (
    ANCHOR,
    BATCH,
    POSITIONS,
    Agreement,
    Conventions,
    Entry,
    Named,
    OpenHand,
    Rating,
    Scaled,
    Teamwork,
)
from whist_env.networks.metadata import CurvePoint

_TRICKS = "tricks a deal"
_EDGE = "Edge is a side's mean tricks a deal minus 6.5, with each deal played twice and the sides swapped."
INTRODUCTIONS = {
    "deal": f"This track measures strength in single deals. {_EDGE} Ranges are 95% intervals.",
    "game": (
        "This track counts games to 5, with honours. Each game is played twice on the same deals with the "
        "sides swapped, so equal players win half. Every agent plays exactly as it is named."
    ),
    "teamwork": (
        "This track measures how much of an agent's strength remains beside a partner with other habits. It "
        "does not show that the agent adapts: tuning a network to one of these partners gained at most 0.03 "
        f"tricks a deal. {_EDGE}"
    ),
    "conventions": (
        "This track measures how often an agent follows the classical conventions of Whist, and what its "
        f"signals are worth. {_EDGE}"
    ),
}
# The opponents and partners, for a reader who has only the page.
ABOUT = {
    "random": "any legal card",
    "heuristic-v1": "the classical rules of play",
    "novice-v1": "a self-play network, barely trained",
    "club-v1": "a self-play network, partly trained",
    "champion-v2": "a self-play network, fully trained",
    "pimc:20": "solves 20 sampled deals",
    "oracle": "solves the true deal",
    "partner-classical-v1": "classical leads, high-low from two",
    "partner-shy-v1": "short suits, and no trump leads",
    "partner-beginner-v1": "high cards, and no counting",
    "partner-suits-a-v1": "a small self-play network",
    "partner-reversed-v1": "every signal the other way round",
    "partner-cashing-v1": "takes its winners at once",
    "partner-suits-b-v1": "a narrower, deeper self-play network",
    "partner-transformer-v1": "a self-play transformer",
}


def rating_blocks(ratings: Sequence[Rating]) -> Iterator[Block]:
    """The ratings and the cross-table."""
    yield Heading("Ratings", 1)
    rows = [Row(one.label, one.rating, one.rating_ci95) for one in ratings]
    yield estimates(("agent", "rating"), rows, f"{_TRICKS} above {ANCHOR}")
    yield Heading("Cross-table")
    lengths = sorted({match.deals for one in ratings for match in one.against if match})
    played = " or ".join(f"{length:,}" for length in lengths)
    yield f"The row's edge against the column, with its 95% margin. Duplicate deals in a match: {played}."
    edges = [[(match.edge, match.edge_ci95) if match else None for match in one.against] for one in ratings]
    yield matrix([one.label for one in ratings], edges)


def entry_blocks(entry: Entry) -> Iterator[Block]:
    """One agent's figures."""
    yield Heading(entry.label, 1)
    if entry.recall == "deal":
        yield "It was shown all the earlier tricks of each deal."
    yield from remarks_on(entry.model_dump(exclude_none=True))
    if entry.rungs:
        yield from _deals(entry)
    if entry.games:
        rows = [
            Row(_other(one.opponent, entry), one.games_won, one.games_won_ci95, [f"{one.games:,}"])
            for one in entry.games
        ]
        yield estimates(("against", "won", "games"), rows, "share of games won", PERCENT, level=0.5)
    if entry.teamwork:
        yield from _teamwork(entry, entry.teamwork)
    if entry.conventions:
        yield from _conventions(entry.conventions)


def _other(agent: Named, entry: Entry) -> Cell:
    return Cell(agent.label, "the agent itself" if agent.name == entry.name else ABOUT.get(agent.name, ""))


def _deals(entry: Entry) -> Iterator[Block]:
    matches = [(f"Edge against {ANCHOR}", one) for one in entry.rungs if one.opponent.name == ANCHOR]
    matches += [(f"With {ANCHOR} as partner too", entry.with_stranger)] if entry.with_stranger else []
    figures = [(title, *figure_cells(match.edge, match.edge_ci95)) for title, match in matches]
    if losses := entry.open_hand:
        lost = figure_cells(losses.lost.tricks, losses.lost.tricks_ci95, PLAIN)
        figures.append(("Tricks lost a deal", *lost))
    if time := entry.seconds_a_decision:
        batched = f"{duration(time.batched)} in batches of up to {BATCH}" if time.batched else "one table"
        figures.append(("Time a card, on one thread", duration(time.single), batched))
    yield Highlights(figures)
    yield Heading("The ladder")
    rows = [
        Row(_other(one.opponent, entry), one.edge, one.edge_ci95, [f"{one.deals:,}"]) for one in entry.rungs
    ]
    yield estimates(("against", "edge", "deals"), rows, _TRICKS)
    if losses:
        yield from _open_hand(losses)
    if entry.curve:
        last = entry.curve[-1]
        edge, interval = figure_cells(last.edge, last.edge_ci95)
        yield Heading("Learning curve")
        yield (
            f"The training run measured its own edge {last.match}. After {counted(last.deals, 'deal')} it "
            f"was {edge} ({interval})."
        )
        yield Plot("The edge during training, with its 95% band", partial(_draw_curve, curve=entry.curve))


def _open_hand(losses: OpenHand) -> Iterator[Block]:
    yield Heading("Tricks lost against perfect play with open hands")
    yield (
        f"What the agent's cards cost in {counted(losses.deals, 'duplicate deal')} against {ANCHOR}, judged "
        f"by a solver that sees all four hands. That opponent lost {losses.lost_by_opponent.tricks:{PLAIN}}."
    )
    tricks = [f"trick {number}" for number in range(1, len(losses.by_trick))]  # the last is forced
    for heading, titles, parts in (
        ("by position in the trick", POSITIONS, losses.by_position),
        ("by trick", tricks, losses.by_trick),
    ):
        rows = [Row(title, one.tricks, one.tricks_ci95) for title, one in zip(titles, parts, strict=False)]
        yield estimates((heading, "lost"), rows, "tricks lost a deal", PLAIN)


def _draw_curve(axes: Any, curve: Sequence[CurvePoint]) -> None:
    from matplotlib.ticker import EngFormatter

    deals, (lows, highs) = [one.deals for one in curve], zip(*(one.edge_ci95 for one in curve), strict=True)
    axes.plot(deals, [one.edge for one in curve], marker=".")
    axes.fill_between(deals, lows, highs, alpha=0.2, linewidth=0)
    axes.set(xlabel="deals of training", ylabel=f"edge, in {_TRICKS}", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.25)


def _teamwork(entry: Entry, teamwork: Teamwork) -> Iterator[Block]:
    halves = (("held-out", True, teamwork.held_out), ("training", False, teamwork.training))
    yield Highlights(
        [
            (f"Score with the {title} partners", *figure_cells(mean.score, mean.score_ci95, PLAIN))
            for title, _, mean in halves
            if mean
        ]
    )
    yield (
        f"The agent plays {counted(teamwork.partners[0].deals, 'duplicate deal')} against {ANCHOR} beside "
        f"each partner of {teamwork.suite}. A score of 0 is the edge with {ANCHOR} in the agent's seat, and "
        "1 is that of a strong network tuned to the partner for "
        f"{teamwork.response_cpu_minutes:.1f} CPU-minutes."
    )
    for title, held_out, mean in halves:
        partners = [one for one in teamwork.partners if one.held_out == held_out]
        rows = [_scaled_row(_other(one.partner, entry), one) for one in partners]
        rows += [_scaled_row("mean", mean)] if mean else []
        if rows:
            yield estimates((f"{title} partner", "score", "edge"), rows, "score", PLAIN)


def _scaled_row(title: str | Cell, one: Scaled) -> Row:
    edge = Cell(f"{one.edge:{SIGNED}}", f"±{margin(one.edge, one.edge_ci95):.3f}")
    return Row(title, one.score, one.score_ci95, [edge])


def _conventions(found: Conventions) -> Iterator[Block]:
    if signals := found.signals:
        yield Highlights(
            [
                ("Signals are worth", *figure_cells(signals.worth, signals.worth_ci95)),
                ("Edge as it plays", *figure_cells(signals.edge, signals.edge_ci95)),
                ("Edge without signals", *figure_cells(signals.edge_at_random, signals.edge_at_random_ci95)),
            ]
        )
        yield "Without signals, it picks at random among equal cards, such as the king and ace of one suit."
    yield Heading("Opening leads and signals")
    yield (
        f"In {counted(found.deals, 'duplicate deal')} against {ANCHOR}. A holding counts when the agent "
        "opens that plain suit, and the line under it shows what the agent led. An x is a card below the ten."
    )
    rows = [
        Row(
            Cell(one.play, one.leads_text),
            one.share,
            one.share_ci95,
            ["always" if one.classical else "never", f"{one.cases:,}"],
            one.classical,
        )
        for one in found.habits
    ]
    yield estimates(("how often it", "agent", "rule", "cases"), rows, "share of cases; ◆ rule", PERCENT)
    if found.agreement:
        yield Heading("Agreement with the record")
        yield (
            f"How often the agent would play the recorded card in {counted(found.boards, 'deal')}, where "
            "there was a choice, and how often a random card would be the same."
        )
        yield _agreement(found.agreement)


def _agreement(kinds: Sequence[Agreement]) -> Table:
    rows = [
        Row(
            Cell(one.cards, counted(one.same.cases, "card")),
            one.same.share,
            one.same.share_ci95,
            [format(share or 0, PERCENT) for share in (one.same_or_equal.share, one.chance)],
            one.chance,
        )
        for one in kinds
    ]
    return estimates(("cards", "same", "or an equal", "random"), rows, "share of cards; ◆ random", PERCENT)
