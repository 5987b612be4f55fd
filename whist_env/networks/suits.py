"""The built-in policy and the critic. One set of weights serves all four suits, which meet in a context."""

from typing import cast

import torch
from torch import Tensor, nn

from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.layout import slices
from whist_env.networks.features import Features, encode
from whist_env.networks.growth import embed, fix_inputs
from whist_env.networks.kernels import HANDS_SIZE, POOLS, SCORES, SUIT_SIZE, TABLE_FIELDS, TABLE_SIZE
from whist_env.networks.metadata import Shape


class Block(nn.Module):
    """Updates the context from the suits, then each suit from the context."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.gather = nn.Linear(POOLS * shape.width, shape.context)
        self.spread = nn.Linear(shape.context, shape.width)
        self.inner = nn.Linear(shape.width, shape.width, bias=False)
        self.outer = nn.Linear(shape.width, shape.width, bias=False)

    def forward(self, suits: Tensor, context: Tensor, pools: Tensor) -> tuple[Tensor, Tensor]:
        """`suits` is [n, 4, width], `context` [n, context] and `pools` [n, POOLS, 4]."""
        context = context + self.gather(torch.bmm(pools, suits).flatten(1))
        mixed = self.inner(suits).add_(self.spread(context.relu())[:, None]).relu_()
        return self.outer(mixed).add_(suits), context


class Trunk(nn.Module):
    """From features of each suit and of the table to [n, 4, width] and [n, context]."""

    def __init__(self, suit_size: int, table_size: int, shape: Shape) -> None:
        super().__init__()
        self.suit_in = nn.Linear(suit_size, shape.width, bias=False)
        self.table_in = nn.Linear(table_size, shape.width + shape.context)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.blocks))
        self.split = [shape.width, shape.context]

    def forward(
        self, suits: Tensor, table: Tensor, pools: Tensor, more: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """`more` holds further features of each suit. It is apart so that no gradient is computed for it."""
        shared, context = self.table_in(table).split(self.split, dim=1)
        if more is None:
            suits = self.suit_in(suits)
        else:
            first, second = self.suit_in.weight.split([suits.shape[2], more.shape[2]], dim=1)
            suits = nn.functional.linear(suits, first).add_(nn.functional.linear(more, second))
        suits = suits.add_(shared[:, None]).relu_()
        for block in self.blocks:
            suits, context = block(suits, context, pools)
        return suits, context

    def muon_weights(self) -> list[Tensor]:
        return [self.suit_in.weight, *(weight for weight in self.blocks.parameters() if weight.ndim == 2)]


def card_scores(scores: Tensor, picks: Tensor) -> Tensor:
    """Each card's summed scores, [n, 52], from each suit's, [n, 4, SCORES]."""
    by_live_rank, by_place = scores.gather(2, picks).split(NUM_RANKS, dim=2)
    return torch.flatten(scores[:, :, :NUM_RANKS] + by_live_rank + by_place, 1)


class Suits(nn.Module):
    """The built-in policy network, `suits-2`. It scores cards and predicts who holds the unseen ones.

    All four suits share one set of weights, so what it learns about one suit holds for the others.

    Args:
        width: Hidden units for each suit.
        context: Hidden units that the four suits share.
        blocks: Number of residual blocks, each of which passes information between the two.
    """

    def __init__(self, width: int = 64, context: int = 128, blocks: int = 2) -> None:
        super().__init__()
        shape = Shape(width=width, context=context, blocks=blocks)
        self.options = shape.model_dump()
        self.trunk = Trunk(SUIT_SIZE, TABLE_SIZE, shape)
        self.card_head = nn.Linear(width, SCORES)
        self.belief_head = nn.Linear(width, 3 * NUM_RANKS)
        nn.init.zeros_(self.card_head.weight)
        nn.init.zeros_(self.card_head.bias)

    def forward(self, observation: Tensor, mask: Tensor | None = None) -> Tensor:
        """Score the cards.

        Args:
            observation: float32[..., 465], with any leading axes or none.
            mask: Ignored. The caller masks the logits.

        Returns:
            Logits, float32[..., 52].
        """
        return self.with_hidden(observation, mask)[0].reshape(*observation.shape[:-1], NUM_CARDS)

    def with_hidden(self, observation: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Run the network, and also return its hidden state.

        Args:
            observation: float32[n, 465].
            mask: Unused, since the caller masks the logits.

        Returns:
            The logits, float32[n, 52], and each suit's hidden state, float32[n, 4, width].
        """
        return self.read(encode(observation))

    def read(self, features: Features) -> tuple[Tensor, Tensor]:
        """`with_hidden`, for positions that are already encoded."""
        hidden, _ = self.trunk(features.suits, features.table, features.pools)
        return card_scores(self.card_head(hidden), features.picks), hidden

    def belief_logits(self, hidden: Tensor) -> Tensor:
        """Predict who holds each unseen card.

        Args:
            hidden: The hidden state from `with_hidden`, float32[n, 4, width].

        Returns:
            Logits over the seats 1, 2 and 3 places to the left, float32[n, 3, 52].
        """
        logits: Tensor = self.belief_head(hidden)
        return logits.view(-1, 4, 3, NUM_RANKS).transpose(1, 2).reshape(-1, 3, NUM_CARDS)

    def fix_score(self, observation: Tensor) -> None:
        """Change the weights so that the network ignores the score until it is trained further.

        Args:
            observation: float32[1, 465]. The network then plays as it did at this observation's score.
        """
        fields = slices(TABLE_FIELDS)
        score = slice(fields["needed"].start, fields["honours"].stop)
        fix_inputs(self.trunk.table_in, score, encode(observation).table[0, score])

    def grow_from(self, smaller: "Suits") -> None:
        """Take a smaller network's weights, so that the extra units and blocks change nothing yet.

        Args:
            smaller: A network that is no larger in any dimension.
        """
        for block in self.trunk.blocks[len(smaller.trunk.blocks) :]:
            for name in ("gather.weight", "gather.bias", "outer.weight"):
                block.get_parameter(name).zero_()
        for name, small in smaller.named_parameters():
            large = self.get_parameter(name)
            if "table_in" in name:
                for parts in zip(
                    small.split(smaller.trunk.split), large.split(self.trunk.split), strict=True
                ):
                    embed(*parts)
            elif name.endswith("gather.weight"):
                embed(small.unflatten(1, (POOLS, -1)), large.unflatten(1, (POOLS, -1)))
            else:
                embed(small, large)


