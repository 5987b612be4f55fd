"""The pack of cards, drawn once as outlines. Pillow paints them, and the browser gets them as SVG.

An outline is an SVG path that uses only absolute M, L, C and Z. A card is 100 wide and 140 high, around the
origin.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from whist_env.cards import NUM_CARDS, card_name

PAPER, EDGE = "#fffdf7", "#b9b3a3"
BLACK, RED, BLUE, GOLD = "#1b1d26", "#c21f30", "#27477d", "#dfae3c"


class Mark(NamedTuple):
    """An outline that is scaled, then moved to (x, y). A negative scale turns it upside down."""

    path: str
    colour: str
    x: float = 0
    y: float = 0
    scale: float = 1
    stroke: float = 0  # the pen's width, or 0 to fill the outline


def oval(x: float, y: float, across: float, down: float) -> str:
    """An ellipse around (x, y) with these radii, clockwise."""
    a, b = 0.5523 * across, 0.5523 * down  # the handles with which four curves make a circle
    left, right, top, foot = x - across, x + across, y - down, y + down
    return (
        f"M{x:g} {top:g} C{x + a:g} {top:g} {right:g} {y - b:g} {right:g} {y:g} "
        f"C{right:g} {y + b:g} {x + a:g} {foot:g} {x:g} {foot:g} "
        f"C{x - a:g} {foot:g} {left:g} {y + b:g} {left:g} {y:g} "
        f"C{left:g} {y - b:g} {x - a:g} {top:g} {x:g} {top:g} Z "
    )


def box(x: float, y: float, corner: float) -> str:
    """A rounded rectangle from (-x, -y) to (x, y)."""
    a, b, c, d = x - corner, y - corner, x - 0.45 * corner, y - 0.45 * corner
    return (
        f"M{a:g} {-y:g} C{c:g} {-y:g} {x:g} {-d:g} {x:g} {-b:g} "
        f"L{x:g} {b:g} C{x:g} {d:g} {c:g} {y:g} {a:g} {y:g} "
        f"L{-a:g} {y:g} C{-c:g} {y:g} {-x:g} {d:g} {-x:g} {b:g} "
        f"L{-x:g} {-b:g} C{-x:g} {-d:g} {-c:g} {-y:g} {-a:g} {-y:g} Z"
    )


# Each is about 100 high, around the origin.
SUIT_PATHS = {
    "C": oval(0, -28, 22, 22)
    + oval(-27, 12, 22, 22)
    + oval(27, 12, 22, 22)
    + oval(0, 2, 10, 12)
    + "M4 0 C4 28 8 42 18 50 L-18 50 C-8 42 -4 28 -4 0 Z",
    "D": "M0 -52 C10 -34 26 -14 41 0 C26 14 10 34 0 52 C-10 34 -26 14 -41 0 C-26 -14 -10 -34 0 -52 Z",
    "H": "M0 49 C-10 30 -48 6 -48 -20 C-48 -38 -36 -47 -24 -47 C-12 -47 -3 -39 0 -27 "
    "C3 -39 12 -47 24 -47 C36 -47 48 -38 48 -20 C48 6 10 30 0 49 Z",
    "S": "M0 -52 C10 -34 45 -14 45 11 C45 26 35 33 25 33 C16 33 8 28 4 21 C5 34 9 43 18 50 L-18 50 "
    "C-9 43 -5 34 -4 21 C-8 28 -16 33 -25 33 C-35 33 -45 26 -45 11 C-45 -14 -10 -34 0 -52 Z",
}
SUIT_COLOURS = {"C": BLACK, "D": RED, "H": RED, "S": BLACK}

# Pen strokes in a box of 20 by 28, so that the cards need no font.
RANK_PATHS = {
    "2": "M2 7 C2 -2 18 -2 18 8 C18 15 2 20 2 28 L18 28",
    "3": "M2 0 L17 0 L8 11 C22 9 22 28 9 28 C5 28 3 27 1 24",
    "4": "M14 28 L14 0 L0 20 L20 20",
    "5": "M17 0 L4 0 L2 12 C22 4 24 28 9 28 C5 28 3 27 1 24",
    "6": "M15 0 C6 1 2 9 2 19 C2 31 18 31 18 19 C18 8 3 8 2 19",
    "7": "M1 0 L18 0 C12 8 8 17 7 28",
    "8": oval(10, 6.5, 7, 6.5) + oval(10, 20.5, 8.5, 7.5),
    "9": "M5 28 C14 27 18 19 18 9 C18 -3 2 -3 2 9 C2 20 17 20 18 9",
    "T": "M-1 0 L-1 28 " + oval(14.5, 14, 7, 14),
    "J": "M8 0 L16 0 L16 20 C16 31 2 30 2 21",
    "Q": oval(10, 14, 9.5, 14) + "M11 19 L20 30",
    "K": "M2 0 L2 28 M18 0 L2 17 M8 11 L19 28",
    "A": "M0 28 L10 0 L20 28 M4 19 L16 19",
}


_SKIN, _BROWN, _GREY = "#f6d9b8", "#8a5526", "#a9adb8"
_ROBE = "M-23 0 L-23 -9 C-22 -17 -14 -20 -6 -22 L6 -22 C14 -20 22 -17 23 -9 L23 0 Z"
_COLLAR = "M-13 -20 L-6 -23 L6 -23 L13 -20 L8 0 L-8 0 Z"
_BOB = "M-10 -42 L10 -42 C13 -36 12 -30 14 -25 C6 -22 -6 -22 -14 -25 C-12 -30 -13 -36 -10 -42 Z"
_TRESSES = "M-9 -43 L9 -43 C16 -36 11 -27 17 -17 C8 -14 -8 -14 -17 -17 C-11 -27 -16 -36 -9 -43 Z"
_BEARD = "M-9 -32 C-5 -27 -3 -31 0 -30 C3 -31 5 -27 9 -32 C9 -23 4 -19 0 -16 C-4 -19 -9 -23 -9 -32 Z"
_CROWN = "M-11 -40 L-14 -54 L-6 -47 L0 -56 L6 -47 L14 -54 L11 -40 Z"
_TIARA = "M-10 -39 L-12 -49 C-8 -45 -4 -46 0 -53 C4 -46 8 -45 12 -49 L10 -39 C4 -42 -4 -42 -10 -39 Z"
_CAP = "M-11 -39 C-19 -44 -10 -51 2 -50 C14 -50 16 -43 11 -39 Z"
_FEATHER = "M3 -42 C5 -52 12 -56 20 -55 C18 -48 11 -43 3 -42 Z"


def _half_figure(suit: str, rank: str) -> list[Mark]:
    """The upper half of a jack, queen or king, which stands on the card's centre line."""
    robe = RED if SUIT_COLOURS[suit] == RED else BLUE
    hair, dress = {
        "J": (Mark(_BOB, _BROWN), [Mark(_CAP, robe), Mark(_FEATHER, GOLD)]),
        "Q": (Mark(_TRESSES, _BROWN), [Mark(_TIARA, GOLD), Mark(oval(0, -45.5, 1.7, 2), robe)]),
        "K": (Mark(_BOB, _GREY), [Mark(_BEARD, _GREY), Mark(_CROWN, GOLD), Mark(oval(0, -44, 2, 2), robe)]),
    }[rank]
    return [
        Mark(_ROBE, robe),
        hair,
        Mark(_COLLAR, GOLD),
        Mark(oval(0, -33, 8.5, 10.5), _SKIN),
        *dress,
        Mark(oval(-3.4, -35, 1.1, 1.2) + oval(3.4, -35, 1.1, 1.2), BLACK),
        Mark("M-2.2 -28 C-1 -26.8 1 -26.8 2.2 -28", RED, stroke=1.2),
        *(Mark(SUIT_PATHS[suit], PAPER, x, -7.5, 0.085) for x in (-16, 16)),
    ]


