"""What a record's tags, and its `Auction` and `Play` sections, mean in Whist."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TypeVar

import numpy as np

from whist_env.cards import (
    NO_CARD,
    NO_TRUMP,
    NUM_CARDS,
    NUM_RANKS,
    SEAT_NAMES,
    SEATS,
    SUIT_LETTERS,
    SUITS,
    TRUMPS,
    Card,
    Seat,
    Suit,
    card_name,
    parse_card,
    parse_seat,
)
from whist_env.deals import Deal, Hands, parse_hands, parse_typed_hands
from whist_env.engine.base import plays_of
from whist_env.engine.bits import derive, random_card
from whist_env.engine.inputs import why_illegal
from whist_env.errors import InvalidInputError
from whist_env.pbn.board import check_full_pack, last_position
from whist_env.pbn.scanning import PLAYER_TAGS, Fault, Line, Record
from whist_env.rules import Rules

Value = TypeVar("Value")

DEFAULT_EVENT = "Whist"

_CONTRACT = re.compile(r"[1-7] ?(NT?|[CDHS]) ?(?:X{0,2}|R)", re.IGNORECASE)
_SIDE_TRICKS = re.compile(r"(NS|EW)?\s*+([0-9]{1,2})(?:\s++(NS|EW)\s*+([0-9]{1,2}))?", re.IGNORECASE)
_SCORE = re.compile(r"NS\s++([0-9]{1,2})\s++EW\s++([0-9]{1,2})", re.IGNORECASE)
_ESCAPE = re.compile(r'\\(["\\]|(?<=^.)[#?-])')
_NUMBER = re.compile(r"[0-9]{1,18}")
# In English, French, Italian, Spanish, Portuguese, German, Dutch and the Scandinavian languages.
_SEAT_WORDS = (
    ("north", "nord", "norte", "norden", "noord", "norr"),
    ("east", "est", "este", "leste", "ost", "osten", "oost", "öst", "øst"),
    ("south", "sud", "sur", "sul", "süd", "sued", "süden", "zuid", "syd", "sør", "söder"),
    ("west", "ouest", "ovest", "oeste", "westen", "vest", "väst"),
)


def _parsed(
    record: Record, name: str, parse: Callable[[str], Value], typed: Callable[[str], Value] | None = None
) -> Value | None:
    """A tag's meaning, or `None` if it is missing or unknown. What only `typed` can read is a lapse."""
    text = record.value(name)
    try:
        return parse(text) if text else None
    except InvalidInputError as error:
        if typed is None:
            raise Fault(record.line_of(name), str(error)) from None
    value = _parsed(record, name, typed)
    record.lapses.append(Line(record.line_of(name), f"a {name.title()} is not spelt out as in the standard"))
    return value


def read_deal(record: Record, key: np.uint64) -> Deal:
    """The whole deal. Where the record names no trump, the turn-up is drawn from `key` and the hands."""
    hands = _parsed(record, "deal", parse_hands, _typed_deal)
    if hands is None:
        raise Fault(record.line_of("deal"), "it has no Deal")
    trump = _parsed(record, "contract", _parse_contract, _typed_contract)
    turn_up = _parsed(record, "turnup", parse_card, _parse_typed_card)
    dealer = _dealer(record, hands, trump, turn_up)
    if trump is None and turn_up is None:
        turn_up = random_card(np.uint64(derive(key, hands[dealer])), 0, hands[dealer])
    if trump is None and turn_up is not None:
        trump = turn_up // NUM_RANKS
    try:
        return Deal(hands, dealer, trump, turn_up, _parsed(record, "whistscore", _score) or (0, 0))
    except InvalidInputError as error:
        raise Fault(record.line_of("turnup"), str(error)) from None


def read_result(record: Record, dealer: Seat) -> tuple[int, int] | None:
    """North-South's and East-West's tricks, as far as `Result` can be trusted to give them."""
    text = record.value("result")
    if not text or text.startswith("^") or not _names_trump(record):  # ^ marks a director's ruling
        return None
    if any("+" in row.text for row in record.rows):
        return None  # the play is to go on, and Result counts only its tricks so far
    if not (match := _SIDE_TRICKS.fullmatch(text)) or int(match[2]) > NUM_RANKS:
        raise Fault(record.line_of("result"), f"Result is a number of tricks from 0 to 13, not {text!r}")
    side = ("NS", "EW").index(match[1].upper()) if match[1] else dealer % 2
    tricks = int(match[2])
    others = int(match[4]) if match[4] else NUM_RANKS - tricks
    return (others, tricks) if side else (tricks, others)


