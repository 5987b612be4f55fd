"""A set deal, and its notation."""

import re
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any, TypeAlias

import numpy as np

from whist_env._support.checks import suggestion, whole_number
from whist_env.cards import (
    DECK,
    MIN_RANKS,
    NO_TRUMP,
    NUM_RANKS,
    RANKS,
    SEAT_NAMES,
    SEATS,
    SUIT_LETTERS,
    TRUMPS,
    Bitboard,
    Card,
    Seat,
    Suit,
    as_card,
    card_name,
    cards_in,
    hand_text,
    pack_cards,
    parse_card,
    parse_seat,
    parse_trump,
)
from whist_env.errors import InvalidDealError, InvalidInputError

Hands: TypeAlias = tuple[Bitboard, ...]

RESET_OPTIONS = ("deal", "dealer", "trump", "turn_up", "score", "plays")

_SEAT_WORD = re.compile(r"(NORTH|EAST|SOUTH|WEST|[NEW]):?|S:")


@dataclass(frozen=True, slots=True)
class Deal:
    """The starting position of a deal. Whatever is left as `None` is decided by the seed and the rules.

    The easiest way to make one is from text, with `Deal.from_options`. `Tables.reset(deals=...)` takes a
    `Deal`, and an environment's `reset(options=...)` takes `deal.options()`.

    Args:
        hands: The hands of North, East, South and West. Each is an integer in which bit `c` is set if the
            hand holds card `c`, or 0 for a hand that the seed deals from the remaining cards.
        dealer: The dealer's seat, from 0 (North) to 3 (West). The seat on the dealer's left leads.
        trump: The trump suit: 0 to 3 for clubs, diamonds, hearts and spades, or 4 for no trumps.
            If it is given without `turn_up`, no card is shown.
        turn_up: The card, from 0 to 51, that the dealer shows to name trumps. It fixes `dealer` and `trump`.
        score: The points of North-South and of East-West before the deal.
        plays: Cards that have been played already, in order. The episode starts after them.

    Raises:
        InvalidInputError: If the hands do not come from one pack, or the fields contradict each other.
    """

    hands: Hands | None = None
    dealer: Seat | None = None
    trump: Suit | None = None
    turn_up: Card | None = None
    score: tuple[int, int] = (0, 0)
    plays: tuple[Card, ...] = ()

    def __post_init__(self) -> None:
        if self.hands is not None:
            _check_hands(self.hands, absent=[seat for seat, hand in enumerate(self.hands) if not hand])
            if not any(self.hands):
                object.__setattr__(self, "hands", None)
        if self.dealer is not None:
            whole_number("dealer", self.dealer, 0, 3)
        if self.trump is not None:
            whole_number("trump", self.trump, 0, NO_TRUMP)
        if self.turn_up is not None:
            self._check_turn_up(as_card(self.turn_up))
        if not isinstance(self.score, tuple) or len(self.score) != 2:
            raise InvalidDealError(f"score is a pair, North-South then East-West, not {self.score!r}")
        for points in self.score:
            whole_number("each side's score", points, 0)
        object.__setattr__(self, "plays", _parse_plays(self.plays))

    @property
    def ranks(self) -> int | None:
        """The number of cards in each hand (13 for the full pack), or `None` if there are no hands."""
        return None if self.hands is None else max(hand.bit_count() for hand in self.hands)

    @property
    def has_all_hands(self) -> bool:
        """Whether all four hands are given, so that none is left to the seed."""
        return self.hands is not None and all(self.hands)

    def _check_turn_up(self, card: Card) -> None:
        hands = self.hands or (0, 0, 0, 0)
        is_given = any(hand >> card & 1 for hand in hands)
        if self.dealer is None:
            if not is_given:
                raise InvalidDealError("turn_up needs the hand that holds it, in 'deal', or else 'dealer'")
        elif (is_given or hands[self.dealer]) and not hands[self.dealer] >> card & 1:
            raise InvalidDealError(
                f"the dealer, {SEAT_NAMES[self.dealer]}, does not hold the turn-up {card_name(card)}"
            )
        if self.trump not in (None, card // NUM_RANKS):
            raise InvalidDealError(
                f"the turn-up {card_name(card)} does not go with trump {TRUMPS[self.trump]}"
            )

    @classmethod
    def from_options(cls, options: Mapping[str, Any], ranks: int = NUM_RANKS) -> "Deal":
        """Make a deal from text, as an environment does with the `options` of `reset`.

        Args:
            options: Any of `deal` (such as `"N:AK2.QJ3.T98.7654 ..."`: a seat, then the hands clockwise from
                it, each as spades.hearts.diamonds.clubs, or as `-` to deal it from the seed), `dealer`
                (`"N"`), `trump` (`"H"` or `"NT"`), `turn_up` (`"HK"`), `score` (`(3, 0)`) and `plays`
                (`["S2", "S4"]`). Keys that resemble none of these are ignored, as RL libraries expect.
            ranks: The number of cards that each hand must have.

        Returns:
            The deal, with `None` for whatever `options` leaves out.

        Raises:
            InvalidDealError: If a key is misspelt or a value cannot be read. The message says which, and why.
        """
        if not isinstance(options, Mapping):
            raise InvalidDealError(f"options must be a dict such as {{'deal': 'N:...'}}, not {options!r}")
        for key in options:
            if key not in RESET_OPTIONS and (hint := suggestion(str(key).lower(), RESET_OPTIONS)):
                raise InvalidDealError(f"unknown reset option {key!r}.{hint}")
        deal, dealer, trump, turn_up, score, plays = map(options.get, RESET_OPTIONS)
        if isinstance(score, Iterable):
            score = tuple(score)
        try:
            return cls(
                hands=None if deal is None else parse_typed_hands(deal, ranks, partial=True),
                dealer=None if dealer is None else parse_seat(dealer),
                trump=None if trump is None else parse_trump(trump),
                turn_up=parse_card(turn_up) if isinstance(turn_up, str) else turn_up,
                score=(0, 0) if score is None else score,
                plays=() if plays is None else plays,
            )
        except InvalidInputError as error:
            raise InvalidDealError(str(error)) from None

    def options(self) -> dict[str, Any]:
        """Describe the deal in text. This is the inverse of `Deal.from_options`.

        Returns:
            A dict for `env.reset(options=...)`, without the fields that are `None`.
        """
        options = {
            "deal": None if self.hands is None else hands_text(self.hands),
            "dealer": None if self.dealer is None else SEATS[self.dealer],
            "trump": None if self.trump is None else TRUMPS[self.trump],
            "turn_up": None if self.turn_up is None else card_name(self.turn_up),
            "score": self.score,
            "plays": [card_name(card) for card in self.plays] or None,
        }
        return {key: value for key, value in options.items() if value is not None}


def _parse_plays(plays: Any) -> tuple[Card, ...]:
    """Cards from a list of their names or numbers, or from one text such as `"S2 S4"`."""
    if isinstance(plays, str):
        plays = plays.replace(",", " ").split()
    if not np.iterable(plays) or isinstance(plays, Set | Mapping):
        raise InvalidDealError(f"plays must be a list of cards in order, such as ['S2', 'S4'], not {plays!r}")
    return tuple(parse_card(card) if isinstance(card, str) else as_card(card) for card in plays)


def hands_text(hands: Hands) -> str:
    """Four hands in PBN's notation, from North."""
    return "N:" + " ".join(hand_text(hand) if hand else "-" for hand in hands)


def parse_hands(text: str, ranks: int = NUM_RANKS) -> Hands:
    """The hands of North, East, South and West, from PBN's `E:hand hand hand hand`."""
    return _read_hands(_pbn_hands(text), ranks)


def parse_typed_hands(text: str, ranks: int = NUM_RANKS, partial: bool = False) -> Hands:
    """`parse_hands`, but also for a deal as people type one, if it starts with a seat.

    Hands may be separated by commas or slashes, or each be named by its seat. Suits may be separated by dots
    or spaces, and be named by letters or signs. One hand may be left out, since it holds the remaining cards.
    With `partial`, more hands may be written as `-`, and these are returned as 0.
    """
    try:
        return _read_hands(_pbn_hands(text), ranks, partial)
    except InvalidDealError:
        written = _typed_hands(text, ranks) if isinstance(text, str) and len(text) <= 1000 else {}
        given = {seat: hand for seat, hand in written.items() if hand != "-"}
        if len(given) < 3 and not (partial and len(written) == 4):
            raise
    return _read_hands(written, ranks, partial=True)


def _read_hands(written: dict[Seat, str], ranks: int, partial: bool = False) -> Hands:
    """Checked hands from their PBN spelling. With `partial`, a hand may be `-` or left out."""
    hands = [0, 0, 0, 0]
    for seat, hand in sorted(written.items()):
        if hand != "-" or not partial:
            hands[seat] = _parse_hand(hand, SEAT_NAMES[seat])
    absent = [seat for seat in range(4) if written.get(seat, "-") == "-"]
    if len(absent) == 1:
        hands[absent.pop()] = pack_cards(ranks) & ~reduce(or_, hands)
    _check_hands(tuple(hands), ranks, absent)
    return tuple(hands)


def _pbn_hands(text: str) -> dict[Seat, str]:
    first, _, rest = text.strip().upper().partition(":") if isinstance(text, str) else ("", "", "")
    written = rest.split()
    if first.strip() not in tuple(SEATS) or len(written) != 4:
        raise InvalidDealError(f"a deal is a seat, a colon and four hands, as in 'N:AK2.T9...', not {text!r}")
    start = SEATS.index(first.strip())
    return {(start + place) % 4: hand for place, hand in enumerate(written)}


def _typed_hands(text: str, ranks: int) -> dict[Seat, str]:
    """The hands that are written, in PBN's spelling; none if anything is left over."""
    text = re.sub("VOID|[\u2013\u2014]", "-", text.upper().translate(SUIT_LETTERS)).replace("10", "T")
    words = re.findall(r"[^\s,;/|:]+:?", re.sub(r"\s+(?=:)", "", text))
    if not words or not (words[0] == "S" or _SEAT_WORD.fullmatch(words[0])):
        return {}
    hands: dict[Seat, str] = {}
    seat = SEATS.index(words[0][0])
    hand: list[str] = []
    suits_have_colons = re.search(r"(?<!NORT)(?<!SOUT)[HDC]:", " ".join(words))
    for word, following in pairwise([*words[1:], ""]):
        names_spades = word == "S:" and suits_have_colons and not following.startswith("S")
        if _SEAT_WORD.fullmatch(word) and not names_spades and not _count_cards("".join(hand)):
            seat, hand = SEATS.index(word[0]), []
            continue
        hand.append(word.removesuffix(":"))
        if spelt := _typed_hand(hand, ranks, dotted="." in text):
            if seat in hands:
                return {}
            hands[seat] = spelt
            seat, hand = (seat + 1) % 4, []
    return {} if _count_cards("".join(hand)) else hands


def _typed_hand(words: list[str], ranks: int, dotted: bool) -> str | None:
    """The hand in PBN's spelling, once these words make a whole one."""
    text = "".join(words)
    full = _count_cards(text) >= ranks
    if not re.search("[SHDC]", text):
        if dotted:
            return text if text == "-" or (full and text.count(".") == 3) else None
        return ".".join(words) if len(words) == 4 else None
    if not full:
        return None
    if all(re.match("-*([SHDC]|$)", part) for part in text.split(".")):  # the letters decide, in any order
        text = re.sub("[-.]", "", text)
        return ".".join("".join(re.findall(f"{suit}([^SHDC]*)", text)) for suit in "SHDC")
    in_order = re.fullmatch(r"S?([^.]*)\.H?([^.]*)\.D?([^.]*)\.C?([^.]*)", text)
    return ".".join(in_order.groups()) if in_order else None


def _count_cards(text: str) -> int:
    return sum(letter in RANKS for letter in text)


def _parse_hand(text: str, owner: str) -> Bitboard:
    if text == "-":
        raise InvalidDealError(f"{owner}'s hand is hidden")
    suits = text.replace("10", "T").split(".")
    if len(suits) != 4:
        raise InvalidDealError(f"{owner}'s hand {text!r} is not spades.hearts.diamonds.clubs")
    hand = 0
    for suit, ranks in zip((3, 2, 1, 0), suits, strict=True):
        for rank in "" if ranks == "-" else ranks:
            if rank not in RANKS:
                raise InvalidDealError(f"{owner}'s hand {text!r} has the unknown rank {rank!r}")
            card = NUM_RANKS * suit + RANKS.index(rank)
            if hand >> card & 1:
                raise InvalidDealError(f"{card_name(card)} is dealt twice, to {owner}")
            hand |= 1 << card
    return hand


def check_pack(held: int, ranks: int) -> None:
    """Raise unless a deal of `held` cards a hand suits a pack of `ranks`."""
    if held != ranks:
        raise InvalidDealError(f"these hands of {held} cards are a deal for ranks={held}, not ranks={ranks}")


def _check_hands(hands: Hands, ranks: int | None = None, absent: Collection[Seat] = ()) -> None:
    """Raise unless the hands, apart from the `absent` ones, are whole hands from the pack of `ranks`.

    By default that is the smallest pack that has their cards.
    """
    if len(hands) != 4 or not all(isinstance(hand, int) and 0 <= hand <= DECK for hand in hands):
        raise InvalidDealError(f"hands must be four bitboards, not {hands!r}")
    dealt = doubled = 0
    for hand in hands:
        doubled |= dealt & hand
        dealt |= hand
    sizes = {SEAT_NAMES[seat]: hands[seat].bit_count() for seat in range(4) if seat not in absent}
    smallest = next(size for size in range(MIN_RANKS, NUM_RANKS + 1) if not dealt & ~pack_cards(size))
    if absent:  # the lowest cards may all be in the absent hands
        smallest = min(max([smallest, *sizes.values()]), NUM_RANKS)
    ranks = ranks or smallest
    if not doubled and not absent and set(sizes.values()) == {smallest}:
        check_pack(smallest, ranks)
    faults = [f"{name} holds {size} cards, not {ranks}" for name, size in sizes.items() if size != ranks]
    pack = pack_cards(ranks)
    missing = 0 if absent else pack & ~dealt
    for cards, fault in ((doubled, "dealt twice"), (missing, "missing"), (dealt & ~pack, "not in the pack")):
        if cards:
            faults.append(f"{' '.join(map(card_name, cards_in(cards)))} {fault}")
    if faults:
        raise InvalidDealError("not a full deal: " + "; ".join(faults))
