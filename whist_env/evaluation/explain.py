"""Where an agent gains and loses against a reference: its edge, split exactly among its own decisions.

Call the *value* of a position the tricks that the agent's side takes when the reference plays on in all four
seats. It changes only where the agent plays another card than the reference would, and that change is the
charge. So the value after the agent's card is also the value before its next different card, or the deal's
real result if there is none, and each difference needs one play-out, not two. The charges at a table add up
to its result minus the value of the deal, and the two tables' values add up to all the tricks.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from pydantic import BaseModel, Field

from whist_env.agents.equals import drawn_equals
from whist_env.agents.player import Player
from whist_env.agents.referee import Referee
from whist_env.agents.spec import AgentLike
from whist_env.cards import NUM_RANKS, SEAT_NAMES, SUIT_BITS, card_name, parse_card
from whist_env.deals import Deal
from whist_env.engine.batch import legal_masks
from whist_env.engine.record import Flags, Ints, Records
from whist_env.engine.tables import Tables
from whist_env.errors import InvalidInputError
from whist_env.evaluation.duplicate import Match, Outcome, deal_of, play_chunk
from whist_env.evaluation.entrants import plan_matches
from whist_env.evaluation.intervals import Interval, ratio
from whist_env.evaluation.layout import (
    PERCENT,
    SIGNED,
    Block,
    Cell,
    Heading,
    Row,
    Table,
    counted,
    estimates,
    span,
)
from whist_env.evaluation.match_result import MatchResult
from whist_env.evaluation.result import Result
from whist_env.evaluation.runner import Runner
from whist_env.pbn import Board
from whist_env.pbn.board import check_full_pack
from whist_env.planning import play_out

PATTERNS_SHOWN = 6
_EXAMPLES = 3  # of each pattern
_SMALL_FIELDS = ("swapped", "ply", "seat", "kind", "pattern", "card", "reference_card", "tricks")
_DECISION = np.dtype([("pair", np.int32), *((name, np.int8) for name in _SMALL_FIELDS)])

KINDS = {
    "opening_lead": "opening lead",
    "later_lead": "later leads",
    "second_hand": "second hand",
    "third_hand": "third hand",
    "fourth_hand": "fourth hand",
    "cannot_follow": "cannot follow suit",
}


class _Choice:
    """One legal card in each of n positions. Every attribute has length n."""

    def __init__(self, views: Records, cards: Ints) -> None:
        hand = views["hands"][:, 0]
        self.card = cards
        self.suit = cards // NUM_RANKS
        self.place = views["ply"] % 4  # in the trick
        self.leads = self.place == 0
        self.follows = ~self.leads & (self.suit == views["led"])
        self.is_trump = self.suit == views["trump"]
        self.heads_trick = (self.suit == views["best"] // NUM_RANKS) & (cards > views["best"])
        suit_cards = SUIT_BITS << NUM_RANKS * self.suit
        self.length = np.bitwise_count(hand & suit_cards)
        self.is_winner = suit_cards & -(1 << cards) & ~(hand | views["played"].sum(axis=1)) == 0
        self.lowest_equal = drawn_equals(views, cards, np.zeros(len(cards)))


_Test: TypeAlias = Callable[[_Choice, _Choice], Flags]


def _both_ways(sentence: str, one: str, other: str, test: _Test) -> dict[str, _Test]:
    """A pattern and its reverse. `test` holds when its first choice is `one` and its second is `other`."""
    return {sentence.format(one, other): test, sentence.format(other, one): lambda a, b: test(b, a)}


def _following(place: int, hand: str) -> dict[str, _Test]:
    def here(a: _Choice) -> Flags:
        return np.asarray(a.follows & (a.place == place))

    return {
        **_both_ways(
            f"in {hand} hand, {{}} where the reference {{}}",
            "heads the trick",
            "plays low",
            lambda a, b: here(a) & a.heads_trick & ~b.heads_trick,
        ),
        **_both_ways(
            f"in {hand} hand, heads the trick with a {{}} card than the reference",
            "higher",
            "lower",
            lambda a, b: here(a) & b.heads_trick & (a.card > b.card),
        ),
        **_both_ways(
            f"in {hand} hand, follows with a {{}} losing card than the reference",
            "higher",
            "lower",
            lambda a, b: here(a) & (a.card > b.card),
        ),
    }


# What the agent does. The first that fits describes a pair of different cards.
PATTERNS: dict[str, _Test] = {
    "picks another of equal cards, as a signal does": lambda a, b: a.lowest_equal == b.lowest_equal,
    **_both_ways(
        "leads {} where the reference leads {}",
        "trumps",
        "a plain suit",
        lambda a, b: a.leads & a.is_trump & ~b.is_trump,
    ),
    **_both_ways(
        "leads a {} trump than the reference",
        "higher",
        "lower",
        lambda a, b: a.leads & a.is_trump & (a.card > b.card),
    ),
    **_both_ways(
        "leads the same plain suit as the reference, but a {} card",
        "higher",
        "lower",
        lambda a, b: a.leads & (a.suit == b.suit) & (a.card > b.card),
    ),
    **_both_ways(
        "leads {} where the reference leads {} in another plain suit",
        "a winner",
        "a lower card",
        lambda a, b: a.leads & a.is_winner & ~b.is_winner,
    ),
    **_both_ways(
        "leads from a {} plain suit than the reference",
        "longer",
        "shorter",
        lambda a, b: a.leads & (a.length > b.length),
    ),
    "leads another plain suit of the same length": lambda a, _: a.leads,
    **_following(1, "second"),
    **_following(2, "third"),
    **_following(3, "fourth"),
    **_both_ways("{} where the reference {}", "ruffs", "discards", lambda a, b: a.is_trump & ~b.is_trump),
    **_both_ways(
        "ruffs {} than the reference", "higher", "lower", lambda a, b: a.is_trump & (a.card > b.card)
    ),
    **_both_ways(
        "discards from the same suit as the reference, but a {} card",
        "higher",
        "lower",
        lambda a, b: (a.suit == b.suit) & (a.card > b.card),
    ),
    **_both_ways(
        "discards from a {} suit than the reference", "longer", "shorter", lambda a, b: a.length > b.length
    ),
    "discards from another suit of the same length": lambda a, b: a.length == b.length,
}


def classify(views: Records, cards: Ints, reference_cards: Ints) -> tuple[Ints, Ints]:
    """Each decision's place in `KINDS` and in `PATTERNS`, int[n] both. The same card is pattern -1."""
    ours, theirs = _Choice(views, cards), _Choice(views, reference_cards)
    kinds = np.select([views["ply"] == 0, ours.leads, ours.follows], [0, 1, ours.place + 1], len(KINDS) - 1)
    patterns = np.argmax([test(ours, theirs) for test in PATTERNS.values()], axis=0)
    return kinds, np.where(cards == reference_cards, -1, patterns)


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


