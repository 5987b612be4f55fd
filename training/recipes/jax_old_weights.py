"""Plays a `weights.safetensors` that jax_ppo.py wrote before version 0.2, when it had a network of its own.

PYTHONPATH=training/recipes whist eval jax_old_weights:Agent,weights=runs/jax_ppo/weights.safetensors random
"""

import numpy as np
import safetensors.numpy

from whist_env import OBSERVATION_SLICES
from whist_env._support.files import user_path
from whist_env.errors import CheckpointError

SHAPES = {"suit": (52, 48), "suit_bias": (48,), "own": (48, 48), "table": (144, 48), "out": (48, 13)}


class Agent:
    """Plays the legal card with the largest logit."""

    def __init__(self, weights, seed=None):
        try:
            self._weights = safetensors.numpy.load_file(user_path(weights))
        except (OSError, safetensors.SafetensorError) as error:
            raise CheckpointError(f"cannot read {weights}: {error}") from None
        if {name: array.shape for name, array in self._weights.items()} != SHAPES:
            raise CheckpointError(f"{weights} does not hold the network of the old jax_ppo.py")

    def act(self, observation):
        weights, mask = self._weights, observation["action_mask"]
        suits = _features(np.atleast_2d(observation["observation"]))
        own = np.maximum(suits @ weights["suit"] + weights["suit_bias"], 0)
        table = np.hstack([(suits[..., :1] * own).sum(1), (suits[..., 1:2] * own).sum(1), own.mean(1)])
        logits = np.maximum(own @ weights["own"] + (table @ weights["table"])[:, None], 0) @ weights["out"]
        return np.where(mask, logits.reshape(mask.shape), -np.inf).argmax(-1)


def _features(observation):
    field = {name: observation[:, span] for name, span in OBSERVATION_SLICES.items()}
    hand, trick = field["hand"].reshape(-1, 4, 13), field["trick"].reshape(-1, 4, 13)
    unseen = 1 - hand - field["played"].reshape(-1, 4, 4, 13).sum(1)
    topped = np.minimum(trick @ np.tri(13, dtype=np.float32), 1)  # the ranks up to the trick's highest
    roles = np.stack([field["trump"][:, :4], field["led"]], -1)
    voids = field["voids"].reshape(-1, 4, 4)[:, 1:].mT
    shared = np.hstack([field["position"], field["winning"]])[:, None].repeat(4, 1)
    return np.concatenate([roles, hand, unseen, topped, voids, shared], -1)
