"""Agents that play by a policy's logits, whichever library computes them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whist_env._support.checks import as_array, real_number
from whist_env.agents.base import Pace, ViewAgent
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.decode import decode_views
from whist_env.engine.legal import legal_masks, observations
from whist_env.engine.record import Floats, Ints, Masks, Records, in_play
from whist_env.errors import AgentError, InvalidInputError

Memory: TypeAlias = tuple[NDArray[Any], ...]

_ROUNDING = 2e-5  # by which builds of torch and ONNX Runtime may differ in a log-probability


class Policy(Protocol):
    """A policy on NumPy arrays. One without memory has an empty tuple for it."""

    def initial_memory(self, n: int) -> Memory:
        """The memory of `n` seats at the start of an episode."""

    def __call__(self, observation: Floats, mask: Masks, memory: Memory) -> tuple[Floats, Memory]:
        """Logits, float32[n, 52], and the next memory."""


class _Sampling:
    """Plays the likeliest card, or draws one at a temperature above 0."""

    pace = Pace.FAST
    stateless = True

    def __init__(self, name: str, seed: int | None, temperature: float, recall: str) -> None:
        self._name, self.recall = name, recall
        self.temperature = real_number("temperature", temperature, 0, 100)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Restart the random draws from this seed."""
        self._rng = np.random.default_rng(seed)

    def _pick(self, log_probabilities: Floats, legal: Masks) -> Ints:
        if self.temperature:  # a draw for each legal card, in rising order
            noise = self._rng.gumbel(size=(len(legal), NUM_RANKS)).astype(np.float32)
            log_probabilities += self.temperature * np.take_along_axis(
                noise, legal.cumsum(axis=1) - 1, axis=1
            )
        elif self.recall != "deal":
            # With tricks forgotten, two suits often look alike. Rounding must not choose between them.
            best = log_probabilities.max(axis=1, keepdims=True)
            return np.asarray((log_probabilities >= best - _ROUNDING).argmax(axis=1))
        return np.asarray(log_probabilities.argmax(axis=1))

    def __repr__(self) -> str:
        temperature = f", temperature={self.temperature:g}" if self.temperature else ""
        return f"{type(self).__name__}({self._name!r}{temperature})"


class PolicyAgent(_Sampling, ViewAgent):
    """The base of the agents whose policy has no memory."""

    @abstractmethod
    def log_probabilities(self, views: Records) -> Floats:
        """float32[n, 52] for the views of seats on play, with minus infinity for illegal cards."""

    def choose(self, views: Records) -> Ints:
        legal = legal_masks(views)
        cards = legal.argmax(axis=1)
        if len(free := np.flatnonzero(legal.sum(axis=1) > 1)):
            cards[free] = self._pick(self.log_probabilities(views[free]), legal[free])
        return np.asarray(cards)

    def _probabilities(self, views: Records) -> Floats:
        """The policy as trained, whatever the temperature."""
        return np.exp(self.log_probabilities(views))


class RecurrentAgent(_Sampling):
    """Plays a policy that has memory: a recurrent checkpoint, ONNX file or SB3 zip."""

    def __init__(self, policy: Policy, name: str, seed: int | None, temperature: float, recall: str) -> None:
        super().__init__(name, seed, temperature, recall)
        self.policy = policy

    def initial_memory(self, n: int) -> Memory:
        """The memory of `n` seats at the start of an episode: a tuple of arrays whose first axis is `n`."""
        return self.policy.initial_memory(n)

    def act(self, observation: Mapping[str, Any], memory: Memory | None = None) -> tuple[Any, Memory]:
        """Choose cards. Call this once at every turn of a seat, even when only one card is legal.

        Args:
            observation: One observation, or a batch of n.
            memory: What `initial_memory` or the previous call returned for these seats.

        Returns:
            A card, or cards as int[n], and the next memory. A seat that is not on play keeps its memory.
        """
        found, memory = self._step(observation, memory)
        cards = self._pick(found, np.isfinite(found).astype(np.int8))
        return int(cards[0]) if _is_single(observation) else cards, memory

    def probabilities(
        self, observation: Mapping[str, Any], memory: Memory | None = None
    ) -> tuple[Floats, Memory]:
        """Like `act`, but gives the probability of each card, float32[52] or [n, 52], in place of a card."""
        found, memory = self._step(observation, memory)
        return np.exp(found[0] if _is_single(observation) else found), memory

    def _step(self, observation: Mapping[str, Any], memory: Memory | None) -> tuple[Floats, Memory]:
        views = decode_views(observation, self.recall)
        if not isinstance(memory, tuple) or any(np.shape(part)[:1] != (len(views),) for part in memory):
            raise InvalidInputError(
                f"{self._name} has memory: call act(observation, memory) with the memory of these "
                f"{len(views)} seats, starting from initial_memory({len(views)})"
            )
        found, memory = np.full((len(views), NUM_CARDS), -np.inf, np.float32), tuple(map(np.array, memory))
        on_play = (views["turn"] == 0) & in_play(views)
        if not on_play.all():  # parallel environments ask idle seats too, and mark one card for them
            marked = as_array(observation["action_mask"]).reshape(-1, NUM_CARDS).argmax(axis=1)
            found[np.arange(len(views)), marked] = 0
        if on_play.any():
            values, mask = observations(views[on_play]).values()
            logits, changed = self.policy(values, mask, tuple(part[on_play] for part in memory))
            found[on_play] = log_softmax(logits, mask, self._name)
            for part, new in zip(memory, changed, strict=True):
                part[on_play] = new
        return found, memory


def log_softmax(logits: Floats, mask: Masks, name: str) -> Floats:
    """Log-probabilities over the legal cards, float32[n, 52]."""
    scores = np.where(mask > 0, logits, -np.inf).astype(np.float32)
    if not np.isfinite(best := scores.max(axis=1, keepdims=True)).all():
        raise AgentError(f"{name} gives a legal card no finite score: its training has diverged")
    scores -= best
    return np.asarray(scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)))


def _is_single(observation: Any) -> bool:
    return as_array(observation["observation"] if isinstance(observation, Mapping) else observation).ndim == 1
