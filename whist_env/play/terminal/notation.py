"""Cards as they are shown and as they are typed."""

from collections.abc import Collection, Iterable

from rich.text import Text

from whist_env.cards import RANKS, SUITS, Card, parse_card
from whist_env.errors import InvalidCardError
from whist_env.play.words import SIGNS

_LETTERS = str.maketrans({sign: suit for suit, sign in SIGNS.items()})


class Notation:
    """Writes a suit as its sign, or as its letter where the terminal has no Unicode."""

    def __init__(self, signs: bool) -> None:
        self._signs = signs

    def suit(self, suit: str) -> Text:
        """A suit, in red if it is red."""
        return Text(SIGNS[suit] if self._signs else suit, "red" if suit in "DH" else "")

    def card(self, name: str) -> Text:
        """A card such as `HK`."""
        return Text.assemble(self.suit(name[0]), rank_text(name))

    def holding(self, suit: str, hand: Iterable[str], marked: Collection[str] = ()) -> Text:
        """A hand's cards of one suit."""
        ranks = [Text(rank_text(name), "bold" if name in marked else "") for name in hand if name[0] == suit]
        return Text(" ").join([self.suit(suit), *(ranks or [Text("-")])])


def rank_text(name: str) -> str:
    """A card's rank as it is printed on the card."""
    return name[1].replace("T", "10")


def read_card(typed: str, legal: Collection[str]) -> Card:
    """The card meant by `hk`, `kh`, `h10`, or by a rank alone if only one legal card has it."""
    text = "".join(typed.split()).upper().translate(_LETTERS).replace("10", "T")
    if len(text) == 1 and text in RANKS:
        fitting = [name for name in legal if name[1] == text]
        if len(fitting) != 1:
            raise InvalidCardError(
                f"{'more than one' if fitting else 'no'} legal card has that rank: add the suit"
            )
        return parse_card(fitting[0])
    try:
        return parse_card(text[::-1] if text[-1:] in SUITS else text)
    except InvalidCardError:
        raise InvalidCardError(
            f"{typed!r} is not a card: type suit and rank, as in hk or s10, or help"
        ) from None
