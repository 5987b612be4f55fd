"""The render modes, shared by every environment."""

from typing import TYPE_CHECKING, Any

from whist_env._support.checks import one_of
from whist_env.cards import parse_seat
from whist_env.engine.record import Table
from whist_env.render.scene import table_text

if TYPE_CHECKING:
    from whist_env.render.window import Window

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 2


class Renderer:
    """Draws tables in one mode, from one seat's view or, for `seat=None`, with all hands open.

    Pillow and pygame are imported by the first frame that needs them.
    """

    def __init__(self, mode: str | None, seat: int | str | None = None, recall: str = "deal") -> None:
        one_of("render_mode", mode, (None, *RENDER_MODES))
        self.mode = mode
        self.seat = None if seat is None else parse_seat(seat)
        self._forgets = seat is not None and recall == "last_trick"
        self._window: Window | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_window": None}  # a copy opens its own

    def render(self, table: Table) -> Any:
        """Text for `ansi`, uint8[608, 800, 3] for `rgb_array`, and otherwise `None`."""
        if self.mode is None:
            return None
        if self.mode == "ansi":
            return table_text(table, self.seat, self._forgets)
        from whist_env.render.picture import table_picture

        frame = table_picture(table, self.seat, self._forgets)
        if self.mode == "rgb_array":
            return frame
        from whist_env.render.window import Window

        self._window = self._window or Window(RENDER_FPS)
        self._window.show(frame)
        return None

    def close(self) -> None:
        """Close the window, if there is one. The next frame opens another."""
        if self._window is not None:
            self._window.close()
            self._window = None
