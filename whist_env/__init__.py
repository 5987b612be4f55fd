"""Classic partnership Whist for reinforcement learning."""

from typing import TYPE_CHECKING

import lazy_loader

from whist_env._version import __version__ as __version__
from whist_env.agents.base import Agent, AgentWithMemory
from whist_env.agents.referee import Referee
from whist_env.agents.spec import load_agent
from whist_env.cards import card_name, parse_card
from whist_env.deals import Deal
from whist_env.engine.observation import OBSERVATION_SIZE, OBSERVATION_SLICES, STATE_SIZE, STATE_SLICES
from whist_env.engine.tables import Tables
from whist_env.envs import register_environments
from whist_env.envs.aec import WhistEnv
from whist_env.envs.parallel import WhistParallelEnv
from whist_env.errors import WhistError
from whist_env.pbn import Board, read_pbn, write_pbn
from whist_env.rules import Rules
from whist_env.view import Play, SeatView, decode, decode_batch

if TYPE_CHECKING:
    from whist_env import evaluation, networks, planning
    from whist_env.arrays.tables import TorchTables
    from whist_env.evaluation import play_match, run_benchmark
    from whist_training.loop import train
else:  # these are slow to import, and some need torch
    __getattr__ = lazy_loader.attach(
        __name__,
        ["evaluation", "jax", "networks", "openspiel", "planning", "text"],
        {
            "arrays.tables": ["TorchTables"],
            "evaluation": ["play_match", "run_benchmark"],
            "_training": ["train"],
        },
    )[0]

__all__ = [
    "OBSERVATION_SIZE",
    "OBSERVATION_SLICES",
    "STATE_SIZE",
    "STATE_SLICES",
    "Agent",
    "AgentWithMemory",
    "Board",
    "Deal",
    "Play",
    "Referee",
    "Rules",
    "SeatView",
    "Tables",
    "TorchTables",
    "WhistEnv",
    "WhistError",
    "WhistParallelEnv",
    "card_name",
    "decode",
    "decode_batch",
    "env",
    "evaluation",
    "load_agent",
    "networks",
    "parallel_env",
    "parse_card",
    "planning",
    "play_match",
    "raw_env",
    "read_pbn",
    "run_benchmark",
    "train",
    "write_pbn",
]

# PettingZoo's customary names. The environment needs no wrappers, so they are one and the same.
env = raw_env = WhistEnv
parallel_env = WhistParallelEnv


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


register_environments()
