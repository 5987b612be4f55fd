"""Classic partnership Whist for reinforcement learning."""

from whist_env.agents.base import Agent
from whist_env.agents.loading import load_agent
from whist_env.cards import card_name, parse_card
from whist_env.deals import Deal
from whist_env.engine.layout import OBSERVATION_SIZE, OBSERVATION_SLICES, STATE_SIZE, STATE_SLICES
from whist_env.engine.tables import Tables
from whist_env.envs.aec import WhistEnv
from whist_env.envs.parallel import WhistParallelEnv
from whist_env.errors import WhistError
from whist_env.pbn import Board, read_pbn, write_pbn
from whist_env.registry import register_environments
from whist_env.rules import Rules
from whist_env.view import Play, SeatView, decode, decode_batch

__all__ = [
    "OBSERVATION_SIZE",
    "OBSERVATION_SLICES",
    "STATE_SIZE",
    "STATE_SLICES",
    "Agent",
    "Board",
    "Deal",
    "Play",
    "Rules",
    "SeatView",
    "Tables",
    "WhistEnv",
    "WhistError",
    "WhistParallelEnv",
    "card_name",
    "decode",
    "decode_batch",
    "env",
    "load_agent",
    "parallel_env",
    "parse_card",
    "raw_env",
    "read_pbn",
    "write_pbn",
]

# PettingZoo's customary names. The environment needs no wrappers, so they are one and the same.
env = raw_env = WhistEnv
parallel_env = WhistParallelEnv

register_environments()
