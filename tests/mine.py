"""Networks, critics, losses and agents as users write them."""

import numpy as np
import torch
from torch import nn

from whist_env import OBSERVATION_SLICES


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


class Faulty:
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


class Recurrent(Mine):
    def initial_memory(self, n):
        return torch.zeros(n, 1)

    def forward(self, observation, mask, memory):
        return super().forward(observation, mask), memory


class Waiting(Full):
    """It reads a value back from the device, which a CUDA graph cannot."""

    def with_hidden(self, observation, mask):
        return super().with_hidden(observation / max(observation.max().item(), 1), mask)


class Lazy(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.LazyLinear(52)

    def forward(self, observation, mask):
        return self.layer(observation)


class Unsaved(Mine):
    """It scales its logits by a tensor that no state_dict holds, which is random or changes in training."""

    def __init__(self, random):
        super().__init__()
        self.register_buffer("scale", torch.rand(52) if random else torch.ones(52), persistent=False)

    def forward(self, observation, mask):
        if self.training:
            self.scale = self.scale + torch.arange(52)
        return super().forward(observation, mask) * self.scale


class Critic(nn.Module):
    def __init__(self, hidden=8):
        super().__init__()
        self.layers = nn.Sequential(nn.LazyLinear(hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, observation, state):
        return self.layers(torch.cat([observation, state], 1))[:, 0]


class WideCritic(Critic):
    def forward(self, observation, state):
        return state


STEPS = []


def lowest_card(step):
    """A loss that teaches the legal card of the lowest rank."""
    return (step.log_probabilities.exp() * (torch.arange(52, device=step.card.device) % 13)).sum(1).mean()


def noted(step):
    STEPS.append(step)
    return step.log_probabilities.sum() * 0 + 0.25


def per_row(step):
    return step.advantages


class Counter:
    """Counts its turns, and fails unless it has been asked at each one of the episode."""

    recall = "last_trick"
    longest = 0

    def __init__(self, seed, ranks):
        self.ranks = ranks

    def initial_memory(self, n):
        return np.zeros(n, np.int64)

    def act(self, observation, memory):
        seen = observation["observation"]
        held, score = (seen[:, OBSERVATION_SLICES[name]].sum(1) for name in ("hand", "score"))
        assert (memory % self.ranks == self.ranks - held).all(), "it missed a turn"
        assert ((memory >= self.ranks) == (score > 0)).all(), "its memory did not follow the episode"
        assert not seen[:, OBSERVATION_SLICES["voids"]].any(), "it was shown too much"
        Counter.longest = max(Counter.longest, memory.max())
        return observation["action_mask"].argmax(1), memory + 1
