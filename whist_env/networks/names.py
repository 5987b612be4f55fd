"""Names: the settings that may follow one, the shipped networks, and where a named file is."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from whist_env._support.checks import suggestion
from whist_env._support.extras import require
from whist_env._support.files import CHECKPOINTS, user_path
from whist_env.errors import AgentError, CheckpointError

HUB_PREFIX = "hf://"
_LAST_SETTING = re.compile(r"(.+),\s*([A-Za-z_]\w*)=(\{.*\}|[^,]*)", re.DOTALL)

# A plain name may move to a later version. A versioned name never changes its play.
LATEST = {
    "novice": "novice-v1",
    "club": "club-v1",
    "champion": "champion-v3",
    "heuristic-imitation": "heuristic-imitation-v1",
}
SHIPPED = ("novice-v1", "club-v1", "champion-v1", "champion-v2", "champion-v3")  # the ladder
SHORT_RECALL = ("forgetful-v1", "recurrent-v1")
_PARTNERS = ("partner-suits-a-v1", "partner-suits-b-v1", "partner-transformer-v1")

FOLDERS = {
    **{name: CHECKPOINTS / name for name in (*SHIPPED, *SHORT_RECALL, "heuristic-imitation-v1")},
    **{name: CHECKPOINTS / "partners" / name for name in _PARTNERS},
}


class Name(NamedTuple):
    """A name such as `champion,aim=game`, in its two parts."""

    source: Any  # the text before the settings, or a `Path` that was given in place of a name
    settings: dict[str, Any]


def parse_name(name: str | os.PathLike[str], allowed: Sequence[str] | None = None) -> Name:
    """Split `source,key=value,...` into its source and its settings. A value is JSON, or else text.

    A `Path` is never split. Nor is the path of a file that exists, even if its `.zip` is left out.
    If `allowed` is given, any other setting is refused.
    """
    if not isinstance(name, str):
        return Name(name, {})
    settings: dict[str, Any] = {}
    while (match := _LAST_SETTING.fullmatch(name)) and not existing_path(name):
        name, key, value = match.groups()
        if allowed is not None and key not in allowed:
            raise AgentError(f"here {name} takes no setting but {' and '.join(allowed)}: leave out {key}")
        try:
            settings.setdefault(key, json.loads(value))
        except ValueError:
            settings.setdefault(key, value)
    return Name(name, settings)


def existing_path(name: str) -> Path | None:
    """The file or folder of this name, if there is one. As in SB3's `load`, `.zip` may be left out."""
    paths = (user_path(name + suffix) for suffix in ("", ".zip") if name)
    return next(filter(os.path.exists, paths), None)  # pathlib's test raises on a name that no file can have


def locate(source: str | os.PathLike[str]) -> Path:
    """Find a checkpoint on this machine.

    Args:
        source: A shipped name such as `"champion"`, an `hf://` address, or a path. A `Path` is always a path.

    Returns:
        The folder or the file. A file on the Hub is downloaded first.
    """
    if not isinstance(source, str):
        return user_path(source)
    if source.startswith(HUB_PREFIX):
        return fetch(source)
    path = FOLDERS.get(LATEST.get(source, source)) or user_path(source)
    if not os.path.exists(path):  # noqa: PTH110 (pathlib's test raises on a name that no file can have)
        hint = suggestion(source, [*LATEST, *FOLDERS])
        raise CheckpointError(f"no shipped network, folder or file is named {source!r}.{hint}")
    return path


def fetch(address: str) -> Path:
    """Download a file from the Hugging Face Hub into its cache if need be, and return its path."""
    hub = require("huggingface_hub", "hub")
    try:
        uri = hub.parse_hf_uri(address)
        if not uri.is_repo or not uri.path_in_repo:
            raise ValueError("it does not name a file in a repository. Write hf://OWNER/REPO/FILE")
        return Path(hub.hf_hub_download(uri.id, uri.path_in_repo, repo_type=uri.type, revision=uri.revision))
    except Exception as error:  # the client's errors share no base with those of its HTTP library
        raise CheckpointError(f"cannot fetch {address}: {' '.join(str(error).split())}") from error
