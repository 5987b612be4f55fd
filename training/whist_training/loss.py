"""PPO's loss, with a critic that values every legal card.

Each legal card gets the clipped update for the advantage that the critic gives it, and the card played also
gets the generalised advantage estimate of the critic's error. With a critic that cannot tell the cards apart,
this is plain PPO with GAE. Nothing here copies a value back from the device.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from whist_env.networks.features import Positions
from whist_env.networks.modules import log_chances
from whist_training.config import PPO

_VALUE_SIZE = 0.2  # how much the critic's squared gradient counts beside the policy's


class Deals(NamedTuple):
    """How `d` deals of `length` cards went. A *choice* is a learner's turn with more than one legal card."""

    is_choice: Tensor  # bool[d, length], for each card played
    rewards: Tensor  # [d, length]: North-South's, after each card
    scores: Tensor  # [d, 2, TABLE_SIZE]: North's table features as this deal began, and as the next did
    unfinished: Tensor  # [d]: 1 where the episode goes on to that next deal


@dataclass(frozen=True)
class Plays:
    """`n` turns of some deals. The loss ignores those that are not choices."""

    deals: Deals
    at: Tensor  # int[n]: length * the deal's index in `deals` + the cards already played
    old_log_probabilities: Tensor  # [n, 52]
    card: Tensor  # int[n, 1]: the one played
    sign: Tensor  # [n]: 1 for North-South, -1 for East-West

    @property
    def is_choice(self) -> Tensor:
        """Which rows the loss counts, bool[n]."""
        return self.deals.is_choice.flatten()[self.at]


class CriticInputs(NamedTuple):
    """What the critic is told about `n` positions, and the policy is not."""

    hands: Tensor  # bool[n, 4, 52]: the cards held, clockwise from the seat on play
    hand_features: Tensor  # [n, 4, HANDS_SIZE], from `encode_hands`
    fixed_seats: Tensor  # [n, 3]: 1 for each of the other seats that the learner does not hold


class Targets(NamedTuple):
    """What the networks learn from at `n` turns, for the side on play."""

    returns: Tensor  # [n]: the lambda-return
    advantages: Tensor  # [n]: that return minus the position's value
    card_gains: Tensor  # [n, 52]: what the surrogate objective multiplies each card's probability ratio by


@dataclass(frozen=True)
class Minibatch(Plays):
    """The turns of one gradient step: every choice of its deals, or a sample that comes with its targets."""

    positions: Positions
    critic_inputs: CriticInputs
    weight: Tensor  # [n]: the importance weight, which is 1 over the probability of being in the sample
    targets: Targets | None = None


class Predictions(NamedTuple):
    """The networks' outputs for a minibatch. Values are for the side on play, except `score_values`."""

    logits: Tensor  # [n, 52]
    belief_logits: Tensor | None  # [n, 3, 52]
    values: Tensor  # [n]
    card_values: Tensor  # [n, 52], known only up to a constant
    score_values: Tensor | None = None  # [d, 2], in games: North-South's value at each of `Deals.scores`
    hidden: Tensor | None = None  # the policy's hidden state


