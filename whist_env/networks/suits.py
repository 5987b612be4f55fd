"""The built-in policies and the critic in torch. The four suits share weights, and meet in a context."""

import torch
from torch import Tensor, nn

from whist_env._support.checks import whole_number
from whist_env.arrays.features import HANDS_SIZE, POOLS, SCORES, SUIT_SIZE, TABLE_FIELDS, TABLE_SIZE
from whist_env.arrays.suits import seen_by_critic as seen_by_critic
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.observation import slices
from whist_env.networks.features import Features, encode, restarted
from whist_env.networks.metadata import Shape

_GRU_INPUTS = 32
_KEEP_BIAS = 2.0  # the update gate starts nearly closed, so that a gradient reaches the early tricks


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
                small_parts, large_parts = small.split(smaller.trunk.split), large.split(self.trunk.split)
                for small_part, large_part in zip(small_parts, large_parts, strict=True):
                    embed(small_part, large_part)
            elif name.endswith("gather.weight"):
                embed(small.unflatten(1, (POOLS, -1)), large.unflatten(1, (POOLS, -1)))
            else:
                embed(small, large)


class Recurrent(nn.Module):
    """The architecture `recurrent`, a policy for `recall="last_trick"` that learns what to remember.

    At each of a seat's turns, a GRU updates a memory for each suit from that suit's features. The suit
    network then reads the features and the memory together. All four suits share the same weights.

    Args:
        width: The number of hidden units for each suit.
        context: The number of hidden units that the suits share.
        blocks: The number of residual blocks.
        memory: The number of GRU units for each suit.
    """

    recall = "last_trick"

    def __init__(self, width: int = 64, context: int = 64, blocks: int = 2, memory: int = 48) -> None:
        super().__init__()
        shape = Shape(width=width, context=context, blocks=blocks)
        self.options = shape.model_dump() | {"memory": whole_number("memory", memory, 1, 4096)}
        self.gru_in = nn.Linear(SUIT_SIZE, _GRU_INPUTS, bias=False)
        self.gru = nn.GRUCell(_GRU_INPUTS, memory)
        self.trunk = Trunk(SUIT_SIZE + memory, TABLE_SIZE, shape)
        self.card_head = nn.Linear(width, SCORES)
        self.belief_head = nn.Linear(width, 3 * NUM_RANKS)
        nn.init.constant_(self.gru.bias_hh[memory : 2 * memory], _KEEP_BIAS)
        nn.init.zeros_(self.card_head.weight)
        nn.init.zeros_(self.card_head.bias)

    def initial_memory(self, n: int) -> Tensor:
        """The memory of seats that have seen nothing yet.

        Args:
            n: The number of seats.

        Returns:
            Zeros, float32[n, 4, memory].
        """
        return self.card_head.weight.new_zeros(n, 4, self.gru.hidden_size)

    def forward(self, observation: Tensor, mask: Tensor | None, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Take one turn for each seat. In a game of several deals, the memory is cleared at each new deal.

        Args:
            observation: float32[n, 465].
            mask: The legal cards, [n, 52]. It is not used, because the caller masks the logits.
            memory: What the seat's previous turn returned, float32[n, 4, memory].

        Returns:
            The logits, float32[n, 52], and the new memory.
        """
        features = encode(observation)
        memory = self.remember(features.suits, restarted(memory, torch.zeros_like(memory), observation))
        return self.read(features, memory)[0], memory

    def remember(self, suits: Tensor, memory: Tensor) -> Tensor:
        """The first half of `forward`. A trainer runs it at every turn, even when the card is forced.

        Args:
            suits: The `suits` of the turn's `Features`, float32[n, 4, 171].
            memory: The memory before the turn, float32[n, 4, memory].

        Returns:
            The memory after the turn, in the same shape.
        """
        updated: Tensor = self.gru(self.gru_in(suits).flatten(0, 1), memory.flatten(0, 1))
        return updated.view_as(memory)

    def read(self, features: Features, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The second half of `forward`. A trainer needs it only where the seat has a choice.

        Args:
            features: The turn's features.
            memory: What `remember` returned for this turn, float32[n, 4, memory].

        Returns:
            The logits, float32[n, 52], and each suit's hidden state for a critic, float32[n, 4, width].
        """
        hidden, _ = self.trunk(features.suits, features.table, features.pools, memory)
        return card_scores(self.card_head(hidden), features.picks), hidden

    def muon_weights(self) -> list[Tensor]:
        """List the parameters that `Muon` updates, besides the trunk's.

        Returns:
            The matrices of the GRU and of its input layer.
        """
        return [self.gru_in.weight, self.gru.weight_ih, self.gru.weight_hh]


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


def embed(small: Tensor, large: Tensor) -> None:
    """Copy a layer into a larger one's corner. Old outputs ignore new inputs; new outputs stay as drawn."""
    large[: len(small)] = 0
    large[tuple(slice(size) for size in small.shape)] = small


@torch.no_grad()
def fix_inputs(layer: nn.Linear, inputs: slice, values: Tensor) -> None:
    """Move what some inputs add at these values into the bias, so that they count for nothing yet."""
    layer.bias.add_(layer.weight[:, inputs] @ values)
    layer.weight[:, inputs] = 0
