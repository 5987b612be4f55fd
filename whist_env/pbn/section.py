"""The `Play` section. Each row is a trick, but its columns are fixed seats, whoever led."""

import re
from collections.abc import Iterator
from itertools import islice

from whist_env.cards import NO_CARD, SEAT_NAMES, Card, card_name, parse_seat
from whist_env.deals import Deal
from whist_env.engine.inputs import why_illegal
from whist_env.pbn.errors import Fault
from whist_env.pbn.replay import replay
from whist_env.pbn.scanning import Record
from whist_env.pbn.tags import names_trump, parsed

_CARDS = {card_name(card): card for card in range(52)} | {"-": NO_CARD, "--": NO_CARD}
_CARDS |= {name.replace("T", "10"): card for name, card in _CARDS.items()}
_NOTES = re.compile(r"=[0-9]++=|\$[0-9]++|[!?]")
_IRREGULAR = {"^R": "a revoke", "^L": "a lead out of turn"}


def read_plays(record: Record, deal: Deal) -> list[Card]:
    """The cards in the order played, up to the first that is not recorded."""
    written = list(islice(_cards(record), 53))
    if all(card == NO_CARD for card, _ in written):
        return []
    if len(written) > 52:
        raise Fault(written[52][1], "the play has more than 52 cards")
    first = parsed(record, "play", parse_seat)
    if first is None or not names_trump(record):
        missing = "seat in its Play tag" if first is None else "Contract to name the trump"
        raise Fault(record.line_of("play"), f"it has a play but no {missing}")
    table, illegal = replay(deal, _by_seat(written, first, deal), by_seat=True)
    if illegal != NO_CARD:
        ply = int(table["ply"])
        line = written[ply // 4 * 4 + (int(table["turn"]) - first) % 4][1]
        raise Fault(line, f"a revoke in trick {ply // 4 + 1}: {why_illegal(table, illegal)}")
    return list(table["plays"][: table["ply"]].tolist())


def _by_seat(written: list[tuple[Card, int]], first: int, deal: Deal) -> list[Card]:
    """Each trick in the order N, E, S, W. Every card must be in the column of a seat that still holds it."""
    cards, hands = [NO_CARD] * 52, list(deal.hands or ())
    for place, (card, line) in enumerate(written):
        if card != NO_CARD:
            seat = (first + place) % 4
            if not hands[seat] >> card & 1:
                raise Fault(
                    line, f"in trick {place // 4 + 1}, {SEAT_NAMES[seat]} does not hold {card_name(card)}"
                )
            hands[seat] ^= 1 << card
            cards[place // 4 * 4 + seat] = card
    return cards


def _cards(record: Record) -> Iterator[tuple[Card, int]]:
    """Each written card with its line, up to the mark that ends the section."""
    for line, text in record.rows:
        for word in _NOTES.sub(" ", text).upper().replace("*", " * ").split():
            if word in _CARDS:
                yield _CARDS[word], line
            elif word in ("*", "+"):
                return
            elif word[:2] in _IRREGULAR:
                raise Fault(line, f"the play marks {_IRREGULAR[word[:2]]}")
            else:
                raise Fault(line, f"{word!r} in the play is not a card")
