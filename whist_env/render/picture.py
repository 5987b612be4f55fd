"""A table as a picture."""

from itertools import groupby

from whist_env.cards import SEAT_NAMES, SUIT_NAMES, SUITS, Seat
from whist_env.engine.record import Table
from whist_env.render.art.faces import BACK
from whist_env.render.art.raster import suit_image
from whist_env.render.canvas import BRASS, CREAM, PALE, SHADE, Canvas, Frame
from whist_env.render.scene import Scene, Trick

# Places run clockwise from the bottom of the picture.
_HANDS = ((400, 538), (134, 320), (400, 66), (666, 320))
_NAMES = ((400, 460), (134, 178), (400, 134), (666, 178))
_TOWARDS = ((0, 1), (-1, 0), (0, -1), (1, 0))
_CENTRE = (400, 298)
_SOUTH = 2


def table_picture(table: Table, seat: Seat | None = None) -> Frame:
    """The table from `seat`'s chair, or with all hands open and South at the bottom: uint8[608, 800, 3]."""
    scene, canvas = Scene.of(table, seat), Canvas()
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
    canvas.text(SEAT_NAMES[seat] + ", dealer" * deals, x, y, 15, SHADE if on_play else CREAM)


def _draw_hand(canvas: Canvas, scene: Scene, seat: Seat, place: int) -> None:
    (x, y), hand = _HANDS[place], scene.hands[seat]
    if hand is None:
        _draw_fan(canvas, [BACK] * scene.counts[seat], x, y - 20 * (place % 2), 64, 11 if place % 2 else 18)
    elif place % 2 == 0:
        _draw_fan(canvas, list(hand), x, y, 64 if place else 76, 25 if place else 30)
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
