"""A side of a match: two partners."""

from collections.abc import Sequence
from typing import TypeAlias

from whist_env.agents.base import Agent
from whist_env.agents.player import Player
from whist_env.agents.spec import AgentLike
from whist_env.errors import AgentError

SideLike: TypeAlias = AgentLike | Player | Sequence[AgentLike | Player]
Side: TypeAlias = tuple[Player, Player]


def side_of(given: SideLike) -> Side:
    """A partnership from one agent, or from a pair of them."""
    if not isinstance(given, list | tuple) or isinstance(given, Agent):
        return (player := Player.of(given)), player  # type: ignore[arg-type]
    if len(given) != 2:
        raise AgentError(f"a side is one agent or a pair of partners, not {len(given)} agents")
    first, second = given
    same = first is second or (isinstance(first, str) and first == second)
    return (player := Player.of(first)), player if same else Player.of(second)


def side_label(side: Side) -> str:
    """`champion`, or `champion + heuristic` for a mixed partnership."""
    return " + ".join(dict.fromkeys(player.label for player in side))
