"""The scorecard as a whole: its JSON, its table and its report."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from whist_env._support.files import user_path
from whist_env.errors import InvalidInputError
from whist_env.evaluation.entrants import ANCHOR
from whist_env.evaluation.layout import (
    PERCENT,
    PLAIN,
    TRICKS,
    Block,
    Cell,
    Heading,
    Highlights,
    Note,
    Plot,
    Row,
    Table,
    counted,
    estimates,
    figure_cells,
    matrix,
    with_margin,
)
from whist_env.evaluation.result import Result
from whist_env.evaluation.scorecard.model import (
    BATCH,
    GAME_RULES,
    POSITIONS,
    TRACKS,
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

SCORECARD_FORMAT = 1

_EDGE = "Edge is a side's mean tricks a deal minus 6.5, with each deal played twice and the sides swapped."
_INTRODUCTIONS = {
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


class Scorecard(Result):
    """The result of `run_benchmark`: one track, for one agent or several.

    Attributes:
        track: `deal`, `game`, `teamwork` or `conventions`.
        agents: Each agent's figures, in the order given.
        standings: The ratings and the cross-table, best first. Only several agents on the track `deal`
            have them.
    """

    format_version: int = SCORECARD_FORMAT
    package_version: str
    deal_set: str
    track: str = "deal"
    agents: list[Entry]
    standings: list[Rating] = Field([])

    def __repr__(self) -> str:
        names = ", ".join(entry.label for entry in self.agents)
        return f"<Scorecard of {names}: track {self.track}{'' if self.complete else ', interrupted'}>"

    def to_dict(self) -> dict[str, Any]:
        others = {part for track, parts in TRACKS.items() if track != self.track for part in parts}
        return self.model_dump(mode="json", exclude={"agents": {"__all__": others}})

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Open a stored scorecard.

        Args:
            path: A file of JSON from `whist benchmark --json` or `to_json`, of any release.

        Returns:
            The scorecard.
        """
        try:
            stored = json.loads(user_path(path).read_bytes())
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"{path} is not JSON: {error}") from None
        version = stored.get("format_version") if isinstance(stored, dict) else None
        if not isinstance(version, int):
            raise InvalidInputError(f"{path} is not a scorecard: it has no format_version")
        if version > SCORECARD_FORMAT:
            raise InvalidInputError(f"{path} has format_version {version}: upgrade whist-env to read it")
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise InvalidInputError(f"{path} is not a scorecard: {where}: {fault['msg']}") from None

    @model_validator(mode="after")
    def _with_the_rules_of_its_track(self) -> Self:
        if self.track == "game":
            self.rules = GAME_RULES
        return self

    def _titles(self) -> tuple[str, str]:
        return "Whist scorecard", f"{self.track} track, {self.deal_set}, whist-env {self.package_version}"

    def _blocks(self) -> Iterator[Block]:
        yield _INTRODUCTIONS[self.track]
        if self.track == "game" and self.package_version.startswith("0.1."):
            yield Note("In this version, every network played with aim=game unless it names an aim.")
        if self.standings:
            yield from _rating_blocks(self.standings)
        for entry in self.agents:
            if entry.is_begun:
                yield from _entry_blocks(entry)

    def _rows(self) -> Iterator[dict[str, Any]]:
        for entry in self.agents:
            row = {"agent": entry.label}
            for rating in self.standings:
                if rating.name == entry.name:
                    row |= rating.model_dump(include={"rating", "rating_ci95"})
            for column, part, figure in _main_figures(entry):
                if part:
                    row |= {column: getattr(part, figure), f"{column}_ci95": getattr(part, f"{figure}_ci95")}
            yield row

    def _described_players(self) -> list[dict[str, Any]]:
        return [entry.model_dump(exclude_none=True) for entry in self.agents]


def _main_figures(entry: Entry) -> Iterator[tuple[str, object, str]]:
    """Each column of the CSV table, the part that holds it if it was measured, and its name in that part."""
    for rung in entry.rungs:
        yield f"edge_against_{rung.opponent.name}", rung, "edge"
    yield "with_stranger", entry.with_stranger, "edge"
    yield "tricks_lost", entry.open_hand and entry.open_hand.lost, "tricks"
    for match in entry.games:
        yield f"games_won_against_{match.opponent.name}", match, "games_won"
    if entry.teamwork:
        yield "held_out_score", entry.teamwork.held_out, "score"
        yield "training_score", entry.teamwork.training, "score"
        for beside in entry.teamwork.partners:
            yield f"score_with_{beside.partner.name}", beside, "score"
    if entry.conventions:
        yield "signals_worth", entry.conventions.signals, "worth"
        for habit in entry.conventions.habits:
            yield habit.name, habit, "share"


