"""Training runs small enough for tests, and a critic and an agent for them as users write them."""

import os
import subprocess
import sys
import time

import torch
from torch import nn

from whist_env.errors import CheckpointError
from whist_env.networks.checkpoint import read_metadata
from whist_training.config_files import load_config
from whist_training.learner import Learner
from whist_training.processes import Actor
from whist_training.seating import fixed_players

TINY = [
    *(f"{part}.{size}" for part in ("network", "critic") for size in ("width=8", "context=8", "blocks=1")),
    "threads=1",
    "device=cpu",
    "ppo.batch_deals=16",
    "ppo.minibatch_deals=8",
    "ppo.sure_share=1",
    "ppo.warm_up_deals=0",
    "ppo.entropy=0.015",
    "ppo.gae_lambda=0.7",
    "optimiser.muon_rate=0.01",
    "optimiser.momentum=0.9",
    "optimiser.weight_decay=0.01",
    "optimiser.decay_share=0.7",
    "reports.matches=0",
    "reports.final_deals=20",
]
TINY_FLAGS = [word for setting in TINY for word in ("--set", setting)]


def tiny_config(*settings):
    return load_config("quick", [*TINY, "deals=64", *settings])


def actor_of(config, learner):
    return Actor(config, learner, 0, fixed_players(config))


def minibatches(*settings, iterations=1, deals=6, spread=3):
    """A learner with a random policy, and one minibatch from each iteration that it plays."""
    config = tiny_config(*settings)
    torch.manual_seed(0)
    learner = Learner(config, torch.device("cpu"))
    learner.policy.card_head.weight.data.normal_().mul_(spread)
    actor = actor_of(config, learner)
    return learner, [next(actor.play(iteration, deals).minibatches(1)) for iteration in range(iterations)]


def start_train(*arguments, launcher=(), **environment):
    """`whist train` in a process of its own."""
    command = [sys.executable, *launcher, "-m", "whist_env", "train", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=os.environ | environment
    )


def wait_for_deals(process, folder, deals):
    """Return once the folder's checkpoint has this many deals."""
    while process.poll() is None:
        try:
            if read_metadata(folder).progress.deals >= deals:
                return
        except CheckpointError:
            pass
        time.sleep(0.02)
    raise AssertionError(f"the run ended early:\n{process.stdout.read()}")


class NormedCritic(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(465 + 208, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 1))

    def forward(self, observation, state):
        return self.layers(torch.cat([observation, state], 1))[:, 0]


class OnlyAtHome:
    """It fails in any process but the one that `HOME_PID` names, and counts its open instances."""

    open = 0

    def __init__(self):
        OnlyAtHome.open += 1

    def act(self, observation):
        if str(os.getpid()) != os.environ["HOME_PID"]:
            raise RuntimeError("it runs in the worker")
        return observation["action_mask"].argmax(1)

    def close(self):
        OnlyAtHome.open -= 1
