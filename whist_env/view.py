"""What one seat knows, decoded from its observation, for bots written in plain Python."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from whist_env.cards import NO_CARD, NO_TRUMP, Card, Seat, Suit, bitboard, cards_in, pack_cards
from whist_env.engine.decode import decode_views
from whist_env.engine.play import legal_cards
from whist_env.engine.record import Floats, View, in_play
from whist_env.errors import InvalidInputError


class Play(NamedTuple):
    """A card, and the seat that played it."""

    seat: Seat
    card: Card


@dataclass(frozen=True)
class SeatView:
    """Seats count clockwise from the observer: 0 is itself, 2 its partner. Pairs are (ours, theirs)."""

    hand: tuple[Card, ...]
    legal: tuple[Card, ...]  # empty off turn
    history: tuple[Play, ...]  # this deal's cards, in the order played
    turn: Seat | None  # None once the episode is over
    winning: Play | None  # the best card of the unfinished trick
    dealer: Seat
    trump: Suit | None  # None at no-trump
    turn_up: Card | None
    voids: tuple[frozenset[Suit], ...]  # for each seat, the suits that it has failed to follow
    tricks: tuple[int, int]
    score: tuple[int, int]
    games: tuple[int, int]
    points_to_win: int
    honours: bool

    @property
    def trick(self) -> tuple[Play, ...]:
        """The cards of the unfinished trick, from its lead."""
        return self.history[len(self.history) // 4 * 4 :]

    @property
    def ranks(self) -> int:
        """The ranks in the pack, and so the tricks of a deal."""
        return len(self.hand) + sum(play.seat == 0 for play in self.history)

    @property
    def unseen(self) -> tuple[Card, ...]:
        """The cards that the other three seats hold, the turn-up included."""
        seen = bitboard(self.hand) | bitboard(play.card for play in self.history)
        return cards_in(pack_cards(self.ranks) & ~seen)

    @classmethod
    def from_record(cls, view: View) -> "SeatView":
        """Read one of the engine's view records."""
        ply = int(view["ply"])
        return cls(
            hand=cards_in(int(view["hands"][0])),
            legal=cards_in(legal_cards(view)),
            history=tuple(map(Play, view["players"][:ply].tolist(), view["plays"][:ply].tolist())),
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
        )


def decode(observation: Mapping[str, Any] | Floats) -> SeatView:
    """What one observation says: pass the dict, or its `observation` array."""
    views = decode_views(observation)
    if len(views) != 1:
        raise InvalidInputError(f"decode takes one observation; use decode_batch for these {len(views)}")
    return SeatView.from_record(views[0])


def decode_batch(observation: Mapping[str, Any] | Floats) -> list[SeatView]:
    """`decode` for each observation of a batch."""
    return [SeatView.from_record(view) for view in decode_views(observation)]
