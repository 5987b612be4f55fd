"""Finding the card that a language model chose.

A first pass replaces every spelling of a card with one private-use character. A second reads the words around
those characters, to tell the chosen card from the others that the reply mentions.
"""

import re
import unicodedata

from whist_env.cards import NUM_CARDS, NUM_RANKS, RANKS, SUIT_NAMES, SUITS, Card

_FIRST = 0xE000
_CARD = f"[{chr(_FIRST)}-{chr(_FIRST + NUM_CARDS - 1)}]"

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
_SUIT, _SIGN, _LETTER = "(club|diamond|heart|spade)", "([♣♦♥♠♧♢♡♤])", "(10|[2-9tjqka])"
_SPELLING = re.compile(
    rf"""(?<![a-z0-9])(?:
        {_RANK}[ -]of[ -](?:{_SUIT}s?|{_SIGN})
        | (jack|queen|king|ace|[jqk])[ -]{_SUIT}s?  # but "two spades" is a count
        | {_SUIT}[ ]{_RANK}
        | {_RANK}[ ]?{_SIGN} | {_SIGN}[ ]?{_RANK}
        | {_LETTER}-?([cdhs]) | ([cdhs]){_LETTER} | (?-i:(10|[2-9TJQKA])[ ](?:of[ ])?([CDHS]))
    )(?![a-z0-9])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_ENGLISH = ("as", "ad", "ah", "ha")  # cards in capitals, or as the whole answer
_THINKING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL)
_MARKUP = re.compile(r"[*_`$\\{}\r\ufe0e\ufe0f\ue000-\ue033]|(?<=\\)(?:text|math)(?:bf|rm)?")
_LATEX_SUIT = re.compile(rf"\\{_SUIT}suit")
_PICTURE = re.compile("[\U0001f0a1-\U0001f0de]")

# Repeats are bounded, because a model may write one phrase thousands of times.
_FILLER = r"(?::\s*|[ =,\"'“(\[<>#-]|\b(?:the|my|a|is|be|will|with|card|(?:low|high)(?:est)?)\b){0,20}+"
# A card with any alternatives that follow it, unless it only begins a remark, as in "the KS is winning".
_BETWEEN = r"(?:[ ,/&|(\"']|\nor\b|\b(?:or|and|then|maybe|perhaps|the)\b){0,20}"
_CHOICES = rf"({_CARD}(?:{_BETWEEN}{_CARD})*+)(?! (?:is|was|has)\b)"
_LABELLED = re.compile(
    r"(?:(?:(?<![a-z] )|\b(?:my|final|chosen) )\b(?:card|play|move|choice|action)[\"']? ?[:=]"
    rf"|\banswer(?:[\"']? ?[:=>]| is)|<card>|\bboxed)\s*{_FILLER}{_CHOICES}",
    re.IGNORECASE,
)
_STATED = re.compile(
    r"(?:(?:\bI(?:'ll|'d|'m)?(?: (?:will|would|shall|should|must|am|going|choose|have|to|now))* "
    r"|(?:^|[,:]|\b(?:so|let's|is to)) ?)"
    r"(?:play|lead|choose|pick|select|discard|ruff|trump|follow|win|go)(?:ing)?"
    r"|\b(?:my|best|right|correct) (?:card|play|move|choice|lead|option)(?: here| to play)? (?:is|would be)"
    rf"|\b(?:so|therefore|thus)(?=[,:]? (?:the )?{_CARD}\W?$)){_FILLER}{_CHOICES}",
    re.IGNORECASE | re.MULTILINE,
)
_ALONE = re.compile(rf"^[ \"'(\[>#-]*(?:[Tt]he )?({_CARD})(?: ?\(\1\))?[ \"')\].!]*$", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!;] |(?<=\?) |,? (?:because|since) ")
# A question, or the rest of a clause that supposes or rejects something.
_DOUBTFUL = re.compile(
    rf"^.*\?$|(?:{_CARD} (?:is|would) ?)?(?:\b(?:if|unless|whether|not|never|cannot|avoid|keep|save)|n't)\b"
    r".*?(?=,|\bso\b|\bbut\b|$)",
    re.IGNORECASE | re.MULTILINE,
)
_PLAN = re.compile(r"^.*\b(?:next|then|later|after(?:wards)?)\b.*", re.IGNORECASE | re.MULTILINE)


def parse_reply(reply: str, cut_off: bool = False) -> Card | None:
    """Find the card that a reply chooses.

    A card may be spelt as `QS`, `SQ`, `Q♠` or "queen of spades", with or without Markdown. The last labelled
    answer, such as `Card: QS`, counts first. Without one, the reply must single out one card: alone on its
    line, in a statement such as "I play the QS", in bold, or as the only card mentioned. Text inside
    `<think>` tags is ignored. The legal cards play no part, so a model gets no help in choosing among them.

    Args:
        reply: The text of the reply.
        cut_off: Whether the model was stopped before it had finished. Only an explicit answer then counts.

    Returns:
        The card, from 0 to 51, or `None` if the reply chooses no card or more than one.
    """
    reply = _THINKING.sub("", reply)
    text = _SENTENCE_END.sub("\n", _marked(reply)).strip()
    if labelled := list(_LABELLED.finditer(text)):
        afterthoughts = _STATED.findall(_DOUBTFUL.sub("", _PLAN.sub("", text[labelled[-1].end() :])))
        return _only([labelled[-1][1], *afterthoughts])
    alone = _ALONE.findall(text)
    if _ALONE.match(text.rpartition("\n")[2]):
        return _only(alone)
    if cut_off:
        return None
    firm = _DOUBTFUL.sub("", text)
    bold = _ALONE.findall("\n".join(map(_marked, re.findall(r"\*\*(.+?)\*\*", reply))))
    card = _only(_STATED.findall(firm) + alone or bold or [text])
    return card if card is not None and chr(_FIRST + card) in firm else None


def _marked(reply: str) -> str:
    """The reply without its markup, and with one character for each card."""
    text = _LATEX_SUIT.sub(lambda match: "♣♦♥♠"[_SUIT_OF[match[1]]], reply)
    text = _PICTURE.sub(lambda match: f" {unicodedata.name(match[0], '')[len('PLAYING CARD ') :]} ", text)
    text = _MARKUP.sub("", text.replace("boxed{", " boxed ").replace("\u2019", "'"))
    return _SPELLING.sub(_mark, re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", text)))


def _mark(match: re.Match[str]) -> str:
    if match[0].lower() in _ENGLISH and not match[0].isupper():
        before, after = match.string[: match.start()].rstrip(' "'), match.string[match.end() :]
        if before[-1:] not in ("", "\n", ":") or not re.match(r"[ \".]*(\n|$)", after):
            return match[0]
    first, second = (part.lower() for part in match.groups() if part)
    rank, suit = (first, second) if second in _SUIT_OF else (second, first)
    return chr(_FIRST + NUM_RANKS * _SUIT_OF[suit] + _RANK_OF[rank])


def _only(texts: list[str]) -> Card | None:
    cards = set(re.findall(_CARD, "".join(texts)))
    return ord(cards.pop()) - _FIRST if len(cards) == 1 else None
