"""Training runs small enough for tests."""

import os
import subprocess
import sys
import time

from whist_env.errors import CheckpointError
from whist_env.networks.checkpoint import read_metadata
from whist_training.config_files import load_config

TINY = [
    *(f"{part}.{size}" for part in ("network", "critic") for size in ("width=8", "context=8", "blocks=1")),
    "threads=1",
    "device=cpu",
    "ppo.batch_deals=16",
    "ppo.minibatch_deals=8",
    "ppo.sure_share=1",
    "optimiser.muon_rate=0.01",
    "reports.matches=0",
    "reports.final_deals=20",
]
TINY_FLAGS = [word for setting in TINY for word in ("--set", setting)]


def tiny_config(*settings):
    return load_config("quick", [*TINY, "deals=64", *settings])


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