class Explanation(Result):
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
    """

    agent: str
    reference: str
    players: list[dict[str, Any]]
    deals: int
    seed: int
    ranks: int
    edge: float
    edge_ci95: Interval
    unexplained: float
    kinds: dict[str, Part]
    by_trick: list[Part]
    patterns: list[Pattern]
    decisions: Any = Field(None, exclude=True)

    def __repr__(self) -> str:
        kind = min(self.kinds, key=lambda name: self.kinds[name].edge)
        return (
            f"<Explanation of {self.agent} against {self.reference}: edge {self.edge:{SIGNED}} "
            f"({span(self.edge_ci95)}), of which {kind} {self.kinds[kind].edge:{SIGNED}}>"
        )

    def boards(self) -> list[Board]:
        """The example positions of the costliest patterns.

        Returns:
            Boards for `write_pbn`, numbered as in the report. The play of each stops with the agent's card.
        """
        check_full_pack(self.ranks)
        boards = []
        for number, (_, example) in enumerate(self._examples(), 1):
            plays = tuple(map(parse_card, [*example.plays, example.card]))
            sides = (self.agent, self.reference)
            players = tuple(sides[(seat - SEAT_NAMES.index(example.seat)) % 2] for seat in range(4))
            deal = Deal.from_options(example.deal)
            boards.append(Board(deal, plays, rules=self.rules, number=number, players=players))
        return boards

    def kind_rows(self) -> list[Row]:
        """Lay out the parts by kind.

        Returns:
            A row for each kind of decision, and one for the whole edge.
        """
        rows = [_row(title, self.kinds[kind]) for kind, title in KINDS.items()]
        return [*rows, Row("the whole edge", self.edge, self.edge_ci95, [""])]

    def trick_rows(self) -> list[Row]:
        """Lay out the parts by trick.

        Returns:
            A row for each trick but the last, in which every card is forced.
        """
        return [_row(f"trick {number}", part) for number, part in enumerate(self.by_trick[:-1], 1)]

    def _titles(self) -> tuple[str, str]:
        subtitle = f"{counted(self.deals, 'duplicate deal')}, seed {self.seed}"
        return f"{self.agent} against {self.reference}", subtitle

    def _rows(self) -> Iterator[dict[str, Any]]:
        for kind, part in self.kinds.items():
            yield {"agent": self.agent, "reference": self.reference, "kind": kind, **part.model_dump()}

    def _described_players(self) -> list[dict[str, Any]]:
        return self.players

    def _blocks(self) -> Iterator[Block]:
        yield (
            "Wherever the agent's card differed from the reference's, the reference played out the deal "
            "after each of the two, and the difference in tricks was charged to that decision. Edges are in "
            "tricks a deal, and a negative one is a loss. The last column is how often a choice differed."
        )
        yield estimates(("decision", "edge", "differs"), self.kind_rows())
        yield estimates(("by trick", "edge", "differs"), self.trick_rows())
        costly = [one for one in self.patterns[:PATTERNS_SHOWN] if one.edge < 0]
        if not costly:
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
        table = estimates(("the agent", "edge", "times"), rows)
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


def run_explanation(
    agent: AgentLike,
    reference: AgentLike = "champion",
    deals: int = 1000,
    seed: int = 0,
    *,
    workers: int | None = None,
    progress: bool = False,
    **rule_options: Any,
) -> Explanation:
    """Split an agent's edge against a reference among the agent's own decisions.

    The two play the same match as in `play_match`. Wherever the agent's card differs from the one that the
    reference would have played, the reference plays all four hands to the end of the deal after each of the
    two cards, and the difference in tricks is charged to that decision. Unless the reference plays at random,
    the charges add up to the edge in every deal.

    Args:
        agent: A name or an agent object. It may have memory.
        reference: Its opponent. It plays each deal about seven times over, so it should be fast.
        deals: The number of duplicate deals.
        seed: Fixes the deals and the agents' random choices.
        workers: The number of processes to play in. Results do not depend on it.
        progress: Whether to show a progress bar on stderr.
        **rule_options: As for `play_match`, but only single deals with legal cards can be explained.

    Returns:
        The edge by kind of decision, by trick and by pattern, with 95% intervals and example positions.

    Raises:
        MatchError: An agent failed. The error's `result` explains the deals that had finished.
        Interrupted: Ctrl-C was pressed. Its `result` explains the deals that had finished.
    """
    ours, theirs = Player.of(agent), Player.of(reference)
    (match,) = plan_matches([((ours, ours), (theirs, theirs))], deals, seed, rule_options)
    if match.rules.episode != "deal" or match.illegal_move != "raise":
        raise InvalidInputError('an explanation needs episode="deal" and illegal_move="raise"')
    # The reference has a fifth place, so that asking it for its own cards does not disturb the match.
    match = replace(match, players=(*match.players, theirs), keep_boards=True)
    with Runner(workers, progress) as runner:
        return runner.measure_matches([match], lambda results: _summed(results[0]), _explain_chunk)


def _explain_chunk(chunk: Match) -> Outcome:
    """Play the chunk, and record side A's free decisions in the order of play at each table."""
    tables = chunk.start()
    sides = chunk.sides_of_a()
    found = [np.zeros(0, _DECISION)]
    positions = [tables.records[:0]]

    def compare(cards: Ints) -> None:
        has_choice = legal_masks(tables.records).sum(axis=1) > 1
        rows = np.flatnonzero((tables.turn % 2 == sides) & has_choice)
        if len(rows):
            found.append(_decisions(chunk, tables, rows, cards[rows], reference.cards(rows)))
            positions.append(tables.records[rows])

    with Referee(tables, chunk.players[4], place=chunk.place, evaluation=True) as reference:
        outcome = play_chunk(chunk, tables, compare)
    decisions = np.concatenate(found)
    order = np.lexsort((decisions["ply"], decisions["swapped"], decisions["pair"]))
    differ = order[decisions["pattern"][order] >= 0]
    if len(differ):
        decisions["tricks"][differ] = _charges(
            chunk, tables, decisions[differ], np.concatenate(positions)[differ]
        )
    return replace(outcome, decisions=decisions[order])


