"""A table as a picture, painted by Pillow."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from whist_env.cards import SEAT_NAMES, SUIT_NAMES, SUITS, Seat
from whist_env.engine.record import Table
from whist_env.render.cards import BACK, HEIGHT, WIDTH, Mark, card_marks, suit_mark
from whist_env.render.scene import Scene, Trick

_FINER = 4  # Pillow does not smooth edges, so draw this much larger and shrink
_T = np.linspace(0, 1, 13)[1:, None]
_BEZIER = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])


@cache
def card_image(name: str, width: int) -> Image.Image:
    """A card such as `HK`, or `BACK`, in RGBA."""
    return _paint(card_marks(name), width, width * HEIGHT // WIDTH, width / WIDTH)


@cache
def suit_image(suit: str, size: int) -> Image.Image:
    """A suit's sign in RGBA."""
    return _paint([suit_mark(suit)], size, size, size / 106)


def _paint(marks: Iterable[Mark], width: int, height: int, zoom: float) -> Image.Image:
    image = Image.new("RGBA", (width * _FINER, height * _FINER))
    draw = ImageDraw.Draw(image)
    for mark in marks:
        for outline in _outlines(mark.path):
            placed = (np.array(outline) * mark.scale + (mark.x, mark.y)) * zoom + (width / 2, height / 2)
            points = [(x, y) for x, y in (placed * _FINER).tolist()]
            if mark.stroke:
                _stroke(draw, points, mark.colour, mark.stroke * abs(mark.scale) * zoom * _FINER)
            else:
                draw.polygon(points, mark.colour)
    return image.reduce(_FINER)


def _stroke(draw: ImageDraw.ImageDraw, points: list[tuple[float, float]], colour: str, pen: float) -> None:
    draw.line(points, colour, round(pen))
    radius = max(pen - 1, 0) / 2
    for x, y in points:
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour)


@cache
def _outlines(path: str) -> list[list[list[float]]]:
    """Each part of a path as a chain of points."""
    outlines: list[list[list[float]]] = []
    for command, numbers in re.findall(r"([MLCZ])([^MLCZ]*)", path):
        points = np.array(numbers.split(), float).reshape(-1, 2).tolist()
        if command == "M":
            outlines.append(points)
        elif command == "C":
            outlines[-1] += (_BEZIER @ [outlines[-1][-1], *points]).tolist()
        else:
            outlines[-1] += points or outlines[-1][:1]
    return outlines


Frame: TypeAlias = NDArray[np.uint8]

SIZE = (800, 608)  # multiples of 16, which video encoders want
CREAM, PALE, BRASS, SHADE = "#fffdf7", "#b5d3c2", "#f3cb63", "#0f3f2b"
_CLOTH, _WOOD, _BEAD = "#1d6847", "#41291a", "#8a6234"


