"""Networks and guests as users write them."""

import os

import numpy as np
import torch
from torch import nn


class Mine(nn.Module):
    def __init__(self, hidden=16):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(465 + 52, hidden), nn.ReLU(), nn.Linear(hidden, 52))

    def forward(self, observation, mask):
        return self.layers(torch.cat([observation, mask], 1))


class Full(nn.Module):
    """It has every optional part, and dropout, a buffer, a frozen weight and an unused one."""

    def __init__(self, hidden=16):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(465, hidden), nn.BatchNorm1d(hidden), nn.Dropout(0.1))
        self.cards, self.holders, self.unused = (nn.Linear(hidden, size) for size in (52, 156, 1))
        self.cards.bias.requires_grad_(False)

    def forward(self, observation, mask):
        return self.with_hidden(observation, mask)[0]

    def with_hidden(self, observation, mask):
        hidden = self.body(observation)
        return self.cards(hidden), hidden

    def belief_logits(self, hidden):
        return self.holders(hidden).view(-1, 3, 52)

    def muon_weights(self):
        return [self.body[0].weight]


class Normed(Mine):
    def forward(self, observation, mask):
        hidden = self.layers[0](torch.cat([observation, mask], 1))
        return self.layers[2](nn.functional.layer_norm(hidden, hidden.shape[1:]))


class Pair(Mine):
    def forward(self, observation, mask):
        return super().forward(observation, mask), None


class Guest:
    def __init__(self, seed, fault):
        self.fault = fault

    def act(self, observation):
        masks = observation["action_mask"]
        answers = {
            "illegal": masks.argmin(-1),
            "float": masks.argmax(-1) + 0.5,
            "none": np.full(len(masks), -1),
        }
        return answers[self.fault]


class Homesick:
    """Fails in every process but one."""

    def __init__(self, seed, home):
        self.home = home

    def act(self, observation):
        if os.getpid() != self.home:
            raise RuntimeError("far from home")
        return observation["action_mask"].argmax(-1)
