"""A position in plain English, as a prompt for a language model."""

from collections.abc import Iterable, Mapping
from typing import Any

from whist_env.cards import RANKS, SUIT_NAMES, Card, card_name
from whist_env.engine.record import Floats
from whist_env.errors import InvalidInputError
from whist_env.view import SeatView, decode

PROMPT_VERSION = 1
"""Results record this number. It rises whenever a model is told something else, or is read differently."""

_PLAYERS = ("you", "left opponent", "partner", "right opponent")
# The rules come first and are the same for every position, so that a server can cache them.
_RULES = """\
You are playing Whist. You and your partner play against two opponents, and nobody sees another's hand.
The order of play is: you, left opponent, partner, right opponent, then you again.
Each player was dealt {ranks} cards. The ranks, from high to low, are {order}.
A card is written as its rank, then its suit: S for spades, H for hearts, D for diamonds, C for clubs.
The player after the dealer leads the first trick. Each player adds one card to a trick, and must follow \
the suit led if possible. A player who cannot follow may play any card.
The highest trump wins the trick. If it has no trump, the highest card of the suit led wins. The winner \
leads the next trick.
A side scores one point for each trick that it wins beyond {book}.
Win as many tricks for your side as you can.\
"""
_HONOURS = """\
Honours count. A side that was dealt three of the ace, king, queen and jack of trumps scores 2 more points, \
and 4 for all four, unless it began the deal one point short of game or the tricks have ended the game.\
"""
_REQUEST = """\
It is your turn. Your legal cards: {legal}
Choose one of them. You may reason first. End your reply with a line that has "Card:" and then your card.\
"""


def card_text(card: Card) -> str:
    """Write a card as prompts do, with the rank first.

    Args:
        card: A card, from 0 to 51.

    Returns:
        Text such as `QS` or `10H`.
    """
    return card_name(card)[::-1].replace("T", "10")


def prompt(observation: Mapping[str, Any] | Floats | SeatView) -> str:
    """Describe a position to the seat on play, and ask for its card.

    The text is made from the observation alone, so it has no hidden card. An observation made with
    `recall="last_trick"` gives a text with only the last finished trick and the current one.

    Args:
        observation: One seat's observation: the dict, its float32[465] array, or the `SeatView` of it.

    Returns:
        The rules, the position and the legal cards, to send as one user message.

    Raises:
        InvalidInputError: If it is not this seat's turn.
    """
    view = observation if isinstance(observation, SeatView) else decode(observation, recall=None)
    if not view.legal:
        raise InvalidInputError("this seat is not on play, so there is no card to ask it for")
    order = " ".join(RANKS[::-1][: view.ranks]).replace("T", "10")
    rules = [_RULES.format(ranks=view.ranks, order=order, book=view.ranks // 2), *[_HONOURS] * view.honours]
    position = [*_deal(view), *_tricks(view), f"Your hand: {_listed(view.hand)}"]
    return "\n".join([*rules, "", *position, "", _REQUEST.format(legal=_listed(view.legal))])


def reminder(problem: str, legal: Iterable[Card]) -> str:
    """The message that follows an unusable reply."""
    return f'{problem} Your legal cards: {_listed(legal)}\nReply with only "Card:" and then one of them.'


def _listed(cards: Iterable[Card]) -> str:
    return " ".join(map(card_text, sorted(cards, reverse=True)))


def _deal(view: SeatView) -> Iterable[str]:
    yield f"Points: {_sides(view.score)}. A game is won with {view.points_to_win}."
    if any(view.games):
        yield f"Games won: {_sides(view.games)}. The rubber is won with 2."
    yield f"Dealer: {_PLAYERS[view.dealer]}"
    yield f"Trumps: {'none' if view.trump is None else SUIT_NAMES[view.trump]}"
    if view.turn_up is not None:
        yield f"The dealer showed everyone this card from their hand: {card_text(view.turn_up)}"


def _tricks(view: SeatView) -> Iterable[str]:
    if view.forgotten:
        yield "Earlier tricks are not shown."
    plays = [f"{_PLAYERS[seat]} {card_text(card)}" for seat, card in view.history]
    seats = [*(play.seat for play in view.history), 0]  # a trick's winner is whoever plays next
    for start in range(0, len(seats), 4):
        heading, cards = f"Trick {(view.forgotten + start) // 4 + 1}", ", ".join(plays[start : start + 4])
        if start + 4 < len(seats):
            yield f"{heading}: {cards}. Won by {_PLAYERS[seats[start + 4]]}."
        else:
            yield f"{heading} (current): {cards or 'you lead'}."
    yield f"Tricks won: {_sides(view.tricks)}."


def _sides(pair: tuple[int, int]) -> str:
    return f"your side {pair[0]}, opponents {pair[1]}"