class Canvas:
    """One frame. Things are placed by their centres."""

    def __init__(self) -> None:
        self._image = _cloth().copy()

    def lay(self, image: Image.Image, x: float, y: float) -> None:
        """Lay down an RGBA image."""
        self._image.paste(image, (round(x - image.width / 2), round(y - image.height / 2)), image)

    def plate(self, x: float, y: float, width: int, height: int, colour: str, corner: int = 10) -> None:
        """Lay down a rounded rectangle."""
        self.lay(_plate(width, height, colour, corner), x, y)

    def card(self, name: str, x: float, y: float, width: int, *, ringed: bool = False) -> None:
        """Lay down a card with its shadow, or in a ring of brass."""
        height = width * HEIGHT // WIDTH
        if ringed:
            self.plate(x, y, width + 8, height + 8, BRASS, width // 12 + 4)
        else:
            self.plate(x, y + 1, width + 2, height + 2, "#00000040", width // 12 + 1)
        self.lay(card_image(name, width), x, y)

    def text(
        self, words: str, x: float, y: float, size: int, colour: str = CREAM, anchor: str = "mm"
    ) -> None:
        """Write one line. `anchor` is Pillow's."""
        self.lay(_words(words, size, colour, anchor), x, y)

    def pixels(self) -> Frame:
        """The frame, uint8[height, width, 3]."""
        return np.array(self._image)


@cache
def _cloth() -> Image.Image:
    image = Image.new("RGB", SIZE, _WOOD)
    for inset, colour in ((6, _BEAD), (8, _CLOTH)):
        layer = _plate(SIZE[0] - 2 * inset, SIZE[1] - 2 * inset, colour, 26 - inset)
        image.paste(layer, (inset, inset), layer)
    return image


@cache
def _plate(width: int, height: int, colour: str, corner: int) -> Image.Image:
    image = Image.new("RGBA", (3 * width, 3 * height))
    ImageDraw.Draw(image).rounded_rectangle((0, 0, 3 * width - 1, 3 * height - 1), 3 * corner, colour)
    return image.reduce(3)


@cache
def _words(words: str, size: int, colour: str, anchor: str) -> Image.Image:
    """A line with its anchor at the centre. It is drawn large, which evens out the spacing."""
    font = ImageFont.load_default(3 * size)
    image = Image.new("RGBA", (6 * (round(font.getlength(words)) // 3 + 2), 6 * size))
    centre = (image.width / 2, image.height / 2)
    ImageDraw.Draw(image).text(centre, words, colour, font, anchor, stroke_width=1)
    return image.reduce(3)


# Places run clockwise from the bottom of the picture.
_HANDS = ((400, 538), (134, 320), (400, 66), (666, 320))
_NAMES = ((400, 460), (134, 178), (400, 134), (666, 178))
_TOWARDS = ((0, 1), (-1, 0), (0, -1), (1, 0))
_CENTRE = (400, 298)
_SOUTH = 2


def table_picture(table: Table, seat: Seat | None = None, short: bool = False) -> Frame:
    """The table from `seat`'s chair, or with all hands open and South at the bottom: uint8[608, 800, 3]."""
    scene, canvas = Scene.of(table, seat, short), Canvas()
    bottom = _SOUTH if seat is None else seat
    for place in range(4):
        _draw_name(canvas, scene, (bottom + place) % 4, place)
        _draw_hand(canvas, scene, (bottom + place) % 4, place)
    _draw_trick(canvas, scene.trick, bottom, _CENTRE, 76, (86, 62))
    _draw_trump(canvas, scene)
    _draw_score(canvas, scene)
    if scene.previous:
        canvas.plate(709, 521, 142, 134, SHADE)
        canvas.text("Last trick", 709, 466, 13, PALE)
        _draw_trick(canvas, scene.previous, bottom, (709, 530), 36, (43, 26))
    return canvas.pixels()


def _draw_name(canvas: Canvas, scene: Scene, seat: Seat, place: int) -> None:
    x, y = _NAMES[place]
    on_play, deals = seat == scene.turn, seat == scene.dealer
    canvas.plate(x, y, 128 if deals else 76, 26, BRASS if on_play else SHADE, 13)
    canvas.text(
        f"{SEAT_NAMES[seat]}, dealer" if deals else SEAT_NAMES[seat], x, y, 15, SHADE if on_play else CREAM
    )


def _draw_hand(canvas: Canvas, scene: Scene, seat: Seat, place: int) -> None:
    (x, y), hand = _HANDS[place], scene.hands[seat]
    is_at_side = place % 2 == 1
    if hand is None:
        top, step = (y - 20, 11) if is_at_side else (y, 18)
        _draw_fan(canvas, [BACK] * scene.counts[seat], x, top, 64, step)
    elif not is_at_side:
        width, step = (76, 30) if place == 0 else (64, 25)
        _draw_fan(canvas, list(hand), x, y, width, step)
    else:
        _draw_rows(canvas, [list(suit) for _, suit in groupby(hand, key=lambda name: name[0])], x, y - 72)


def _draw_rows(canvas: Canvas, suits: list[list[str]], x: int, top: int) -> None:
    longest = max(map(len, suits), default=1)
    step = min(22, 168 // longest)
    for row, cards in enumerate(suits):
        _draw_fan(canvas, cards, x - step * (longest - len(cards)) // 2, top + 46 * row, 64, step)


def _draw_fan(canvas: Canvas, cards: list[str], x: int, y: int, width: int, step: int) -> None:
    for index, card in enumerate(cards):
        canvas.card(card, x + step * (index - (len(cards) - 1) / 2), y, width)


def _draw_trick(
    canvas: Canvas, trick: Trick, bottom: Seat, centre: tuple[int, int], width: int, reach: tuple[int, int]
) -> None:
    # From the top down, so that no card covers another's corner.
    for seat, card in sorted(trick.plays(), key=lambda play: _TOWARDS[(play[0] - bottom) % 4][1]):
        across, down = _TOWARDS[(seat - bottom) % 4]
        x, y = centre[0] + across * reach[0], centre[1] + down * reach[1]
        canvas.card(card, x, y, width, ringed=seat == trick.winner)


def _draw_trump(canvas: Canvas, scene: Scene) -> None:
    canvas.plate(104, 68, 168, 96, SHADE)
    name = SUIT_NAMES[SUITS.index(scene.trump)].capitalize() if scene.trump else "None"
    x, anchor = (96, "lm") if scene.trump else (104, "mm")
    canvas.text("Trumps", x, 48, 13, PALE, anchor)
    canvas.text(name, x, 68, 17, CREAM, anchor)
    if scene.turn_up:
        canvas.card(scene.turn_up, 59, 68, 54)
        canvas.text("turned up", x, 90, 13, PALE, anchor)
    elif scene.trump:
        canvas.plate(59, 68, 54, 54, CREAM, 27)
        canvas.lay(suit_image(scene.trump, 32), 59, 68)


def _draw_score(canvas: Canvas, scene: Scene) -> None:
    canvas.plate(692, 68, 176, 96, SHADE)
    rows = {
        "": ("N-S", "E-W"),
        "Tricks": scene.tricks,
        f"Points (to {scene.points_to_win})": scene.score,
        "Games": scene.games or (0, 0),
    }
    for row, (name, pair) in enumerate(rows.items()):
        y = 36 + 21 * row
        canvas.text(name, 614, y, 13, PALE, "lm")
        for x, value in zip((718, 755), pair, strict=True):
            canvas.text(str(value), x, y, 17 if name else 13, CREAM if name else PALE)
