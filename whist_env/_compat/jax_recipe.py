"""The network that `jax_ppo.py` had of its own before version 0.2."""

import numpy as np

from whist_env.arrays.features import split_fields
from whist_env.arrays.suits import Shapes
from whist_env.engine.record import Floats
from whist_env.networks.metadata import Arrays

SHAPES: Shapes = {"suit": (52, 48), "suit_bias": (48,), "own": (48, 48), "table": (144, 48), "out": (48, 13)}


def logits(weights: Arrays, observation: Floats) -> Floats:
    """Score the cards, float32[n, 52], for observations, float32[n, 465]."""
    suits = _features(observation)
    own = np.maximum(suits @ weights["suit"] + weights["suit_bias"], 0)
    table = np.hstack([(suits[..., :1] * own).sum(1), (suits[..., 1:2] * own).sum(1), own.mean(1)])
    mixed = np.maximum(own @ weights["own"] + (table @ weights["table"])[:, None], 0)
    return np.asarray(mixed @ weights["out"]).reshape(-1, 52)


def _features(observation: Floats) -> Floats:
    field = split_fields(observation)
    hand, trick = field["hand"].reshape(-1, 4, 13), field["trick"].reshape(-1, 4, 13)
    unseen = 1 - hand - field["played"].reshape(-1, 4, 4, 13).sum(1)
    topped = np.minimum(trick @ np.tri(13, dtype=np.float32), 1)  # the ranks up to the trick's highest
    roles = np.stack([field["trump"][:, :4], field["led"]], -1)
    voids = field["voids"].reshape(-1, 4, 4)[:, 1:].mT
    shared = np.hstack([field["position"], field["winning"]])[:, None].repeat(4, 1)
    return np.concatenate([roles, hand, unseen, topped, voids, shared], -1)
