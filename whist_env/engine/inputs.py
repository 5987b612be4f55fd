"""Checks that stand between callers and compiled code, which trusts its arguments."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whist_env._support.checks import as_array
from whist_env.cards import NUM_CARDS, SEAT_NAMES, SUIT_NAMES, Card, card_name, pack_cards, parse_seat
from whist_env.deals import Deal, check_pack
from whist_env.engine.batch import ON_PLAY
from whist_env.engine.record import SETUP, UNSET, Ints, Records, Table
from whist_env.errors import (
    CardTypeError,
    IllegalCardError,
    InvalidCardError,
    InvalidDealError,
    InvalidInputError,
)
from whist_env.rules import Rules

DealLike: TypeAlias = Deal | Mapping[str, Any]


def checked_cards(cards: ArrayLike, size: int) -> Ints:
    """One integer a table, int64[size]. Their range is checked with their legality."""
    try:
        array = as_array(cards)
    except (TypeError, ValueError, RuntimeError) as error:
        raise CardTypeError(f"cards must be an array of integers: {error}") from None
    if array.shape != (size,):
        raise InvalidCardError(f"expected one card a table, shape ({size},), not shape {array.shape}")
    if size and array.dtype.kind not in "iu":
        raise CardTypeError(f"cards must be integers from 0 to 51, not {array.dtype}")
    return np.ascontiguousarray(array, dtype=np.int64)


def checked_rows(rows: ArrayLike, size: int, repeats: bool = False) -> Ints:
    """Table numbers, from numbers or from a boolean mask. They must differ unless `repeats` is set."""
    array = as_array(rows)
    if array.dtype == np.bool_ and array.shape == (size,):
        return np.flatnonzero(array)
    if not _rise_below(array, size):
        if array.ndim != 1 or not _integers_below(array, size):
            raise InvalidInputError(
                f"rows must be table numbers from 0 to {size - 1}, or a mask of shape ({size},)"
            )
        if not repeats and len(np.unique(array)) < len(array):
            raise InvalidInputError("rows names a table twice")
    return np.ascontiguousarray(array, dtype=np.int64)


def checked_seats(seat: ArrayLike | None, size: int) -> Ints:
    """A seat for each table, int64[size], from one seat, an array of them, or `None` for the seat on play."""
    if seat is None:
        return np.full(size, ON_PLAY)
    array = as_array(seat)
    if array.ndim == 0:
        return np.full(size, parse_seat(array.item()))
    if array.shape != (size,) or not _integers_below(array, 4):
        raise InvalidInputError(f"seat must be one seat, or an array of shape ({size},) of seats from 0 to 3")
    return np.ascontiguousarray(array, dtype=np.int64)


def checked_numbers(name: str, numbers: ArrayLike, size: int) -> Ints:
    """A count from 0 for each table, int64[size], from one for all or an array of them."""
    array = as_array(numbers)
    if array.shape not in ((), (size,)) or not _integers_below(array, 2**62):
        raise InvalidInputError(f"{name} must be a whole number from 0 to 2**62 - 1, or {size:,} of them")
    return np.full(size, array, np.int64)


def _rise_below(array: NDArray[Any], bound: int) -> bool:
    """Whether these are rising integers in `range(bound)`. Rows usually are, and that is quick to test."""
    if array.ndim != 1 or array.dtype.kind != "i" or not array.size:
        return False
    return bool(array[0] >= 0 and array[-1] < bound) and not np.count_nonzero(array[1:] <= array[:-1])


def _integers_below(array: NDArray[Any], bound: int) -> bool:
    return not array.size or (array.dtype.kind in "iu" and bool(array.min() >= 0 and array.max() < bound))


def checked_setups(deals: DealLike | Sequence[DealLike], size: int, rules: Rules) -> Records:
    """A SETUP record for each table, from one deal for all or a deal for each."""
    if isinstance(deals, Deal | Mapping):
        return np.array([_setup(deals, rules)], SETUP).repeat(size)
    if isinstance(deals, str) or not isinstance(deals, Sequence) or len(deals) != size:
        raise InvalidDealError(
            f"deals must be one Deal or dict of reset options, or a list of {size} of them"
        )
    return np.array([_setup(deal, rules) for deal in deals], SETUP)


def _setup(given: DealLike, rules: Rules) -> tuple[Any, ...]:
    deal = given if isinstance(given, Deal) else Deal.from_options(given, rules.ranks)
    check_pack(deal.ranks or rules.ranks, rules.ranks)
    if max(deal.score) >= rules.points_to_win:
        raise InvalidDealError(f"a game to {rules.points_to_win} is already over at the score {deal.score}")
    if len(deal.plays) >= rules.deal_length:
        raise InvalidDealError(
            f"plays has {len(deal.plays)} cards, which leaves none of the deal's {rules.deal_length} to play"
        )
    hands, dealer = list(deal.hands or (0, 0, 0, 0)), deal.dealer
    if deal.turn_up is not None:
        if not pack_cards(rules.ranks) >> deal.turn_up & 1:
            raise InvalidDealError(f"the turn-up {card_name(deal.turn_up)} is not in the pack")
        if dealer is None:
            dealer = next(seat for seat in range(4) if hands[seat] >> deal.turn_up & 1)
        hands[dealer] |= 1 << int(deal.turn_up)
    fixed = [UNSET if value is None else value for value in (dealer, deal.trump, deal.turn_up)]
    padding = (0,) * (NUM_CARDS - len(deal.plays))
    return hands, *fixed, deal.score, deal.plays + padding, len(deal.plays)


def card_error(table: Table, card: int, where: str) -> Exception:
    """The error for a number that the table cannot take as its next card. `where` begins the message."""
    if not 0 <= card < NUM_CARDS:
        return InvalidCardError(f"{where}a card is an integer from 0 to 51, not {card}")
    return IllegalCardError(where + why_illegal(table, card))


def why_illegal(table: Table, card: Card) -> str:
    """Why the seat on play may not play a card, in words."""
    seat = SEAT_NAMES[table["turn"]]
    if not int(table["hands"][table["turn"]]) >> card & 1:
        return f"{seat} does not hold {card_name(card)}"
    return f"{seat} holds {SUIT_NAMES[table['led']]} and must follow suit, so cannot play {card_name(card)}"
