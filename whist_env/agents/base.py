"""What an agent is, and the base of the built-in ones."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from whist_env.engine.decode import decode_views
from whist_env.engine.record import Floats, Ints, Records
from whist_env.engine.tables import Tables
from whist_env.errors import InvalidInputError


class Pace(IntEnum):
    """How quickly an agent plays, as its attribute `pace` declares. No clock judges it, so matches repeat."""

    FAST = 0
    UNKNOWN = 1
    SLOW = 2


@runtime_checkable
class Agent(Protocol):
    """A player. It keeps no memory of a table, so a batch may mix tables and seats."""

    def act(self, observation: Mapping[str, Any]) -> Any:
        """A card for one observation, or an array of cards, int[n], for a batch."""


class ViewAgent(ABC):
    """An agent that reads the engine's views, which hold just what an observation does."""

    pace = Pace.UNKNOWN

    @abstractmethod
    def choose(self, views: Records) -> Ints:
        """A legal card, int[n], for each view, TABLE[n], of a seat on play."""

    def probabilities(self, views: Records) -> Floats:
        """How strongly the agent prefers each card, float32[n, 52]. By default, 1 for its choice."""
        return np.eye(52, dtype=np.float32)[self.choose(views)]

    def act(self, observation: Mapping[str, Any]) -> Any:
        """A card for one observation, or an array of cards, int[n], for a batch."""
        views = decode_views(observation)
        on_play = (views["turn"] == 0) & (views["ply"] < 52)
        if on_play.all():
            cards = self.choose(views) if len(views) else np.zeros(0, np.int64)
        else:
            cards = _placeholders(observation, on_play)
            if on_play.any():
                cards[on_play] = self.choose(views[on_play])
        values = observation["observation"] if isinstance(observation, Mapping) else observation
        return int(cards[0]) if np.ndim(values) == 1 else cards


def _placeholders(observation: Mapping[str, Any], on_play: Any) -> Ints:
    """Parallel and vector environments ask idle seats for a card too, and mark one in the mask."""
    given = isinstance(observation, Mapping) and "action_mask" in observation
    masks = np.reshape(observation["action_mask"], (-1, 52)) if given else np.zeros((len(on_play), 52))
    if not (usable := on_play | masks.any(axis=1)).all():
        raise InvalidInputError(f"observation {np.argmin(usable)} has no legal card: its seat is not on play")
    return np.asarray(masks.argmax(axis=1))


def cards_for(agent: Agent, tables: Tables, rows: ArrayLike | None = None) -> Any:
    """The agent's cards, int[n], for the seats on play at unfinished tables.

    A `ViewAgent` is spared the encoding and decoding of observations, unless it has its own `act`.
    """
    if isinstance(agent, ViewAgent) and type(agent).act is ViewAgent.act:
        return agent.choose(tables.views(rows=rows))
    return agent.act(tables.observe(rows=rows))
