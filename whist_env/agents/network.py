"""The agent that plays with a network."""

import os
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn

from whist_env._support.checks import one_of, real_number
from whist_env._support.files import user_path
from whist_env.agents.base import Pace, Seen, ViewAgent, for_views, whichever
from whist_env.agents.sampling import holding_probabilities
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.legal import legal_masks
from whist_env.engine.record import Floats, Ints, Records
from whist_env.networks.aims import ByScore, checkpoint_for, near_game, score_shown
from whist_env.networks.protocol import DivergedError, ViewPositions, device_of, log_chances, padded, run
from whist_env.networks.suits import Suits
from whist_env.networks.weights import network_of, read_arrays

_CHUNK = 512  # positions a pass: enough to be efficient, and few enough to stay in the cache
_BALANCING_ROUNDS = 20


class NetworkAgent(ViewAgent):
    """Plays the likeliest card, or at a `temperature` above 0 draws one; 1 is the policy as trained.

    `source` is a network, which is put in eval mode, or the path of a checkpoint. One that holds a user's
    own architecture needs `trust`. `aim` is `tricks` or `game`, and matters to a checkpoint that has both.
    """

    pace = Pace.FAST

    def __init__(
        self,
        source: str | os.PathLike[str] | nn.Module,
        seed: int | None = None,
        temperature: float = 0.0,
        trust: bool = False,
        aim: str = "tricks",
    ) -> None:
        self.temperature = real_number("temperature", temperature, 0, 100)
        one_of("trust", trust, (False, True))
        self._early: NetworkAgent | None = None  # who plays until a side is near game
        if isinstance(source, nn.Module):
            self.policy, self.score_shown = source.eval(), score_shown({}, aim)
        else:
            path = checkpoint_for(source, aim)
            metadata, arrays = read_arrays(path)
            self.policy = network_of(metadata, arrays, path, trust)
            self.score_shown = score_shown(metadata.config, aim)
            if path != user_path(source):
                self._early = NetworkAgent(source, trust=trust)
        self.has_belief_head = hasattr(self.policy, "belief_logits") and hasattr(self.policy, "with_hidden")
        # A subclass of Suits may read the observation in its own way, so it has to say so itself.
        self.symmetric_suits = type(self.policy) is Suits or getattr(self.policy, "symmetric_suits", False)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Start the draws afresh."""
        self._rng = np.random.default_rng(seed)

    def module(self) -> nn.Module:
        """All of its play as one network, for observations with `score_shown`."""
        early = self._early
        return self.policy if early is None else ByScore(self.policy, early.policy, early.score_shown)

    def choose(self, views: Records) -> Ints:
        legal = legal_masks(views)
        cards = legal.argmax(axis=1)
        if len(free := np.flatnonzero(legal.sum(axis=1) > 1)):
            scores = self.log_probabilities(views[free])
            if self.temperature:  # a draw for each legal card, in rising order
                noise = self._rng.gumbel(size=(len(free), NUM_RANKS)).astype(np.float32)
                scores += self.temperature * np.take_along_axis(noise, legal[free].cumsum(axis=1) - 1, axis=1)
            cards[free] = scores.argmax(axis=1)
        return np.asarray(cards)

    def _probabilities(self, views: Records) -> Floats:
        """The policy as trained, whatever the temperature."""
        return np.exp(self.log_probabilities(views))

    def beliefs(self, observation: Seen | None = None, *, views: Records | None = None) -> Floats:
        """The chance that the seat 1, 2 or 3 places on holds each card: float32[3, 52], or [n, 3, 52].

        Without a belief head, every layout that fits the play counts alike.
        """
        guess = self._beliefs if self.has_belief_head else holding_probabilities
        return np.asarray(for_views(guess, whichever(observation, views)))

    def log_probabilities(self, views: Records) -> Floats:
        """float32[n, 52] for views of seats on play, and minus infinity for illegal cards."""
        if self._early is None:
            return self._log_probabilities(views)
        found, near = np.zeros((len(views), NUM_CARDS), np.float32), near_game(views)
        found[near] = self._log_probabilities(views[near])
        found[~near] = self._early.log_probabilities(views[~near])
        return found

    @torch.no_grad()
    def _log_probabilities(self, views: Records) -> Floats:
        parts = [np.zeros((0, NUM_CARDS), np.float32)]
        for positions in self._chunks(views):
            logits, legal = run(self.policy, positions)[0], positions.legal
            parts.append(torch.where(legal, logits.float(), -torch.inf).log_softmax(1).cpu().numpy())
        if np.isnan(found := np.concatenate(parts)[: len(views)]).any():
            raise DivergedError("the network gives a legal card no finite score: its training has diverged")
        return found

    @torch.no_grad()
    def _beliefs(self, views: Records) -> Floats:
        parts = [np.zeros((0, 3, NUM_CARDS), np.float32)]
        for positions in self._chunks(views):
            logits = self.policy.belief_logits(run(self.policy, positions)[1])  # type: ignore[operator]
            parts.append((log_chances(logits, positions.possible).exp() * positions.possible).cpu().numpy())
        hand_sizes = views["ranks"][:, None] - np.bitwise_count(views["played"][:, 1:])
        return _balance(np.concatenate(parts)[: len(views)], hand_sizes)

    def positions(self, views: Records) -> ViewPositions:
        """Views as the network is to read them, with the score that it is shown."""
        shown = self.score_shown.in_views(views) if self.score_shown else views
        return ViewPositions(shown, device_of(self.policy))

    def _chunks(self, views: Records) -> Iterator[ViewPositions]:
        if torch.is_autocast_enabled("cpu"):
            views = padded(views, _CHUNK // 16)
        return (self.positions(views[start : start + _CHUNK]) for start in range(0, len(views), _CHUNK))


def _balance(beliefs: Floats, hand_sizes: Ints) -> Floats:
    """Rescale in turn, so that a seat's chances sum to its number of cards and a card's to 1."""
    for _ in range(_BALANCING_ROUNDS):
        beliefs *= (hand_sizes / np.maximum(beliefs.sum(axis=2), 1e-20))[:, :, None]
        beliefs /= np.maximum(beliefs.sum(axis=1, keepdims=True), 1e-20)
    return beliefs
