"""The `Auction` and `Play` sections."""

import re
from collections.abc import Iterator
from itertools import islice

from whist_env.cards import (
    NO_CARD,
    NUM_CARDS,
    SEAT_NAMES,
    SEATS,
    TRUMPS,
    Card,
    Seat,
    Suit,
    card_name,
    parse_seat,
)
from whist_env.deals import SUIT_LETTERS, Deal
from whist_env.engine.inputs import why_illegal
from whist_env.errors import InvalidInputError
from whist_env.pbn.replay import replay
from whist_env.pbn.scanning import Fault, Line, Record
from whist_env.pbn.tags import names_trump, parse_contract, parse_typed_card, parsed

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
        if named and not named.startswith("^") and parsed(record, "declarer", parse_seat) != declarer:
            raise Fault(
                line, f"it has no Contract, and its auction makes {SEAT_NAMES[declarer]} the Declarer"
            )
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
        first = parse_seat(record.value("auction") or record.value("dealer"))
        turns = [(place, call) for place, call in enumerate(calls, first) if call not in _NOT_BIDS]
        bids = [(place % 4, parse_contract(call)) for place, call in turns]
    except InvalidInputError:
        return None
    if not bids:
        return None
    last, trump = bids[-1]
    return next((seat, suit) for seat, suit in bids if suit == trump and seat % 2 == last % 2)


def read_plays(record: Record, deal: Deal) -> list[Card]:
    """The cards in the order played, up to the first that is not recorded.

    Each row is a trick, but its columns are fixed seats, whoever led.
    """
    written = list(islice(_cards(record), NUM_CARDS + 1))
    if all(card == NO_CARD for card, _ in written):
        return []
    if len(written) > NUM_CARDS:
        raise Fault(written[NUM_CARDS][1], "the play has more than 52 cards")
    first = parsed(record, "play", parse_seat)
    if first is None or not names_trump(record):
        missing = "seat in its Play tag" if first is None else "Contract to name the trump"
        raise Fault(record.line_of("play"), f"it has a play but no {missing}")
    table, illegal = replay(deal, _by_seat(record, written, first, deal), by_seat=True)
    if illegal != NO_CARD:
        trick = int(table["ply"]) // 4 + 1
        raise Fault(dict(written)[illegal], f"a revoke in trick {trick}: {why_illegal(table, illegal)}")
    return list(table["plays"][: table["ply"]].tolist())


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
        seat, (card, line) = next(
            (seat % 4, cell) for seat, cell in enumerate(row, first) if not _fits([cell], seat, hands)
        )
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
        card = parse_typed_card(word.rstrip(","))
    except InvalidInputError:
        raise Fault(line, f"{word!r} in the play is not a card") from None
    record.lapses.append(Line(line, "a card is not spelt as in the standard"))
    return card
