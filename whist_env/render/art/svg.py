"""The pack as one SVG file of symbols."""

from collections.abc import Iterable
from functools import cache

from whist_env.cards import NUM_CARDS, card_name
from whist_env.render.art.faces import BACK, HEIGHT, WIDTH, card_marks
from whist_env.render.art.shapes import SUIT_PATHS, Mark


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
    pen = (
        f'stroke="{mark.colour}" stroke-width="{mark.stroke}" stroke-linecap="round" stroke-linejoin="round"'
    )
    paint = f'fill="none" {pen}' if mark.stroke else f'fill="{mark.colour}"'
    return (
        f'<path d="{mark.path}" {paint} transform="translate({mark.x:g} {mark.y:g}) scale({mark.scale:g})"/>'
    )