def _rating_blocks(ratings: Sequence[Rating]) -> Iterator[Block]:
    """The ratings and the cross-table."""
    yield Heading("Ratings", 1)
    yield (
        f"A rating is an agent's strength in tricks a deal, with {ANCHOR} at 0. The ratings are the numbers "
        "whose differences best fit the edges in the cross-table, so they depend on who else was entered."
    )
    rows = [Row(one.label, one.rating, one.rating_ci95) for one in ratings]
    yield estimates(("agent", "rating"), rows, f"{TRICKS} above {ANCHOR}")
    yield Heading("Cross-table")
    lengths = sorted({match.deals for one in ratings for match in one.against if match})
    played = " or ".join(f"{length:,}" for length in lengths)
    yield f"The row's edge against the column, with its 95% margin. Duplicate deals in a match: {played}."
    edges = [[(match.edge, match.edge_ci95) if match else None for match in one.against] for one in ratings]
    yield matrix([one.label for one in ratings], edges)


def _entry_blocks(entry: Entry) -> Iterator[Block]:
    """One agent's figures."""
    yield Heading(entry.label, 1)
    if entry.recall == "deal":
        yield "It was shown all the earlier tricks of each deal."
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
    if entry.with_stranger:
        matches.append((f"Edge with {ANCHOR} as partner", entry.with_stranger))
    figures = [(title, *figure_cells(match.edge, match.edge_ci95)) for title, match in matches]
    if losses := entry.open_hand:
        lost = figure_cells(losses.lost.tricks, losses.lost.tricks_ci95, PLAIN)
        figures.append(("Tricks lost a deal", *lost))
    if time := entry.seconds_a_decision:
        batched = f"{_duration(time.batched)} in batches of up to {BATCH}" if time.batched else "one table"
        figures.append(("Time a card, on one thread", _duration(time.single), batched))
    yield Highlights(figures)
    if entry.with_stranger:
        yield (
            f"The first edge is that of two copies of the agent as partners. In the second, {ANCHOR} holds "
            "the other three seats, so the agent plays only one hand, and its private signals do not help."
        )
    yield Heading("The ladder")
    yield "The edge of two copies of the agent against each standard opponent."
    rows = [
        Row(_other(one.opponent, entry), one.edge, one.edge_ci95, [f"{one.deals:,}"]) for one in entry.rungs
    ]
    yield estimates(("against", "edge", "deals"), rows)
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
        yield Plot("The band is the 95% interval of the edge.", partial(_draw_curve, curve=entry.curve))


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

    deals = [one.deals for one in curve]
    lows, highs = zip(*(one.edge_ci95 for one in curve), strict=True)
    axes.plot(deals, [one.edge for one in curve], marker=".")
    axes.fill_between(deals, lows, highs, alpha=0.2, linewidth=0)
    axes.set(xlabel="deals of training", ylabel=f"edge, in {TRICKS}", xlim=(0, None))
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
        f"{teamwork.response_cpu_minutes:.1f} CPU-minutes. An agent may train with the training partners. "
        "It must never have met the held-out partners, so their mean is the main figure."
    )
    for title, held_out, mean in halves:
        partners = [one for one in teamwork.partners if one.held_out == held_out]
        rows = [_scaled_row(_other(one.partner, entry), one) for one in partners]
        if mean:
            rows.append(_scaled_row("mean", mean))
        if rows:
            yield estimates((f"{title} partner", "score", "edge"), rows, "score", PLAIN)


def _scaled_row(title: str | Cell, one: Scaled) -> Row:
    return Row(title, one.score, one.score_ci95, [with_margin(one.edge, one.edge_ci95)])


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


def _duration(seconds: float) -> str:
    """Three figures or so, in the unit that suits."""
    units = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"))
    size, unit = next((pair for pair in units if seconds >= pair[0]), units[-1])
    amount = seconds / size
    decimals = 0 if amount >= 100 else 1 if amount >= 10 else 2
    return f"{amount:.{decimals}f} {unit}"