def _decisions(chunk: Match, tables: Tables, rows: Ints, cards: Ints, reference_cards: Ints) -> Records:
    found = np.zeros(len(rows), _DECISION)
    found["swapped"], indices = np.divmod(rows, len(chunk.pairs))
    found["pair"] = chunk.pairs.start + indices
    found["ply"] = tables.records["ply"][rows]
    found["seat"] = tables.turn[rows]
    found["card"] = cards
    found["reference_card"] = reference_cards
    found["kind"], found["pattern"] = classify(tables.views(rows=rows), cards, reference_cards)
    return found


def _charges(chunk: Match, finished: Tables, decisions: Records, positions: Records) -> Ints:
    """The tricks that each of the agent's different cards gained, int[n]. They come in the order of play."""
    side = decisions["swapped"].astype(np.int64)
    rows = decisions["pair"] - chunk.pairs.start + len(chunk.pairs) * side
    branches = finished.at(positions)
    branches.step(decisions["reference_card"])

    def place(branch: int) -> str:
        return f"a play-out of {chunk.place(rows[branch])}"

    before = play_out(branches, chunk.players[4], place=place, evaluation=True)[np.arange(len(side)), side]
    is_last = np.append(rows[1:] != rows[:-1], True)
    after = np.where(is_last, finished.tricks[rows, side], np.roll(before, -1))
    return np.asarray(after - before)


