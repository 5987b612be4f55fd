"""The agents that fill the seats around a learner."""

import os
from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np

from whist_env.agents.player import Player, SeatedPlayer
from whist_env.agents.referee import Referee
from whist_env.agents.spec import AgentLike
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError

Pool: TypeAlias = AgentLike | Sequence[AgentLike]
_Members: TypeAlias = list[tuple[AgentLike, SeatedPlayer]]

DEFAULT_AGENT = "heuristic-v1"


class Lineup:
    """A pool of partners and a pool of opponents, as the numbers that `referee` knows them by.

    An agent that is listed twice has one number, so that it plays all of its tables in one batch.
    """

    def __init__(self, tables: Tables, partner: Pool, opponents: Pool) -> None:
        self.referee = Referee(tables, [])
        self._rng, self.is_seeded = np.random.default_rng(), False
        self._pools: dict[str, _Members] = {}
        self._load({"partner": partner, "opponents": opponents})

    def change(self, partner: Pool | None, opponents: Pool | None) -> None:
        """Replace the pools that are given. If it raises, neither has changed."""
        pools = {"partner": partner, "opponents": opponents}
        self._load({role: pool for role, pool in pools.items() if pool is not None})

    def reseed(self, seed: int | Sequence[int] | None) -> None:
        """Seed the agents that came by name. One without a `reseed` method has to be loaded again."""
        self._rng, self.is_seeded = np.random.default_rng(seed), True
        for seated in self.referee.players:
            seated.reseed(self._next_seed(), reload=True)

    def _load(self, pools: dict[str, Pool]) -> None:
        sources = {role: _sources(role, pool) for role, pool in pools.items()}
        # An object that stays keeps its memories. A name is loaded again, as its file may have changed.
        kept: dict[Hashable, SeatedPlayer] = {
            id(one): seated for pool in self._pools.values() for one, seated in pool
        }
        distinct = {_key(one): one for pool in sources.values() for one in pool}
        known = {
            key: kept.get(key) or Player.of(one).seat(self._next_seed()) for key, one in distinct.items()
        }
        loaded = self._pools | {
            role: [(one, known[_key(one)]) for one in pool] for role, pool in sources.items()
        }
        partners, opponents = ([seated for _, seated in loaded[role]] for role in ("partner", "opponents"))
        self.referee.reseat(players := list(dict.fromkeys(partners + opponents)))
        self._pools = loaded
        self.partners, self.opponents = (
            np.array([*map(players.index, pool)]) for pool in (partners, opponents)
        )

    def _next_seed(self) -> int:
        return int(self._rng.integers(2**31))


def _key(source: AgentLike) -> Hashable:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else id(source)


def _sources(role: str, pool: Pool) -> Sequence[AgentLike]:
    if isinstance(pool, str) or not isinstance(pool, Sequence):
        return [pool]
    if not pool:
        raise AgentError(f"{role} is an empty pool: give at least one agent")
    return pool
