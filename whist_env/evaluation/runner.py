"""Running independent tasks, here or in worker processes, with a progress bar."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any, Generic, NamedTuple, Self, TypeVar

from whist_env._support.checks import whole_number
from whist_env._support.worker import Worker
from whist_env.errors import MatchError, WorkerError
from whist_env.evaluation.progress import Bar, progress_bar

T = TypeVar("T")

MAX_WORKERS = 256
_MAX_UNASKED_WORKERS = 16  # each may hold its own copy of torch, some 300 MB
_SECONDS_A_WORKER = 4  # about what one takes to start; less work than that is not worth it
_ONE_WORKER = (
    "This match uses one worker, because an agent of your own has no reseed(seed) method. "
    "Add one to use more workers. It may do nothing if the agent draws no random numbers."
)


class Job(NamedTuple, Generic[T]):
    """Tasks of one kind. `sizes` are their shares of the progress bar."""

    description: str
    tasks: Sequence[Callable[[], T]]
    sizes: Sequence[int]
    portable: bool = True  # whether the tasks can run in another process
    slow: bool = False
    in_order: bool = False  # whether one process must run all the tasks, in order


class Runner:
    """Keeps its workers from job to job. With `workers=None` it starts them once they would pay."""

    def __init__(self, workers: int | None = None, progress: bool = False) -> None:
        self._asked = None if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)
        self._progress = progress
        self._workers: list[Worker] = []
        self._threads = ThreadPoolExecutor(MAX_WORKERS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as cleanup:  # in reverse order, and all of it even under a second Ctrl-C
            for worker in self._workers:
                cleanup.callback(worker.close)
            cleanup.callback(self._threads.shutdown)
            for worker in self._workers:
                cleanup.callback(worker.kill)

    def run(self, job: Job[T], finished: dict[int, T]) -> None:
        """Put each task's result in `finished` under its index, so that an interruption loses none."""
        with progress_bar(job.description, sum(job.sizes), self._progress) as bar:
            left, pace = sum(job.sizes), 0.0
            for index, task in enumerate(job.tasks):
                if self._staff(job, len(job.tasks) - index, left * pace):
                    self._run_in_workers(job, index, finished, bar)
                    return
                began = time.perf_counter()
                with one_torch_thread(job.portable):
                    finished[index] = task()
                left -= job.sizes[index]
                # The first task also loads compiled code, so it says little of the pace.
                pace = (time.perf_counter() - began) / job.sizes[index] * (index > 0)
                bar(job.sizes[index])

    def _staff(self, job: Job[Any], tasks: int, seconds: float) -> bool:
        """Start the workers that the remaining tasks call for. Returns whether to use workers."""
        if not job.portable or self._asked == 1:
            return False
        if job.in_order:  # a worker only if the user asked for some, and so never after the first task
            if self._asked and not self._workers:
                warnings.warn(_ONE_WORKER, stacklevel=1)
                self._workers.append(Worker())
            return bool(self._asked)
        wanted = self._asked or min(usable_cores(), tasks if job.slow else int(seconds / _SECONDS_A_WORKER))
        while (wanted > 1 or job.slow) and len(self._workers) < min(wanted, tasks):
            self._workers.append(Worker())
        return bool(self._workers)

    def _run_in_workers(self, job: Job[T], first: int, finished: dict[int, T], bar: Bar) -> None:
        idle, waiting = self._workers[: 1 if job.in_order else None], list(range(first, len(job.tasks)))[::-1]
        running: dict[Future[T], tuple[int, Worker]] = {}
        while waiting or running:
            while waiting and idle:
                index, worker = waiting.pop(), idle.pop()
                running[self._threads.submit(worker.call, job.tasks[index], job.description)] = index, worker
            # The timeout lets Ctrl-C through on Windows.
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                index, worker = running.pop(future)
                try:
                    finished[index] = future.result()
                except WorkerError as error:
                    raise MatchError(str(error)) from None
                idle.append(worker)
                bar(job.sizes[index])


def usable_cores() -> int:
    """The most workers that are started unasked."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_UNASKED_WORKERS)


@contextmanager
def one_torch_thread(needed: bool = True) -> Iterator[None]:
    """As in a worker: the thread count changes a network's rounding, and now and then a card."""
    if not needed or (torch := sys.modules.get("torch")) is None:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
