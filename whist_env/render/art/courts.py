"""The upper halves of the jack, the queen and the king."""

from whist_env.render.art.shapes import BLACK, BLUE, GOLD, PAPER, RED, SUIT_COLOURS, SUIT_PATHS, Mark, oval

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


def half_figure(suit: str, rank: str) -> list[Mark]:
    """A figure that stands on the card's centre line."""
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
