"""A small transformer over `history()`. It is also the example of a network that users can copy."""

import torch
from torch import Tensor, nn

from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.observation import OBSERVATION_SIZE, OBSERVATION_SLICES
from whist_env.errors import InvalidInputError
from whist_env.networks.features import NO_CARD_TOKEN, NO_SEAT_TOKEN, fields, history
from whist_env.networks.metadata import Shape
from whist_env.networks.suits import fix_inputs

HEAD_SIZE = 8
_PUBLIC = slice(OBSERVATION_SLICES["position"].start, OBSERVATION_SLICES["voids"].start)
_SCORES = slice(OBSERVATION_SLICES["tricks"].start, OBSERVATION_SIZE)


class Layer(nn.Module):
    """The held cards attend to one another and to the cards played. With no norm, it can be grown."""

    def __init__(self, width: int, context: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.up, self.down = nn.Linear(width, context), nn.Linear(context, width, bias=False)
        # Even heads start by looking along the card's own suit.
        self.same_suit = nn.Parameter(4.0 * (torch.arange(width // HEAD_SIZE) % 2 == 0))
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.down.weight)

    def forward(self, held: Tensor, played: Tensor, same_suit: Tensor, absent: Tensor) -> Tensor:
        """Tokens are [n, 13, width] and [n, 52, width]; `same_suit` and `absent` fit [n, heads, 13, 65]."""
        tokens = torch.cat([held, played], 1)
        query, key, value = (
            part.unflatten(2, (-1, HEAD_SIZE)).transpose(1, 2)
            for part in (self.query(held), self.key(tokens), self.value(tokens))
        )
        scores = query @ key.transpose(2, 3) + self.same_suit[:, None, None] * same_suit + absent
        held = held + self.out((scores.softmax(3) @ value).transpose(1, 2).flatten(2))
        result: Tensor = held + self.down(self.up(held).relu())
        return result


class Transformer(nn.Module):
    """The architecture `transformer-1`, with a token for each card held or played.

    A token does not name its suit, only whether that is trump or was led, so the suits share all weights.

    Args:
        width: The size of a token, which is a multiple of 8.
        context: Hidden units in each feed-forward layer.
        blocks: Number of layers.
    """

    def __init__(self, width: int = 32, context: int = 64, blocks: int = 2) -> None:
        super().__init__()
        self.options = Shape(width=width, context=context, blocks=blocks).model_dump()
        if width % HEAD_SIZE:
            raise InvalidInputError(f"a transformer's width is a multiple of {HEAD_SIZE}, not {width}")
        self.rank, self.role = nn.Embedding(NUM_RANKS, width), nn.Embedding(4, width)
        self.seat, self.age = nn.Embedding(5, width), nn.Embedding(NUM_CARDS + 1, width)
        self.table = nn.Linear(sum(span.stop - span.start for span in (_PUBLIC, _SCORES)), width)
        self.layers = nn.ModuleList(Layer(width, context) for _ in range(blocks))
        self.head = nn.Linear(width, 1)
        for embedding in (self.rank, self.role, self.seat, self.age):
            nn.init.normal_(embedding.weight, std=0.3)

    def forward(self, observation: Tensor, mask: Tensor | None = None) -> Tensor:
        """Score the cards.

        Args:
            observation: float32[n, 465].
            mask: Ignored. The caller masks the logits.

        Returns:
            Logits, float32[n, 52].
        """
        field, (past, seats) = fields(observation), history(observation)
        in_hand, hand = field["hand"].topk(NUM_RANKS, dim=1)
        cards = torch.cat([hand, past % NO_CARD_TOKEN], 1)
        suits, present = cards // NUM_RANKS, torch.cat([in_hand > 0, seats < NO_SEAT_TOKEN], 1)
        roles = (field["trump"][:, :4] + 2 * field["led"]).long().clamp(0, 3).gather(1, suits)
        tokens = self.rank(cards % NUM_RANKS) + self.role(roles)
        plies = (field["order"].amax(1, keepdim=True) * NUM_CARDS).round().long().clamp(0, NUM_CARDS)
        ages = (plies - torch.arange(NUM_CARDS, device=cards.device)).clamp(min=0)
        table = self.table(torch.cat([observation[:, _PUBLIC], observation[:, _SCORES]], 1))

        held = tokens[:, :NUM_RANKS] + table[:, None]
        played = tokens[:, NUM_RANKS:] + self.seat(seats) + self.age(ages)
        same_suit = (suits[:, None, :NUM_RANKS, None] == suits[:, None, None]).float()
        absent = -1e4 * (~present[:, None, None]).float()
        for layer in self.layers:
            held = layer(held, played, same_suit, absent)
        scores = self.head(held)[..., 0] * in_hand
        return torch.zeros_like(field["hand"]).scatter(1, hand, scores)

    def fix_score(self, observation: Tensor) -> None:
        """Change the weights so that the network ignores the score until it is trained further.

        Args:
            observation: float32[1, 465]. The network then plays as it did at this observation's score.
        """
        score = slice(OBSERVATION_SLICES["score"].start - OBSERVATION_SIZE, None)  # the last inputs of both
        fix_inputs(self.table, score, observation[0, score])

    def muon_weights(self) -> list[Tensor]:
        """List the parameters that `Muon` updates.

        Returns:
            The layers' matrices. Embeddings, biases and the head are left to Adam.
        """
        return [weight for weight in self.layers.parameters() if weight.ndim == 2]
