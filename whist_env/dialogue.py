"""How a language model is asked for a card: the prompt, the rule for reading a reply, and the second attempt.

The agent `llm:MODEL`, the Inspect task and `TextEnv` all use it, so their results can be compared.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from whist_env.cards import NUM_RANKS, RANKS, SUIT_NAMES, SUITS, Card, card_name
from whist_env.engine.record import Floats
from whist_env.errors import InvalidInputError
from whist_env.view import SeatView, decode

PROMPT_VERSION = 2
"""Results record this number. It rises whenever a model is told something else, or is read differently."""

_ATTEMPTS = 2
_QUOTED = 500  # characters; a reply that filled the model's context would not fit in a second request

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
_REMINDER = """\
{problem} Your legal cards: {legal}
Reply with only "Card:" and then one of them.\
"""

_RANK_WORDS = "two three four five six seven eight nine ten jack queen king ace"
_RANK_OF = {"10": 8, "deuce": 0, "knave": 9} | {
    name: rank for names in (RANKS.lower(), _RANK_WORDS.split()) for rank, name in enumerate(names)
}
_SUIT_OF = {
    name: suit
    for names in (SUITS.lower(), "♣♦♥♠", "♧♢♡♤", [name.removesuffix("s") for name in SUIT_NAMES])
    for suit, name in enumerate(names)
}
_RANK = rf"(?!(?-i:a)\s)({'|'.join(_RANK_OF)})"  # "a" before a space is the article
_SUIT = "(club|diamond|heart|spade)"
_SIGN = "([♣♦♥♠♧♢♡♤])"
_LETTER = "(10|[2-9tjqka])"
_CARD = re.compile(
    rf"""(?<![a-z0-9])
    (?!(?-i:[Aa][sdh]|[Hh]a),?[ ]\w)  # the English words, as in "as it wins"
    (?:
        {_RANK}[ -]of[ -](?:{_SUIT}s?|{_SIGN})
        | (jack|queen|king|ace|[jqk])[ -]{_SUIT}s?  # but "two spades" is a count
        | {_SUIT}[ ]{_RANK}
        | {_RANK}[ ]?{_SIGN} | {_SIGN}[ ]?{_RANK}
        | {_LETTER}-?([cdhs]) | ([cdhs]){_LETTER} | (?-i:(10|[2-9TJQKA])[ ](?:of[ ])?([CDHS]))
    )(?![a-z0-9])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_LABEL = re.compile(
    r"""(?-i:Card|\bCARD)[ ]?:
    | (?<![a-z][ ])\bcard[ ]?:  # but "Trump card: 5H" names no choice
    | \banswer[ ]?:
    | <answer>
    | ["'](?:card|answer|play|move|choice|action)["'][ ]?:  # a key in JSON""",
    re.IGNORECASE | re.VERBOSE,
)
_OPENING = re.compile(r"""[\s"'“(\[<>#-]*(?:the )?""", re.IGNORECASE)
_THINK = "(?:think|thinking|thought|reasoning)"
# All the text up to the end of the last block, or from the start of one that never ends. Some chat templates
# open the block themselves, and gpt-oss ends its reasoning by changing channel.
_REASONING = re.compile(
    rf"\A.*(?:[<\[]/{_THINK}[>\]]|assistantfinal|final<\|message\|>)|[<\[]{_THINK}[>\]].*",
    re.IGNORECASE | re.DOTALL,
)
_MARKUP = re.compile(r"[*_`$\\{}\ufe0e\ufe0f]|(?<=\\)(?:text|math)(?:bf|rm)?")
_LATEX_SUIT = re.compile(rf"\\{_SUIT}suit")
_PICTURE = re.compile("[\U0001f0a1-\U0001f0de]")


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
    rules = [_RULES.format(ranks=view.ranks, order=order, book=view.ranks // 2)]
    if view.honours:
        rules.append(_HONOURS)
    position = [*_deal(view), *_tricks(view), f"Your hand: {_listed(view.hand)}"]
    return "\n".join([*rules, "", *position, "", _REQUEST.format(legal=_listed(view.legal))])


def parse_reply(reply: str, cut_off: bool = False) -> Card | None:
    r"""Find the card that a reply chooses.

    After any block of reasoning, the answer is the card at the reply's last label, or the whole reply if that
    is just one card. The labels are `Card:`, `Answer:`, `<answer>`, `\boxed{}` and JSON's `"card":`. A card
    may be spelt as `QS`, `SQ`, `Q♠` or "queen of spades", with or without Markdown. The legal cards play no
    part, so a model gets no help in choosing among them.

    Args:
        reply: The text of the reply.
        cut_off: Whether the reply did not end normally, for example because of a limit on tokens.

    Returns:
        The card, from 0 to 51. It is `None` if the reply gives no answer, names another card after its
        answer, or was cut off.
    """
    if cut_off:
        return None
    parts = _LABEL.split(_plain_text(_REASONING.sub("", reply)))
    answer = _OPENING.sub("", parts[-1], count=1)
    chosen = _CARD.match(answer)
    if chosen is None:
        return None
    rest = answer[chosen.end() :]
    if len(parts) == 1 and rest.strip(" \n\"'”)].!"):
        return None
    card = _card(chosen)
    return card if all(_card(later) == card for later in _CARD.finditer(rest)) else None


class Dialogue:
    """The conversation about one card. Until it is `done`, send `request` and pass the reply to `hear`.

    A forced card is `done` at once. An unusable reply is answered with the reason, and after a second one a
    random legal card is played.

    Args:
        view: The view of the seat on play.
        draw: A random number in [0, 1), which picks the card if no reply is usable.

    Attributes:
        view: The view that was given.
        messages: The whole conversation so far, as dicts of `role` and `content`.
        done: Whether `card` is settled.
        card: The legal card to play.
        unusable: Whether the card is the random one.
    """

    def __init__(self, view: SeatView, draw: float) -> None:
        self.view = view
        self.messages = [{"role": "user", "content": prompt(view)}]
        self.done = len(view.legal) == 1
        self.card: Card = view.legal[int(draw * len(view.legal))]
        self.unusable = False

    @property
    def request(self) -> list[dict[str, str]]:
        """The messages to send next. They are `messages`, with only the end of a long first reply."""
        return [
            {**message, "content": message["content"][-_QUOTED:]}
            if message["role"] == "assistant"
            else message
            for message in self.messages
        ]

    def hear(self, reply: str, cut_off: bool = False) -> None:
        """Take the model's reply to `request`.

        Args:
            reply: The text of the reply.
            cut_off: Whether the reply did not end normally, for example because of a limit on tokens.
        """
        # Some servers refuse a conversation that has an empty message.
        self.messages.append({"role": "assistant", "content": reply.strip() or "(no reply)"})
        card = parse_reply(reply, cut_off)
        if card is not None and card in self.view.legal:
            self.card = card
            self.done = True
        elif len(self.messages) == 2 * _ATTEMPTS:
            self.unusable = self.done = True
        else:
            reminder = _REMINDER.format(problem=self._problem(card, cut_off), legal=_listed(self.view.legal))
            self.messages.append({"role": "user", "content": reminder})

    def _problem(self, card: Card | None, cut_off: bool) -> str:
        if cut_off:
            return "Your reply was cut off. It may have been too long."
        if card is None:
            return 'Your reply did not end with "Card:" and exactly one card.'
        if card in self.view.hand:
            return f"You cannot play {card_text(card)}, because you must follow the suit led."
        return f"You do not hold {card_text(card)}."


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
        heading = f"Trick {(view.forgotten + start) // 4 + 1}"
        cards = ", ".join(plays[start : start + 4])
        if start + 4 < len(seats):
            yield f"{heading}: {cards}. Won by {_PLAYERS[seats[start + 4]]}."
        else:
            yield f"{heading} (current): {cards or 'you lead'}."
    yield f"Tricks won: {_sides(view.tricks)}."


def _sides(pair: tuple[int, int]) -> str:
    return f"your side {pair[0]}, opponents {pair[1]}"


def _plain_text(reply: str) -> str:
    """The reply without Markdown or LaTeX, and with Unicode's pictures of cards written out."""
    text = _LATEX_SUIT.sub(lambda match: "♣♦♥♠"[_SUIT_OF[match[1]]], reply)
    text = _PICTURE.sub(lambda match: unicodedata.name(match[0], "").replace("PLAYING CARD", "") + " ", text)
    text = _MARKUP.sub("", text.replace("boxed{", "<answer>"))
    return re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", text))


def _card(spelling: re.Match[str]) -> Card:
    first, second = (part.lower() for part in spelling.groups() if part)
    rank, suit = (first, second) if second in _SUIT_OF else (second, first)
    return NUM_RANKS * _SUIT_OF[suit] + _RANK_OF[rank]
