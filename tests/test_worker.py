import io
import os
import select
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from whist_env import parse_card
from whist_env._support.worker import Worker, usable_cores
from whist_env.errors import InvalidCardError, WorkerError

PARENT = """
import functools, sys
from whist_env._support.worker import Worker
Worker().call(functools.partial(exec, sys.argv[1]), "a hang")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
@pytest.mark.parametrize(("quota", "cores"), [("200000 100000", 2), ("50000 100000", 1), ("max 100000", 16)])
def test_a_containers_quota_limits_the_cores_of_a_large_host(quota, cores, monkeypatch):
    from loky.backend import context

    monkeypatch.setattr(os, "cpu_count", lambda: 96)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(96)))
    monkeypatch.setattr(os.path, "exists", lambda path: path == "/sys/fs/cgroup/cpu.max")
    monkeypatch.setattr(context, "open", lambda _: io.StringIO(quota), raising=False)
    assert usable_cores() == cores


def test_a_worker_outlasts_errors_and_the_thread_that_made_it():
    with ThreadPoolExecutor(1) as threads:
        worker = threads.submit(Worker).result()
        threads.submit(worker.call, os.getpid, "a start").result()
    with closing(worker):
        with pytest.raises(InvalidCardError, match="'H1' is not a card"):
            worker.call(partial(parse_card, "H1"), "parsing")
        with pytest.raises(WorkerError, match=r"(?s)failed during a sum.*ZeroDivisionError"):
            worker.call(partial(divmod, 1, 0), "a sum")
        assert worker.call(partial(bytes, bytearray(2**20)), "a large message") == bytes(2**20)
        with pytest.raises(WorkerError, match="exited with status 4 during an exit"):
            worker.call(partial(sys.exit, 4), "an exit")


def test_a_worker_that_is_stopped_in_the_middle_of_its_work_cleans_up(tmp_path):
    cleaned = tmp_path / "cleaned"
    register = f"from whist_env._support.worker import CLEANUP; CLEANUP.callback(open, {str(cleaned)!r}, 'w')"
    with closing(Worker()) as worker, ThreadPoolExecutor(1) as threads:
        worker.call(partial(exec, register), "a start")
        sleeping = threads.submit(worker.call, partial(time.sleep, 600), "a sleep")
        worker.stop()
        assert isinstance(sleeping.exception(), WorkerError)
    assert cleaned.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere compiled code must first return")
@pytest.mark.parametrize(
    ("ending", "hang"),
    [
        ("SIGTERM", "say(); sum(range(10**12))"),  # which holds the interpreter's lock
        ("SIGKILL", "ctypes.CDLL(None).prctl(1, 0); say(); time.sleep(600)"),  # by the pipe alone
    ],
)
def test_a_busy_worker_ends_with_its_parent(ending, hang):
    say = "say = lambda: print(__import__('os').getpid(), flush=True)"
    work = f"import ctypes, time; {say}; {hang}"
    with subprocess.Popen([sys.executable, "-c", PARENT, work], stderr=subprocess.PIPE) as parent:
        worker = int(parent.stderr.readline())
        parent.send_signal(signal.Signals[ending])
        # The worker shares the pipe, so it closes only when both have gone.
        if not select.select([parent.stderr], [], [], 60)[0]:
            os.kill(worker, signal.SIGKILL)
            pytest.fail("the worker outlived its parent")
        assert parent.stderr.read() == b""
