"""A process for the solver, which is not thread-safe and could hang or abort its host."""

import multiprocessing
import signal
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from whist_env.errors import WhistError

T = TypeVar("T")
_MAX_WAITING = 4  # so that a slow solver cannot tie up the server's threads


class SolverError(WhistError, RuntimeError):
    """The solver is busy, took too long, or stopped."""


class Worker:
    """Runs calls one at a time in a process of its own, which is replaced if it dies or overruns."""

    def __init__(self, seconds: float = 120) -> None:
        self._seconds = seconds
        self._places = threading.BoundedSemaphore(_MAX_WAITING)
        self._lock = threading.Lock()
        self._running: tuple[Any, Any] | None = None  # the process, and the pipe to it

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`, which must all be picklable."""
        if not self._places.acquire(blocking=False):
            raise SolverError("the solver is busy: try again in a moment")
        try:
            with self._lock:
                answer, error = self._exchange((function, arguments))
        finally:
            self._places.release()
        if error is not None:
            raise error
        return answer  # type: ignore[no-any-return]

    def close(self) -> None:
        """End the process, even in the middle of a call. The next call starts another."""
        running, self._running = self._running, None
        if running is not None:
            running[0].kill()
            running[0].join()

    def _exchange(self, request: tuple[Any, ...]) -> Any:
        _, pipe = self._running = self._running or _start()
        try:
            pipe.send(request)
            if pipe.poll(self._seconds):
                return pipe.recv()
            fault = f"the solver gave no answer within {self._seconds:g} seconds"
        except (EOFError, OSError):
            fault = "the solver stopped unexpectedly"
        self.close()
        raise SolverError(fault)


def _start() -> tuple[Any, Any]:
    context = multiprocessing.get_context("spawn")  # a fork would copy the server's threads' locks
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent, which ends this process
    try:
        while True:
            pipe.send(_attempt(*pipe.recv()))
    except (EOFError, OSError):
        return


def _attempt(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, WhistError | None]:
    try:
        return function(*arguments), None
    except WhistError as error:
        return None, error
    except Exception as error:
        return None, SolverError(f"the solver failed: {type(error).__name__}: {error}")
