"""The spaces that every environment shares."""

import numpy as np
from gymnasium import spaces

from whist_env.engine.layout import OBSERVATION_SIZE, STATE_SIZE

PLAYERS = ("player_0", "player_1", "player_2", "player_3")


def observation_space() -> spaces.Dict:
    """The observation and its mask."""
    return spaces.Dict(
        observation=spaces.Box(0, 1, (OBSERVATION_SIZE,), np.float32),
        action_mask=spaces.Box(0, 1, (52,), np.int8),
    )


def action_space() -> spaces.Discrete[np.int64]:
    """One action a card."""
    return spaces.Discrete(52)


def state_space() -> spaces.Box:
    """The whole position."""
    return spaces.Box(0, 1, (STATE_SIZE,), np.float32)
