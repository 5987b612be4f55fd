"""A process for the solver, which is not thread-safe and could hang or abort its host."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from whist_env._support import worker
from whist_env.errors import WhistError, WorkerError

T = TypeVar("T")
_MAX_WAITING = 4  # so that a slow solver cannot tie up the server's threads


class SolverError(WhistError, RuntimeError):
    """The solver is busy, took too long, or stopped."""


class SolverQueue:
    """Takes calls from any thread to one worker, which is replaced if it fails or overruns."""

    def __init__(self, seconds: float = 120) -> None:
        self._seconds = seconds
        self._places = threading.BoundedSemaphore(_MAX_WAITING)
        self._lock = threading.Lock()
        self._worker: worker.Worker | None = None

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`, which must all be picklable."""
        if not self._places.acquire(blocking=False):
            raise SolverError("the solver is busy: try again in a moment")
        try:
            with self._lock:
                return self._run(partial(function, *arguments))
        finally:
            self._places.release()

    def close(self) -> None:
        """End the process, even in the middle of a call. The next call starts another."""
        running = self._worker
        if running:
            running.stop()
        if self._lock.acquire(blocking=False):  # or else the call that is cut short does this
            self._discard()
            self._lock.release()

    def _run(self, work: Callable[[], T]) -> T:
        running = self._worker = self._worker or worker.Worker()
        limit = threading.Timer(self._seconds, running.kill)
        limit.daemon = True
        began = time.monotonic()
        limit.start()
        try:
            return running.call(work, "solving")
        except WorkerError as error:
            self._discard()
            if time.monotonic() - began >= self._seconds:
                raise SolverError(f"the solver gave no answer within {self._seconds:g} seconds") from None
            raise SolverError(f"the solver stopped unexpectedly: {str(error).splitlines()[-1]}") from None
        except KeyboardInterrupt:  # its late answer would pass for the next call's
            self._discard()
            raise
        finally:
            limit.cancel()

    def _discard(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None
