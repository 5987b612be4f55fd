"""Networks that are awkward to save, as users write them."""

import torch
from torch import nn


class Plain(nn.Module):
    def __init__(self, hidden=8, activation="relu"):
        super().__init__()
        self.first, self.last = nn.Linear(465, hidden), nn.Linear(hidden, 52)
        self.activation = getattr(torch, activation)

    def forward(self, observation, mask):
        return self.last(self.activation(self.first(observation)))


class Lazy(Plain):
    def __init__(self):
        super().__init__()
        self.first = nn.LazyLinear(8)


class HalfPrecision(Plain):
    def __init__(self):
        super().__init__()
        self.bfloat16()

    def forward(self, observation, mask):
        return super().forward(observation.bfloat16(), mask)


class Projected(Plain):
    """Its random projection is outside the state_dict, and a last layer of zeros hides that."""

    def __init__(self):
        super().__init__()
        self.waves = torch.randn(465, 465) / 10
        for weight in self.last.parameters():
            nn.init.zeros_(weight)

    def forward(self, observation, mask):
        return super().forward((observation @ self.waves).sin(), mask)


class Noisy(Plain):
    def forward(self, observation, mask):
        return super().forward(nn.functional.dropout(observation), mask)


class Remembering(nn.Module):
    """Its memory is a dict with a tuple and an integer count in it, and it starts from learned values."""

    recall = "last_trick"

    def __init__(self):
        super().__init__()
        self.cell, self.last = nn.LSTMCell(465, 8), nn.Linear(8, 52)
        self.start = nn.Parameter(torch.randn(1, 8))

    def initial_memory(self, n):
        return {"turns": torch.zeros(n, dtype=torch.int64), "lstm": (self.start.expand(n, -1),) * 2}

    def forward(self, observation, mask, memory):
        hidden, cell = self.cell(observation, memory["lstm"])
        logits = self.last(hidden) * (1 + memory["turns"][:, None])
        return logits, {"lstm": (hidden, cell), "turns": memory["turns"] + 1}


def scrambled(network):
    """The built-in networks start with equal logits, which would make any two play alike."""
    generator = torch.Generator().manual_seed(0)
    for weight in network.parameters():
        nn.init.normal_(weight, std=0.3, generator=generator)
    return network
