"""Opening the page."""

import os
import sys
import threading
import webbrowser


def open_browser(url: str) -> None:
    """Open the page, or say what to do where there is no screen."""
    # Without a display, webbrowser would start a text browser, which cannot run the page.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        print(
            "There is no display here. Forward the port over SSH, or run: whist play --terminal", flush=True
        )
    else:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers block
