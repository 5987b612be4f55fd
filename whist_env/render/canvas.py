"""A cloth-covered surface to lay cards and words on."""

from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from whist_env.render.art.faces import HEIGHT, WIDTH
from whist_env.render.art.raster import card_image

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
