"""Stable-Baselines3 models as agents. They need the extra `sb3`."""

import base64
import inspect
import io
import json
import pickle
import zipfile
from collections.abc import Mapping
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn

from whist_env._support.checks import one_of
from whist_env._support.extras import require
from whist_env.agents.network import NetworkAgent, RecurrentNetworkAgent, network_agent
from whist_env.agents.sb3_training import ENTRY_SIZES, UnfitError, read_training
from whist_env.errors import CheckpointError, WhistError
from whist_env.networks.metadata import Play
from whist_env.networks.migrations import moved_module
from whist_env.networks.recurrent import Recurrent
from whist_env.networks.saving import sample_turns
from whist_env.networks.suits import Suits
from whist_env.networks.weights import building
from whist_env.rules import EPISODES, RECALLS

_DESIGN = ("policy_class", "policy_kwargs", "observation_space", "action_space")
_TRACES = ("_last_obs", "_last_original_obs", "ep_info_buffer")


def sb3_agent(
    data: bytes,
    name: str,
    seed: int | None = None,
    temperature: float = 0.0,
    recall: str | None = None,
    episode: str | None = None,
) -> NetworkAgent | RecurrentNetworkAgent:
    """Make an agent from the zip of a MaskablePPO, PPO, RecurrentPPO, A2C or DQN model.

    It plays the card that the model's own `predict` does. If that card is illegal, it plays the best legal
    one. Opening a zip unpickles parts of it, which runs code.

    Args:
        data: The contents of the file that `model.save` wrote.
        name: What messages call it.
        seed: The seed of the draws that a temperature above 0 needs.
        temperature: At 0 the agent plays the likeliest card. At 1 it samples from the policy.
        recall: The recall that it was trained with, in place of what the zip shows.
        episode: The kind of episode that it was trained on, in place of what the zip shows.

    Returns:
        The agent, which has memory if the model is recurrent.
    """
    for module in ("stable_baselines3", "sb3_contrib"):
        require(module, "sb3")
    one_of("recall", recall, (None, *RECALLS))
    one_of("episode", episode, (None, *EPISODES))
    try:
        network = frozen_policy(*_read_zip(data, name), recall=recall, episode=episode)
        _check_predict(network)
    except UnfitError as error:
        raise CheckpointError(f"{name} cannot play Whist: {error}") from None
    except WhistError:
        raise
    except Exception as error:  # unpickling can raise anything
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        raise CheckpointError(f"cannot open {name} as a Stable-Baselines3 model: {reason}") from error
    return network_agent(network, seed, temperature)


def frozen_policy(
    model: Mapping[str, Any], weights: Mapping[str, Any], **given: str | None
) -> "FrozenPolicy":
    """Rebuild an SB3 policy as a network, with memory if it is recurrent."""
    recurrent = require("sb3_contrib.common.recurrent.policies", "sb3").RecurrentActorCriticPolicy
    kind = _FrozenRecurrentPolicy if issubclass(model["policy_class"], recurrent) else FrozenPolicy
    return kind(model, weights, **given)


class FrozenPolicy(nn.Module):
    """An SB3 policy as a network, built on the CPU from a model's attributes and its policy's weights.

    A policy that was trained with `state=True` gets zeros for the hands.
    """

    def __init__(self, model: Mapping[str, Any], weights: Mapping[str, Any], **given: str | None) -> None:
        super().__init__()
        training = read_training(model, hasattr(self, "initial_memory"), **given)
        self._entries, self.recall, self.ranks, self.score_shown = training
        build, options, observations, actions = (model[key] for key in _DESIGN)
        with building():
            self.policy = build(observations, actions, lambda _: 0.0, **options)
        if not hasattr(self.policy, "q_net") and not hasattr(self.policy, "get_distribution"):
            raise UnfitError(
                f"{build.__name__} is not a policy of MaskablePPO, PPO, RecurrentPPO, A2C or DQN"
            )
        self.policy.load_state_dict(weights)
        if "state" in self._entries:
            self.eval()._check_blind()

    def forward(self, observation: Tensor, mask: Tensor) -> Any:
        """Logits, or a DQN's action values."""
        return self.first_scores(self.inputs(observation, mask))

    def inputs(self, observation: Tensor, mask: Tensor, hands: Tensor | None = None) -> Any:
        """What the policy reads: a dict of the entries that it was trained with, or those in one tensor."""
        hands = observation.new_zeros(observation.shape[0], ENTRY_SIZES["state"]) if hands is None else hands
        entries = dict(zip(ENTRY_SIZES, (observation, mask, hands), strict=True))
        seen = {key: entries[key] for key in self._entries}
        return (
            seen if isinstance(self.policy.observation_space, spaces.Dict) else torch.cat([*seen.values()], 1)
        )

    def first_scores(self, inputs: Any) -> Any:
        """The score of each card, from an empty memory if the policy has one."""
        if hasattr(self.policy, "q_net"):
            return self.policy.q_net(inputs)
        return self.policy.get_distribution(inputs).distribution.logits

    def built_in_actor(self) -> nn.Module | None:
        """The built-in network that does all of this policy's playing, if the policy is one of ours."""
        actor = next((part for part in self.modules() if type(part) in (Suits, Recurrent)), None)
        if actor is None or not type(self.policy).__module__.startswith("whist_env."):
            return None
        vars(actor).update(recall=self.recall, ranks=self.ranks, score_shown=self.score_shown)
        return actor

    def sample(self) -> tuple[Tensor, Tensor]:
        """Observations and masks to try it on."""
        turns = sample_turns(Play.model_validate({"recall": self.recall, "ranks": self.ranks}))
        observation, mask = (torch.cat([torch.from_numpy(turn[key]) for turn in turns]) for key in turns[0])
        return observation, mask.float()

    @torch.no_grad()
    def _check_blind(self) -> None:
        observation, mask = self.sample()
        hands = torch.rand(
            len(mask), ENTRY_SIZES["state"], generator=torch.Generator().manual_seed(0)
        ).round()
        blind, shown = (self.first_scores(self.inputs(observation, mask, each)) for each in (None, hands))
        if not torch.allclose(blind, shown, equal_nan=True):
            raise UnfitError(
                "its actor reads 'state', the four hands, which no player may see. With state=True, train a "
                "policy that gives them to its critic alone, such as MaskableWhistPolicy or WhistPolicy"
            )


