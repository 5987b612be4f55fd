"""Stable-Baselines3 models as agents. They need the extra `sb3`.

What a model was shown in training is read from two things that SB3 saves with it. Our environments put their
options on their action space, which no observation wrapper replaces. And SB3 keeps the last batch of
observations, just as the policy received it.
"""

# ruff: noqa: E402 (a missing extra is reported first)
from whist_env._support.extras import require

require("torch", "sb3")

import base64
import inspect
import io
import itertools
import json
import pickle
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from whist_env._compat.checkpoints import moved_module
from whist_env._support.checks import one_of
from whist_env.agents.network import NetworkAgent
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.batch import observations
from whist_env.engine.observation import OBSERVATION_SIZE, decode_views
from whist_env.engine.record import Records
from whist_env.engine.tables import rules_of
from whist_env.errors import CheckpointError, InvalidInputError, WhistError
from whist_env.networks.metadata import PlaySettings, ZeroScore
from whist_env.networks.modules import building
from whist_env.networks.saving import sample_turns
from whist_env.networks.suits import Recurrent, Suits
from whist_env.rules import EPISODES, RECALLS, Rules

_ENTRY_SIZES = {"observation": OBSERVATION_SIZE, "action_mask": NUM_CARDS, "state": 4 * NUM_CARDS}
_DESIGN = ("policy_class", "policy_kwargs", "observation_space", "action_space")
_TRACES = ("_last_obs", "_last_original_obs", "ep_info_buffer")


class _UnfitError(CheckpointError):
    """A sound model that cannot take a seat."""


