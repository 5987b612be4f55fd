"""A match in fixed pieces. A piece carries its own seeds, so it plays the same in any process."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from whist_env.agents.base import Agent, Pace
from whist_env.deals import Deal
from whist_env.engine.tables import Tables
from whist_env.evaluation.players import Player
from whist_env.rules import Rules

FAST_CHUNK = 250
SLOW_CHUNK = 1
# A match draws from streams of its own, so that it does not replay what a training run with its seed saw.
_DEAL_STREAM, _AGENT_STREAM = 1, 2


@dataclass(frozen=True)
class Chunk:
    """Some of a match's pairs. `players` are North, East, South and West at each pair's first table."""

    players: tuple[Player, ...]
    pairs: range
    seed: int
    rules: Rules
    deals: Sequence[Deal] | None = None
    keep_boards: bool = False

    def tables(self) -> Tables:
        """Two tables a pair, dealt alike: every first table, then every second."""
        options = {**asdict(self.rules), "reward": "tricks", "illegal_move": "raise"}
        tables = Tables(2 * len(self.pairs), 0, autoreset=False, **options)
        pairs = np.tile(self.pairs, 2)
        tables.reseed(_stream(self.seed, _DEAL_STREAM), table_numbers=pairs)
        tables.skip_to(pairs)  # so that a trump rotation moves on from pair to pair
        tables.reset(deals=None if self.deals is None else [*self.deals] * 2)
        return tables

    def agents(self) -> list[Agent]:
        """An agent for each player. Partners that are one player share an agent, and so a batch."""
        seeds = _stream(self.seed, _AGENT_STREAM, self.pairs.start).generate_state(4) >> 1
        agents: list[Agent] = []
        for seat, player in enumerate(self.players):
            shared = seat >= 2 and player is self.players[seat - 2]
            agents.append(agents[seat - 2] if shared else player.seat(int(seeds[seat]), self.rules.episode))
        return agents


def split(pairs: int, pace: Pace) -> Iterator[range]:
    """The pairs of each chunk. They depend on the slowest agent's kind and on nothing else."""
    start = 0
    while start < pairs:
        stop = min(start + _chunk_size(start, pace), pairs)
        yield range(start, stop)
        start = stop


def _chunk_size(start: int, pace: Pace) -> int:
    if pace == Pace.UNKNOWN:
        # Growing chunks show a slow agent's progress early, and still give a fast one large batches.
        return min(max(start // 3, 4), FAST_CHUNK)
    return SLOW_CHUNK if pace == Pace.SLOW else FAST_CHUNK


def _stream(seed: int, *place: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=place)