class _FrozenRecurrentPolicy(FrozenPolicy):
    """The memory is the hidden state and the cell state of the actor's LSTM, each [n, layers, size]."""

    def initial_memory(self, n: int) -> tuple[Tensor, Tensor]:
        layers, _, size = self.policy.lstm_hidden_state_shape
        return torch.zeros(n, layers, size), torch.zeros(n, layers, size)

    def forward(self, observation: Tensor, mask: Tensor, memory: Any) -> Any:  # type: ignore[override]
        return self._step(self.inputs(observation, mask), memory)

    def first_scores(self, inputs: Any) -> Any:
        size = len(inputs["observation"] if isinstance(inputs, dict) else inputs)
        return self._step(inputs, self.initial_memory(size))[0]

    def _step(self, inputs: Any, memory: Any) -> Any:
        states = tuple(part.transpose(0, 1).contiguous() for part in memory)
        choice, states = self.policy.get_distribution(inputs, states, torch.zeros(memory[0].shape[0]))
        return choice.distribution.logits, tuple(part.transpose(0, 1) for part in states)


@torch.no_grad()
def _check_predict(network: FrozenPolicy) -> None:
    """A policy class may choose its action in its own way, which its scores do not show."""
    observation, mask = network.eval().sample()
    inputs, predict = network.inputs(observation, mask), network.policy.predict
    arrays = (
        {key: part.numpy() for key, part in inputs.items()} if isinstance(inputs, dict) else inputs.numpy()
    )
    masks = (
        {"action_masks": mask.numpy() > 0} if "action_masks" in inspect.signature(predict).parameters else {}
    )
    own = torch.as_tensor(predict(arrays, deterministic=True, **masks)[0]).reshape(-1, 1)
    scores = torch.where(mask > 0, network.first_scores(inputs), -torch.inf)
    if ((scores.gather(1, own) < scores.amax(1, keepdim=True) - 1e-4) & (mask.gather(1, own) > 0)).any():
        raise UnfitError(
            f"the predict of {type(network.policy).__name__} does not play its highest-scoring card. "
            "Write an agent that calls predict, and name it as module:factory"
        )


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(moved_module(module), name)


def _read_zip(data: bytes, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Some of the model's attributes, and its weights. Schedules stay pickled: they fail across Pythons."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if missing := sorted({"data", "policy.pth"} - set(archive.namelist())):
            raise CheckpointError(f"{name} was not written by model.save(): it has no {' or '.join(missing)}")
        saved = json.loads(archive.read("data"))
        with archive.open("policy.pth") as file:
            weights = torch.load(file, map_location="cpu", weights_only=True)
    model = {key: saved[key] for key in _DESIGN} | {key: saved.get(key) for key in _TRACES}
    for key, value in model.items():
        if isinstance(value, dict) and ":serialized:" in value:
            try:
                model[key] = _Unpickler(io.BytesIO(base64.b64decode(value[":serialized:"]))).load()
            except (AttributeError, ImportError) as error:
                raise CheckpointError(
                    f"{name} needs code that is missing here, for its {key}: {error}"
                ) from None
    return model, weights
