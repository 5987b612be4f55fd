"""The processes that train together: those of `torchrun`, or workers that share one machine's cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from whist_env._support.worker import Worker
from whist_env.errors import WhistError

T = TypeVar("T")
dist: Any = torch.distributed  # its stores have no types


class PeerLostError(WhistError, RuntimeError):
    """Another training process has stopped."""


@dataclass(frozen=True)
class Peers:
    """This process's place among those that train together. Only the first reads and writes the run folder.

    Attributes:
        number: Its rank, from 0.
        size: The number of processes.
        batches: How many whole batches they play in an iteration: one each under `torchrun`, else one in all.
        all_reduce: Replaces a tensor with its sum over the processes.
    """

    number: int = 0
    size: int = 1
    batches: int = 1
    all_reduce: Callable[[Tensor], object] | None = None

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
        if self.size > 1:
            self._add_up(tensor.div_(self.size))

    def _add_up(self, tensor: Tensor) -> None:
        if self.all_reduce:
            with _contact():
                self.all_reduce(tensor)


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
        yield Peers(number, size, size, dist.all_reduce)
    finally:
        dist.destroy_process_group()


@contextmanager
def with_workers(size: int, work: Callable[[Peers], object]) -> Iterator[Peers]:
    """Be the first of `size` processes on this machine. Each other one runs `work`.

    They talk through Unix sockets in a private folder, or named pipes. The first adds up the gradients
    itself, where gloo would wake threads that must wait for a free core.
    """
    with ExitStack() as stack:
        listeners = [stack.enter_context(Listener()) for _ in range(size - 1)]
        workers = [Worker() for _ in listeners]
        for worker in workers:
            stack.callback(worker.close)
        threads = stack.enter_context(ThreadPoolExecutor(len(workers)))
        for worker in workers:
            stack.callback(worker.kill)

        def call(number: int, worker: Worker, address: str) -> None:
            try:
                worker.call(partial(_join, work, address, number, size), "training")
            except BaseException:
                with suppress(OSError):  # in case the first process is still waiting for it to connect
                    Client(address).close()
                raise

        running = [
            threads.submit(call, number, worker, listener.address)
            for number, (worker, listener) in enumerate(zip(workers, listeners, strict=True), 1)
        ]
        links: list[Connection] = []

        def all_reduce(tensor: Tensor) -> None:
            if not links:  # not sooner, so that all the processes start up side by side
                links.extend(stack.enter_context(listener.accept()) for listener in listeners)
            _sum_and_send(links, tensor)

        try:
            yield Peers(0, size, 1, all_reduce)
        except PeerLostError:
            for link in links:  # which stops the other workers
                link.close()
            for future in running:  # a worker's own error says more
                if not isinstance(error := future.exception(), PeerLostError | None):
                    raise error from None
            raise


def _join(work: Callable[[Peers], object], address: str, number: int, size: int) -> None:
    with Client(address) as link:
        work(Peers(number, size, 1, partial(_send_and_receive, link)))


def _sum_and_send(links: Sequence[Connection], tensor: Tensor) -> None:
    values = tensor.numpy()
    for link in links:
        values += np.frombuffer(link.recv_bytes(), values.dtype)
    for link in links:
        link.send_bytes(values.data)


def _send_and_receive(link: Connection, tensor: Tensor) -> None:
    values = tensor.numpy()
    link.send_bytes(values.data)
    values[:] = np.frombuffer(link.recv_bytes(), values.dtype)


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, RuntimeError) as error:
        raise PeerLostError(f"lost contact with another rank; carry on with --resume ({error!r})") from None
