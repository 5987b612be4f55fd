"""What a record's tags mean in Whist."""

import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from whist_env.cards import NO_TRUMP, NUM_RANKS, SUITS, TRUMPS, Card, Seat, Suit, parse_card, parse_seat
from whist_env.deals import SUIT_LETTERS, Deal, Hands, parse_hands, parse_typed_hands
from whist_env.engine.bits import derive, random_card
from whist_env.errors import InvalidInputError
from whist_env.pbn.board import check_full_pack
from whist_env.pbn.scanning import PLAYER_TAGS, Fault, Line, Record
from whist_env.rules import Rules

Value = TypeVar("Value")

_CONTRACT = re.compile(r"[1-7] ?(NT?|[CDHS]) ?(?:X{0,2}|R)", re.IGNORECASE)
_SIDE_TRICKS = re.compile(r"(NS|EW)?\s*+([0-9]{1,2})(?:\s++(NS|EW)\s*+([0-9]{1,2}))?", re.IGNORECASE)
_SCORE = re.compile(r"NS\s++([0-9]{1,2})\s++EW\s++([0-9]{1,2})", re.IGNORECASE)
_ESCAPE = re.compile(r'\\(["\\]|(?<=^.)[#?-])')
_NUMBER = re.compile(r"[0-9]{1,18}")


def parsed(
    record: Record, name: str, parse: Callable[[str], Value], typed: Callable[[str], Value] | None = None
) -> Value | None:
    """A tag's meaning, or `None` if it is missing or unknown. What only `typed` can read is a lapse."""
    text = record.value(name)
    try:
        return parse(text) if text else None
    except InvalidInputError as error:
        if typed is None:
            raise Fault(record.line_of(name), str(error)) from None
    value = parsed(record, name, typed)
    record.lapses.append(Line(record.line_of(name), f"a {name.title()} is not spelt out as in the standard"))
    return value


def read_deal(record: Record, key: np.uint64) -> Deal:
    """The whole deal. Where the record names no trump, the turn-up is drawn from `key` and the hands."""
    hands = parsed(record, "deal", parse_hands, parse_typed_hands)
    if hands is None:
        raise Fault(record.line_of("deal"), "it has no Deal")
    trump = parsed(record, "contract", parse_contract, _typed_contract)
    turn_up = parsed(record, "turnup", parse_card, parse_typed_card)
    dealer = _dealer(record, hands, trump, turn_up)
    if trump is None and turn_up is None:
        turn_up = random_card(np.uint64(derive(key, hands[dealer])), 0, hands[dealer])
    if trump is None and turn_up is not None:
        trump = turn_up // NUM_RANKS
    try:
        return Deal(hands, dealer, trump, turn_up, parsed(record, "whistscore", _score) or (0, 0))
    except InvalidInputError as error:
        raise Fault(record.line_of("turnup"), str(error)) from None


def read_result(record: Record, dealer: Seat) -> tuple[int, int] | None:
    """North-South's and East-West's tricks, as far as `Result` can be trusted to give them."""
    text = record.value("result")
    if not text or text.startswith("^") or not names_trump(record):  # ^ marks a director's ruling
        return None
    if any(
        "+" in row.text for row in record.rows
    ):  # the play is to go on, and Result counts its tricks so far
        return None
    if not (match := _SIDE_TRICKS.fullmatch(text)) or int(match[2]) > NUM_RANKS:
        raise Fault(record.line_of("result"), f"Result is a number of tricks from 0 to 13, not {text!r}")
    side, tricks = ("NS", "EW").index(match[1].upper()) if match[1] else dealer % 2, int(match[2])
    others = int(match[4]) if match[4] else NUM_RANKS - tricks
    return (others, tricks) if side else (tricks, others)


def read_rules(record: Record, deal: Deal) -> Rules | None:
    rules = parsed(record, "whistrules", _rules)
    if rules is not None and max(deal.score) >= rules.points_to_win:
        reason = f"its WhistScore has already won a game to {rules.points_to_win}"
        raise Fault(record.line_of("whistscore"), reason)
    return rules


def read_games(record: Record) -> tuple[int, int] | None:
    return parsed(record, "whistgames", _games)


def turn_up_drawn(record: Record) -> bool:
    """Whether this reader draws the turn-up, or an earlier one did."""
    return not names_trump(record) or record.value("whistturnup").lower() == "drawn"


def names_trump(record: Record) -> bool:
    return bool(record.value("contract") or record.value("turnup"))


def read_number(record: Record) -> int | None:
    return int(record.value("board")) if _NUMBER.fullmatch(record.value("board")) else None


def read_players(record: Record) -> tuple[str, ...] | None:
    names = tuple(_ESCAPE.sub(r"\1", record.value(seat)) for seat in PLAYER_TAGS)
    return names if any(names) else None


def _dealer(record: Record, hands: Hands, trump: Suit | None, turn_up: Card | None) -> Seat:
    """A contract's declarer is Whist's dealer, since the seat on its left leads."""
    if trump is not None and (declarer := parsed(record, "declarer", _declarer)) is not None:
        return declarer
    if turn_up is not None:
        return next(seat for seat, hand in enumerate(hands) if hand >> turn_up & 1)
    if trump is not None and (leader := parsed(record, "play", parse_seat)) is not None:
        return (leader - 1) % 4
    dealer = parsed(record, "dealer", parse_seat)
    return parse_seat(record.value("deal")[0]) if dealer is None else dealer


def _declarer(text: str) -> Seat:
    return parse_seat(text.removeprefix("^"))  # ^ says that declarer and dummy changed places


def parse_contract(contract: str) -> Suit:
    """The trump of a contract or a bid."""
    if contract.lower() in ("pass", "p", "ap", "all pass", "passed out"):
        raise InvalidInputError("it was passed out")
    if not (match := _CONTRACT.fullmatch(contract)):
        raise InvalidInputError(f"a Contract is a level and a trump, as in '1H' or '3NT', not {contract!r}")
    return NO_TRUMP if match[1][0] in "Nn" else SUITS.index(match[1].upper())


def _typed_contract(text: str) -> Suit:
    """With a suit's sign, or a trump alone."""
    spelt = text.translate(SUIT_LETTERS)
    return parse_contract(f"1{spelt}" if spelt.upper() in TRUMPS else spelt)


def parse_typed_card(text: str) -> Card:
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
