"""What one seat knows, decoded from its observation, for bots written in plain Python."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from whist_env.cards import NO_CARD, NO_TRUMP, Card, Seat, Suit, bitboard, cards_in, pack_cards
from whist_env.engine.game import legal_cards
from whist_env.engine.observation import decode_views
from whist_env.engine.record import Floats, View, in_play
from whist_env.errors import InvalidInputError


class Play(NamedTuple):
    """A card, and the seat that played it."""

    seat: Seat
    card: Card


@dataclass(frozen=True)
class SeatView:
    """What one seat knows, as plain Python values. `decode` makes it from an observation.

    Seats count clockwise from the observer, so 0 is the observer and 2 is its partner. Each pair of numbers
    is the observer's side first, then the other side.

    Attributes:
        hand: The cards that the observer holds.
        legal: The cards that it may play. It is empty when another seat is on play.
        history: The cards played in this deal, in order, apart from the `forgotten` ones.
        turn: The seat on play, or `None` once the episode is over.
        winning: The best card of the current trick, or `None` before the lead.
        dealer: The dealer's seat.
        trump: The trump suit, or `None` if there is none.
        turn_up: The card that the dealer showed to fix the trump suit, if the observation has one.
        voids: For each seat, the suits that it has failed to follow. They are empty under short recall.
        tricks: The tricks that each side has won in this deal.
        score: Each side's points in this game.
        games: The games that each side has won.
        points_to_win: The points that win a game.
        honours: Whether honours score.
        forgotten: How many cards were played before those in `history`. It is 0 unless recall is short.
    """

    hand: tuple[Card, ...]
    legal: tuple[Card, ...]
    history: tuple[Play, ...]
    turn: Seat | None
    winning: Play | None
    dealer: Seat
    trump: Suit | None
    turn_up: Card | None
    voids: tuple[frozenset[Suit], ...]
    tricks: tuple[int, int]
    score: tuple[int, int]
    games: tuple[int, int]
    points_to_win: int
    honours: bool
    forgotten: int = 0

    @property
    def trick(self) -> tuple[Play, ...]:
        """The cards of the unfinished trick, from its lead."""
        return self.history[len(self.history) // 4 * 4 :]

    @property
    def ranks(self) -> int:
        """The ranks in the pack, and so the tricks of a deal."""
        return len(self.hand) + self.forgotten // 4 + sum(play.seat == 0 for play in self.history)

    @property
    def unseen(self) -> tuple[Card, ...]:
        """The cards that the other three seats hold, the turn-up included, and any `forgotten` cards."""
        seen = bitboard(self.hand) | bitboard(play.card for play in self.history)
        return cards_in(pack_cards(self.ranks) & ~seen)

    @classmethod
    def from_record(cls, view: View) -> "SeatView":
        """Read one of the engine's view records."""
        ply, forgotten = int(view["ply"]), int(view["forgotten"])
        shown = slice(forgotten, ply)
        return cls(
            hand=cards_in(int(view["hands"][0])),
            legal=cards_in(legal_cards(view)),
            history=tuple(map(Play, view["players"][shown].tolist(), view["plays"][shown].tolist())),
            turn=int(view["turn"]) if in_play(view) else None,
            winning=Play(int(view["winner"]), int(view["best"])) if ply % 4 else None,
            dealer=int(view["dealer"]),
            trump=None if view["trump"] == NO_TRUMP else int(view["trump"]),
            turn_up=None if view["turn_up"] == NO_CARD else int(view["turn_up"]),
            voids=tuple(frozenset(cards_in(suits)) for suits in view["voids"].tolist()),
            tricks=tuple(view["tricks"].tolist()),
            score=tuple(view["score"].tolist()),
            games=tuple(view["games"].tolist()),
            points_to_win=int(view["points_to_win"]),
            honours=bool(view["honours"]),
            forgotten=forgotten,
        )


def decode(observation: Mapping[str, Any] | Floats, recall: str | None = "deal") -> SeatView:
    """Turn one observation into named Python values.

    Args:
        observation: The dict that an environment gives, or its `observation` array, float32[465].
        recall: What you want to read. `"deal"` raises `InvalidInputError` if earlier tricks are missing,
            `"last_trick"` drops them if they are there, and `None` gives whatever the observation shows.

    Returns:
        What the observing seat knows.
    """
    views = decode_views(observation, recall)
    if len(views) != 1:
        raise InvalidInputError(f"decode takes one observation; use decode_batch for these {len(views)}")
    return SeatView.from_record(views[0])


def decode_batch(observation: Mapping[str, Any] | Floats, recall: str | None = "deal") -> list[SeatView]:
    """Turn a batch of observations into named Python values.

    Args:
        observation: The dict that `Tables.observe` gives, or its `observation` array, float32[n, 465].
        recall: As in `decode`.

    Returns:
        A list of `n` views.
    """
    return [SeatView.from_record(view) for view in decode_views(observation, recall)]
