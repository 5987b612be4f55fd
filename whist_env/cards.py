"""Cards, suits and seats, as numbers and as text.

A card is `13 * suit + rank`. A set of cards is a bitboard: an integer with that bit set for each card.
"""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from whist_env.errors import CardTypeError, InvalidCardError, InvalidInputError

Card: TypeAlias = int
Suit: TypeAlias = int
Seat: TypeAlias = int
Bitboard: TypeAlias = int

SUITS = "CDHS"
RANKS = "23456789TJQKA"
SEATS = "NESW"
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")
SEAT_NAMES = ("North", "East", "South", "West")
SIDE_NAMES = ("North-South", "East-West")
TRUMPS = (*SUITS, "NT")
CARD_NAMES = tuple(suit + rank for suit in SUITS for rank in RANKS)
SUIT_SIGNS = dict(zip(SUITS, "♣♦♥♠", strict=True))
# For str.translate, from signs to letters. It also drops the mark that makes a sign an emoji.
SUIT_LETTERS = str.maketrans("♣♦♥♠♧♢♡♤", SUITS * 2, "\ufe0f")

NUM_RANKS = len(RANKS)  # cards are numbered as in the full pack, whichever ranks are dealt
NUM_CARDS = 4 * NUM_RANKS
MIN_RANKS = 2

WEST: Seat = 3
NO_TRUMP: Suit = 4
NO_CARD: Card = -1
DECK: Bitboard = (1 << NUM_CARDS) - 1
SUIT_BITS: Bitboard = (1 << NUM_RANKS) - 1
TWOS: Bitboard = DECK // SUIT_BITS


def pack_cards(ranks: int) -> Bitboard:
    """The pack that has only the top `ranks` ranks."""
    return (SUIT_BITS & ~(SUIT_BITS >> ranks)) * TWOS


def card_name(card: Card) -> str:
    """Write a card as its suit and then its rank.

    Args:
        card: A number from 0 to 51.

    Returns:
        Two characters. For example, 37 is `"HK"`, the king of hearts.
    """
    return CARD_NAMES[as_card(card)]


def parse_card(text: str) -> Card:
    """Read a card's name.

    Args:
        text: The suit and then the rank, as in `"HK"`. Lower case is accepted, and so is `10` for `T`.

    Returns:
        The card, from 0 to 51.
    """
    name = text.strip().upper().replace("10", "T") if isinstance(text, str) else ""
    if name not in CARD_NAMES:
        raise InvalidCardError(
            f"{text!r} is not a card: write the suit (C, D, H, S) then the rank, as in 'HK'"
        )
    return CARD_NAMES.index(name)


def as_card(action: object) -> Card:
    """An action as a plain int. NumPy integers and 0-d integer arrays or tensors count as integers."""
    if shape := tuple(getattr(action, "shape", ())):
        raise InvalidCardError(f"a card is one integer from 0 to 51, not an array of shape {shape}")
    card = action.item() if hasattr(action, "item") else action
    if isinstance(card, bool) or not isinstance(card, int):
        raise CardTypeError(f"a card is an integer from 0 to 51, not {type(action).__name__} {action!r}")
    if not 0 <= card < NUM_CARDS:
        raise InvalidCardError(f"a card is an integer from 0 to 51, not {card}")
    return card


def parse_seat(seat: object) -> Seat:
    """The seat named by `E`, `East`, `player_1` or 1."""
    if isinstance(seat, str | int | np.integer) and not isinstance(seat, bool):
        for number, name in enumerate(SEAT_NAMES):
            if str(seat).strip().lower() in (name.lower(), name[0].lower(), f"player_{number}", str(number)):
                return number
    raise InvalidInputError(f"{seat!r} is not a seat: use N, E, S or W, or 0 to 3")


def parse_trump(text: object) -> Suit:
    """The suit named by `C`, `D`, `H` or `S`, or `NO_TRUMP` for `NT`."""
    if not isinstance(text, str) or text.strip().upper() not in TRUMPS:
        raise InvalidInputError(f"{text!r} is not a trump: use C, D, H, S or NT")
    return TRUMPS.index(text.strip().upper())


def bitboard(cards: Iterable[Card]) -> Bitboard:
    """The set that holds these cards."""
    return sum({1 << int(card) for card in cards})


def cards_in(cards: Bitboard) -> tuple[Card, ...]:
    """The cards of a set, in rising order."""
    return tuple(card for card in range(NUM_CARDS) if cards >> card & 1)


def hand_text(hand: Bitboard) -> str:
    """A hand as PBN writes it: spades.hearts.diamonds.clubs, high cards first."""
    return ".".join(
        "".join(RANKS[rank] for rank in reversed(range(NUM_RANKS)) if hand >> NUM_RANKS * suit + rank & 1)
        for suit in (3, 2, 1, 0)
    )
