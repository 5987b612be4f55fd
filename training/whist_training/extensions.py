"""The parts of training that a user may supply: a term of the loss, and a critic."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from whist_env._support.extras import import_factory
from whist_env.agents.referee import described
from whist_env.networks.modules import build_network
from whist_env.networks.suits import score_critic
from whist_training.config import ConfigError
from whist_training.loss import Minibatch

_ILLEGAL = -100.0  # as a log-probability: in effect 0, yet safe to square or to multiply by a mask


@dataclass(frozen=True)
class Step:
    """What the function in `ppo.extra_loss` is given: the learner's `n` decisions in one gradient step.

    Turns with a single legal card, and the turns of fixed agents, are left out. With `ppo.sure_share` below 1
    the decisions are a random sample, in which some occur more than once. A plain mean over them estimates
    the mean over all decisions.

    Attributes:
        observation: What the policy saw, float32[n, 465].
        action_mask: The legal cards, bool[n, 52].
        state: The four hands, clockwise from the seat on play, float32[n, 208].
        log_probabilities: The policy's output, float32[n, 52], with gradients. Illegal cards have -100.
        card: The card that was played, int64[n].
        advantages: The advantage of that card, float32[n], without gradients.
        network: The policy network, for a loss that uses a head of its own.
        hidden: The state that the network's `with_hidden` returns, with gradients, or None if it has none.
    """

    observation: Tensor
    action_mask: Tensor
    state: Tensor
    log_probabilities: Tensor
    card: Tensor
    advantages: Tensor
    network: nn.Module
    hidden: Tensor | None


class ExtraLoss:
    """Calls the user's function that `name` refers to, and checks its result."""

    def __init__(self, name: str) -> None:
        self._name, self._function = f"ppo.extra_loss={name}", import_factory(name)

    def __call__(
        self,
        batch: Minibatch,
        network: nn.Module,
        hidden: Tensor | None,
        log_probabilities: Tensor,
        advantages: Tensor,
    ) -> Tensor:
        # Rows repeat as often as their importance weights say, so that the function needs no weights.
        repeats = batch.weight.long() + (torch.rand_like(batch.weight) < batch.weight.frac())
        rows = torch.repeat_interleave(repeats * batch.is_choice)
        if not len(rows):  # the user's mean would be NaN
            return advantages.new_zeros(())
        legal = batch.positions.legal[rows]
        step = Step(
            observation=batch.positions.observation[rows],
            action_mask=legal,
            state=batch.critic_inputs.hands[rows].flatten(1).float(),
            log_probabilities=log_probabilities[rows].where(legal, _ILLEGAL),
            card=batch.card[rows, 0],
            advantages=advantages[rows],
            network=network,
            hidden=None if hidden is None else hidden[rows].float(),
        )
        with _blamed(self._name):
            term = self._function(step)
        if not isinstance(term, Tensor) or term.numel() != 1:
            raise ConfigError(f"{self._name} must return a scalar tensor, not {_kind(term)}")
        return term.reshape(()).float()


class OwnCritic(nn.Module):
    """The user's critic, and beside it the built-in estimate of a game's later deals."""

    def __init__(self, architecture: str, options: Mapping[str, Any]) -> None:
        super().__init__()
        self._name, self.network = f"the critic {architecture}", build_network(architecture, options)
        self.standing = score_critic(64)  # named as in the built-in critic

    def forward(self, observation: Tensor, hands: Tensor) -> Tensor:
        """Values, [n], for observations, float32[n, 465], and hands, bool[n, 4, 52]."""
        with _blamed(self._name):
            values = self.network(observation, hands.flatten(1).float())
        if not isinstance(values, Tensor) or values.shape not in ((len(hands),), (len(hands), 1)):
            raise ConfigError(f"{self._name} must return values of shape (n,), not {_kind(values)}")
        return values.flatten()


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        raise ConfigError(f"{name} raised {described(error)}") from error


def _kind(result: object) -> str:
    return f"shape {tuple(result.shape)}" if isinstance(result, Tensor) else f"a {type(result).__name__}"