def read_rules(record: Record, deal: Deal) -> Rules | None:
    rules = _parsed(record, "whistrules", _rules)
    if rules is not None and max(deal.score) >= rules.points_to_win:
        reason = f"its WhistScore has already won a game to {rules.points_to_win}"
        raise Fault(record.line_of("whistscore"), reason)
    return rules


def read_games(record: Record) -> tuple[int, int] | None:
    return _parsed(record, "whistgames", _games)


def turn_up_drawn(record: Record) -> bool:
    """Whether this reader draws the turn-up, or an earlier one did."""
    return not _names_trump(record) or record.value("whistturnup").lower() == "drawn"


def _names_trump(record: Record) -> bool:
    return bool(record.value("contract") or record.value("turnup"))


def read_number(record: Record) -> int | None:
    return int(record.value("board")) if _NUMBER.fullmatch(record.value("board")) else None


def read_players(record: Record) -> tuple[str, ...] | None:
    names = tuple(_ESCAPE.sub(r"\1", record.value(seat)) for seat in PLAYER_TAGS)
    return names if any(names) else None


def read_event(record: Record) -> str | None:
    name = _ESCAPE.sub(r"\1", record.value("event"))
    return None if name in ("", DEFAULT_EVENT) else name


def _dealer(record: Record, hands: Hands, trump: Suit | None, turn_up: Card | None) -> Seat:
    """A contract's declarer is Whist's dealer, since the seat on its left leads."""
    if trump is not None and (declarer := _read_seat(record, "declarer")) is not None:
        return declarer
    if turn_up is not None:
        return next(seat for seat, hand in enumerate(hands) if hand >> turn_up & 1)
    if trump is not None and (leader := _read_seat(record, "play")) is not None:
        return (leader - 1) % 4
    dealer = _read_seat(record, "dealer")
    return parse_seat(_with_seat_letters(record.value("deal"))[0]) if dealer is None else dealer


def _read_seat(record: Record, name: str) -> Seat | None:
    return _parsed(record, name, _standard_seat, _typed_seat)


def _standard_seat(text: str) -> Seat:
    name = text.removeprefix("^")  # ^ says that declarer and dummy changed places
    if not name.isalpha():  # programs do not agree on the seats' numbers
        raise InvalidInputError(f"{text!r} is not a seat: use N, E, S or W")
    return parse_seat(name)


def _typed_seat(text: str) -> Seat:
    """A seat's name in any of the languages, or the start of one, if that fits only one seat."""
    start = text.strip("^. ").lower()
    seats = [seat for seat in range(4) if any(word.startswith(start) for word in _SEAT_WORDS[seat])]
    if len(seats) == 2:
        names = " or ".join(SEAT_NAMES[seat] for seat in seats)
        raise InvalidInputError(f"{text!r} may mean {names}: use N, E, S or W")
    if len(seats) != 1:
        raise InvalidInputError(f"{text!r} is not a seat: use N, E, S or W")
    return seats[0]


def _typed_deal(text: str) -> Hands:
    return parse_typed_hands(_with_seat_letters(text))


def _with_seat_letters(deal: str) -> str:
    """A deal in which each seat's name that stands before a colon is replaced by its letter."""

    def letter(word: re.Match[str]) -> str:
        with suppress(InvalidInputError):
            return SEATS[_typed_seat(word[0])]
        return word[0]

    return re.sub(r"\b\w++(?=\s*+:)", letter, deal)


def _parse_contract(contract: str) -> Suit:
    """The trump of a contract or a bid."""
    if contract.lower() in ("pass", "p", "ap", "all pass", "passed out"):
        raise InvalidInputError("it was passed out")
    if not (match := _CONTRACT.fullmatch(contract)):
        raise InvalidInputError(f"a Contract is a level and a trump, as in '1H' or '3NT', not {contract!r}")
    return NO_TRUMP if match[1][0] in "Nn" else SUITS.index(match[1].upper())


