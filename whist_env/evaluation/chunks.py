"""A match in fixed pieces. A piece carries its own seeds, so it plays the same in any process."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from whist_env.agents.base import Pace
from whist_env.agents.player import Player
from whist_env.deals import Deal
from whist_env.engine.tables import Tables
from whist_env.rules import Rules

FAST_CHUNK = 250
SLOW_CHUNK = 1
# A match draws from streams of its own, so that it does not replay what a training run with its seed saw.
_DEAL_STREAM, _AGENT_STREAM, _REPLACEMENT_STREAM = 1, 2, 3


class Seating:
    """A match's players, which each process loads once and keeps for all the chunks that it plays.

    Partners that are one player are seated once, so that they can share a batch.
    """

    def __init__(self, players: Sequence[Player], token: str | None = None) -> None:
        self.players, self._token = tuple(players), token or uuid.uuid4().hex
        self._seated = [player.copy() for player in players]
        for seat in (2, 3):
            if players[seat] is players[seat - 2]:
                self._seated[seat] = self._seated[seat - 2]

    def __reduce__(self) -> tuple[Any, ...]:
        return _kept_in_worker, (self.players, self._token)

    def seeded(self, seeds: Sequence[int]) -> list[Player]:
        """Each player, seeded for a chunk. One that has no `reseed` method goes on with its draws."""
        for seated, seed in reversed(list(zip(self._seated, seeds, strict=True))):  # the first seed counts
            seated.reseed(seed)
        return self._seated


@lru_cache(maxsize=1)
def _kept_in_worker(players: tuple[Player, ...], token: str) -> Seating:
    return Seating(players, token)


@dataclass(frozen=True)
class Chunk:
    """Some of a match's pairs of tables.

    The first four players of `seating` are North, East, South and West at each pair's first table.
    """

    seating: Seating
    pairs: range
    seed: int
    rules: Rules
    deals: Sequence[Deal] | None = None
    keep_boards: bool = False
    illegal_move: str = "raise"

    def tables(self) -> Tables:
        """Two tables a pair, dealt alike: every first table, then every second."""
        options = {**asdict(self.rules), "reward": "tricks", "illegal_move": self.illegal_move}
        tables = Tables(2 * len(self.pairs), 0, autoreset=False, **options)
        pairs = np.tile(self.pairs, 2)
        tables.reseed(_stream(self.seed, _DEAL_STREAM), table_numbers=pairs)
        tables.skip_to(pairs)  # so that a trump rotation moves on from pair to pair
        tables.reset(deals=None if self.deals is None else [*self.deals] * 2)
        return tables

    def players(self) -> list[Player]:
        """The players, seeded for this chunk."""
        stream = _stream(self.seed, _AGENT_STREAM, self.pairs.start)
        return self.seating.seeded((stream.generate_state(len(self.seating.players)) >> 1).tolist())

    def rng(self) -> np.random.Generator:
        """A generator for cards that no agent chooses."""
        return np.random.default_rng(_stream(self.seed, _REPLACEMENT_STREAM, self.pairs.start))


def split(pairs: int, pace: Pace, concurrency: int = 0) -> Iterator[range]:
    """The pairs of each chunk. They depend on what the agents declare and on nothing else."""
    start = 0
    while start < pairs:
        stop = min(start + (concurrency or _chunk_size(start, pace)), pairs)
        yield range(start, stop)
        start = stop


def _chunk_size(start: int, pace: Pace) -> int:
    if pace == Pace.UNKNOWN:
        # Growing chunks show a slow agent's progress early, and still give a fast one large batches.
        return min(max(start // 3, 4), FAST_CHUNK)
    return SLOW_CHUNK if pace == Pace.SLOW else FAST_CHUNK


def _stream(seed: int, *place: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=place)
