"""What networks read: the observation as they were trained on it, and the built-in networks' features.

The code is written once for torch and JAX. All shapes are fixed, so it runs on any device, can be compiled
and exported, and takes the zeros and random samples that libraries send through a network. `networks.kernels`
computes the same features faster on a CPU. Shipped weights depend on their values, so a change to them is a
new architecture.

Every suit is described in the same way. A *live rank* counts only the cards still in play, so that a master
card looks like an ace.
"""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import NamedTuple, cast

from whist_env.arrays.chance import Array
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.observation import OBSERVATION_SIZE, OBSERVATION_SLICES, Field
from whist_env.errors import InvalidInputError
from whist_env.rules import MAX_POINTS

LONG_HAND, LONG_SUIT, MANY_TRICKS, FAR_FROM_GAME = 7, 6, 8, 7  # where each count stops
_NEVER = 16 * NUM_RANKS  # later than any card
_SUM_TOLERANCE = 0.005  # by which probabilities in half precision may miss a sum of 1

SUIT_FIELDS = (
    Field("hand", NUM_RANKS, "ranks held"),
    Field("played", 4 * NUM_RANKS, "ranks that each seat has played"),
    Field("live_hand", NUM_RANKS, "live ranks held"),
    Field("live_unseen", NUM_RANKS, "live ranks that the other seats hold"),
    Field("live_trick", NUM_RANKS, "live ranks in the unfinished trick"),
    Field("live_best", NUM_RANKS, "the live rank that is winning it"),
    Field("turn_up", 3, "the seat that still holds the turn-up"),
    Field("turn_up_rank", 2, "how high the turn-up is, and the share of our cards above it"),
    Field("length", LONG_HAND, "cards held: more than 0, more than 1, ..."),
    Field("unseen", 1, "cards that the other seats hold"),
    Field("voids", 3, "seats that have shown out"),
    Field("trump", 1, "whether it is trump"),
    Field("led", 1, "whether it was led to the unfinished trick"),
    Field("leads", 4, "how often each seat has led it"),
    Field("opened", 4, "the seat that led it first"),
    Field("first_lead", 4, "seats whose first lead it was"),
    Field("discards", 4, "how often each seat has played it to another suit"),
    Field("first_discard", 4, "seats whose first such card was in it"),
    Field("first_rank", 4, "the rank of each seat's first card in it"),
    Field("last_rank", 4, "the rank of each seat's latest card in it"),
    Field("echo", 4, "1 where a seat's second card was lower than its first, -1 where higher"),
    Field("recent", 4, "how lately each seat has played it"),
)
TABLE_FIELDS = (
    Field("position", 4, "cards in the unfinished trick"),
    Field("winning", 4, "the seat that is winning it"),
    Field("tricks_played", NUM_RANKS - 1, "more than 0, more than 1, ..."),
    Field("dealer", 4, "the dealer's seat"),
    Field("no_trump", 1, "whether there is no trump"),
    Field("shown", 1, "whether a card was turned up"),
    Field("tricks", 2 * MANY_TRICKS, "each side's tricks: more than 0, more than 1, ..."),
    Field("needed", 2 * FAR_FROM_GAME, "the points that each side needs for game: more than 1, than 2, ..."),
    Field("lead", 1, "our points minus theirs"),
    Field("score", 2, "each side's share of the target"),
    Field("games", 2, "each side's games"),
    Field("target", 1, "the points that win a game"),
    Field("honours", 1, "whether honours count"),
    Field("missing", 1, "the share of the thirteen ranks that the pack lacks"),
)
HANDS_FIELDS = (
    Field("live_hands", 4 * NUM_RANKS, "live ranks that each seat holds"),
    Field("lengths", 4 * LONG_SUIT, "for each seat: more than 0 cards, more than 1, ..."),
    Field("masters", 4, "each seat's cards that are above all of the other side's"),
    Field("ruffs", 4, "rounds that each seat could ruff while partner follows"),
    Field("trump", 1, "whether the suit is trump"),
)
SUIT_SIZE = sum(field.size for field in SUIT_FIELDS)
TABLE_SIZE = sum(field.size for field in TABLE_FIELDS)
HANDS_SIZE = sum(field.size for field in HANDS_FIELDS)
POOLS = 3  # the trump suit, the suit led, and the mean of all four
SCORES = 3 * NUM_RANKS  # a card is scored by its rank, its live rank, and its place in the hand from below

