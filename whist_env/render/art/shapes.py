"""Outlines of suits and ranks, as SVG paths that use only absolute M, L, C and Z."""

from typing import NamedTuple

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
