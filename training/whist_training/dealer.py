"""A supply of minibatches: played on demand, or by a thread that keeps one batch ahead."""

import copy
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch

from whist_env.agents.network.agent import NetworkAgent
from whist_training.config import Config
from whist_training.learner import Learner
from whist_training.minibatch import Minibatch, make_minibatch, split_batch
from whist_training.ranks import Ranks
from whist_training.rollout import play_batch
from whist_training.seating import load_guests


class Dealer:
    """Plays each batch with the learner's current policy. Every rank deals its own cards."""

    def __init__(self, config: Config, learner: Learner, ranks: Ranks) -> None:
        self._config, self._learner, self._ranks = config, learner, ranks
        # Copies, so that a batch can be played while the originals change.
        self._player, self._past = (NetworkAgent(copy.deepcopy(learner.past)) for _ in range(2))
        self._guests = load_guests(config.seating, self._past)

    def batch(self, iteration: int, deals: int) -> Iterable[Minibatch]:
        """The minibatches of an iteration in which this rank plays `deals` deals."""
        self._copy_weights()
        return self._play(iteration, deals)

    def close(self) -> None:
        """Stop any work in the background."""

    def _copy_weights(self) -> None:
        self._player.policy.load_state_dict(self._learner.policy.state_dict())
        self._past.policy.load_state_dict(self._learner.past.state_dict())

    def _play(self, iteration: int, deals: int) -> Iterable[Minibatch]:
        rng = np.random.default_rng([self._config.seed, iteration, self._ranks.rank, self._ranks.size])
        choices = play_batch(self._player, self._guests, self._config.seating, deals, rng)
        parts = split_batch(choices, deals, max(deals // self._config.ppo.minibatch_deals, 1))
        return (make_minibatch(part, self._player.policy.device) for part in parts)


class OverlappingDealer(Dealer):
    """Plays the next batch, and moves it to the device, while the learner takes this one.

    That batch comes from a policy one iteration old, which PPO's ratio allows for.
    """

    def __init__(self, config: Config, learner: Learner, ranks: Ranks) -> None:
        super().__init__(config, learner, ranks)
        self._thread = ThreadPoolExecutor(1)
        self._ahead: dict[tuple[int, int], Future[list[Minibatch]]] = {}
        self._device = learner.policy.device
        self._stream = torch.cuda.Stream(self._device) if self._device.type == "cuda" else None

    def batch(self, iteration: int, deals: int) -> Iterable[Minibatch]:
        ready = {key: future.result() for key, future in self._ahead.items()}
        self._copy_weights()
        self._finish_device_work()
        minibatches = ready.get((iteration, deals)) or self._play_whole(iteration, deals)
        self._ahead = {(iteration + 1, deals): self._thread.submit(self._play_whole, iteration + 1, deals)}
        return minibatches

    def close(self) -> None:
        self._thread.shutdown()

    def _play_whole(self, iteration: int, deals: int) -> list[Minibatch]:
        if self._stream is None:
            return list(self._play(iteration, deals))
        with torch.cuda.stream(self._stream):
            minibatches = list(self._play(iteration, deals))
        self._stream.synchronize()
        return minibatches

    def _finish_device_work(self) -> None:
        """The dealing stream is about to read the new weights, and to reuse the last batch's memory."""
        if self._stream is not None:
            torch.cuda.synchronize(self._device)


def make_dealer(config: Config, learner: Learner, ranks: Ranks) -> Dealer:
    """The dealer that the config asks for."""
    overlap = learner.policy.device.type == "cuda" if config.overlap is None else config.overlap
    return (OverlappingDealer if overlap else Dealer)(config, learner, ranks)
