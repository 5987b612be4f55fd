"""Settings that follow a name, as in `champion,aim=game`."""

import json
import os
import re
from typing import Any

from whist_env._support.files import user_path

_SETTING = re.compile(r"(.+),\s*([A-Za-z_]\w*)=([^,]*)", re.DOTALL)


def split_settings(text: str) -> tuple[str, dict[str, Any]]:
    """Split `name,key=value,...` into the name and its settings. A value is JSON, or else text.

    The path of a file that exists is never split, even if its `.zip` is left out.
    """
    settings: dict[str, Any] = {}
    while (match := _SETTING.fullmatch(text)) and not _exists(text):
        text, key, value = match.groups()
        try:
            settings.setdefault(key, json.loads(value))
        except ValueError:
            settings.setdefault(key, value)
    return text, settings


def _exists(name: str) -> bool:
    # pathlib's test raises on names that no file can have.
    return any(map(os.path.exists, (user_path(name), user_path(f"{name}.zip"))))
