"""The processes that train together: those of `torchrun`, or workers that share one machine's cores."""

import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor

from whist_env._support.worker import Worker
from whist_env.errors import WhistError

T = TypeVar("T")
dist: Any = torch.distributed  # its stores and gloo's options have no types


class PeerLostError(WhistError, RuntimeError):
    """Another training process has stopped."""


@dataclass(frozen=True)
class Peers:
    """This process's place among them. The first alone reads and writes the run folder.

    Together they play `batches` whole batches an iteration: one each under `torchrun`, else one between them.
    """

    number: int = 0
    size: int = 1
    batches: int = 1
    group: Any = None

    @property
    def is_first(self) -> bool:
        return self.number == 0

    def from_first(self, work: Callable[[], T]) -> T:
        """What `work()` returns in the first of `torchrun`'s processes. If it fails, it does so for all."""
        if self.size == 1:
            return work()
        reply: list[Any] = [None, None]
        try:
            reply[0] = work() if self.is_first else None
        except (WhistError, OSError) as error:
            reply[1] = error
        with _contact():
            dist.broadcast_object_list(reply, device=torch.device("cpu"))
        if reply[1] is not None:
            raise reply[1]
        return reply[0]  # type: ignore[no-any-return]

    def total(self, *numbers: float) -> list[float]:
        """Each number summed over the processes."""
        sums = torch.tensor(numbers, dtype=torch.float64)
        self._add_up(sums)
        return sums.tolist()

    def average(self, tensor: Tensor) -> None:
        """Replace a tensor with its mean over the processes."""
        self._add_up(tensor.div_(self.size))

    def _add_up(self, tensor: Tensor) -> None:
        if self.size > 1:
            with _contact():
                self.group.allreduce([tensor]).wait()


@contextmanager
def under_torchrun() -> Iterator[Peers]:
    """Join the other processes, if `torchrun` started any."""
    size = int(os.environ.get("WORLD_SIZE", 1))
    if size == 1:
        yield Peers()
        return
    has_nccl = torch.cuda.is_available() and dist.is_nccl_available()
    store, number, _ = next(dist.rendezvous("env://"))
    # The store outlives a restart, and would hand out the addresses of processes that are gone.
    store = dist.PrefixStore(f"attempt-{os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
    dist.init_process_group(
        "cpu:gloo,cuda:nccl" if has_nccl else "gloo", store=store, rank=number, world_size=size
    )
    try:
        yield Peers(number, size, size, dist.group.WORLD)
    finally:
        dist.destroy_process_group()


@contextmanager
def with_workers(size: int, check: Callable[[], None], work: Callable[[Peers], object]) -> Iterator[Peers]:
    """Be the first of `size` processes on this machine. Each other one runs `check`, and then `work`."""
    with ExitStack() as stack:
        meeting = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))) / "store"
        workers = [Worker() for _ in range(size - 1)]
        for worker in workers:
            stack.callback(worker.close)
        threads = stack.enter_context(ThreadPoolExecutor(len(workers)))
        for worker in workers:
            stack.callback(worker.kill)

        def call(worker: Worker, task: Callable[[], object]) -> None:
            try:
                worker.call(task, "training")
            except BaseException:
                worker.kill()  # which wakes those that wait for it
                raise

        checks = [threads.submit(call, worker, check) for worker in workers]
        check()
        for future in checks:
            future.result()
        running: list[Future[None]] = [
            threads.submit(call, worker, partial(_join_and, work, meeting, number, size))
            for number, worker in enumerate(workers, 1)
        ]
        try:
            yield _meet(meeting, 0, size)
        except PeerLostError:
            for future in running:  # a worker's own error says more
                if not isinstance(error := future.exception(), PeerLostError | None):
                    raise error from None
            raise


def _join_and(work: Callable[[Peers], object], meeting: Path, number: int, size: int) -> None:
    work(_meet(meeting, number, size))


def _meet(meeting: Path, number: int, size: int) -> Peers:
    # On loopback, where gloo would otherwise listen on the machine's public address.
    options = dist.ProcessGroupGloo._Options()
    options._devices = [dist.ProcessGroupGloo.create_device(hostname="127.0.0.1")]
    with _contact():
        group = dist.ProcessGroupGloo(dist.FileStore(str(meeting), size), number, size, options)
    return Peers(number, size, 1, group)


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise PeerLostError(f"lost contact with another rank; carry on with --resume ({error})") from None
