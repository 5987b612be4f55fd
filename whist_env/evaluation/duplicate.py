"""Playing a chunk: each deal at two tables, with the sides swapped at the second."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from whist_env.agents.referee import Referee
from whist_env.cards import NUM_CARDS
from whist_env.engine.legal import legal_masks, random_cards
from whist_env.engine.record import Ints, Records
from whist_env.evaluation.chunks import Chunk

# What a pair adds up to for side A. The first four count only deals that both tables played.
TOTALS = np.dtype(
    [
        (name, np.int32)
        for name in ("deals", "tricks", "points", "deals_won", "games", "games_won", "rubbers_won", "value")
    ]
)
# One deal as played at one table. `round` counts the deals of a game or rubber.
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
_START = ("hands", "dealer", "trump", "turn_up", "score", "games")


@dataclass(frozen=True)
class ChunkResult:
    """What a chunk came to: TOTALS[pairs], PLAYED[deals] if it keeps boards, and each player's counts."""

    totals: Records
    played: Records
    counters: list[Counter[str]]


def play_chunk(chunk: Chunk) -> ChunkResult:
    """Play every pair to the end of its episode."""
    return Duplicate(chunk).play()


class Duplicate:
    """A chunk's tables. They move in step, a deal at a time, until each has ended its episode."""

    def __init__(self, chunk: Chunk) -> None:
        self.chunk, self.size = chunk, len(chunk.pairs)
        self.tables = chunk.tables()
        self.swapped = np.repeat([0, 1], self.size)  # which is also the side that A plays
        self.totals = np.zeros(self.size, TOTALS)
        self.round = 0
        self.players, self.rng = chunk.players()[:4], chunk.rng()
        # Swapping sides exchanges North with East, and South with West.
        seating = np.arange(4) ^ self.swapped[:, None]
        self.referee = Referee(self.tables, self.players, seating=seating, place=self._place, evaluation=True)
        self._illegal = np.zeros(4, np.int64)

    def play(self) -> ChunkResult:
        """Play every pair to the end of its episode."""
        played, before = [np.zeros(0, PLAYED)], [seated.counters() for seated in self.players]
        with self.referee:
            while len(rows := np.flatnonzero(~self.tables.done)):
                deals = self._play_deal(rows)
                if self.chunk.keep_boards:
                    played.append(deals)
                self.round += 1
        self._count_episodes()
        deals = np.concatenate(played)
        counters = [seated.counters() for seated in self.players]
        for counter, earlier, illegal in zip(
            counters, before, self._illegal[self.referee.seating[0]].tolist(), strict=True
        ):
            counter.subtract(earlier)
            counter.update({"illegal_cards": illegal} if illegal else {})
        order = np.lexsort((deals["swapped"], deals["round"], deals["pair"]))
        return ChunkResult(self.totals, deals[order], counters)

    def cards(self) -> Ints:
        """The next card at each table, int[tables]. It is legal wherever the table is still in play."""
        cards = self.referee.cards()
        if self.chunk.illegal_move == "replace":  # here and not in the engine, so that the boards are true
            records = self.tables.records
            illegal = ~self.tables.done & (legal_masks(records)[np.arange(len(cards)), cards] == 0)
            cards[illegal] = random_cards(records[illegal], self.rng.random(illegal.sum()))
            self._illegal += np.bincount(
                self.referee.seating[illegal, self.tables.turn[illegal]], minlength=4
            )
        return cards

    def _play_deal(self, rows: Ints) -> Records:
        played, lead = self._starts(rows), np.zeros(2 * self.size, np.int64)
        for ply in range(self.chunk.rules.deal_length):
            cards = self.cards()
            played["plays"][:, ply] = cards[rows]
            lead += self.tables.step(cards)[0][:, 0].astype(np.int64)
        self._count_deal(rows, lead)
        return played

    def _starts(self, rows: Ints) -> Records:
        played = np.zeros(len(rows), PLAYED)
        played["pair"], played["swapped"] = self.chunk.pairs.start + rows % self.size, self.swapped[rows]
        played["round"] = self.round
        for name in _START:
            played[name] = self.tables.records[name][rows]
        return played

    def _count_deal(self, rows: Ints, lead: Ints) -> None:
        """`lead`, int[tables], is North-South's tricks minus East-West's."""
        both = np.bincount(rows % self.size, minlength=self.size) == 2
        points = self.tables.records["points"].astype(np.int64)
        sign = 1 - 2 * self.swapped
        self.totals["deals"] += 2 * both
        self.totals["tricks"] += both * self._by_pair((self.chunk.rules.ranks + sign * lead) // 2)
        self.totals["points"] += both * self._by_pair(sign * (points[:, 0] - points[:, 1]))
        self.totals["deals_won"] += both * self._by_pair(sign * lead > 0)

    def _count_episodes(self) -> None:
        games, value = self.tables.games, (1 - 2 * self.swapped) * self.tables.rubber_value
        self.totals["games"] = self._by_pair(games.sum(axis=1))
        self.totals["games_won"] = self._by_pair(games[np.arange(len(games)), self.swapped])
        self.totals["rubbers_won"] = self._by_pair(value > 0)
        self.totals["value"] = self._by_pair(value)

    def _by_pair(self, values: Records) -> Records:
        return np.asarray(values.reshape(2, -1).sum(axis=0))

    def _place(self, row: int) -> str:
        episode, table = self.chunk.rules.episode, "second" if self.swapped[row] else "first"
        within = "" if episode == "deal" else f", deal {self.round + 1}"
        return f"{episode} {self.chunk.pairs[row % self.size] + 1}{within}, {table} table"
