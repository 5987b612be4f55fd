"""Playing duplicate deals: each at a pair of tables, with the sides swapped at the second.

A match is played in chunks of pairs. A chunk carries its own seeds, so it plays the same in any process.
"""

import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np

from whist_env._support.worker import CLEANUP
from whist_env.agents.base import Pace
from whist_env.agents.player import Player
from whist_env.agents.referee import Referee
from whist_env.cards import NO_CARD, NUM_CARDS
from whist_env.deals import Deal
from whist_env.engine.batch import legal_masks, random_cards
from whist_env.engine.record import Ints, Records
from whist_env.engine.tables import Tables
from whist_env.rules import Rules

_FAST_CHUNK, _SLOW_CHUNK = 250, 1
# A match draws from streams of its own, so that it does not replay what a training run with its seed saw.
_DEAL_STREAM, _AGENT_STREAM, _REPLACEMENT_STREAM = 1, 2, 3

# What a pair adds up to for side A. `surplus` is its tricks beyond half, and like `points` and `deals_won`
# it counts only the `deals` that both tables played. `illegal` is by player.
_COUNTS = ("pair", "deals", "surplus", "points", "deals_won", "games", "games_won", "rubbers_won", "value")
TOTALS = np.dtype([*((name, np.int32) for name in _COUNTS), ("illegal", np.int32, 4)])
# One deal that both tables of a pair played. `round` is its place in the game or rubber, from 0.
ROUND = np.dtype([("round", np.int16), ("surplus", np.int8)])
# One deal as played at one table.
PLAYED = np.dtype(
    [
        ("pair", np.int32),
        ("swapped", np.bool_),
        ("round", np.int32),
        ("hands", np.int64, 4),
        ("dealer", np.int8),
        ("trump", np.int8),
        ("turn_up", np.int8),
        ("score", np.int8, 2),
        ("games", np.int8, 2),
        ("plays", np.int8, NUM_CARDS),
    ]
)
_BEFORE_THE_PLAY = ("hands", "dealer", "trump", "turn_up", "score", "games")

Side: TypeAlias = tuple[Player, Player]

_worker_chunks: dict[str, dict[str, Any]] = {}  # in a worker, what the chunks of its current match share


@dataclass(frozen=True, eq=False)
class Outcome:
    """What some pairs came to: TOTALS[pairs], ROUND[n], and PLAYED[n] if the match keeps its boards.

    `decisions` holds any records that a task made of the single cards.
    """

    totals: Records
    rounds: Records
    played: Records
    decisions: Records = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The outcome of all these pairs."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True)