def _typed_contract(text: str) -> Suit:
    """With a suit's sign, or a trump alone."""
    spelt = text.translate(SUIT_LETTERS)
    return _parse_contract(f"1{spelt}" if spelt.upper() in TRUMPS else spelt)


def _parse_typed_card(text: str) -> Card:
    """A card with its suit's sign, or its rank first."""
    spelt = text.translate(SUIT_LETTERS).upper()
    rank_first = len(spelt) in (2, 3) and spelt[-1] in SUITS and spelt[0] not in SUITS
    return parse_card(spelt[-1] + spelt[:-1] if rank_first else spelt)


def _rules(text: str) -> Rules:
    settings = [word.partition("=") for word in text.split()]
    if not all(name and value for name, _, value in settings):
        raise InvalidInputError(f"WhistRules is written as 'honours=true points_to_win=10', not {text!r}")
    rules = Rules.from_options(**{name.lower(): _option(value.lower()) for name, _, value in settings})
    check_full_pack(rules.ranks)
    return rules


def _option(text: str) -> bool | int | str | list[str]:
    if text in ("true", "false"):
        return text == "true"
    if _NUMBER.fullmatch(text):
        return int(text)
    words = [word.upper() if word.upper() in TRUMPS else word for word in text.split(",")]
    return words if len(words) > 1 else words[0]


def _games(text: str) -> tuple[int, int]:
    if not (match := _SCORE.fullmatch(text)) or max(map(int, match.groups())) > 1:
        raise InvalidInputError(f"WhistGames is written as 'NS 1 EW 0', with 0 or 1 for each, not {text!r}")
    return int(match[1]), int(match[2])


def _score(text: str) -> tuple[int, int]:
    if not (match := _SCORE.fullmatch(text)):
        raise InvalidInputError(f"WhistScore is written as 'NS 3 EW 0', not {text!r}")
    return int(match[1]), int(match[2])


_CARDS = {card_name(card): card for card in range(NUM_CARDS)} | dict.fromkeys(("-", "--", "+"), NO_CARD)
_CARDS |= {name.replace("T", "10"): card for name, card in _CARDS.items()}
_NOTES = re.compile(r"=[0-9]++=|\$[0-9]++|[!?]")
_IRREGULAR = {"^R": "a revoke", "^L": "a lead out of turn"}
_PASSES = ("PASS", "P")
_NOT_BIDS = (*_PASSES, "X", "XX", "DBL", "RDBL", "-", "^S")  # the last two skip a seat


def settle_auction(record: Record) -> None:
    """Fill in a missing `Contract` or `Declarer` from a finished auction."""
    if record.value("turnup") or (record.value("contract") and record.value("declarer")):
        return
    if not (won := _final_bid(record)):
        return
    line, (declarer, trump) = record.line_of("auction"), won
    if not record.value("contract"):
        named = record.value("declarer")
        if named and not named.startswith("^") and _read_seat(record, "declarer") != declarer:
            reason = f"it has no Contract, and its auction makes {SEAT_NAMES[declarer]} the Declarer"
            raise Fault(line, reason)
        record.tags["contract"] = Line(line, f"1{TRUMPS[trump]}")
        if record.rows:
            record.lapses.append(Line(line, "a play's Contract is given only by its auction"))
    if not record.value("declarer"):
        record.tags["declarer"] = Line(line, SEATS[declarer])


def _final_bid(record: Record) -> tuple[Seat, Suit] | None:
    """The declarer and the trump, if the auction can be followed to a bid that is passed out."""
    text = " ".join(row.text for row in record.calls).translate(SUIT_LETTERS).upper()
    text = re.sub(r"\bA(?:LL ?PASS|P)\b", "P P P", _NOTES.sub(" ", text).replace("^I", " "))
    calls = text.replace("*", " ").split()
    if len(calls) < 4 or not all(call in _PASSES for call in calls[-3:]):
        return None
    try:
        first = _typed_seat(record.value("auction") or record.value("dealer"))
        turns = [(place, call) for place, call in enumerate(calls, first) if call not in _NOT_BIDS]
        bids = [(place % 4, _parse_contract(call)) for place, call in turns]
    except InvalidInputError:
        return None
    if not bids:
        return None
    last, trump = bids[-1]
    return next((seat, suit) for seat, suit in bids if suit == trump and seat % 2 == last % 2)