def losses(
    predicted: Predictions,
    batch: Minibatch,
    settings: PPO,
    entropy_weight: float,
    extra: Callable[[Tensor, Tensor], Tensor] | None = None,
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss to minimise, and its parts for logging.

    `extra` is a further term. It gets the log-probabilities, [n, 52], and the played cards' advantages, [n].
    """
    counted = batch.is_choice * batch.weight
    share = counted / counted.sum().clamp(min=1)
    log_probabilities = log_chances(predicted.logits, batch.positions.legal)
    # softmax gives what exp would, several times faster where most results underflow to 0.
    probabilities, old_probabilities = log_probabilities.softmax(1), batch.old_log_probabilities.softmax(1)
    values, card_values = predicted.values, predicted.card_values
    returns, advantages, gains = batch.targets or targets(
        batch, values, card_values, predicted.score_values, settings
    )
    action_values = values + _centred(card_values, old_probabilities, settings).gather(1, batch.card)[:, 0]
    score_loss = _with_later_deals(batch.deals, predicted.score_values)[1]

    log_ratios = log_probabilities - batch.old_log_probabilities
    ratios = log_ratios.clamp(max=10).exp()
    clipped_ratios = ratios.clamp(1 - settings.clip, 1 + settings.clip)
    parts = {
        "policy": -torch.minimum(ratios * gains, clipped_ratios * gains).sum(1) @ share,
        "value": (action_values - returns).square() @ share + score_loss,
        "entropy": -(probabilities * log_probabilities).sum(1) @ share,
        "kl": -(old_probabilities * log_ratios.detach()).sum(1) @ share,
    }
    loss = parts["policy"] - entropy_weight * parts["entropy"] + settings.value_weight * parts["value"]
    if predicted.belief_logits is not None:
        holders = batch.critic_inputs.hands[:, 1:].float().mul_(counted[:, None, None]).flatten()
        log_beliefs = log_chances(predicted.belief_logits, batch.positions.possible)
        parts["belief"] = -(log_beliefs.flatten() @ holders) / holders.sum().clamp(min=1)
        loss = loss + settings.belief_weight * parts["belief"]
    if extra:
        parts["extra"] = extra(log_probabilities, advantages)
        loss = loss + parts["extra"]
    return loss, {name: part.detach() for name, part in parts.items()}


@torch.no_grad()
def targets(
    plays: Plays, values: Tensor, card_values: Tensor, score_values: Tensor | None, settings: PPO
) -> Targets:
    """The targets for `plays`, which must hold every choice of its deals, from the critic's outputs there."""
    probabilities = plays.old_log_probabilities.softmax(1)
    card_advantages = _centred(card_values, probabilities, settings)
    action_values = values + card_advantages.gather(1, plays.card)[:, 0]
    rewards = _with_later_deals(plays.deals, score_values)[0]
    residuals = gae(plays, rewards, values, action_values, settings.gae_lambda)
    gains = card_advantages.mul_(probabilities).scatter_add_(1, plays.card, residuals[:, None])
    return Targets(action_values + residuals, action_values + residuals - values, gains)


def gradient_sizes(plays: Plays, gains: Tensor) -> Tensor:
    """About how large each turn's gradient is, [n], from its `Targets.card_gains`."""
    residuals = gains.sum(1, keepdim=True)  # the critic's error, since its own advantages average 0
    of_logits = gains - plays.old_log_probabilities.softmax(1) * residuals
    return (of_logits.square().sum(1) + _VALUE_SIZE * residuals[:, 0].square()).sqrt()


def _centred(card_values: Tensor, probabilities: Tensor, settings: PPO) -> Tensor:
    """Each card's advantage according to the critic, [n, 52]."""
    return (card_values - (probabilities * card_values).sum(1, keepdim=True)) * settings.card_values


def gae(batch: Plays, rewards: Tensor, values: Tensor, action_values: Tensor, gae_lambda: float) -> Tensor:
    """The undiscounted lambda-return minus the played card's value, [n], for the side on play.

    A time step runs from one choice to the next, whichever side makes it. Later cards enter through their own
    values, which cancels the noise of the policy's sampling.
    """
    is_choice, length = batch.deals.is_choice, rewards.shape[1]
    step = is_choice.cumsum(1) - 1
    step_rewards = torch.zeros_like(rewards).scatter_add_(1, step.clamp(min=0), rewards * (step >= 0))
    place = batch.at // length * length + step.clamp(min=0).flatten()[batch.at]
    sign = batch.sign * batch.is_choice

    def by_step(for_side_on_play: Tensor) -> Tensor:
        return (
            rewards.new_zeros(rewards.numel()).index_add_(0, place, sign * for_side_on_play).view(-1, length)
        )

    next_values = nn.functional.pad(by_step(values)[:, 1:], (0, 1))
    td_errors = step_rewards + next_values - by_step(action_values)
    steps = torch.arange(length, device=rewards.device)
    decay = (gae_lambda ** (steps[:, None] - steps).clamp(min=0)).tril()
    return sign * (td_errors @ decay).flatten()[place]


def _with_later_deals(deals: Deals, score_values: Tensor | None) -> tuple[Tensor, Tensor | float]:
    """Rewards whose last includes the change in the value of the score, and that value's own TD loss.

    The value of a score depends on no cards, so the luck of the next deal stays out of this one's return.
    """
    if score_values is None:
        return deals.rewards, 0.0
    change = deals.unfinished * score_values[:, 1].detach() - score_values[:, 0]
    rewards = deals.rewards + nn.functional.pad(change.detach()[:, None], (deals.rewards.shape[1] - 1, 0))
    return rewards, (deals.rewards.sum(1) + change).square().mean()
