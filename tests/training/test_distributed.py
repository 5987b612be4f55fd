"""Several processes: those of `torchrun`, on loopback, and a plain run's own workers."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import mine
import pytest
import torch
from tiny_runs import TINY_FLAGS, start_train, tiny_config, wait_for_deals

from whist_env.errors import WorkerError
from whist_env.networks.checkpoint import read_metadata
from whist_training.config_files import stored_config
from whist_training.loop import train
from whist_training.processes import with_workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds a rank through /proc")
ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}

REPORT_WEIGHTS = """
import hashlib
from whist_training.loop import train
from whist_training.rollout import Rollouts

play, leads = Rollouts.play, []

def watched(*arguments):
    batch = list(play(*arguments))
    leads.append(batch[0].positions.legal[0].numpy().tobytes())
    return iter(batch)

Rollouts.play = watched
learner = train(out="run", settings=["deals=192"], resume=True, quiet=True).learner
weights = b"".join(tensor.numpy().tobytes() for tensor in learner.tensors().values())
print(hashlib.sha256(weights).hexdigest(), leads[-1].hex())
"""


def children(pid):
    return [
        int(child)
        for file in Path(f"/proc/{pid}/task").glob("*/children")
        for child in file.read_text().split()
    ]


def launchers():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    shared = f"-m torch.distributed.run --nnodes 2 --master-addr 127.0.0.1 --master-port {port}"
    return [f"{shared} --node-rank {node}".split() for node in range(2)]


def test_two_nodes_with_no_shared_disk_take_over_deal_their_own_cards_and_keep_equal_weights(tmp_path):
    train(tiny_config(), tmp_path / "run", quiet=True)
    (script := tmp_path / "report.py").write_text(REPORT_WEIGHTS)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    nodes = [
        subprocess.Popen(
            [sys.executable, *launcher, script],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ENVIRONMENT,
            cwd=folder,
        )
        for launcher, folder in zip(launchers(), (tmp_path, elsewhere), strict=True)
    ]
    (weights, hand), (other_weights, other_hand) = (
        node.communicate(timeout=600)[0].split() for node in nodes
    )
    assert weights == other_weights and hand != other_hand and not list(elsewhere.iterdir())
    progress = read_metadata(tmp_path / "run").progress
    assert (progress.deals, progress.iterations) == (192, 4 + 4)


def test_after_a_rank_is_killed_one_rank_resumes(tmp_path):
    flags = ["--out", tmp_path, *TINY_FLAGS, "--deals", 10**6, "--set", "reports.checkpoint_seconds=0.001"]
    first, second = (start_train(*flags, launcher=launcher, **ENVIRONMENT) for launcher in launchers())
    try:
        wait_for_deals(first, tmp_path, 96)
        os.kill(*children(second.pid), signal.SIGKILL)
        assert "lost contact with another rank" in first.communicate(timeout=600)[0]
    finally:
        for node in (first, second):
            node.terminate()
            node.wait()
    deals = read_metadata(tmp_path).progress.deals + 32
    outcome = train(stored_config(tmp_path, [f"deals={deals}"]), tmp_path, resume=True, quiet=True)
    assert outcome.finished and read_metadata(tmp_path).progress.deals == deals


def test_torchrun_restarts_one_command_line_after_a_kill(tmp_path):
    port = launchers()[0][-3]
    launcher = "-m torch.distributed.run --nproc-per-node 2 --max-restarts 1"
    launcher += f" --master-addr 127.0.0.1 --master-port {port}"
    flags = [
        "--out",
        tmp_path,
        "--continue",
        *TINY_FLAGS,
        "--deals",
        640,
        "--set",
        "reports.checkpoint_seconds=0.001",
    ]
    process = start_train(*flags, launcher=launcher.split(), **ENVIRONMENT)
    try:
        wait_for_deals(process, tmp_path, 96)
        os.kill(children(process.pid)[-1], signal.SIGKILL)
        output = process.communicate(timeout=600)[0]
    finally:
        process.terminate()
    assert process.returncode == 0 and output.count("Training in") == 2, output
    assert read_metadata(tmp_path).progress.deals == 640


def test_workers_share_each_batch_and_end_with_the_run(tmp_path):
    before = children(os.getpid())
    outcome = train(
        tiny_config("processes=2", "deals=71", "network.architecture=mine:Full"), tmp_path, quiet=True
    )
    assert (outcome.metadata.progress.deals, outcome.metadata.progress.iterations) == (71, 5)
    assert children(os.getpid()) == before


def test_workers_average_a_large_tensor():
    with with_workers(2, mine.average_twice) as peers:
        assert torch.equal(mine.average_twice(peers), 1.5 * torch.arange(300_000.0))


def test_a_worker_that_dies_before_it_connects_ends_the_run(monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with pytest.raises(WorkerError, match="exited with status 1"), with_workers(2, print) as peers:
        peers.total(0)