class Match:
    """The plan of a match, or of one chunk of it.

    Attributes:
        players: North, East, South and West at each pair's first table, and then any that a task needs.
        pairs: The numbers of its pairs of tables.
        deals: The first deal of each pair, unless the seed deals it.
    """

    players: tuple[Player, ...]
    pairs: range
    seed: int
    rules: Rules
    deals: Sequence[Deal] | None = None
    keep_boards: bool = False
    illegal_move: str = "raise"
    _token: str = ""  # tells a worker which chunks belong to one match
    _reported: dict[int, Counter[str]] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In a worker, the chunks of a match share their players, so that each agent is loaded once."""
        if state["_token"] not in _worker_chunks:
            CLEANUP.close()
            CLEANUP.callback(_worker_chunks.clear)
            for player in state["players"]:
                CLEANUP.callback(player.close)
            _worker_chunks[state["_token"]] = {name: state[name] for name in ("players", "_reported")}
        vars(self).update(state | _worker_chunks[state["_token"]])

    @property
    def pace(self) -> Pace:
        return max(player.pace for player in self.players)

    def side_label(self, side: int) -> str:
        """`champion`, or `champion + heuristic` for a mixed partnership."""
        return " + ".join(dict.fromkeys(player.label for player in self.players[side:4:2]))

    def seated(self) -> Self:
        """The match with its own copies of the players, which the caller closes.

        Partners that are one player share a copy, and so a batch. So do all the seats of an agent object.
        """
        copies: dict[tuple[int, int | None], Player] = {}
        players = []
        for seat, player in enumerate(self.players):
            side = seat % 2 if seat < 4 else seat
            players.append(copies.setdefault((id(player), side if player.spec else None), player.copy()))
        match = replace(self, players=tuple(players), _token=uuid.uuid4().hex, _reported={})
        match.new_counts()  # what an agent object had counted before
        return match

    def chunks(self) -> Iterator[Self]:
        """The match in pieces, whose sizes depend on what the agents declare and on nothing else."""
        concurrency = max(player.concurrency for player in self.players)
        start = 0
        while start < len(self.pairs):
            piece = slice(start, start + (concurrency or _chunk_size(start, self.pace)))
            yield replace(self, pairs=self.pairs[piece], deals=self.deals and self.deals[piece])
            start = piece.stop

    def new_counts(self) -> dict[int, Counter[str]]:
        """What each player has counted in this process since the last call, under its first seat."""
        counts = {}
        for seat, player in enumerate(self.players):
            if not any(player is earlier for earlier in self.players[:seat]):
                counters = player.counters()
                counts[seat] = counters.copy()
                counts[seat].subtract(self._reported.get(seat, {}))
                self._reported[seat] = counters
        return counts

    def start(self) -> Tables:
        """Seed the players, and deal two tables alike for each pair: every first table, then every second."""
        seeds = self._stream(_AGENT_STREAM, self.pairs.start).generate_state(len(self.players)) >> 1
        for player, seed in reversed(list(zip(self.players, seeds.tolist(), strict=True))):
            player.reseed(seed)  # in reverse, so that a player in two seats has the seed of the first
        options = {**asdict(self.rules), "reward": "tricks", "illegal_move": self.illegal_move}
        tables = Tables(2 * len(self.pairs), 0, autoreset=False, **options)
        pairs = np.tile(self.pairs, 2)
        tables.reseed(self._stream(_DEAL_STREAM), table_numbers=pairs)
        tables.skip_to(pairs)  # so that a trump rotation moves on from pair to pair
        tables.reset(deals=None if self.deals is None else [*self.deals] * 2)
        return tables

    def sides_of_a(self) -> Ints:
        """The side that A plays at each table, int[tables]: 0 at a first table, and 1 at a second."""
        return np.repeat([0, 1], len(self.pairs))

    def place(self, row: int, deal: int = 0) -> str:
        """Name a table in an error message. `deal` counts the deals of a game or rubber from 0."""
        swapped, index = divmod(row, len(self.pairs))
        words = f"{self.rules.episode} {self.pairs[index] + 1}"
        if self.rules.episode != "deal":
            words += f", deal {deal + 1}"
        return f"{words}, {'second' if swapped else 'first'} table"

    def replacement_rng(self) -> np.random.Generator:
        """A generator for cards that no agent chooses."""
        return np.random.default_rng(self._stream(_REPLACEMENT_STREAM, self.pairs.start))

    def _stream(self, *place: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=place)


def _chunk_size(start: int, pace: Pace) -> int:
    if pace == Pace.UNKNOWN:
        # Growing chunks show a slow agent's progress early, and still give a fast one large batches.
        return min(max(start // 3, 4), _FAST_CHUNK)
    return _SLOW_CHUNK if pace == Pace.SLOW else _FAST_CHUNK


def play_chunk(
    chunk: Match, tables: Tables | None = None, review: Callable[[Ints], None] | None = None
) -> Outcome:
    """Play every pair to the end of its episode. The tables move in step, a deal at a time.

    A task that needs more passes its `tables` from `chunk.start()`. Its `review` is shown the next card at
    each table, and may change it.
    """
    tables = chunk.start() if tables is None else tables
    sides = chunk.sides_of_a()
    seating = np.arange(4) ^ sides[:, None]  # swapping sides exchanges North with East, and South with West
    rng = chunk.replacement_rng()
    totals = np.zeros(len(chunk.pairs), TOTALS)
    totals["pair"] = chunk.pairs
    rounds: list[Records] = []
    played = [np.zeros(0, PLAYED)]

    def place(row: int) -> str:
        return chunk.place(row, len(rounds))

    with Referee(tables, chunk.players[:4], seating=seating, place=place, evaluation=True) as referee:
        while len(rows := np.flatnonzero(~tables.done)):
            deals = _before_the_play(chunk, tables, rows, len(rounds))
            lead = np.zeros(len(tables), np.int64)  # North-South's tricks minus East-West's
            for ply in range(chunk.rules.deal_length):
                cards = referee.cards()
                if chunk.illegal_move == "replace":  # here and not in the engine, so that boards are true
                    illegal = _replace_illegal(tables, cards, rng)
                    culprits = seating[illegal, tables.turn[illegal]]
                    np.add.at(totals["illegal"], (illegal % len(totals), culprits), 1)
                if review:
                    review(cards)
                deals["plays"][:, ply] = cards[rows]
                lead += tables.step(cards)[0][:, 0].astype(np.int64)
            rounds.append(_count_deal(totals, tables, rows, lead, len(rounds)))
            if chunk.keep_boards:
                played.append(deals)
    _count_episodes(totals, tables, sides)
    in_order = np.sort(np.concatenate(played), order=("pair", "round", "swapped"))
    return Outcome(totals, np.concatenate(rounds), in_order)


def deal_of(played: Records) -> Deal:
    """The deal of one PLAYED record."""
    return Deal(
        hands=tuple(played["hands"].tolist()),
        dealer=int(played["dealer"]),
        trump=int(played["trump"]),
        turn_up=None if played["turn_up"] == NO_CARD else int(played["turn_up"]),
        score=tuple(played["score"].tolist()),
    )


def _before_the_play(chunk: Match, tables: Tables, rows: Ints, round_number: int) -> Records:
    played = np.zeros(len(rows), PLAYED)
    played["swapped"], indices = np.divmod(rows, len(chunk.pairs))
    played["pair"] = chunk.pairs.start + indices
    played["round"] = round_number
    for name in _BEFORE_THE_PLAY:
        played[name] = tables.records[name][rows]
    return played


def _replace_illegal(tables: Tables, cards: Ints, rng: np.random.Generator) -> Ints:
    """Put a random legal card in place of each illegal one, and return the tables where there was one."""
    is_legal = legal_masks(tables.records)[np.arange(len(cards)), cards] != 0
    rows = np.flatnonzero(~tables.done & ~is_legal)
    cards[rows] = random_cards(tables.records[rows], rng.random(len(rows)))
    return rows


def _count_deal(totals: Records, tables: Tables, rows: Ints, lead: Ints, round_number: int) -> Records:
    """Add a deal to the totals of the pairs in which both tables played it, and return their ROUND[n]."""
    both = np.bincount(rows % len(totals), minlength=len(totals)) == 2
    points = tables.records["points"].astype(np.int64)
    first_lead, second_lead = lead.reshape(2, -1)[:, both]
    first_points, second_points = (points[:, 0] - points[:, 1]).reshape(2, -1)[:, both]
    counted = np.zeros(both.sum(), ROUND)
    counted["round"] = round_number
    counted["surplus"] = (first_lead - second_lead) // 2
    totals["deals"][both] += 2
    totals["surplus"][both] += counted["surplus"]
    totals["points"][both] += first_points - second_points
    totals["deals_won"][both] += np.sum([first_lead > 0, second_lead < 0], axis=0)
    return counted


def _count_episodes(totals: Records, tables: Tables, sides: Ints) -> None:
    value = np.where(sides, -tables.rubber_value, tables.rubber_value)
    by_table = {
        "games": tables.games.sum(axis=1),
        "games_won": tables.games[np.arange(len(sides)), sides],
        "rubbers_won": value > 0,
        "value": value,
    }
    for name, counts in by_table.items():
        totals[name] = counts.reshape(2, -1).sum(axis=0)
