"""The pack as pixels."""

import re
from collections.abc import Iterable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from whist_env.render.art.faces import HEIGHT, WIDTH, card_marks, suit_mark
from whist_env.render.art.shapes import Mark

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
