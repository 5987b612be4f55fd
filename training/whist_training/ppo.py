"""PPO's loss, with a critic that values every legal card.

Each legal card gets the clipped update for the advantage that the critic gives it, and the card played is
corrected by what followed. A critic that cannot tell the cards apart leaves plain PPO with GAE.
"""

import torch
from torch import Tensor

from whist_env.agents.network.model import Policy
from whist_training.config import PPO
from whist_training.critic import Critic
from whist_training.minibatch import Minibatch


def surprises(batch: Minibatch, value: Tensor, played_value: Tensor, gae_lambda: float) -> Tensor:
    """The lambda-return minus the played card's value, [n], for the side on play.

    Later cards enter through their own values, which cancels the luck of the policy's draws.
    """
    next_value = batch.goes_on * (batch.sign * value).roll(-1)
    errors = batch.reward + next_value - batch.sign * played_value
    by_deal = errors.new_zeros(batch.deals * 52).index_copy_(0, batch.place, errors).view(-1, 52)
    steps = torch.arange(52, device=errors.device)
    discounts = (gae_lambda ** (steps[:, None] - steps).clamp(min=0)).tril()
    return batch.sign * (by_deal @ discounts).flatten()[batch.place]


def losses(
    policy: Policy, critic: Critic, batch: Minibatch, settings: PPO, entropy_weight: float
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss to minimise, and its parts for the curves."""
    log_probabilities, seen = policy(batch.inputs)
    old_probabilities = batch.log_probabilities.exp()

    value, gains = critic(batch.inputs, seen, batch.hidden, batch.others)
    advantages = (gains - (old_probabilities * gains).sum(1, keepdim=True)) * settings.card_values
    played_value = value + advantages.gather(1, batch.slot)[:, 0]
    with torch.no_grad():
        surprise = surprises(batch, value, played_value, settings.gae_lambda)
        weights = (old_probabilities * advantages).scatter_add_(1, batch.slot, surprise[:, None])
    value_loss = (played_value - (played_value.detach() + surprise)).square().mean()

    log_ratios = log_probabilities - batch.log_probabilities
    ratios = log_ratios.clamp(max=10).exp()
    clipped = ratios.clamp(1 - settings.clip, 1 + settings.clip)
    policy_loss = -torch.minimum(ratios * weights, clipped * weights).sum(1).mean()
    entropy = -(log_probabilities.exp() * log_probabilities).sum(1).mean()
    belief_loss = -(policy.log_beliefs(seen, batch.possible) * batch.holders).sum() / batch.holders.sum()

    loss = policy_loss - entropy_weight * entropy
    loss = loss + settings.value_weight * value_loss + settings.belief_weight * belief_loss
    kl = -(old_probabilities * log_ratios.detach()).sum(1).mean()
    parts = {"policy": policy_loss, "value": value_loss, "belief": belief_loss, "entropy": entropy, "kl": kl}
    return loss, {name: part.detach() for name, part in parts.items()}
