"""The built-in policy with memory: the suit network, plus a GRU that runs once for each suit."""

from torch import Tensor, nn

from whist_env._support.checks import whole_number
from whist_env.cards import NUM_RANKS
from whist_env.networks.features import Features, encode, fields
from whist_env.networks.kernels import SCORES, SUIT_SIZE, TABLE_SIZE
from whist_env.networks.metadata import Shape
from whist_env.networks.suits import Trunk, card_scores

_GRU_INPUTS = 32
_KEEP_BIAS = 2.0  # the update gate starts nearly closed, so that a gradient reaches the early tricks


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
        same_deal = fields(observation)["tricks"].sum(1) > 0
        memory = self.remember(features.suits, memory * same_deal[:, None, None])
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
