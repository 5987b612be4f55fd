"""What an agent is, the base class of the built-in ones, and the simplest of those."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, Protocol, TypeAlias, cast, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from whist_env._support.checks import as_array
from whist_env.cards import NUM_CARDS
from whist_env.engine.batch import legal_masks, random_cards
from whist_env.engine.observation import decode_views
from whist_env.engine.record import TABLE, Floats, Ints, Records, in_play
from whist_env.errors import InvalidInputError

# One observation or a batch, as the dict or its array; or the engine's views, TABLE[n].
Seen: TypeAlias = Mapping[str, Any] | NDArray[Any]
# Arrays or tensors with a leading axis of n, or tuples, lists and dicts of them.
Memory: TypeAlias = Any

CERTAIN = np.eye(NUM_CARDS, dtype=np.float32)  # row c gives card c a probability of 1


class Pace(IntEnum):
    """How quickly an agent plays, as its attribute `pace` declares. Matches size their batches by it."""

    FAST = 0
    UNKNOWN = 1
    SLOW = 2


@runtime_checkable
class Agent(Protocol):
    """A player. It keeps no state about any table, so one batch may mix tables and seats.

    `act` is all that it needs. It may also have the members below. An attribute that has one of these names
    and another type is left alone.

    Attributes:
        recall (str): `"deal"`, the default, or `"last_trick"`. Every seat shows it this kind of observation.
        reseed (Callable): `reseed(seed)` restarts its random choices. A match can use several processes only
            if a named agent has this method, so define it even if it does nothing.
        close (Callable): `close()` is called when an agent that was given by name leaves its seat.
        probabilities (Callable): `probabilities(observation)` returns float32[n, 52], for hints, reviews,
            search and exploitability. With memory, it takes `(observation, memory)` and returns
            `(probabilities, memory)`. The built-in agents have it, apart from `oracle`. A network gives its
            policy as trained, whatever its temperature, and a rule-based player gives 1 to its card.
        beliefs (Callable): `beliefs(observation)` returns float32[n, 3, 52], the probability that the seat 1,
            2 or 3 places to the left holds each card. Networks and search have it. Without it, all deals that
            fit the play count as equally likely.
        temperature (float): The temperature at which it samples from its `probabilities`.
        stateless (bool): On its class, promises that it keeps nothing between calls, so that one instance can
            play every seat.
        pace (Pace): How quickly it plays. Matches choose their batch size by it.
        concurrency (int): How many duplicate deals to play at once, for an agent that waits for a server. The
            match then stays in one process.
        counters (collections.Counter): Running totals, such as tokens used, which results record.
        details (dict): Fixed facts, which results record.
        needs_full_pack (bool): Refuses small packs.
        symmetric_suits (bool): Promises that it treats all suits alike, which speeds up exploitability.
        calls_solver (bool): Gives it a process of its own at the browser table.
    """

    def act(self, observation: Mapping[str, Any]) -> Any:
        """Choose a card for each seat on play.

        Args:
            observation: A dict with `observation`, float32[n, 465], and `action_mask`, int8[n, 52].

        Returns:
            The cards, int[n]. The built-in agents also take one observation with no batch axis, and then
            return one `int`.
        """


class AgentWithMemory(Protocol):
    """A player that remembers. The caller keeps one memory for each table and seat."""

    def initial_memory(self, n: int) -> Memory:
        """Make the memory of `n` seats at the start of an episode.

        Args:
            n: The number of seats.

        Returns:
            NumPy or JAX arrays or torch tensors with a leading axis of `n`, or tuples and dicts of them.
        """

    def act(self, observation: Mapping[str, Any], memory: Memory) -> tuple[Any, Memory]:
        """Take one turn for each seat. It is called once at every turn, even if only one card is legal.

        Args:
            observation: A dict with `observation`, float32[n, 465], and `action_mask`, int8[n, 52].
            memory: Row `i` is what this method returned at the previous turn of the seat in row `i`.

        Returns:
            The cards, int[n], and the new memory, with the same structure and shapes.
        """


class ViewAgent(ABC):
    """An agent that reads the engine's views, which hold exactly what an observation does."""

    pace = Pace.UNKNOWN
    recall = "deal"

    @abstractmethod
    def choose(self, views: Records) -> Ints:
        """A legal card, int[n], for each view, TABLE[n], of a seat on play."""

    def probabilities(self, observation: Seen) -> Floats:
        """Say how strongly the agent prefers each card.

        Args:
            observation: One observation or a batch of n, as the dict or as its array.

        Returns:
            float32[52] or [n, 52], with 0 for illegal cards. A rule-based player gives 1 to its card.
        """
        return cast(Floats, for_views(self._probabilities, observation, CERTAIN, self.recall))

    def _probabilities(self, views: Records) -> Floats:
        return CERTAIN[self.choose(views)]

    def act(self, observation: Mapping[str, Any]) -> Any:
        """Choose a card for one observation, or an array of cards, int[n], for a batch."""
        cards = for_views(self.choose, observation, np.arange(NUM_CARDS), self.recall)
        return cards if np.ndim(cards) else int(cards)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, recall={self.recall!r}>"


