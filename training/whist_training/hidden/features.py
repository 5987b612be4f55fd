"""What the critic sees beyond the policy's view."""

import numpy as np

from whist_env.agents.network.features.ranks import in_suit, live_cards, mark_live_ranks
from whist_env.engine.bits import count, highest
from whist_env.engine.jit import kernel
from whist_env.engine.layout import Field, offsets
from whist_env.engine.observe import mark
from whist_env.engine.record import Floats, Ints, Records

LONG_SUIT = 6
HIDDEN_FIELDS = (
    Field("live_hands", 4 * 13, "live ranks that each seat holds"),
    Field("lengths", 4 * LONG_SUIT, "for each seat: more than 0 cards, more than 1, ..."),
    Field("masters", 4, "each seat's cards that are above all of the other side's"),
    Field("ruffs", 4, "rounds that each seat could ruff while partner follows"),
    Field("trump", 1, "whether the suit is trump"),
)
HIDDEN_SIZE = sum(field.size for field in HIDDEN_FIELDS)
_AT = offsets("Hidden", __name__, HIDDEN_FIELDS)


@kernel
def hidden_features(views: Records, hands: Ints) -> Floats:
    """float32[n, 4, HIDDEN_SIZE], from views and all four hands, int[n, 4], counted from the viewer."""
    features = np.zeros((len(views), 4, HIDDEN_SIZE), np.float32)
    for row in range(len(views)):
        out, live, trump = features[row], live_cards(views[row]), views[row].trump
        for seat in range(4):
            hand, partner = hands[row, seat], hands[row, seat ^ 2]
            theirs = hands[row, seat ^ 1] | hands[row, seat ^ 3]
            mark_live_ranks(hand, live, out, _AT.live_hands + 13 * seat)
            for suit in range(4):
                length = count(in_suit(hand, suit))
                for shorter in range(min(length, LONG_SUIT)):
                    out[suit, _AT.lengths + LONG_SUIT * seat + shorter] = 1
                out[suit, _AT.masters + seat] = (
                    count(in_suit(hand, suit) >> highest(in_suit(theirs, suit)) + 1) / 2
                )
                shortness = max(count(in_suit(partner, suit)) - length, 0) * (suit != trump)
                out[suit, _AT.ruffs + seat] = min(shortness, count(in_suit(hand, trump))) / 2
                out[suit, _AT.trump] = suit == trump
    return features


@kernel
def true_holders(hands: Ints) -> Floats:
    """1 where seat 1, 2 or 3 holds a card: float32[n, 3, 52]."""
    holders = np.zeros((len(hands), 3, 52), np.float32)
    for row in range(len(hands)):
        for seat in range(1, 4):
            mark(hands[row, seat], holders[row, seat - 1], 0)
    return holders
