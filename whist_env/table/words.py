"""The choices at the table in a player's words: trumps as they are typed, and how strong each agent is."""

import re
from collections.abc import Sequence

from whist_env.cards import SUIT_LETTERS, SUIT_NAMES, SUITS
from whist_env.errors import InvalidInputError

_TRUMPS = {
    **{
        word: suit
        for suit, name in zip(SUITS, SUIT_NAMES, strict=True)
        for word in (suit.lower(), name, name.removesuffix("s"))
    },
    **dict.fromkeys(("nt", "notrump", "notrumps", "none"), "NT"),
    "turnup": "turn_up",
}

# In the order of the ladder in docs/results.md. A name is looked up without its version or argument.
_STRENGTHS = {
    "search:champion": "strongest, but slower",
    "champion": "very strong",
    "club": "strong",
    "pimc": "fair, and slow",
    "heuristic": "fair, by the book",
    "novice": "weak",
    "openspiel:ismcts": "weak, and slower",
    "random": "weakest: any legal card",
}


def read_trumps(typed: str | Sequence[str]) -> str | list[str]:
    """The rule option `trump` that is meant by `hearts`, `H,D,S,C`, `HDSC` or `spades, then no trumps`."""
    text = typed if isinstance(typed, str) else " ".join(typed)
    text = re.sub("[♠-♧]", r" \g<0> ", text)  # a suit sign is a word by itself
    text = re.sub(r"\b(no|turn)[\s_-]+", r"\1", text.translate(SUIT_LETTERS).lower())
    trumps: list[str] = []
    for word in re.findall(r"\w+", text):
        if word in _TRUMPS:
            trumps.append(_TRUMPS[word])
        elif set(word) <= _TRUMPS.keys():
            trumps += [_TRUMPS[letter] for letter in word]
        elif word not in ("and", "then"):
            raise InvalidInputError(f"{word!r} is not a trump: name suits, as in hearts, spades, no trumps")
    if not trumps:
        raise InvalidInputError("name at least one trump, as in hearts, spades, no trumps")
    return trumps[0] if len(trumps) == 1 and isinstance(typed, str) else trumps


def strength(agent: str) -> str | None:
    """A few words on how a built-in agent plays, or `None` for any other."""
    name = agent.removesuffix(",aim=game")
    words = _STRENGTHS.get(re.sub(r"(-v|:)\d+$", "", name))
    return f"{words}; plays to win the game, not just tricks" if words and name != agent else words
