"""Worker processes: how many to start, and both ends of their pipes.

A worker is a fresh interpreter that never runs the caller's script. `multiprocessing` would either do so or
fork a process that may hold torch's threads, and loky's pool replaces a worker whose memory grows, which
would load its agents again.
"""

import contextlib
import ctypes
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import IO, TypeVar

from whist_env.errors import WhistError, WorkerError

T = TypeVar("T")

CLEANUP = contextlib.ExitStack()  # in a worker: what it releases when its parent stops it or goes

# Ctrl-C and SIGTERM may reach the whole process group, and are the parent's to answer.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "signal.signal(signal.SIGTERM, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    f"from {__name__} import serve; serve()"
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_SECONDS_TO_STOP = 5
_PR_SET_PDEATHSIG = 1
_SIGKILL = 9  # the module `signal` lacks it on Windows
_MOST_CORES = 16  # a large machine is usually shared, so taking more is left to the user


def usable_cores() -> int:
    """How many cores to use by default: at most 16, within the process's affinity and a container's quota."""
    import loky  # a twentieth of a second, which most programs need not pay

    return min(int(loky.cpu_count()), _MOST_CORES)


class Worker:
    """The parent's end. The process has one compute thread, and ends with its parent, however that ends.

    The pipes carry pickles, which never leave the two processes.
    """

    def __init__(self) -> None:
        started: Future[subprocess.Popen[bytes]] = Future()
        threading.Thread(target=_keep, args=(started,), daemon=True).start()
        self._process = started.result()
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def call(self, work: Callable[[], T], description: str) -> T:
        """What the picklable `work()` returns in the worker. One call runs at a time.

        A `WhistError` there is raised here as it is. Any other error, or the process's death, raises a
        `WorkerError` that says "during `description`".
        """
        request = pickle.dumps(work)
        try:
            _send(self._requests, request)
            reply = _receive(self._replies)
        except (EOFError, OSError, ValueError):  # the last means that `stop` has closed the pipe
            self.kill()
            raise WorkerError(f"a worker process {self._fate()} during {description}") from None
        value: T
        value, error = pickle.loads(reply)
        if isinstance(error, str):
            raise WorkerError(f"a worker process failed during {description}:\n{error}")
        if error is not None:
            raise error
        return value

    def kill(self) -> None:
        """End the process at once. A `call` in another thread then raises."""
        self._process.kill()
        self._process.wait()

    def stop(self) -> None:
        """Like `kill`, but first give the process a few seconds for its `CLEANUP`."""
        with contextlib.suppress(OSError):
            self._requests.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_STOP)
        self.kill()

    def close(self) -> None:
        """End the process and release its pipes. No `call` may be running."""
        self.kill()
        for pipe in (self._requests, self._replies):
            with contextlib.suppress(OSError):
                pipe.close()

    def _fate(self) -> str:
        if (code := self._process.returncode) >= 0:
            return f"exited with status {code}"
        hint = " (out of memory? try fewer workers)" if -code == _SIGKILL else ""
        return f"died of signal {-code}, {signal.strsignal(-code)}{hint}"


def _keep(started: Future[subprocess.Popen[bytes]]) -> None:
    """Start the process and stay with it: Linux takes the thread that started it for its parent."""
    command = [sys.executable, "-P", "-c", _START, *map(str, sys.path)]
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | _ONE_THREAD
        )
    except Exception as error:
        started.set_exception(error)
    else:
        started.set_result(process)
        process.wait()


def serve() -> None:
    """The worker's end: answer requests until the parent goes."""
    if sys.platform == "linux":  # this also ends compiled code, during which no Python thread can run
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, _SIGKILL)
    # Moved aside, and left open until the process is gone: an agent that prints or reads must not
    # touch the pipes, and the parent takes their end to mean that the exit status is known.
    requests = open(os.dup(0), "rb", closefd=False)  # noqa: SIM115
    replies = open(os.dup(1), "wb", closefd=False)  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    with contextlib.suppress(BrokenPipeError), replies:
        while True:
            reply = _attempt(inbox.get())
            sys.stdout.flush()
            _send(replies, reply)


def _listen(requests: IO[bytes], inbox: queue.SimpleQueue[bytes]) -> None:
    """Keep reading during the work, since the pipe's end means that the parent has gone."""
    try:
        while True:
            inbox.put(_receive(requests))
    finally:
        try:
            CLEANUP.close()
        finally:
            os._exit(0)


def _attempt(request: bytes) -> bytes:
    """The value, and in case of failure an error of ours or another's traceback."""
    try:
        return pickle.dumps((pickle.loads(request)(), None))
    except WhistError as error:
        return pickle.dumps((None, error))
    except Exception:
        return pickle.dumps((None, traceback.format_exc()))


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.writelines((len(message).to_bytes(8), message))
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    header = pipe.read(8)
    message = pipe.read(size := int.from_bytes(header)) if len(header) == 8 else None
    if message is None or len(message) < size:
        raise EOFError
    return message
