"""The loss, against examples worked by hand."""

import math
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from whist_training.config import PPO
from whist_training.loss import (
    CriticInputs,
    Deals,
    Minibatch,
    Predictions,
    gae,
    gradient_sizes,
    losses,
    targets,
)


def row(*values):
    return torch.tensor([*values, *[0.0] * (52 - len(values))])


def example(unfinished=0.0):
    """North chooses at the first card and East at the sixth, each between cards 0 and 1, at even odds.

    North plays card 0 and East card 1. North-South gain 0.5 at card four and lose it at card eight.
    The third row is a forced card, which must count for nothing.
    """
    is_choice, rewards = row(1, 0, 0, 0, 0, 1).bool(), row(0, 0, 0, 0.5, 0, 0, 0, -0.5)
    legal, possible = row(1, 1).bool().expand(3, -1), torch.ones(3, 3, 52, dtype=torch.bool)
    hands = torch.zeros(3, 4, 52, dtype=torch.bool)
    hands[:, 1, 7] = True
    batch = Minibatch(
        deals=Deals(is_choice[None], rewards[None], None, torch.tensor([unfinished])),
        at=torch.tensor([0, 5, 6]),
        positions=SimpleNamespace(legal=legal, possible=possible),
        critic_inputs=CriticInputs(hands, None, None),
        old_log_probabilities=torch.where(legal, math.log(0.5), -1e30),
        card=torch.tensor([[0], [1], [0]]),
        sign=torch.tensor([1.0, -1.0, 1.0]),
        weight=torch.ones(3),
    )
    belief_logits = torch.zeros(3, 3, 52)
    belief_logits[:2, 0, 7] = math.log(2)
    predicted = Predictions(
        logits=torch.stack([row(math.log(3), 0), row(0, 0), row(9, 0)]),  # North is now at 3 to 1
        belief_logits=belief_logits,
        values=torch.tensor([0.1, 0.2, 9.0]),
        card_values=torch.stack([row(1.2, 0.8), row(0, 0), row(9, 0)]),
    )
    return batch, predicted


def test_the_loss_of_a_worked_example():
    # For North-South, the values are 0.1 and -0.2, and those of the cards played 0.1 + 0.2 and -0.2.
    # The TD errors are 0.5 - 0.2 - 0.3 = 0 and -0.5 + 0.2 = -0.3.
    # At lambda 0.5 the residuals are -0.15 for North and, from East's side, +0.3.
    # North's advantages are 0.5 * 0.2 - 0.15 = -0.05 and 0.5 * -0.2 = -0.1, at ratios 1.5 and 0.5.
    # Of those only the second is clipped, to 0.8: -0.075 - 0.08. East's are 0 and 0.3, at ratio 1.
    batch, predicted = example()
    loss, parts = losses(predicted, batch, PPO(gae_lambda=0.5, value_weight=2), 0.1)
    expected = {
        "policy": (0.155 - 0.3) / 2,
        "value": (0.15**2 + 0.3**2) / 2,
        "entropy": (-0.75 * math.log(0.75) - 0.25 * math.log(0.25) + math.log(2)) / 2,
        "kl": -(math.log(1.5) + math.log(0.5)) / 4,
        "belief": math.log(2),
    }
    assert {name: part.item() for name, part in parts.items()} == pytest.approx(expected, abs=1e-6)
    total = expected["policy"] - 0.1 * expected["entropy"] + 2 * expected["value"] + expected["belief"]
    assert loss.item() == pytest.approx(total, abs=1e-6)


@pytest.mark.parametrize(("unfinished", "change"), [(1.0, 0.75), (0.0, -0.25)])
def test_in_a_game_the_deal_is_also_paid_the_change_in_the_value_of_the_score(unfinished, change):
    batch, predicted = example(unfinished)
    _, parts = losses(
        predicted._replace(score_values=torch.tensor([[0.25, 1.0]])), batch, PPO(gae_lambda=0.5), 0
    )
    last_error = -0.3 + change
    assert parts["value"].item() == pytest.approx(((last_error / 2) ** 2 + last_error**2) / 2 + change**2)


def test_at_lambda_1_with_no_critic_the_advantage_is_all_that_follows_the_choice():
    batch, _ = example()
    late = replace(batch, deals=batch.deals._replace(is_choice=row(0, 0, 0, 0, 0, 1, 1).bool()[None]))
    nothing = torch.zeros(3)
    assert gae(batch, batch.deals.rewards, nothing, nothing, 1.0).tolist() == [0, 0.5, 0]
    assert gae(late, batch.deals.rewards, nothing, nothing, 1.0).tolist() == [0, 0.5, -0.5]


def test_an_extra_term_gets_the_advantage_of_each_card_played():
    batch, predicted = example()
    plain, _ = losses(predicted, batch, PPO(gae_lambda=0.5), 0)
    weights = torch.tensor([1.0, 10.0, 0.0])
    loss, parts = losses(predicted, batch, PPO(gae_lambda=0.5), 0, lambda _, advantages: advantages @ weights)
    assert parts["extra"].item() == pytest.approx((0.2 - 0.15) + 10 * 0.3) == (loss - plain).item()


def test_a_turns_gradient_size_is_that_of_its_logits_and_a_part_of_its_values():
    # North's gains are -0.05 and -0.1, which leave 0.025 and -0.025 for the logits. East's leave 0.15 each.
    batch, predicted = example()
    wanted = targets(batch, predicted.values, predicted.card_values, None, PPO(gae_lambda=0.5))
    squares = gradient_sizes(batch, wanted.card_gains)[:2].square()
    assert squares.tolist() == pytest.approx([2 * 0.025**2 + 0.2 * 0.15**2, 2 * 0.15**2 + 0.2 * 0.3**2])