def read_plays(record: Record, deal: Deal) -> tuple[Card, ...]:
    """The cards in the order played, up to the first that is not recorded.

    Each row is a trick, but its columns are fixed seats, whoever led.
    """
    written = list(islice(_cards(record), NUM_CARDS + 1))
    if all(card == NO_CARD for card, _ in written):
        return ()
    if len(written) > NUM_CARDS:
        raise Fault(written[NUM_CARDS][1], "the play has more than 52 cards")
    first = _read_seat(record, "play")
    if first is None or not _names_trump(record):
        missing = "seat in its Play tag" if first is None else "Contract to name the trump"
        raise Fault(record.line_of("play"), f"it has a play but no {missing}")
    table, illegal = last_position(deal, _by_seat(record, written, first, deal), by_seat=True)
    if illegal != NO_CARD:
        trick = int(table["ply"]) // 4 + 1
        raise Fault(dict(written)[illegal], f"a revoke in trick {trick}: {why_illegal(table, illegal)}")
    return plays_of(table)


def _by_seat(record: Record, written: list[tuple[Card, int]], first: Seat, deal: Deal) -> list[Card]:
    """Each trick in the order N, E, S, W. Every card must be in the column of a seat that still holds it."""
    cards, hands = [NO_CARD] * NUM_CARDS, list(deal.hands or ())
    for start in range(0, len(written), 4):
        row = written[start : start + 4]
        opener = first if _fits(row, first, hands) else _other_opener(record, row, start // 4, first, hands)
        for column, (card, _) in enumerate(row, opener):
            if card != NO_CARD:
                hands[column % 4] ^= 1 << card
                cards[start + column % 4] = card
    return cards


def _fits(row: list[tuple[Card, int]], opener: Seat, hands: list[int]) -> bool:
    return all(card == NO_CARD or hands[seat % 4] >> card & 1 for seat, (card, _) in enumerate(row, opener))


def _other_opener(
    record: Record, row: list[tuple[Card, int]], trick: int, first: Seat, hands: list[int]
) -> Seat:
    """The seat from which a row runs clockwise. Each card has one holder, so there is at most one."""
    line = row[0][1]
    opener = next((seat for seat in range(4) if _fits(row, seat, hands)), None)
    if opener is None or row[-1][1] != line:  # over two lines, it may be the ends of two tricks
        misfits = [(seat % 4, cell) for seat, cell in enumerate(row, first) if not _fits([cell], seat, hands)]
        seat, (card, line) = misfits[0]
        raise Fault(line, f"in trick {trick + 1}, {SEAT_NAMES[seat]} does not hold {card_name(card)}")
    if trick == 0 and not (record.value("declarer") or record.value("turnup")):
        seats = f"{SEAT_NAMES[first]}, of the Play tag, or {SEAT_NAMES[opener]}, of the first row"
        raise Fault(line, f"it has no Declarer to say who leads: {seats}")
    record.lapses.append(Line(line, "a row of the play starts at another seat than its tag's"))
    return opener


def _cards(record: Record) -> Iterator[tuple[Card, int]]:
    """Each written card with its line, up to the mark that ends the section."""
    count = 0
    for line, text in record.rows:
        for word in _NOTES.sub(" ", text).upper().replace("*", " * ").split():
            if word == "*" or (word == "+" and count == NUM_CARDS):
                return
            count += 1
            yield _CARDS[word] if word in _CARDS else _typed_card(record, word, line), line


def _typed_card(record: Record, word: str, line: int) -> Card:
    if word[:2] in _IRREGULAR:
        raise Fault(line, f"the play marks {_IRREGULAR[word[:2]]}")
    try:
        card = _parse_typed_card(word.rstrip(","))
    except InvalidInputError:
        raise Fault(line, f"{word!r} in the play is not a card") from None
    record.lapses.append(Line(line, "a card is not spelt as in the standard"))
    return card