ILLEGAL_LOGIT = -1e30  # its probability is exactly 0, yet their product is finite
NEAR_GAME = 2  # points; further from game, playing to the score gives up tricks and wins no more games


class Backend(NamedTuple):
    """An array library, and the operations that torch and JAX spell differently."""

    xp: ModuleType  # torch or jax.numpy
    as_float: Callable[[Array], Array]
    as_int: Callable[[Array], Array]
    arange: Callable[[int, Array], Array]  # float32[size], on the device of the second argument


class Features(NamedTuple):
    """The features of a batch of positions."""

    suits: Array  # float[n, 4, SUIT_SIZE]
    table: Array  # float[n, TABLE_SIZE]
    pools: Array  # float[n, POOLS, 4]: each pool's weights over the suits
    picks: Array  # int[n, 4, 26]: each card's live rank + 13, then its place in the hand from below + 26


def split_fields(observation: Array) -> dict[str, Array]:
    """Each field of observations, [..., 465], by name, with one leading axis."""
    if observation.shape[-1:] != (OBSERVATION_SIZE,):
        raise InvalidInputError(
            f"observations have shape (..., {OBSERVATION_SIZE}), not {tuple(observation.shape)}"
        )
    rows = observation.reshape(-1, OBSERVATION_SIZE)
    return {name: rows[:, span] for name, span in OBSERVATION_SLICES.items()}


def namespace(array: Array) -> ModuleType:
    """The library of an array: NumPy, `jax.numpy` or torch."""
    if hasattr(array, "__array_namespace__"):
        return cast(ModuleType, array.__array_namespace__())
    import torch

    return torch


def with_score(observation: Array, values: Sequence[float]) -> Array:
    """Copy observations, float[..., 465], with these values in place of their last six."""
    xp, deal = namespace(observation), observation[..., : OBSERVATION_SLICES["score"].start]
    ones = xp.ones_like(deal[..., :1])  # made on the device, as a CUDA graph needs
    return xp.concatenate([deal, *(value * ones for value in values)], -1)


def with_short_recall(observation: Array) -> Array:
    """Copy observations, float[..., 465], as `recall="last_trick"` shows them, whichever kind they are."""
    xp, field = namespace(observation), split_fields(observation)
    finished = 4 * _tricks_played(field)  # the cards in finished tricks
    kept = (field["order"] * NUM_CARDS).round() > finished - 4
    field["played"] = xp.where(xp.tile(kept, (1, 4)), field["played"], 0)
    field["order"] = xp.where(kept, field["order"], 0)
    field["turn_up"] = xp.where(finished == 0, field["turn_up"], 0)
    field["voids"] = xp.zeros_like(field["voids"])
    return xp.concatenate(list(field.values()), 1).reshape(observation.shape)


def lacks_tricks(observation: Array) -> Array:
    """Whether short recall has hidden a trick from each observation: one flag for each, on a single axis."""
    field = split_fields(observation)
    return (_tricks_played(field)[:, 0] >= 2) & (field["played"].sum(1) < 8)


def is_near_game(observation: Array) -> Array:
    """Whether a side is within `NEAR_GAME` points of game, where an end-of-game network plays: bool[...]."""
    shares = observation[..., OBSERVATION_SLICES["score"]]
    target = observation[..., OBSERVATION_SLICES["points_to_win"]] * MAX_POINTS
    return ((1 - shares) * target < NEAR_GAME + 0.5).any(-1)


def as_logits(scores: Array) -> Array:
    """A policy's outputs, float[n, 52], with the logarithm of each row that a softmax has normalised."""
    xp = namespace(scores)
    is_distribution = (xp.amin(scores, 1) >= 0) & (abs(scores.sum(1) - 1) < _SUM_TOLERANCE)
    return xp.where(is_distribution[:, None], xp.log(scores.clip(1e-37)), scores)


