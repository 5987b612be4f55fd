"""The agents that fill the seats around a learner."""

import os
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from whist_env.agents.base import Agent
from whist_env.agents.loading import AgentLike, for_episode, load_agent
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

    def __init__(self, partner: Pool, opponents: Pool, episode: str = "deal") -> None:
        self._episode = episode
        self._rng, self.is_seeded = np.random.default_rng(), False
        self._pools: dict[str, list[Member]] = {}
        self._load({"partner": partner, "opponents": opponents}, {})

    def change(self, partner: Pool | None, opponents: Pool | None) -> None:
        """Replace the pools that are given. If it raises, neither has changed."""
        pools = {"partner": partner, "opponents": opponents}
        self._load({role: pool for role, pool in pools.items() if pool is not None}, {})

    def reseed(self, seed: int | Sequence[int] | None) -> None:
        """Seed the agents that came by name. One without a `reseed` method has to be loaded again."""
        self._rng, self.is_seeded = np.random.default_rng(seed), True
        kept = {_key(member.source): member for member in self.members if hasattr(member.agent, "reseed")}
        self._load({role: [member.source for member in pool] for role, pool in self._pools.items()}, kept)

    def _load(self, pools: dict[str, Pool], kept: dict[Hashable, Member]) -> None:
        sources = {role: _sources(role, pool) for role, pool in pools.items()}
        distinct = {_key(source): source for pool in sources.values() for source in pool}
        loaded = {key: self._member(source, kept.get(key)) for key, source in distinct.items()}
        self._pools |= {role: [loaded[_key(source)] for source in pool] for role, pool in sources.items()}
        partners, opponents = self._pools["partner"], self._pools["opponents"]
        self.members = list({id(member.agent): member for member in partners + opponents}.values())
        self.named_agents = [(_name(source), agent) for source, agent in self.members]
        numbers = {id(member.agent): number for number, member in enumerate(self.members)}
        self.partners = np.array([numbers[id(member.agent)] for member in partners])
        self.opponents = np.array([numbers[id(member.agent)] for member in opponents])

    def _member(self, source: AgentLike, kept: Member | None) -> Member:
        seed = int(self._rng.integers(2**31))
        if kept is not None and kept.agent is not source:
            kept.agent.reseed(seed)  # type: ignore[attr-defined]
            return kept
        agent = load_agent(for_episode(source, self._episode), seed=seed)
        if getattr(agent, "sees_hidden_cards", False):
            raise AgentError(f"{source!r} sees the hidden cards, so it plays only in evaluation")
        return Member(source, agent)


def _key(source: AgentLike) -> Hashable:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else id(source)


def _name(source: AgentLike) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else type(source).__name__


def _sources(role: str, pool: Pool) -> Sequence[AgentLike]:
    if isinstance(pool, str) or not isinstance(pool, Sequence):
        return [pool]
    if not pool:
        raise AgentError(f"{role} is an empty pool: give at least one agent")
    return pool