WIDTH, HEIGHT = 100, 140
BACK = "back"

_BLANK = (Mark(box(50, 70, 8), EDGE), Mark(box(49, 69, 7), PAPER))
# The heights of the pips in the two outer columns, and in the middle one.
_PIPS: dict[str, tuple[tuple[int, ...], tuple[int, ...]]] = {
    "2": ((), (-36, 36)),
    "3": ((), (-38, 0, 38)),
    "4": ((-36, 36), ()),
    "5": ((-36, 36), (0,)),
    "6": ((-38, 0, 38), ()),
    "7": ((-38, 0, 38), (-19,)),
    "8": ((-38, 0, 38), (-19, 19)),
    "9": ((-45, -15, 15, 45), (0,)),
    "T": ((-45, -15, 15, 45), (-30, 30)),
}


def card_marks(name: str) -> list[Mark]:
    """What to draw, in order, for a card such as `HK`, or for `BACK`."""
    if name == BACK:
        return [*_BLANK, *_back()]
    suit, rank = name[0], name[1]
    return [*_BLANK, *_both_ways(_corner(suit, rank)), *_middle(suit, rank)]


def suit_mark(suit: str, x: float = 0, y: float = 0, scale: float = 1) -> Mark:
    """A suit's sign in its colour."""
    return Mark(SUIT_PATHS[suit], SUIT_COLOURS[suit], x, y, scale)