class Encoder:
    """Computes the features of observations, float[..., 465], whose leading axes it flattens to n.

    A set of cards is float[n, 4 suits, 13 ranks]. A card is *live* while it is held or in the current trick.
    Under short recall a forgotten card counts as unseen and live, since the observation cannot tell.

    Cards are put in another order by way of bit masks, because a scatter is slow in XLA on a CPU.
    """

    def __init__(self, backend: Backend, observation: Array) -> None:
        self._xp, self._float, self._int, arange = backend
        self.field = field = split_fields(self._float(observation))
        self._steps = arange(NUM_RANKS, field["hand"])
        self._higher = self._float(self._steps[:, None] > self._steps)
        self.hand, self.trick = (field[name].reshape(-1, 4, NUM_RANKS) for name in ("hand", "trick"))
        self.played = field["played"].reshape(-1, 4, 4, NUM_RANKS)  # by seat
        self.gone = self.played.sum(1)
        self.tricks_played = _tricks_played(field)
        self.cards_played = self.tricks_played + _flatten(self.played * self.trick[:, None]).sum(2)  # by seat
        self.ranks = field["hand"].sum(1)[:, None] + self.cards_played[:, :1]  # in the pack
        pack = self._float(self._steps >= NUM_RANKS - self.ranks[..., None])
        self.unseen = (pack - self.gone - self.hand).clip(0)
        self.live_rank = self._int(self._above((self.unseen + self.hand + self.trick).clip(0, 1)))

    def features(self) -> Features:
        """What a policy reads."""
        xp, field, hand = self._xp, self.field, self.hand
        trump, led = field["trump"][:, :4], field["led"]
        best = self.trick * (self.played * field["winning"][:, :, None, None]).sum(1)
        length = hand.sum(2)[..., None]
        turn_up = field["turn_up"].reshape(-1, 4, NUM_RANKS) * self.unseen
        suits = [
            hand,
            _flatten(self.played.swapaxes(1, 2)),
            self._by_live_rank(xp.stack([hand, self.unseen, self.trick, best], 2)),
            turn_up.sum(2)[..., None] * field["dealer"][:, None, 1:],
            (turn_up * 2 / (1 + self._float(self.live_rank))).sum(2)[..., None],
            (turn_up * self._above(hand)).sum(2)[..., None] / length.clip(1),
            self._more_than(length, LONG_HAND),
            self.unseen.sum(2)[..., None] / 6,
            field["voids"].reshape(-1, 4, 4)[:, 1:].swapaxes(1, 2),
            xp.stack([trump, led], 2),
            self._signals(),
        ]
        pools = xp.stack([trump, led, xp.full_like(led, 0.25)], 1)
        from_below = self._int(hand @ self._higher.T).clip(0, NUM_RANKS - 1)
        picks = xp.concatenate([self.live_rank + NUM_RANKS, from_below + 2 * NUM_RANKS], 2)
        return Features(xp.concatenate(suits, 2), self._table(), pools, picks)

    def hands(self, hands: Array) -> Array:
        """What a critic also reads, float[n, 4, HANDS_SIZE], from the hands clockwise from the observer."""
        xp = self._xp
        held = self._float(hands).reshape(-1, 4, 4, NUM_RANKS).swapaxes(1, 2)  # suit, seat, rank
        trump, lengths = self.field["trump"][:, :4, None], held.sum(3)
        theirs = xp.roll(held, 1, 2) + xp.roll(held, 3, 2)
        shortness = (xp.roll(lengths, 2, 2) - lengths).clip(0) * (1 - trump)
        columns = [
            self._by_live_rank(held),
            _flatten(self._more_than(lengths[..., None], LONG_SUIT)),
            (held * self._float(self._above(theirs) == 0)).sum(3) / 2,
            xp.minimum(shortness, (lengths * trump).sum(1)[:, None]) / 2,
            trump,
        ]
        return xp.concatenate(columns, 2)

    def may_hold(self) -> Array:
        """Whether the rules let seat 1, 2 or 3 hold each card, bool[n, 3, 52], as in `engine.holders`."""
        voids, dealer = self.field["voids"].reshape(-1, 4, 4, 1), self.field["dealer"][..., None, None]
        anothers = self.field["turn_up"].reshape(-1, 1, 4, NUM_RANKS) * (1 - dealer)
        has_cards = self._float(self.cards_played < self.ranks)[..., None, None]
        return _flatten(self.unseen[:, None] * (1 - voids) * (1 - anothers) * has_cards)[:, 1:] > 0

    def _signals(self) -> Array:
        """The order of play, summed up in the terms that partners signal in: float[n, 4, 36]."""
        xp = self._xp
        ply = ((self.field["order"] * NUM_CARDS).round() - 1).clip(0, NUM_CARDS - 1).reshape(-1, 4, NUM_RANKS)
        trick = xp.floor(ply / 4)
        # For each seat and suit, [n, 4, 4], a mask with a bit for each trick in which the seat led that suit.
        played, bits = self._int(self.played), self._bit(self._int(trick))
        leads = (played * (bits * self._int(ply == 4 * trick))[:, None]).sum(3)
        discards = (played * bits[:, None]).sum(3) & ~leads.sum(1)[:, None]

        def count(tricks: Array) -> Array:
            return self._unpack(tricks).sum(3)

        def first(tricks: Array, axis: int) -> Array:
            """Which seat (axis 1) or suit (axis 2) has the earliest of these tricks."""
            every = tricks.sum(axis, keepdims=True)
            return self._float(tricks & every & -every != 0)

        # Each card played, as 16 times its trick plus its rank from 1, so that the cards sort by trick.
        cards = self.played * (16 * trick + self._steps + 1)[:, None]
        earliest = xp.amin(xp.where(cards > 0, cards, _NEVER), 3)
        second = xp.amin(xp.where(cards > earliest[..., None], cards, _NEVER), 3)
        latest = xp.amax(cards, 3)
        first_rank, second_rank, last_rank = (
            (card - 16 * xp.floor(card / 16)) / 7 for card in (earliest, second, latest)
        )
        age = (self.tricks_played[..., None] - xp.floor(latest / 16)).clip(0)
        signals = [
            0.7 * count(leads),
            first(leads, 1),
            first(leads, 2),
            0.7 * count(discards),
            first(discards, 2),
            first_rank,
            last_rank,
            xp.sign(first_rank - second_rank) * xp.sign(second_rank),
            xp.sign(latest) / (1 + age),
        ]
        return xp.concatenate(signals, 1).swapaxes(1, 2)

    def _table(self) -> Array:
        field = self.field
        target = (field["points_to_win"] * MAX_POINTS).round()
        score = (field["score"] * target).round()
        columns = [
            field["position"],
            field["winning"],
            self._more_than(self.tricks_played, NUM_RANKS - 1) / 2,
            field["dealer"],
            field["trump"][:, 4:],
            field["turn_up"].sum(1)[:, None],
            _flatten(self._more_than((field["tricks"] * NUM_RANKS).round()[..., None], MANY_TRICKS)) / 2,
            _flatten(self._more_than((target - score - 1)[..., None], FAR_FROM_GAME)) / 2,
            (score[:, :1] - score[:, 1:]) / 10,
            field["score"],
            field["games"] * 2,
            field["points_to_win"],
            field["honours"],
            1 - self.ranks / NUM_RANKS,
        ]
        return self._xp.concatenate(columns, 1)

    def _by_live_rank(self, sets: Array) -> Array:
        """Sets of live cards, float[n, 4, k, 13], with the highest live card first: float[n, 4, 13 k]."""
        return _flatten(self._unpack((self._int(sets) * self._bit(self.live_rank)[:, :, None]).sum(3)))

    def _bit(self, places: Array) -> Array:
        return self._xp.bitwise_left_shift(self._xp.ones_like(places), places)  # ONNX cannot export <<

    def _unpack(self, masks: Array) -> Array:
        """The lowest 13 bits of each mask, as floats on a new last axis."""
        return self._float(masks[..., None] & self._bit(self._int(self._steps)) != 0)

    def _above(self, cards: Array) -> Array:
        """For each of the 13 places on the last axis, the sum of those after it."""
        return cards @ self._higher

    def _more_than(self, counts: Array, size: int) -> Array:
        """For counts, [..., 1]: whether each is more than 0, more than 1, ..."""
        return self._float(counts > self._steps[:size])


def _tricks_played(field: dict[str, Array]) -> Array:
    """float[n, 1], counted from the tricks won, since short recall does not show every card played."""
    return (field["tricks"].sum(1)[:, None] * NUM_RANKS).round()


def _flatten(array: Array) -> Array:
    """Join the last two axes."""
    return array.reshape(*array.shape[:-2], array.shape[-2] * array.shape[-1])
