"""The play of the cards within one deal."""

from whist_env.cards import Bitboard, Card, Suit
from whist_env.engine.bits import suit_cards, suit_of
from whist_env.engine.chance import Key, random_card
from whist_env.engine.jit import kernel
from whist_env.engine.record import Table


@kernel
def cards_left(table: Table) -> int:
    """How many cards of the deal are still to be played."""
    return int(4 * table.ranks - table.ply)


@kernel
def legal_cards(table: Table) -> Bitboard:
    """What the seat on play may play: the suit led if it has any, otherwise its whole hand."""
    hand: Bitboard = table.hands[table.turn & 3]
    following = hand & suit_cards(table.led) if table.ply & 3 else 0
    return following if following else hand


@kernel
def beats(card: Card, best: Card, trump: Suit) -> bool:
    """Whether `card` takes the trick from `best`, the card that is winning it."""
    suit = suit_of(card)
    same_suit = suit == suit_of(best)
    return (same_suit & (card > best)) | ((not same_suit) & (suit == trump))


@kernel
def play_card(table: Table, card: Card) -> None:
    """Play a card for the seat on play. The caller vouches that it is legal."""
    seat, ply, suit = table.turn & 3, table.ply, suit_of(card)
    table.hands[seat] &= ~(1 << card)
    table.played[seat] |= 1 << card
    table.plays[ply], table.players[ply] = card, seat
    table.ply = ply + 1
    table.turn = (seat + 1) & 3
    if ply & 3 == 0:
        table.led, table.best, table.winner = suit, card, seat
        return
    # Arithmetic in place of branches: the processor cannot predict who wins.
    table.voids[seat] |= (suit != table.led) << table.led
    wins = beats(card, table.best, table.trump)
    table.best += wins * (card - table.best)
    table.winner += wins * (seat - table.winner)
    if ply & 3 == 3:
        table.tricks[table.winner & 1] += 1
        table.turn = table.winner


@kernel
def play_out(table: Table, key: Key) -> None:
    """Finish the deal with uniformly random legal cards."""
    for ply in range(table.ply, 4 * table.ranks):
        play_card(table, random_card(key, ply, legal_cards(table)))
