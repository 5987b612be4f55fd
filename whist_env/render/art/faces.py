"""Whole cards, 100 wide and 140 high around the origin."""

from whist_env.render.art.courts import half_figure
from whist_env.render.art.shapes import (
    BLUE,
    EDGE,
    GOLD,
    PAPER,
    RANK_PATHS,
    SUIT_COLOURS,
    SUIT_PATHS,
    Mark,
    box,
    oval,
)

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
        return [*panel, *_both_ways(half_figure(suit, rank)), *clasp]
    outer, inner = _PIPS[rank]
    places = [(x, y) for x in (-14, 14) for y in outer] + [(0, y) for y in inner]
    size = 0.19 if rank in "789T" else 0.22 if outer else 0.28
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
