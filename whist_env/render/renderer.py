"""The render modes, shared by every environment."""

from whist_env.cards import parse_seat
from whist_env.checks import one_of
from whist_env.engine.record import Table
from whist_env.render.text import table_text

RENDER_MODES = ("ansi",)
RENDER_FPS = 2


class Renderer:
    """Draws tables in one mode, from one seat's view or, for `seat=None`, with all hands open."""

    def __init__(self, mode: str | None, seat: int | str | None = None) -> None:
        one_of("render_mode", mode, (None, *RENDER_MODES))
        self.mode = mode
        self.seat = None if seat is None else parse_seat(seat)

    def render(self, table: Table) -> str | None:
        """What an environment's `render` returns for one of the engine's tables."""
        return None if self.mode is None else table_text(table, self.seat)

    def close(self) -> None:
        """Release what the mode holds."""
