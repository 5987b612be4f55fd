"""The window of the `human` mode."""

import os
import time
import warnings

from whist_env.render.picture import SIZE, Frame

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would swallow SIGTERM

import pygame


class Window:
    """Shows frames at a pace that the eye can follow. Once its user closes it, it drops them."""

    def __init__(self, fps: int) -> None:
        pygame.display.init()
        self._window = pygame.Window("Whist", SIZE)
        unseen = pygame.display.get_driver() in ("dummy", "offscreen")
        if unseen and "SDL_VIDEODRIVER" not in os.environ:
            warnings.warn("there is no display for the window: use render_mode='rgb_array'", stacklevel=4)
        self._interval = 0 if unseen else 1 / fps
        self._due = 0.0
        self._dismissed = False

    def show(self, frame: Frame) -> None:
        """Show a frame, uint8[height, width, 3], once the last one has had its time."""
        self._listen()
        while time.monotonic() < self._due and not self._dismissed:
            time.sleep(0.01)
            self._listen()
        if not self._dismissed:
            self._window.get_surface().blit(pygame.image.frombuffer(frame.tobytes(), SIZE, "RGB"), (0, 0))
            self._window.flip()
            self._due = time.monotonic() + self._interval

    def close(self) -> None:
        """Take the window off the screen."""
        self._window.destroy()

    def _listen(self) -> None:
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            if event.window is self._window:
                self._dismissed = True
                self._window.hide()
            elif event.window is not None:
                pygame.event.post(event)  # it is for another environment's window
        pygame.event.get(exclude=pygame.WINDOWCLOSE)
