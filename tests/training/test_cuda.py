"""Training on a real GPU."""

import pytest
import torch
from tiny_runs import TINY_FLAGS, start_train, tiny_config

from whist_env import play_match, train
from whist_env.networks.checkpoint import read_metadata
from whist_training.learner import Learner
from whist_training.loop import make_rollouts

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
GUESTS = ["seating.stranger_share=0.4", "seating.past_share=0.2"]


def rollouts_on_cuda(*settings):
    torch.manual_seed(0)
    config = tiny_config("device=cuda", "rules.episode=game", *GUESTS, *settings)
    learner = Learner(config, torch.device("cuda", 0))
    return learner, make_rollouts(config, learner, 0)


def test_a_cuda_graph_plays_the_same_deals_as_plain_calls():
    graphed, plain = (rollouts_on_cuda(f"cuda_graphs={on}")[1] for on in (True, False))
    for iteration in range(5):
        one, other = (next(rollouts.play(iteration, 32, 1)) for rollouts in (graphed, plain))
        assert torch.equal(one.card, other.card) and torch.equal(one.deals.rewards, other.deals.rewards)


def test_learning_on_cuda_never_waits_for_the_device():
    learner, rollouts = rollouts_on_cuda()
    batch = rollouts.play(0, 32, 2)
    torch.cuda.set_sync_debug_mode("error")
    try:
        means = learner.learn(batch, 0, 0, False, lambda gradients: None)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert means["value"].is_cuda and means["value"].isfinite()


def test_a_cuda_run_resumes_learns_and_plays_on_the_cpu(tmp_path):
    sizes = [f"{part}.{size}=32" for part in ("network", "critic") for size in ("width", "context")]
    settings = ["device=cuda", "ppo.batch_deals=512", "ppo.minibatch_deals=32", *sizes, *GUESTS]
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
