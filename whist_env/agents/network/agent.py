"""The agent that plays with a network."""

import os
from collections.abc import Iterator

import numpy as np
import torch

from whist_env.agents.base import Pace, ViewAgent
from whist_env.agents.network.features.actor import encode
from whist_env.agents.network.features.holders import possible_holders
from whist_env.agents.network.model import Inputs, Policy
from whist_env.agents.network.weights import load_policy
from whist_env.checks import real_number
from whist_env.engine.legal import legal_masks
from whist_env.engine.record import Floats, Ints, Records

_CHUNK = 512  # positions a pass: enough to be efficient, and few enough to stay in the cache
_BALANCING_ROUNDS = 20


class NetworkAgent(ViewAgent):
    """Plays the likeliest card, or at a `temperature` above 0 draws one; 1 is the policy as trained."""

    pace = Pace.FAST

    def __init__(
        self, source: str | os.PathLike[str] | Policy, seed: int | None = None, temperature: float = 0.0
    ) -> None:
        self.temperature = real_number("temperature", temperature, 0, 100)
        self.policy = source if isinstance(source, Policy) else load_policy(source)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Start the draws afresh."""
        self._rng = np.random.default_rng(seed)

    def choose(self, views: Records) -> Ints:
        legal = legal_masks(views)
        cards = legal.argmax(axis=1)
        if len(free := np.flatnonzero(legal.sum(axis=1) > 1)):
            slots, scores = self.slot_log_probabilities(views[free])
            if self.temperature:
                scores = scores + self.temperature * self._rng.gumbel(size=scores.shape).astype(np.float32)
            cards[free] = slots[np.arange(len(free)), scores.argmax(axis=1)]
        return np.asarray(cards)

    def probabilities(self, views: Records) -> Floats:
        slots, log_probabilities = self.slot_log_probabilities(views)
        probabilities = np.zeros((len(views), 53), np.float32)  # empty slots land in the last column
        np.put_along_axis(probabilities, slots, np.exp(log_probabilities), axis=1)
        return probabilities[:, :52].copy()

    @torch.no_grad()
    def slot_log_probabilities(self, views: Records) -> tuple[Ints, Floats]:
        """The legal cards, int[n, 13], rising and padded with -1, and their log-probabilities."""
        passes = [(inputs.cards, self.policy(inputs)[0]) for _, inputs in self._chunks(views)]
        cards, log_probabilities = (torch.cat(parts).cpu().numpy() for parts in zip(*passes, strict=True))
        return cards, log_probabilities

    @torch.no_grad()
    def beliefs(self, views: Records) -> Floats:
        """The chance that the seat 1, 2 or 3 places on holds each unseen card, float32[n, 3, 52]."""
        parts = []
        for chunk, inputs in self._chunks(views):
            possible = torch.from_numpy(possible_holders(chunk)).to(self.policy.device)
            parts.append(self.policy.log_beliefs(self.policy(inputs)[1], possible).exp() * possible)
        return _balance(torch.cat(parts).cpu().numpy(), 13 - np.bitwise_count(views["played"][:, 1:]))

    def _chunks(self, views: Records) -> Iterator[tuple[Records, Inputs]]:
        for start in range(0, max(len(views), 1), _CHUNK):
            chunk = views[start : start + _CHUNK]
            yield chunk, Inputs.of(encode(chunk), self.policy.device)


def _balance(beliefs: Floats, hand_sizes: Ints) -> Floats:
    """Rescale in turn, so that a seat's chances sum to its number of cards and a card's to 1."""
    for _ in range(_BALANCING_ROUNDS):
        beliefs *= (hand_sizes / np.maximum(beliefs.sum(axis=2), 1e-20))[:, :, None]
        beliefs /= np.maximum(beliefs.sum(axis=1, keepdims=True), 1e-20)
    return beliefs
