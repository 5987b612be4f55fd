"""Stable-Baselines3 models as agents. They need the extra `sb3`."""

import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn

from whist_env._support.extras import require
from whist_env._support.files import user_path
from whist_env.agents.network import NetworkAgent
from whist_env.cards import NUM_CARDS
from whist_env.engine.layout import OBSERVATION_SIZE
from whist_env.engine.tables import Tables
from whist_env.errors import CheckpointError, WhistError

_DESIGN = ("policy_class", "policy_kwargs", "observation_space", "action_space")
_SHAPES = {"observation": (OBSERVATION_SIZE,), "action_mask": (NUM_CARDS,), "state": (4 * NUM_CARDS,)}
# What an array holds, by its shape: `flat=True` gives the first, and `FlattenObservation` the others.
_JOINED = {
    (sum(_SHAPES[key][0] for key in keys),): keys
    for keys in (("observation",), ("observation", "action_mask"), tuple(_SHAPES))
}


class FrozenPolicy(nn.Module):
    """An SB3 policy as a network, built on the CPU from a model's attributes and its policy's weights.

    A policy that was trained with `state=True` gets zeros for the hands.
    """

    def __init__(self, design: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
        super().__init__()
        build, options, observations, actions = (design[key] for key in _DESIGN)
        self._keys = _keys_observed(observations, actions)
        with torch.random.fork_rng(devices=[]):  # new layers draw weights, which would shift a seeded run
            self.policy = build(observations, actions, lambda _: 0.0, **options)
        _check_kind(self.policy)
        self.policy.load_state_dict(weights)
        if "state" in self._keys:
            self.eval()._check_blind()

    def forward(self, observation: Tensor, mask: Tensor) -> Any:
        """Logits, or a DQN's action values."""
        return self._scores(observation, mask, observation.new_zeros(observation.shape[0], 4 * NUM_CARDS))

    def _scores(self, *entries: Tensor) -> Any:
        policy, parts = self.policy, dict(zip(_SHAPES, entries, strict=True))
        seen: Any = {key: parts[key] for key in self._keys}
        if not isinstance(policy.observation_space, spaces.Dict):
            seen = torch.cat(list(seen.values()), 1)
        if hasattr(policy, "q_net"):
            return policy.q_net(seen)
        return policy.get_distribution(seen).distribution.logits

    @torch.no_grad()
    def _check_blind(self) -> None:
        observation, mask = (torch.from_numpy(part).float() for part in Tables(16, seed=0).observe().values())
        hands = torch.rand(len(mask), 4 * NUM_CARDS, generator=torch.Generator().manual_seed(0)).round()
        if not torch.allclose(
            self(observation, mask), self._scores(observation, mask, hands), equal_nan=True
        ):
            raise _UnfitError(
                "its actor reads 'state', the four hands, which no player may see. With state=True, train a "
                "policy that gives them to its critic alone, such as MaskableWhistPolicy or WhistPolicy"
            )


class SB3Agent(NetworkAgent):
    """The MaskablePPO, PPO, A2C or DQN model in a zip. It plays legal cards, masked in training or not.

    Opening a zip unpickles parts of it, which runs code.
    """

    def __init__(
        self, path: str | os.PathLike[str], seed: int | None = None, temperature: float = 0.0
    ) -> None:
        for module in ("stable_baselines3", "sb3_contrib"):
            require(module, "sb3")
        try:
            super().__init__(FrozenPolicy(*_read_zip(user_path(path))), seed, temperature)
        except _UnfitError as error:
            raise CheckpointError(f"{path} cannot play Whist: {error}") from None
        except WhistError:
            raise
        except Exception as error:  # unpickling can raise anything
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            raise CheckpointError(f"cannot open {path} as a Stable-Baselines3 model: {reason}") from error


class _UnfitError(CheckpointError):
    """A sound model that is not for Whist."""


def _read_zip(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The policy's design and weights. Schedules stay pickled, since they fail across Python versions."""
    with zipfile.ZipFile(path) as archive:
        if missing := sorted({"data", "policy.pth"} - set(archive.namelist())):
            raise CheckpointError(f"{path} was not written by model.save(): it has no {' or '.join(missing)}")
        saved = json.loads(archive.read("data"))
        with archive.open("policy.pth") as file:
            weights = torch.load(file, map_location="cpu", weights_only=True)
    decode = require("stable_baselines3.common.save_util", "sb3").json_to_data
    design = decode(json.dumps({key: saved[key] for key in _DESIGN}))
    if lost := [key for key in _DESIGN if key not in design]:
        raise CheckpointError(f"{path} needs code that is missing here, for its {' and '.join(lost)}")
    return design, weights


def _keys_observed(observations: spaces.Space[Any], actions: spaces.Space[Any]) -> tuple[str, ...]:
    if actions != spaces.Discrete(NUM_CARDS):
        raise _UnfitError(f"its actions are {actions}, not the 52 cards")
    if observations.shape in _JOINED:
        return _JOINED[observations.shape]
    parts = observations.spaces if isinstance(observations, spaces.Dict) else {"observation": observations}
    shapes = {key: part.shape for key, part in parts.items()}
    if "observation" not in shapes or not shapes.items() <= _SHAPES.items():
        raise _UnfitError(f"it observes {shapes}, not the entries of {_SHAPES}, as a dict or flattened")
    return tuple(shapes)


def _check_kind(policy: Any) -> None:
    name = type(policy).__name__
    if hasattr(policy, "lstm_actor"):
        raise _UnfitError(f"{name} is recurrent, and agents keep no memory. The observation recalls the deal")
    if not hasattr(policy, "q_net") and not hasattr(policy, "get_distribution"):
        raise _UnfitError(f"{name} is not a policy of MaskablePPO, PPO, A2C or DQN")
