"""The critic, which sees all four hands. It reads the policy's hidden state, and never the reverse."""

import torch
from torch import Tensor, nn

from whist_env.agents.network.checkpoint import Shape
from whist_env.agents.network.features.actor import SCORES, TABLE_SIZE
from whist_env.agents.network.model import Inputs, Trunk, slot_scores
from whist_training.hidden.features import HIDDEN_SIZE


class Critic(nn.Module):
    """Values are the tricks still to come for the side on play, minus half of all that are to come."""

    def __init__(self, shape: Shape, policy_width: int) -> None:
        super().__init__()
        self.trunk = Trunk(policy_width + HIDDEN_SIZE, TABLE_SIZE + 3, shape)
        self.value_head = nn.Linear(shape.context, 1)
        self.card_head = nn.Linear(shape.width, SCORES + 1)
        for head in (self.value_head, self.card_head):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)

    def forward(self, inputs: Inputs, seen: Tensor, hidden: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
        """The position's value, [n], and what each slot's card adds to it, [n, MOST_LEGAL].

        `seen` is the policy's state, [n, 4, width], `hidden` the hands, [n, 4, HIDDEN_SIZE], and `others`,
        [n, 3], marks the seats that the learner does not hold.
        """
        suits, context = self.trunk(
            torch.cat([seen, hidden], 2), torch.cat([inputs.table, others], 1), inputs.pools
        )
        scores, suit_values = self.card_head(suits).split([SCORES, 1], dim=2)
        value = self.value_head(context.relu())[:, 0] + suit_values.sum((1, 2))
        return value, slot_scores(scores, inputs.picks)
