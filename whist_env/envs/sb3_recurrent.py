"""A policy for sb3-contrib's `RecurrentPPO`. Zips refer to it by module and name, so it may not move."""

from types import SimpleNamespace
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.recurrent.policies import RecurrentMultiInputActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from whist_env.arrays.features import ILLEGAL_LOGIT
from whist_env.cards import NUM_CARDS
from whist_env.errors import InvalidInputError
from whist_env.networks.actor_critic import critic_values, encode_inputs
from whist_env.networks.metadata import SMALL_CRITIC
from whist_env.networks.muon import Muon
from whist_env.networks.suits import Critic, Recurrent


class RecurrentWhistPolicy(RecurrentMultiInputActorCriticPolicy):
    """The architecture `recurrent` for `RecurrentPPO`, with a critic that sees all four hands.

    `RecurrentPPO` takes no action masks, so this policy reads the mask from the observation. The GRU's
    memory travels in the first half of SB3's LSTM state. The optimiser is `Muon`.

    Args:
        observation_space: That of an environment with `state=True`, in which the learner holds one seat.
        action_space: The 52 cards.
        lr_schedule: The learning rate, as a function of the fraction of the run that is left.
        use_sde: Passed by SB3. It does not apply to discrete actions.
        **size: `width`, `context`, `blocks` and `memory`, as for `Recurrent`. Give them in `policy_kwargs`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        use_sde: bool = False,
        **size: int,
    ) -> None:
        if not isinstance(observation_space, spaces.Dict) or "state" not in observation_space.spaces:
            raise InvalidInputError("RecurrentWhistPolicy's critic needs an environment with state=True")
        if str(getattr(action_space, "rules", {}).get("seat")).strip().upper() in ("NS", "EW"):
            raise InvalidInputError(
                "RecurrentPPO keeps one memory for each table, so a learner with two seats would remember "
                "its partner's hand. Give it one seat, such as seat='random'"
            )
        # The parent's constructor would only add layers that this policy replaces.
        BasePolicy.__init__(self, observation_space, action_space)
        self.actor = Recurrent(**size)
        self.value_net = Critic(SMALL_CRITIC, self.actor.options["width"])  # type: ignore[assignment]
        units = 4 * self.actor.options["memory"]
        self.lstm_actor = SimpleNamespace(num_layers=1, hidden_size=units)  # type: ignore[assignment]
        self.lstm_hidden_state_shape = (1, 1, units)
        self.optimizer = Muon(self, lr=lr_schedule(1))

    def forward(  # type: ignore[override]
        self, obs: Any, lstm_states: RNNStates, episode_starts: Tensor, deterministic: bool = False
    ) -> tuple[Tensor, Tensor, Tensor, RNNStates]:
        """The cards, their values and log-probabilities, and the next states."""
        policy, values, states = self._run(obs, lstm_states.pi, episode_starts)
        cards = policy.get_actions(deterministic)
        return cards, values, policy.log_prob(cards), RNNStates(states, states)

    def get_distribution(self, obs: Any, lstm_states: Any, episode_starts: Tensor) -> Any:  # type: ignore[override]
        """The distribution over legal cards, and the next states. The hands are not used."""
        policy, _, states = self._run({**obs, "state": None}, lstm_states, episode_starts)
        return policy, states

    def predict_values(self, obs: Any, lstm_states: Any, episode_starts: Tensor) -> Tensor:  # type: ignore[override]
        """The critic's values, float32[n, 1]."""
        return self._run(obs, lstm_states, episode_starts)[1]

    def evaluate_actions(  # type: ignore[override]
        self, obs: Any, actions: Tensor, lstm_states: RNNStates, episode_starts: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The values, log-probabilities and entropies of a batch of padded sequences."""
        policy, values, _ = self._run(obs, lstm_states.pi, episode_starts)
        return values, policy.log_prob(actions), policy.entropy()

    def _get_constructor_parameters(self) -> dict[str, Any]:
        spaces_used = {"observation_space": self.observation_space, "action_space": self.action_space}
        return {**spaces_used, "lr_schedule": self._dummy_schedule, **self.actor.options}

    def _run(self, obs: Any, states: Any, starts: Tensor) -> tuple[CategoricalDistribution, Tensor, Any]:
        """The rows of `obs` are sequences of equal length, one after another, with a state for each."""
        observation, sequences = obs["observation"], states[0].shape[1]
        # SB3 pads with zeros, and ignores those rows. A real position in their place keeps the fast features.
        observation = torch.where(observation.any(1, keepdim=True), observation, observation[:1])
        features, hands = encode_inputs(observation, obs["state"])
        memory, memories = states[0].reshape(sequences, 4, -1), []
        steps = (part.unflatten(0, (sequences, -1)).unbind(1) for part in (features.suits, starts))
        for suits, start in zip(*steps, strict=True):
            memory = self.actor.remember(suits, memory * (1 - start[:, None, None]))
            memories.append(memory)
        logits, hidden = self.actor.read(features, torch.stack(memories, 1).flatten(0, 1))
        values = critic_values(self.value_net, features, hidden, hands)  # type: ignore[arg-type]
        logits = torch.where(obs["action_mask"].bool(), logits, ILLEGAL_LOGIT)
        policy = CategoricalDistribution(NUM_CARDS).proba_distribution(logits)
        return policy, values, (memory.reshape(states[0].shape), states[1])
