"""A player is an agent with its name and traits. Seating a player makes the instances that hold the cards."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from whist_env.agents.spec import AgentLike, Spec, load_agent
from whist_env.agents.traits import Traits
from whist_env.agents.watchdog import Watchdog
from whist_env.cards import NUM_RANKS, Seat
from whist_env.errors import AgentError, WhistError

OPEN_MARK = "(sees hidden cards)"


@dataclass(frozen=True)
class Player:
    """It has a `spec` if it was given by name, and otherwise the `agent` object that was given."""

    name: str
    traits: Traits
    spec: Spec | None = field(default=None, compare=False, repr=False)
    agent: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, given: "AgentLike | Spec | Player", name: str | None = None) -> "Player":
        """Load an agent once, to read its traits and so that a bad name fails before any card is played."""
        if isinstance(given, Player):
            return given
        if isinstance(given, str | os.PathLike):
            return cls.of(Spec.parse(given), name or os.fspath(given))
        if isinstance(given, Spec):
            name = name or given.fixed_name
            return cls(name, Traits.of(_load(given, name, 0)), given)
        return cls(name or type(given).__name__, Traits.of(load_agent(given)), agent=given)

    @cached_property
    def label(self) -> str:
        """The name as every output shows it."""
        return label(printable(self.name), self.traits.sees_hidden_cards)

    @property
    def portable(self) -> bool:
        """Whether another process may load this agent."""
        return self.spec is not None and "__main__:" not in self.spec.name and not self.traits.concurrency

    @property
    def is_users(self) -> bool:
        """Whether it is a user's code, given by name. Such an agent may keep anything between calls."""
        return self.spec is not None and self.spec.runs_code

    def check(self, ranks: int = NUM_RANKS, open_hands: bool = False) -> None:
        """Raise if it cannot play this pack, or if it sees hidden cards where that is not allowed."""
        if self.traits.sees_hidden_cards and not open_hands:
            raise AgentError(f"{printable(self.name)} sees hidden cards, so only evaluation can seat it")
        if self.traits.needs_full_pack and ranks != NUM_RANKS:
            raise AgentError(f"{printable(self.name)} needs the full pack, and cannot play ranks={ranks}")

    def seat(self, seed: int | None = 0) -> "SeatedPlayer":
        """Make the player ready for a referee."""
        return SeatedPlayer(self, seed)

    def to_dict(self) -> dict[str, Any]:
        """What a result records about the player."""
        weights = {"weights": self.spec.digest} if self.spec and self.spec.digest else {}
        return {
            "name": printable(self.name),
            "sees_hidden_cards": self.traits.sees_hidden_cards,
            "recall": self.traits.recall,
            **weights,
            **({"details": dict(self.traits.details)} if self.traits.details else {}),
        }


class SeatedPlayer:
    """A player's instances, each loaded when it is first needed and then kept.

    A user's named agent gets one instance for each of North, East, South and West, so that none is ever shown
    two hands of one deal. Any other agent has a single instance.
    """

    def __init__(self, player: Player, seed: int | None = 0) -> None:
        self.player, self.traits, self._seed = player, player.traits, seed
        self.one_for_each_seat = player.is_users and not player.traits.stateless
        self._instances: dict[Seat, Any] = {0: player.agent} if player.spec is None else {}

    def agent(self, seat: Seat = 0) -> Any:
        """The instance that plays this seat."""
        seat = seat if self.one_for_each_seat else 0
        if seat not in self._instances:
            assert self.player.spec
            self._instances[seat] = _load(self.player.spec, self.player.name, self._seed_at(seat))
        return self._instances[seat]

    def reseed(self, seed: int | None, reload: bool = False) -> None:
        """Seed a named agent again. One that has no `reseed` method is left alone, unless `reload` is set."""
        self._seed = seed
        if self.player.spec and self.traits.can_reseed:
            for seat, agent in self._instances.items():
                agent.reseed(self._seed_at(seat))
        elif self.player.is_users and reload:
            self._instances.clear()

    def counters(self) -> Counter[str]:
        """The sum of the instances' `counters`, if they have any."""
        return summed(one.counters for one in self._instances.values() if self.traits.has_counters)

    def to_dict(self) -> dict[str, Any]:
        """What a result records about the player, with its counters so far."""
        return self.player.to_dict() | ({"counters": dict(counters)} if (counters := self.counters()) else {})

    def _seed_at(self, seat: Seat) -> int | None:
        return None if self._seed is None else self._seed ^ seat


def summed(counters: Iterable[Counter[str]]) -> Counter[str]:
    """The sum of some counters. Unlike `+`, it keeps counts of zero."""
    total = Counter[str]()
    for counter in counters:
        total.update(counter)
    return total


def label(name: str, sees_hidden_cards: bool) -> str:
    """A name, marked if the agent is not a fair player."""
    return f"{name} {OPEN_MARK}" if sees_hidden_cards else name


def printable(name: str) -> str:
    """A file's name may hold control codes or stray bytes. They are written as escapes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)


def _load(spec: Spec, name: str, seed: int | None) -> Any:
    try:
        with Watchdog(f"{printable(name)} to load"):
            return spec.load(seed)
    except WhistError:
        raise
    except Exception as error:
        raise AgentError(f"cannot load {name!r}: {type(error).__name__}: {error}") from error
