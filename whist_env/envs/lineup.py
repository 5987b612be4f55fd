"""The agents that fill the seats around a learner."""

import os
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from whist_env.agents.base import Agent
from whist_env.agents.loading import AgentLike, load_agent
from whist_env.errors import AgentError

Pool: TypeAlias = AgentLike | Sequence[AgentLike]

DEFAULT_AGENT = "heuristic-v1"


class Member(NamedTuple):
    """An agent, and the name or object that it came from."""

    source: AgentLike
    agent: Agent


class Lineup:
    """A pool of partners and a pool of opponents, as numbers into `members`.

    An agent that is listed twice has one number, so that it plays all of its tables in one batch.
    """

    def __init__(self, partner: Pool, opponents: Pool) -> None:
        self._rng = np.random.default_rng()
        self._pools: dict[str, list[Member]] = {}
        self._load({"partner": partner, "opponents": opponents})

    def change(self, partner: Pool | None, opponents: Pool | None) -> None:
        """Replace the pools that are given. If it raises, neither has changed."""
        pools = {"partner": partner, "opponents": opponents}
        self._load({role: pool for role, pool in pools.items() if pool is not None})

    def reseed(self, seed: int | Sequence[int]) -> None:
        """Load the named agents afresh, since a name is the one way to give an agent a seed."""
        self._rng = np.random.default_rng(seed)
        self._load({role: [member.source for member in pool] for role, pool in self._pools.items()})

    def _load(self, pools: dict[str, Pool]) -> None:
        loaded: dict[Hashable, Member] = {}
        self._pools |= {
            role: [self._member(source, loaded) for source in _sources(role, pool)]
            for role, pool in pools.items()
        }
        partners, opponents = self._pools["partner"], self._pools["opponents"]
        self.members = list({id(member.agent): member for member in partners + opponents}.values())
        numbers = {id(member.agent): number for number, member in enumerate(self.members)}
        self.partners = np.array([numbers[id(member.agent)] for member in partners])
        self.opponents = np.array([numbers[id(member.agent)] for member in opponents])

    def _member(self, source: AgentLike, loaded: dict[Hashable, Member]) -> Member:
        key = os.fspath(source) if isinstance(source, str | os.PathLike) else id(source)
        if key not in loaded:
            agent = load_agent(source, seed=int(self._rng.integers(2**31)))
            if getattr(agent, "sees_hidden_cards", False):
                raise AgentError(f"{source!r} sees the hidden cards, so it plays only in evaluation")
            loaded[key] = Member(source, agent)
        return loaded[key]


def _sources(role: str, pool: Pool) -> Sequence[AgentLike]:
    if isinstance(pool, str) or not isinstance(pool, Sequence):
        return [pool]
    if not pool:
        raise AgentError(f"{role} is an empty pool: give at least one agent")
    return pool
