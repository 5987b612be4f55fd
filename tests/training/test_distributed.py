"""Two ranks, started by `torchrun` as two nodes on loopback."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from tiny_runs import TINY_FLAGS, start_train, tiny_config, wait_for_deals

from whist_env.agents.network.checkpoint import read_metadata
from whist_training.loop import train
from whist_training.run_folder import stored_config

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds a rank through /proc")
ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}

REPORT_WEIGHTS = """
import hashlib, sys
from whist_training import dealer
from whist_training.loop import train
from whist_training.run_folder import stored_config

play_batch, hands = dealer.play_batch, []
dealer.play_batch = lambda *arguments: hands.append(batch := play_batch(*arguments)) or batch
learner = train(stored_config(sys.argv[1], ["deals=192"]), sys.argv[1], resume=True, quiet=True).learner
weights = b"".join(tensor.numpy().tobytes() for tensor in learner.tensors().values())
print(hashlib.sha256(weights).hexdigest(), hands[0]["hands"][0, 0])
"""


def launchers():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    shared = f"-m torch.distributed.run --nnodes 2 --master-addr 127.0.0.1 --master-port {port}"
    return [f"{shared} --node-rank {node}".split() for node in range(2)]


def test_two_ranks_take_over_from_one_deal_their_own_cards_and_keep_equal_weights(tmp_path):
    train(tiny_config(), tmp_path / "run", quiet=True)
    (script := tmp_path / "report.py").write_text(REPORT_WEIGHTS)
    nodes = [
        subprocess.Popen(
            [sys.executable, *launcher, script, tmp_path / "run"],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ENVIRONMENT,
        )
        for launcher in launchers()
    ]
    (weights, hand), (other_weights, other_hand) = (
        node.communicate(timeout=600)[0].split() for node in nodes
    )
    assert weights == other_weights and hand != other_hand
    progress = read_metadata(tmp_path / "run").progress
    assert (progress.deals, progress.iterations) == (192, 4 + 4)


def test_after_a_rank_is_killed_one_rank_resumes(tmp_path):
    flags = ["--out", tmp_path, *TINY_FLAGS, "--deals", 10**6, "--set", "reports.checkpoint_seconds=0.001"]
    first, second = (start_train(*flags, launcher=launcher, **ENVIRONMENT) for launcher in launchers())
    try:
        wait_for_deals(first, tmp_path, 96)
        (rank,) = Path(f"/proc/{second.pid}/task/{second.pid}/children").read_text().split()
        os.kill(int(rank), signal.SIGKILL)
        assert "lost contact with another rank" in first.communicate(timeout=600)[0]
    finally:
        for node in (first, second):
            node.terminate()
            node.wait()
    deals = read_metadata(tmp_path).progress.deals + 32
    outcome = train(stored_config(tmp_path, [f"deals={deals}"]), tmp_path, resume=True, quiet=True)
    assert outcome.finished and read_metadata(tmp_path).progress.deals == deals