def sb3_agent(
    data: bytes,
    name: str,
    seed: int | None = None,
    temperature: float = 0.0,
    recall: str | None = None,
    episode: str | None = None,
) -> NetworkAgent:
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
    except _UnfitError as error:
        raise CheckpointError(f"{name} cannot play Whist: {error}") from None
    except WhistError:
        raise
    except Exception as error:  # unpickling can raise anything
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        raise CheckpointError(f"cannot open {name} as a Stable-Baselines3 model: {reason}") from error
    return NetworkAgent(network, seed, temperature)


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
        training = _read_training(model, hasattr(self, "initial_memory"), **given)
        self._entries, self.recall, self.ranks, self.score_shown = training
        build, options, observation_space, action_space = (model[key] for key in _DESIGN)
        with building():
            self.policy = build(observation_space, action_space, lambda _: 0.0, **options)
        if not hasattr(self.policy, "q_net") and not hasattr(self.policy, "get_distribution"):
            raise _UnfitError(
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
        hands = observation.new_zeros(observation.shape[0], _ENTRY_SIZES["state"]) if hands is None else hands
        entries = dict(zip(_ENTRY_SIZES, (observation, mask, hands), strict=True))
        seen = {key: entries[key] for key in self._entries}
        if isinstance(self.policy.observation_space, spaces.Dict):
            return seen
        return torch.cat([*seen.values()], 1)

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
        turns = sample_turns(PlaySettings.model_validate({"recall": self.recall, "ranks": self.ranks}))
        observation, mask = (torch.cat([torch.from_numpy(turn[key]) for turn in turns]) for key in turns[0])
        return observation, mask.float()

    @torch.no_grad()
    def _check_blind(self) -> None:
        observation, mask = self.sample()
        generator = torch.Generator().manual_seed(0)
        hands = torch.rand(len(mask), _ENTRY_SIZES["state"], generator=generator).round()
        blind, shown = (self.first_scores(self.inputs(observation, mask, each)) for each in (None, hands))
        if not torch.allclose(blind, shown, equal_nan=True):
            raise _UnfitError(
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
    takes_masks = "action_masks" in inspect.signature(predict).parameters
    masks = {"action_masks": mask.numpy() > 0} if takes_masks else {}
    own = torch.as_tensor(predict(arrays, deterministic=True, **masks)[0]).reshape(-1, 1)
    scores = torch.where(mask > 0, network.first_scores(inputs), -torch.inf)
    if ((scores.gather(1, own) < scores.amax(1, keepdim=True) - 1e-4) & (mask.gather(1, own) > 0)).any():
        raise _UnfitError(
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


class _Training(NamedTuple):
    """How to show a model what it was shown in training."""

    entries: tuple[str, ...]  # of the observation's dict, in the order in which they were flattened
    recall: str
    ranks: int
    score: ZeroScore | None


def _read_training(
    model: Mapping[str, Any], is_recurrent: bool, recall: str | None = None, episode: str | None = None
) -> _Training:
    """Work out a model's inputs from its attributes, or raise `_UnfitError`. The keywords override them."""
    if model["action_space"] != spaces.Discrete(NUM_CARDS):
        raise _UnfitError(f"its actions are {model['action_space']}, not the 52 cards")
    stated = getattr(model["action_space"], "rules", {})
    if is_recurrent and str(stated.get("seat")).strip().upper() in ("NS", "EW"):
        raise _UnfitError(
            f"it was trained with seat={stated['seat']!r}, so its one memory saw both partners' hands. "
            "Train a recurrent model in one seat"
        )
    entries, views = _entries(model, stated)
    rules = asdict(Rules()) | stated
    if views is not None:
        rules |= rules_of(views[0])
        recall = recall or ("last_trick" if views["forgotten"].any() else None)
    is_single = episode == "deal" if episode else _trained_on_single_deals(model, stated, views)
    score = ZeroScore(rules["points_to_win"], bool(rules["honours"])) if is_single else None
    return _Training(entries, recall or rules["recall"], rules["ranks"], score)


def _entries(model: Mapping[str, Any], stated: Mapping[str, Any]) -> tuple[tuple[str, ...], Records | None]:
    """The entries that the policy reads, and the views of its last observations, if it has any."""
    space, last = model["observation_space"], model.get("_last_obs")
    orders = _possible_orders(space)
    if last is not None:
        for order in orders:
            if (views := _views(last, order)) is not None:
                return order, views
    boxes = space.values() if isinstance(space, spaces.Dict) else [space]
    is_rescaled = any(
        isinstance(box, spaces.Box) and (box.low.any() or (box.high != 1).any()) for box in boxes
    )
    if last is not None or is_rescaled or model.get("_last_original_obs") is not None:
        raise _UnfitError(
            "its observations were changed by VecNormalize or another wrapper, which the zip does not hold. "
            "They already lie between 0 and 1, so train without it (for VecNormalize, pass norm_obs=False). "
            "Or write an agent that applies it and calls predict, and name that as module:factory"
        )
    # FlattenObservation keeps the environment's order, but FilterObservation before it may change that.
    offered = len(_ENTRY_SIZES) - (stated.get("state") is False)
    if len(orders) > 1 and len(orders[0]) < offered:
        raise _UnfitError(
            "it reads a flattened observation, perhaps behind FilterObservation, and has not taken a step, "
            "so the order of the entries is unknown. Save it after model.learn"
        )
    return orders[0], None


def _possible_orders(space: spaces.Space[Any]) -> list[tuple[str, ...]]:
    if isinstance(space, spaces.Dict):
        shapes: Any = {key: part.shape for key, part in space.items()}
        fits = all(shape == (_ENTRY_SIZES.get(key),) for key, shape in shapes.items())
        orders = [tuple(shapes)] if fits else []
    else:
        shapes = space.shape
        every = (order for count in (1, 2, 3) for order in itertools.permutations(_ENTRY_SIZES, count))
        orders = [order for order in every if shapes == (sum(_ENTRY_SIZES[key] for key in order),)]
    if not orders or "observation" not in orders[0]:
        raise _UnfitError(
            f"it observes {shapes}, not entries of sizes {_ENTRY_SIZES}, as a dict or flattened"
        )
    return orders


def _views(batch: Any, order: tuple[str, ...]) -> Records | None:
    """The views of a batch, if with its entries in this order it is just what an environment gives."""
    if not isinstance(batch, Mapping):
        ends = np.cumsum([_ENTRY_SIZES[key] for key in order])
        batch = dict(zip(order, np.split(batch, ends[:-1], axis=1), strict=True))
    try:
        views = decode_views(batch["observation"], None)
    except InvalidInputError:
        return None
    fits = all(np.allclose(batch[key], true) for key, true in observations(views).items() if key in batch)
    return views if fits else None


def _trained_on_single_deals(
    model: Mapping[str, Any], stated: Mapping[str, Any], views: Records | None
) -> bool:
    if views is not None and (views["score"].any() or views["games"].any()):
        return False
    if stated:
        return bool(stated["episode"] == "deal")
    lengths = {episode["l"] for episode in model.get("ep_info_buffer") or ()}
    return views is not None and len(lengths) <= 1 and max(lengths, default=0) <= 2 * NUM_RANKS