class SamplingAgent(ViewAgent):
    """An agent that makes random choices, all of them with its generator `rng`."""

    def __init__(self, seed: int | None = None) -> None:
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Restart the random choices.

        Args:
            seed: The new seed, or `None` for an unpredictable one.
        """
        self.rng = np.random.default_rng(seed)


def for_views(
    answer: Callable[[Records], Any],
    seen: Seen,
    idle: NDArray[Any] | None = None,
    recall: str | None = "deal",
) -> Any:
    """`answer(views)` for a batch of observations or views, or its only row for one observation.

    Parallel and vector environments ask idle seats too, and mark one card in their mask. Given `idle`, which
    has an answer for each card, those seats get that card's, a finished table gets card 0's, and only
    the seats on play are put to `answer`.
    """
    views = views_of(seen, recall)
    on_play = (views["turn"] == 0) & in_play(views)
    if idle is None or (len(views) and on_play.all()):
        answers = answer(views)
    else:
        answers = idle[_placeholders(seen, on_play | ~in_play(views))]
        if on_play.any():
            answers[on_play] = answer(views[on_play])
    return answers[0] if is_single(seen) else answers


def views_of(seen: Seen, recall: str | None = "deal") -> Records:
    """The views, TABLE[n], of one observation or a batch. Views are returned as they are."""
    return cast(Records, seen) if _is_views(seen) else decode_views(seen, recall)


def is_single(seen: Seen) -> bool:
    """Whether it is one observation with no batch axis."""
    values = seen["observation"] if isinstance(seen, Mapping) else seen
    return not _is_views(seen) and as_array(values).ndim == 1


def _is_views(seen: Seen) -> bool:
    return isinstance(seen, np.ndarray) and seen.dtype == TABLE


def _placeholders(seen: Seen, on_play: Any) -> Ints:
    if isinstance(seen, Mapping) and "action_mask" in seen:
        masks = as_array(seen["action_mask"]).reshape(-1, NUM_CARDS)
    else:
        masks = np.zeros((len(on_play), NUM_CARDS))
    if not (usable := on_play | masks.any(axis=1)).all():
        raise InvalidInputError(f"observation {np.argmin(usable)} has no legal card: its seat is not on play")
    return np.asarray(masks.argmax(axis=1))


class RandomAgent(SamplingAgent):
    """Plays each legal card with the same probability."""

    pace = Pace.FAST
    symmetric_suits = True

    def choose(self, views: Records) -> Ints:
        return random_cards(views, self.rng.random(len(views)))

    def _probabilities(self, views: Records) -> Floats:
        legal = legal_masks(views).astype(np.float32)
        return np.asarray(legal / legal.sum(axis=1, keepdims=True))
