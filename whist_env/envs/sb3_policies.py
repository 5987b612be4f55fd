"""Policies for Stable-Baselines3. Users' zips refer to these classes by module and name, so none may move."""

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from whist_env._compat.suit_network import RULED_OUT, SuitNetwork
from whist_env.cards import NUM_CARDS
from whist_env.errors import InvalidInputError
from whist_env.networks.actor_critic import ActorCritic
from whist_env.networks.muon import Muon
from whist_env.networks.soap import Soap

_EXPLORATION = 0.1  # the temperature, in units of reward, at which a Q policy tries other cards


class _Extractor(BaseFeaturesExtractor):
    """The whole network stands where SB3 expects features: 52 logits, then the value."""

    def __init__(self, observation_space: spaces.Space[Any], width: int) -> None:
        super().__init__(observation_space, features_dim=NUM_CARDS + 1)
        self.network = SuitNetwork(width)

    def forward(self, seen: PyTorchObs) -> Tensor:
        parts = seen if isinstance(seen, dict) else {"observation": seen}
        return torch.cat(self.network(parts["observation"], parts.get("action_mask")), 1)


class _SeeingExtractor(BaseFeaturesExtractor):
    """The same 53 columns, from `ActorCritic`."""

    def __init__(self, observation_space: spaces.Space[Any], **size: int) -> None:
        super().__init__(observation_space, features_dim=NUM_CARDS + 1)
        self.network = ActorCritic(**size)

    def forward(self, seen: dict[str, Tensor]) -> Tensor:
        return torch.cat(self.network(seen["observation"], seen.get("action_mask"), seen.get("state")), 1)


class _Columns(nn.Module):
    def __init__(self, start: int, stop: int) -> None:
        super().__init__()
        self.columns = slice(start, stop)

    def forward(self, features: Tensor) -> Tensor:
        return features[:, self.columns]


class _Dueling(nn.Module):
    """Action values: the position's value, plus each card's lead over the mean playable card."""

    def forward(self, features: Tensor) -> Tensor:
        scores, value = features[:, :NUM_CARDS], features[:, NUM_CARDS:]
        playable = scores > RULED_OUT
        mean = (scores * playable).sum(1, keepdim=True) / playable.sum(1, keepdim=True).clamp(min=1)
        return (value + scores - mean).masked_fill(~playable, RULED_OUT)


class _SharedSuits:
    """Takes `width`, and fixes the options that would choose another network."""

    def __init__(self, *arguments: Any, width: int = 64, **options: Any) -> None:
        self._width = width
        if clashes := sorted(options.keys() & self._network_options().keys()):
            raise InvalidInputError(f"{type(self).__name__} has no {clashes[0]}: its size is set by width")
        super().__init__(*arguments, **self._network_options(), **options)

    def _network_options(self) -> dict[str, Any]:
        return {
            "net_arch": [],
            "features_extractor_class": _Extractor,
            "features_extractor_kwargs": {"width": self._width},
        }

    def _get_constructor_parameters(self) -> dict[str, Any]:
        options = super()._get_constructor_parameters()  # type: ignore[misc]
        given = {key: options[key] for key in options.keys() - self._network_options()}
        return given | {"width": self._width}


class _ActorCritic(_SharedSuits):
    action_net: Any
    value_net: Any

    def _build(self: Any, lr_schedule: Schedule) -> None:
        # SB3's own heads are dense layers, which would give each of the 52 cards weights of its own.
        self._build_mlp_extractor()
        self.action_net, self.value_net = _Columns(0, NUM_CARDS), _Columns(NUM_CARDS, NUM_CARDS + 1)
        picks_matrices = self.optimizer_class in (Muon, Soap)
        weights = self if picks_matrices else self.parameters()
        self.optimizer = self.optimizer_class(weights, lr=lr_schedule(1), **self.optimizer_kwargs)


class _SeeingCritic(_ActorCritic):
    """Takes `width`, `context` and `blocks`, as `ActorCritic` does, and learns by Muon unless told not to."""

    features_extractor: Any

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        *arguments: Any,
        context: int = 128,
        blocks: int = 2,
        **options: Any,
    ) -> None:
        if not isinstance(observation_space, spaces.Dict) or "state" not in observation_space.spaces:
            raise InvalidInputError(
                f"{type(self).__name__}'s critic needs the four hands: make the environment with state=True"
            )
        self._size = {"context": context, "blocks": blocks}
        super().__init__(observation_space, *arguments, **{"optimizer_class": Muon, **options})

    @property
    def network(self) -> ActorCritic:
        """The actor and the critic."""
        network: ActorCritic = self.features_extractor.network
        return network

    def get_distribution(self, obs: Any, *arguments: Any, **options: Any) -> Any:
        """The actor's choice. It is not given the hands, which also spares the critic's work."""
        seen = {key: part for key, part in obs.items() if key != "state"}
        return super().get_distribution(seen, *arguments, **options)  # type: ignore[misc]

    def _network_options(self) -> dict[str, Any]:
        return super()._network_options() | {
            "features_extractor_class": _SeeingExtractor,
            "features_extractor_kwargs": {"width": self._width, **self._size},
        }

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._size


class MaskableWhistPolicy(_SeeingCritic, MaskableActorCriticPolicy):
    """A policy for `MaskablePPO`: the built-in actor, and a critic that sees all four hands.

    The environment needs `state=True`. The optimiser is `Muon`. `policy_kwargs` may set the actor's `width`
    (64 by default), `context` and `blocks`, as for `Suits`.
    """


class WhistPolicy(_SeeingCritic, ActorCriticPolicy):
    """`MaskableWhistPolicy` for plain `PPO`. It reads the mask from the observation, so it plays legally."""


class MaskableSuitPolicy(_ActorCritic, MaskableActorCriticPolicy):
    """A policy for `MaskablePPO` that needs no `state`. `width` in `policy_kwargs` sets its size."""


class SuitPolicy(_ActorCritic, ActorCriticPolicy):
    """`MaskableSuitPolicy` for `PPO` and `A2C`. It reads the mask from a dict observation."""


class SuitQPolicy(_SharedSuits, DQNPolicy):
    """A policy for `DQN`. It reads the mask from a dict observation, and explores only legal cards."""

    def make_q_net(self) -> QNetwork:
        network = super().make_q_net()
        network.q_net = nn.Sequential(_Dueling())
        return network

    def _predict(self, obs: PyTorchObs, deterministic: bool = True) -> Tensor:
        values: Tensor = self.q_net(obs)
        if deterministic:
            return values.argmax(1)
        return torch.multinomial((values / _EXPLORATION).softmax(1), 1)[:, 0]
