"""Several learners under `torchrun`, on loopback."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from tiny_runs import TINY_FLAGS, start_train, tiny_config, wait_for_deals

from whist_env import WhistError, train
from whist_env.networks.checkpoint import read_metadata

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds a rank through /proc")
ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}

REPORT_WEIGHTS = """
import hashlib
from whist_env import train
from whist_training.learner import Learner

learn, leads = Learner.learn, []

def watched(learner, batch, *arguments):
    batch = list(batch)
    leads.append(batch[0].positions.legal[0].numpy().tobytes())
    return learn(learner, batch, *arguments)

Learner.learn = watched
learner = train(out="run", settings=["deals=192"], resume=True, quiet=True).learner
weights = b"".join(tensor.numpy().tobytes() for tensor in learner.tensors().values())
print(hashlib.sha256(weights).hexdigest(), leads[-1].hex())
"""


def children(pid):
    return [
        int(child)
        for file in Path(f"/proc/{pid}/task").glob("*/children")
        for child in file.read_text("utf-8").split()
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
    outcome = train(out=tmp_path, settings=[f"deals={deals}"], resume=True, quiet=True)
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


def test_world_size_without_a_rank_trains_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "4")
    monkeypatch.delenv("RANK", raising=False)
    with pytest.warns(UserWarning, match="RANK is not, so this process trains alone"):
        assert train(tiny_config(), tmp_path, quiet=True).metadata.progress.iterations == 4


def test_a_rank_without_an_address_is_told_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "4")
    monkeypatch.setenv("RANK", "0")
    monkeypatch.delenv("MASTER_ADDR", raising=False)
    with pytest.raises(WhistError, match=r"MASTER_ADDR.*torchrun"):
        train(tiny_config(), tmp_path, quiet=True)
