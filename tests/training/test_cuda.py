"""Training on a real GPU."""

import pytest
import torch
from tiny_runs import TINY_FLAGS, actor_of, start_train, tiny_config

from whist_env import play_match, train
from whist_env.networks.checkpoint import read_metadata
from whist_training.learner import Learner
from whist_training.torch_rollout import Graphed

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
OTHERS = ["seating.strangers=heuristic-imitation", "seating.stranger_share=0.4", "seating.past_share=0.2"]


def actor_on_cuda(*settings):
    torch.manual_seed(0)
    config = tiny_config("device=cuda", "rules.episode=game", *OTHERS, *settings)
    learner = Learner(config, torch.device("cuda", 0))
    return learner, actor_of(config, learner)


def test_a_cuda_graph_plays_the_same_deals_as_plain_calls(monkeypatch):
    def played():
        actor = actor_on_cuda()[1]
        return torch.cat([next(actor.play(deal, 32).minibatches(1)).card.clone() for deal in range(5)])

    graphed = played()
    monkeypatch.setattr(Graphed, "__call__", lambda self, work: work())
    assert torch.equal(graphed, played())


def test_a_network_that_cannot_be_captured_trains_and_so_does_the_next_run(tmp_path):
    with pytest.warns(UserWarning, match="without a CUDA graph"):
        assert train(tiny_config("device=cuda", "network.architecture=mine:Waiting"), tmp_path / "a").finished
    with pytest.warns(UserWarning, match="heuristic plays on the CPU"):
        assert train(tiny_config("device=cuda", "seating.opponents=heuristic"), tmp_path / "b").finished
    assert train(tiny_config("device=cuda"), tmp_path / "c").finished


def test_learning_on_cuda_never_waits_for_the_device():
    learner, actor = actor_on_cuda("optimiser.method=muon")  # as in the config `gpu`
    batch = actor.play(0, 32).minibatches(2)
    torch.cuda.set_sync_debug_mode("error")
    try:
        means = learner.learn(batch, 0, 0, False, lambda gradients: None)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert means["value"].is_cuda and means["value"].isfinite()


def test_a_cuda_run_resumes_learns_and_plays_on_the_cpu(tmp_path):
    sizes = [f"{part}.{size}=32" for part in ("network", "critic") for size in ("width", "context")]
    settings = ["device=cuda", "ppo.batch_deals=512", "ppo.minibatch_deals=32", *sizes, *OTHERS]
    train(tiny_config(*settings, "deals=2048"), tmp_path, quiet=True)
    outcome = train(out=tmp_path, settings=["deals=16384"], resume=True, quiet=True)
    assert outcome.learner.device.type == "cuda" and outcome.metadata.progress.deals == 16384
    assert play_match(tmp_path, "random", deals=500).edge_ci95[0] > 1


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_two_cuda_ranks_train_over_nccl(tmp_path):
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"]
    flags = [*TINY_FLAGS, "--set", "device=cuda", "--deals", 160, "--out", tmp_path]
    process = start_train(*flags, launcher=torchrun)
    output = process.communicate()[0]
    assert process.returncode == 0 and read_metadata(tmp_path).progress.iterations == 5, output