def _summed(result: MatchResult) -> Explanation:
    decisions = result.outcome.decisions
    ranks = result.rules.ranks

    def figures(chosen: Records) -> dict[str, Any]:
        """The order of the deals does not matter to an interval, so those with no charge come last."""
        deal_numbers = np.unique(chosen["pair"], return_inverse=True)[1]
        edge = ratio(np.bincount(deal_numbers, chosen["tricks"], result.deals), 2, (-ranks, ranks))
        return {**edge.named("edge"), "differences": int((chosen["pattern"] >= 0).sum())}

    def part(field: Records, value: int) -> Part:
        chosen = decisions[field == value]
        return Part(**figures(chosen), decisions=len(chosen))

    patterns = []
    for number, description in enumerate(PATTERNS):
        chosen = decisions[decisions["pattern"] == number]
        if len(chosen):
            examples = [
                _example(one, result.outcome.played) for one in chosen[chosen["tricks"] < 0][:_EXAMPLES]
            ]
            patterns.append(Pattern(description=description, **figures(chosen), examples=examples))
    patterns.sort(key=lambda pattern: pattern.edge)
    for place, pattern in enumerate(patterns):
        if place >= PATTERNS_SHOWN or pattern.edge >= 0:
            pattern.examples.clear()

    unexplained = (result.surplus.sum() - decisions["tricks"].sum()) / (2 * result.deals)
    notes = []
    if unexplained:
        notes.append(
            "The reference did not always play the same card in the same position, so "
            f"{unexplained:{SIGNED}} of the edge is its own luck, and is charged to no decision."
        )
    return Explanation(
        agent=result.a,
        reference=result.b,
        players=[side[0] for side in result.players.values()],
        deals=result.deals,
        seed=result.seed,
        rules=result.rules,
        ranks=ranks,
        edge=result.edge,
        edge_ci95=result.edge_ci95,
        unexplained=unexplained,
        kinds={kind: part(decisions["kind"], number) for number, kind in enumerate(KINDS)},
        by_trick=[part(decisions["ply"] // 4, trick) for trick in range(ranks)],
        patterns=patterns,
        notes=notes,
        decisions=decisions,
    )


def _example(decision: Any, played: Records) -> Example:
    board = played[np.searchsorted(played["pair"], decision["pair"]) + decision["swapped"]]
    return Example(
        deal=deal_of(board).options(),
        plays=list(map(card_name, board["plays"][: decision["ply"]])),
        seat=SEAT_NAMES[decision["seat"]],
        card=card_name(decision["card"]),
        reference_card=card_name(decision["reference_card"]),
        cost=-int(decision["tricks"]),
    )
