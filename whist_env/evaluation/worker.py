"""A worker process, from both ends of its pipes.

It is a fresh interpreter that imports this module alone. `multiprocessing` would either run the caller's
script again or fork a process that may hold torch's threads.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from typing import Any

from whist_env.errors import WhistError
from whist_env.evaluation.faults import MatchError

# Ctrl-C reaches every process of the terminal, and is the parent's to answer.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    f"from {__name__} import serve; serve()"
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Worker:
    """The parent's end. The pipes carry pickles, which never leave the two processes."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def call(self, work: Callable[[], Any], description: str) -> Any:
        """What `work()` returns in the worker."""
        try:
            pickle.dump(work, self._requests)
            self._requests.flush()
            value, error = pickle.load(self._replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.kill()
            raise MatchError(f"a worker process {self._fate()} during {description}") from None
        if error is not None:
            raise error
        return value

    def kill(self) -> None:
        """End the process at once. A `call` in another thread then raises."""
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        """Release the pipes of a killed worker."""
        for pipe in (self._requests, self._replies):
            with contextlib.suppress(OSError):
                pipe.close()

    def _fate(self) -> str:
        if (code := self._process.returncode) >= 0:
            return f"exited with status {code}"
        hint = " (out of memory? try fewer workers)" if -code == signal.SIGKILL else ""
        return f"died of signal {-code}, {signal.strsignal(-code)}{hint}"


def serve() -> None:
    """The worker's end: answer requests until the parent goes."""
    # Moved aside, and left open until the process is gone: an agent that prints or reads must not
    # touch the pipes, and the parent takes their end to mean that the exit status is known.
    requests = open(os.dup(0), "rb", closefd=False)  # noqa: SIM115
    replies = open(os.dup(1), "wb", closefd=False)  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with contextlib.suppress(EOFError, BrokenPipeError), replies:
        while True:
            reply = _attempt(pickle.load(requests))
            sys.stdout.flush()
            pickle.dump(reply, replies)
            replies.flush()


def _attempt(work: Callable[[], Any]) -> tuple[Any, WhistError | None]:
    try:
        return work(), None
    except WhistError as error:
        return None, error
    except Exception:
        return None, MatchError(f"a worker process failed:\n{traceback.format_exc()}")