class Critic(nn.Module):
    """Sees all four hands. It reads the policy's hidden state, and never the reverse.

    `seen_size` is the size of what it is told about each suit besides the hands. Values are for the side on
    play, and cover the rest of the deal; `standing` covers the later deals of a game or rubber.
    """

    def __init__(self, shape: Shape, seen_size: int = SUIT_SIZE) -> None:
        super().__init__()
        self.trunk = Trunk(seen_size + HANDS_SIZE, TABLE_SIZE + 3, shape)
        self.value_head = nn.Linear(shape.context, 1)
        self.card_head = nn.Linear(shape.width, SCORES + 1)
        self.standing = score_critic(shape.context)  # stored checkpoints have this name
        for head in (self.value_head, self.card_head):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)

    def forward(
        self, features: Features, seen: Tensor, hands: Tensor, fixed_seats: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The position's value, [n], and what each card adds to it, [n, 52].

        `seen` is [n, 4, seen_size], `hands` comes from `encode_hands`, and `fixed_seats`, [n, 3], marks the
        other seats that the learner does not hold.
        """
        suits, context = self.trunk(seen, torch.cat([features.table, fixed_seats], 1), features.pools, hands)
        scores, suit_values = self.card_head(suits).split([SCORES, 1], dim=2)
        value = self.value_head(context.relu())[:, 0] + suit_values.sum((1, 2))
        return value, card_scores(scores, features.picks)


def score_critic(width: int) -> nn.Sequential:
    """A network from table features to the value of a game's later deals. It starts at 0."""
    last = nn.Linear(width, 1)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(TABLE_SIZE, width), nn.ReLU(), last)


def seen_by_critic(features: Features, hidden: Tensor | None) -> Tensor:
    """What the critic is told about each suit: the policy's state for that suit, or else its features."""
    if hidden is None:
        return cast(Tensor, features.suits)
    if hidden.ndim == 3:
        return hidden
    return torch.cat([features.suits, hidden[:, None].expand(-1, 4, -1)], 2)
