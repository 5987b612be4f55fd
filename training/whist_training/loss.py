"""PPO's loss, with a critic that values every legal card.

Each legal card gets the clipped update for the advantage that the critic gives it, and the card played also
gets the generalised advantage estimate of what the critic missed. A critic that cannot tell the cards apart
leaves plain PPO with GAE. Nothing here reads a value back from the device.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from whist_env.networks.protocol import Positions, log_chances, run
from whist_env.networks.suits import Critic, seen_by_critic
from whist_training.config import PPO


class Deals(NamedTuple):
    """How `d` deals of `length` cards went. A *choice* is a learner's turn with more than one legal card."""

    is_choice: Tensor  # bool[d, length], for each card played
    rewards: Tensor  # [d, length]: North-South's, after each card
    standings: Tensor  # [d, 2, TABLE_SIZE]: North's table features as this deal began, and as the next did
    unfinished: Tensor  # [d]: 1 where the episode goes on to that next deal


class Minibatch(NamedTuple):
    """`n` turns of some whole deals: all their choices, and any other turns, which count for nothing."""

    deals: Deals
    at: Tensor  # int[n]: length * the deal's place among `deals` + the cards already played
    positions: Positions
    hands: Tensor  # [n, 4, HANDS_SIZE], from `encode_hands`
    holders: Tensor  # bool[n, 3, 52]: the cards that seats 1, 2 and 3 really hold
    guests: Tensor  # [n, 3]: 1 for each of those seats that a guest holds
    old_log_probabilities: Tensor  # [n, 52]
    card: Tensor  # int[n, 1]: the one played
    sign: Tensor  # [n]: 1 for North-South, -1 for East-West
    weight: Tensor | float = 1.0  # [n]: how many choices each stands for, where some were passed over


class Predictions(NamedTuple):
    """What the networks make of a minibatch. Values are for the side on play, except the last."""

    logits: Tensor  # [n, 52]
    belief_logits: Tensor | None  # [n, 3, 52]
    values: Tensor  # [n]
    card_values: Tensor  # [n, 52], known only up to a constant
    standing_values: Tensor  # [d, 2]: what North-South have to come from the start of each deal


def predict(policy: nn.Module, critic: Critic, batch: Minibatch, settings: PPO) -> Predictions:
    """Run both networks."""
    logits, hidden = run(policy, batch.positions)
    belief_head = None if hidden is None else getattr(policy, "belief_logits", None)
    seen = seen_by_critic(batch.positions.features, hidden)
    hands = torch.zeros_like(batch.hands) if settings.blind_critic else batch.hands
    values, card_values = critic(
        batch.positions.features, seen if settings.shared_trunk else seen.detach(), hands, batch.guests
    )
    return Predictions(
        logits,
        belief_head(hidden) if belief_head else None,
        values.float(),
        card_values.float(),
        critic.standing(batch.deals.standings)[..., 0].float(),
    )


def losses(
    predicted: Predictions, batch: Minibatch, settings: PPO, entropy_weight: float, whole_games: bool
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss to minimise, and its parts for the curves."""
    counted = batch.deals.is_choice.flatten()[batch.at].float()
    share = counted * batch.weight / (counted * batch.weight).sum().clamp(min=1)
    log_probabilities = log_chances(predicted.logits, batch.positions.legal)
    old_probabilities = batch.old_log_probabilities.exp()

    baseline = (old_probabilities * predicted.card_values).sum(1, keepdim=True)
    card_advantages = (predicted.card_values - baseline) * settings.card_values
    action_values = predicted.values + card_advantages.gather(1, batch.card)[:, 0]
    rewards, standing_loss = (
        _with_later_deals(batch.deals, predicted.standing_values) if whole_games else (batch.deals.rewards, 0)
    )
    with torch.no_grad():
        residuals = gae(batch, rewards, predicted.values, action_values, settings.gae_lambda)
        returns = action_values + residuals
        advantages = (old_probabilities * card_advantages).scatter_add_(1, batch.card, residuals[:, None])

    log_ratios = log_probabilities - batch.old_log_probabilities
    ratios = log_ratios.clamp(max=10).exp()
    clipped_ratios = ratios.clamp(1 - settings.clip, 1 + settings.clip)
    parts = {
        "policy": -torch.minimum(ratios * advantages, clipped_ratios * advantages).sum(1) @ share,
        "value": (action_values - returns).square() @ counted / counted.sum().clamp(min=1) + standing_loss,
        "entropy": -(log_probabilities.exp() * log_probabilities).sum(1) @ share,
        "kl": -(old_probabilities * log_ratios.detach()).sum(1) @ share,
    }
    loss = parts["policy"] - entropy_weight * parts["entropy"] + settings.value_weight * parts["value"]
    if predicted.belief_logits is not None:
        holders = batch.holders * counted[:, None, None]
        log_beliefs = log_chances(predicted.belief_logits, batch.positions.possible)
        parts["belief"] = -(log_beliefs * holders).sum() / holders.sum().clamp(min=1)
        loss = loss + settings.belief_weight * parts["belief"]
    return loss, {name: part.detach() for name, part in parts.items()}


def gae(
    batch: Minibatch, rewards: Tensor, values: Tensor, action_values: Tensor, gae_lambda: float
) -> Tensor:
    """The undiscounted lambda-return minus the played card's value, [n], for the side on play.

    A time step runs from one choice to the next, whichever side makes it. Later cards enter through their own
    values, which cancels the luck of the policy's draws.
    """
    is_choice, length = batch.deals.is_choice, rewards.shape[1]
    step = is_choice.cumsum(1) - 1
    step_rewards = torch.zeros_like(rewards).scatter_add_(1, step.clamp(min=0), rewards * (step >= 0))
    place = batch.at // length * length + step.clamp(min=0).flatten()[batch.at]
    sign = batch.sign * is_choice.flatten()[batch.at]

    def by_step(for_side_on_play: Tensor) -> Tensor:
        return (
            rewards.new_zeros(rewards.numel()).index_add_(0, place, sign * for_side_on_play).view(-1, length)
        )

    next_values = nn.functional.pad(by_step(values)[:, 1:], (0, 1))
    td_errors = step_rewards + next_values - by_step(action_values)
    steps = torch.arange(length, device=rewards.device)
    decay = (gae_lambda ** (steps[:, None] - steps).clamp(min=0)).tril()
    return sign * (td_errors @ decay).flatten()[place]


def _with_later_deals(deals: Deals, standing_values: Tensor) -> tuple[Tensor, Tensor]:
    """Rewards whose last includes the change in the standing's value, and that value's own TD loss.

    The standing holds no cards, so the luck of the next deal stays out of this one's return.
    """
    change = deals.unfinished * standing_values[:, 1].detach() - standing_values[:, 0]
    rewards = deals.rewards + nn.functional.pad(change.detach()[:, None], (deals.rewards.shape[1] - 1, 0))
    return rewards, (deals.rewards.sum(1) + change).square().mean()
