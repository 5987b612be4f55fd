"""The processes of a run: the actors, which play its deals, and under `torchrun` its several learners."""

import os
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from whist_env._support.worker import CLEANUP, Worker
from whist_env.agents.player import Player
from whist_env.errors import WhistError
from whist_env.networks.metadata import Arrays
from whist_env.networks.modules import copy_arrays, to_arrays
from whist_training.config import Config, ConfigError
from whist_training.hardware import CPU, configure_torch, memory_set_by
from whist_training.learner import Learner
from whist_training.loss import Minibatch
from whist_training.rollout import Batch, NumbaRollouts
from whist_training.run_folder import Start
from whist_training.torch_rollout import TorchRollouts

T = TypeVar("T")
dist: Any = torch.distributed  # its stores have no types

_REHEARSAL = 2**31  # an iteration that no run reaches, so that its deals are never played again


class Round(NamedTuple):
    """The size of one iteration for one learner."""

    iteration: int
    deals: int
    steps: int  # of the optimiser


class Actor:
    """Plays deals with a learner's networks, under each of the config's sets of rules in turn.

    Each `number` has deals of its own. `players` are the fixed agents by name, and `target` is the
    `points_to_win` that the learner is shown in single deals.
    """

    def __init__(
        self, config: Config, learner: Learner, number: int, players: Mapping[str, Player], target: int = 0
    ) -> None:
        self._config, self.learner, self._number = config, learner, number
        seed = int(np.random.default_rng([config.seed, number, 0, 3]).integers(2**31))
        self._players = {name: player.copy(seed) for name, player in players.items()}
        seated = [self._players[name] for name in config.seating.agents]
        on_device = config.engine == "torch" or (config.engine == "auto" and learner.device.type == "cuda")
        engine = TorchRollouts if on_device else NumbaRollouts
        self._rollouts = [engine(turn, learner, number, seated, target) for turn in config.turns()]

    def play(self, iteration: int, deals: int) -> Batch:
        """Play an iteration's deals."""
        self.seed_torch(iteration)
        cycle, turn = divmod(iteration, len(self._rollouts))
        with memory_set_by("ppo.batch_deals"):
            return self._rollouts[turn].play(cycle, deals)

    def seed_torch(self, iteration: int) -> None:
        """Seed what a user's network draws during an iteration, as dropout does."""
        rng = np.random.default_rng([self._config.seed, self._number, iteration, 2])
        torch.manual_seed(int(rng.integers(2**63)))

    def rehearse(self) -> list[Minibatch]:
        """Play a few deals under each set of rules, so that kernels compile and mistakes show early."""
        # Agents that sit at only some tables need more deals to get a turn.
        deals = min(self._config.ppo.batch_deals, 128 if self._config.seating.stranger_share else 4)
        batches = (rollouts.play(_REHEARSAL, deals) for rollouts in self._rollouts)
        return [next(batch.minibatches(max(deals // 4, 1))) for batch in batches]

    def close(self) -> None:
        """Close the fixed agents."""
        for player in self._players.values():
            player.close()


class ActorPool:
    """Actors in worker processes, which play the next iteration's deals while the learner takes its steps.

    So every batch is played by the networks as they were exactly one iteration earlier, however fast each
    process is. A checkpoint holds those weights too, and a resumed run plays the lost batch again with them.

    Attributes:
        cpu_seconds: The processor time that the workers have used for the batches handed over so far.
    """

    def __init__(self, start: Start, size: int) -> None:
        self.cpu_seconds = 0.0
        self._first_weights = start.actor_weights
        self._pending: list[tuple[Future[tuple[Batch, float]], int]] = []  # with each batch's steps
        with ExitStack() as stack:
            self._workers = [stack.enter_context(closing(Worker())) for _ in range(size)]
            self._threads = stack.enter_context(ThreadPoolExecutor(size))
            for worker in self._workers:
                stack.callback(worker.stop)
            self._starting = [
                self._threads.submit(worker.call, partial(_open_worker, start, number), "training")
                for number, worker in enumerate(self._workers)
            ]
            self._stack = stack.pop_all()

    def __len__(self) -> int:
        return len(self._workers)

    def wait_until_ready(self) -> None:
        """Return once every worker has rehearsed, or raise its error."""
        for future in self._starting:
            future.result()

    def exchange(self, learner: Learner, now: Round, following: Round | None) -> Iterator[Minibatch]:
        """Take the minibatches of this iteration, and have the workers start on the following one."""
        weights = {name: array.copy() for name, array in to_arrays(learner.acting_tensors()).items()}
        if not self._pending:
            self._request(now, self._first_weights or weights)
        minibatches = []
        for future, steps in self._pending:
            batch, cpu_seconds = future.result()
            self.cpu_seconds += cpu_seconds
            minibatches.append(batch.minibatches(steps))
        self._pending = []
        learner.actor_weights = weights if following else {}
        if following:
            self._request(following, weights)
        return chain(*minibatches)

    def close(self) -> None:
        """End the workers."""
        self._stack.close()

    def _request(self, wanted: Round, weights: Arrays) -> None:
        """Give each worker the deals of a whole number of steps."""
        for number, worker in enumerate(self._workers):
            start, stop = (wanted.steps * edge // len(self._workers) for edge in (number, number + 1))
            deals = wanted.deals * stop // wanted.steps - wanted.deals * start // wanted.steps
            if deals:
                work = partial(_play_in_worker, weights, wanted.iteration, deals)
                self._pending.append((self._threads.submit(worker.call, work, "training"), stop - start))


_worker_actor: Actor  # in a worker process: the one actor that it keeps between calls


def _open_worker(start: Start, number: int) -> None:
    global _worker_actor
    CLEANUP.enter_context(configure_torch(start.config, CPU, cores=1))
    _worker_actor = Actor(start.config, start.learner(CPU), number, start.players, start.target)
    CLEANUP.callback(_worker_actor.close)
    _worker_actor.rehearse()


def _play_in_worker(weights: Arrays, iteration: int, deals: int) -> tuple[Batch, float]:
    """The batch that these weights play, and the processor time that it took."""
    started = time.process_time()
    copy_arrays(weights, _worker_actor.learner.acting_tensors(), "the run's trainer file")
    return _worker_actor.play(iteration, deals), time.process_time() - started


class RankLostError(WhistError, RuntimeError):
    """Another of `torchrun`'s processes has stopped."""


@dataclass(frozen=True)
class Ranks:
    """This process's place among those of `torchrun`. Only the first reads and writes the run folder."""

    number: int = 0
    size: int = 1

    @property
    def is_first(self) -> bool:
        return self.number == 0

    def from_first(self, work: Callable[[], T]) -> T:
        """What `work()` returns in the first process. If it fails, it does so for all."""
        if self.size == 1:
            return work()
        reply: list[Any] = [None, None]
        try:
            reply[0] = work() if self.is_first else None
        except (WhistError, OSError) as error:
            reply[1] = error
        with _contact():
            dist.broadcast_object_list(reply, device=CPU)
        if reply[1] is not None:
            raise reply[1]
        return reply[0]  # type: ignore[no-any-return]

    def total(self, *numbers: float) -> list[float]:
        """Each number summed over the processes. It returns when all of them have called it."""
        sums = torch.tensor(numbers, dtype=torch.float64)
        if self.size > 1:
            with _contact():
                dist.all_reduce(sums)
        return sums.tolist()

    def average(self, tensor: Tensor) -> None:
        """Replace a tensor with its mean over the processes."""
        if self.size > 1:
            with _contact():
                dist.all_reduce(tensor.div_(self.size))


@contextmanager
def joined_ranks() -> Iterator[Ranks]:
    """Join the other processes, if `torchrun` started any."""
    if os.environ.get("WORLD_SIZE", "1") in ("", "1"):
        yield Ranks()
        return
    if "RANK" not in os.environ:  # job scripts often export it for other programs
        warnings.warn("WORLD_SIZE is set but RANK is not, so this process trains alone", stacklevel=2)
        yield Ranks()
        return
    try:
        store, number, size = next(dist.rendezvous("env://"))
    except ValueError as error:
        raise ConfigError(f"{error}. Start the run with torchrun, or unset WORLD_SIZE") from None
    # The store outlives a restart, and would hand out the addresses of processes that are gone.
    store = dist.PrefixStore(f"attempt-{os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
    has_nccl = torch.cuda.is_available() and dist.is_nccl_available()
    backend = "cpu:gloo,cuda:nccl" if has_nccl else "gloo"
    dist.init_process_group(backend, store=store, rank=number, world_size=size)
    try:
        yield Ranks(number, size)
    finally:
        dist.destroy_process_group()


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise RankLostError(f"lost contact with another rank; carry on with --resume ({error!r})") from None
