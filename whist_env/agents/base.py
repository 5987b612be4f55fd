"""What an agent is, and the base of the built-in ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, Protocol, TypeAlias, TypeGuard, cast, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whist_env._support.checks import as_array
from whist_env.cards import NUM_CARDS
from whist_env.engine.decode import decode_views
from whist_env.engine.record import TABLE, Floats, Ints, Records, in_play
from whist_env.engine.tables import Tables
from whist_env.errors import InvalidInputError

# One observation or a batch, as the dict or its array; or the engine's views, TABLE[n].
Seen: TypeAlias = Mapping[str, Any] | NDArray[Any]

_CERTAIN = np.eye(NUM_CARDS, dtype=np.float32)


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

    def probabilities(self, observation: Seen | None = None, *, views: Records | None = None) -> Floats:
        """How strongly the agent prefers each card: float32[52], or [n, 52]. By default, 1 for its choice."""
        return cast(Floats, for_views(self._probabilities, whichever(observation, views), _CERTAIN))

    def _probabilities(self, views: Records) -> Floats:
        return _CERTAIN[self.choose(views)]

    def act(self, observation: Mapping[str, Any]) -> Any:
        """A card for one observation, or an array of cards, int[n], for a batch."""
        cards = for_views(self.choose, observation, np.arange(NUM_CARDS))
        return cards if np.ndim(cards) else int(cards)


def for_views(answer: Callable[[Records], Any], seen: Seen, idle: NDArray[Any] | None = None) -> Any:
    """`answer(views)` for a batch of observations or views, or its only row for one observation.

    Parallel and vector environments ask idle seats too, and mark one card in their mask. Given `idle`, which
    has an answer for each card, those seats get that card's, a finished table gets card 0's, and only
    the seats on play are put to `answer`.
    """
    is_views = isinstance(seen, np.ndarray) and seen.dtype == TABLE
    views = cast(Records, seen) if is_views else decode_views(seen)
    on_play = (views["turn"] == 0) & in_play(views)
    if idle is None or (len(views) and on_play.all()):
        answers = answer(views)
    else:
        answers = idle[_placeholders(seen, on_play | ~in_play(views))]
        if on_play.any():
            answers[on_play] = answer(views[on_play])
    is_single = (
        not is_views and as_array(seen["observation"] if isinstance(seen, Mapping) else seen).ndim == 1
    )
    return answers[0] if is_single else answers


def whichever(observation: Seen | None, views: Records | None) -> Seen:
    """The one argument of `probabilities` and `beliefs`, which programs pass under either name."""
    if (observation is None) == (views is None):
        raise InvalidInputError("give exactly one of `observation` and `views`")
    return cast(Seen, views if observation is None else observation)


def _placeholders(seen: Seen, on_play: Any) -> Ints:
    if isinstance(seen, Mapping) and "action_mask" in seen:
        masks = as_array(seen["action_mask"]).reshape(-1, NUM_CARDS)
    else:
        masks = np.zeros((len(on_play), NUM_CARDS))
    if not (usable := on_play | masks.any(axis=1)).all():
        raise InvalidInputError(f"observation {np.argmin(usable)} has no legal card: its seat is not on play")
    return np.asarray(masks.argmax(axis=1))


def reads_views(agent: Agent) -> TypeGuard[ViewAgent]:
    """Whether it can be spared the encoding and decoding of observations, since `act` is not its own."""
    return isinstance(agent, ViewAgent) and type(agent).act is ViewAgent.act


def cards_for(agent: Agent, tables: Tables, rows: ArrayLike | None = None) -> Any:
    """The agent's cards, int[n], for the seats on play at unfinished tables."""
    if reads_views(agent):
        return agent.choose(tables.views(rows=rows))
    return agent.act(tables.observe(rows=rows))