def _both_ways(marks: list[Mark]) -> list[Mark]:
    return marks + [mark._replace(x=-mark.x, y=-mark.y, scale=-mark.scale) for mark in marks]


def _corner(suit: str, rank: str) -> list[Mark]:
    return [
        Mark(RANK_PATHS[rank], SUIT_COLOURS[suit], -43.5, -61.5, 0.72, 5),
        suit_mark(suit, -36.6, -26, 0.185),
    ]


def _middle(suit: str, rank: str) -> list[Mark]:
    if rank == "A":
        return [suit_mark(suit, scale=0.5)]
    if rank not in _PIPS:
        panel = [Mark(box(23.8, 58.8, 3.6), GOLD), Mark(box(23, 58, 3), "#fbf1d8")]
        clasp = [Mark(oval(0, 0, 9.5, 9.5), PAPER), suit_mark(suit, scale=0.13)]
        return [*panel, *_both_ways(_half_figure(suit, rank)), *clasp]
    outer, inner = _PIPS[rank]
    places = [(x, y) for x in (-14, 14) for y in outer] + [(0, y) for y in inner]
    size = {"2": 0.28, "3": 0.28, "4": 0.22, "5": 0.22, "6": 0.22}.get(rank, 0.19)
    return [suit_mark(suit, x, y, -size if y > 0 else size) for x, y in places]


def _back() -> list[Mark]:
    lattice = [
        Mark(SUIT_PATHS["D"], "#4569a6", 9 * column, 11 * row, 0.15)
        for row in range(-4, 5)
        for column in range(-3, 4)
        if (row + column) % 2
    ]
    return [
        Mark(box(45, 65, 5), BLUE),
        Mark(box(40, 60, 3), GOLD, stroke=1.2),
        *lattice,
        Mark(oval(0, 0, 19, 19), BLUE),
        Mark(oval(0, 0, 17, 17), GOLD, stroke=1.2),
        Mark("M-10 -6 L-5 8 L0 -4 L5 8 L10 -6", GOLD, stroke=2.6),
    ]


@cache
def pack_svg() -> str:
    """Symbols named `card-HK`, `card-back` and `suit-H`. The suits take the text's colour."""
    names = (*map(card_name, range(NUM_CARDS)), BACK)
    cards = [_symbol(f"card-{name}", WIDTH, HEIGHT, card_marks(name)) for name in names]
    suits = [
        _symbol(f"suit-{suit}", 106, 106, [Mark(path, "currentColor")]) for suit, path in SUIT_PATHS.items()
    ]
    return f'<svg xmlns="http://www.w3.org/2000/svg">{"".join(cards + suits)}</svg>'


def _symbol(name: str, width: int, height: int, marks: Iterable[Mark]) -> str:
    view = f"{-width / 2:g} {-height / 2:g} {width} {height}"
    return f'<symbol id="{name}" viewBox="{view}">{"".join(map(_path, marks))}</symbol>'


def _path(mark: Mark) -> str:
    paint = f'fill="{mark.colour}"'
    if mark.stroke:
        corners = 'stroke-linecap="round" stroke-linejoin="round"'
        paint = f'fill="none" stroke="{mark.colour}" stroke-width="{mark.stroke}" {corners}'
    place = f"translate({mark.x:g} {mark.y:g}) scale({mark.scale:g})"
    return f'<path d="{mark.path}" {paint} transform="{place}"/>'
