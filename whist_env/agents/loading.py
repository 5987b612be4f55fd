"""From a name to an agent."""

import inspect
import json
import os
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from whist_env._support.bundled import CHECKPOINTS
from whist_env._support.checks import suggestion, whole_number
from whist_env._support.files import user_path
from whist_env._support.references import import_factory, import_reference
from whist_env.agents import partners
from whist_env.agents.base import Agent
from whist_env.errors import AgentError

AgentLike: TypeAlias = str | os.PathLike[str] | Agent

# Factories are named by text, so that only the agents that need torch or a solver import them.
_PLAIN = {
    "random": "whist_env.agents.uniform:RandomAgent",
    "heuristic-v1": "whist_env.agents.heuristic:HeuristicAgent",
    "oracle": "whist_env.agents.oracle:OracleAgent",
    **partners.RULE_PLAYERS,
}
# `family:argument`; the factory takes the argument first, as text.
_FAMILIES = {
    "pimc": "whist_env.agents.pimc:PimcAgent",
    "search": "whist_env.agents.search:SearchAgent",
    "openspiel": "whist_env.openspiel:load_bot",
}
_NETWORK = "whist_env.agents.network:NetworkAgent"
_SB3 = "whist_env.agents.sb3:SB3Agent"

# A plain name may move to a later version. A versioned name never changes its play.
LATEST = {"heuristic": "heuristic-v1", "novice": "novice-v1", "club": "club-v1", "champion": "champion-v3"}
SHIPPED = ("novice-v1", "club-v1", "champion-v1", "champion-v2", "champion-v3")
BUILT_IN = (*_PLAIN, *LATEST, *SHIPPED, *partners.NETWORKS)

_SETTING = re.compile(r"(.+),\s*([A-Za-z_]\w*)=([^,]*)", re.DOTALL)
_FACTORY = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def load_agent(agent: AgentLike, seed: int | None = 0, **settings: Any) -> Agent:
    """The agent with this name; an object that has `act` is returned as it is.

    A name is a built-in, else a path (run folder, checkpoint or SB3 zip), else `module:factory`.
    SB3 zips and factories run code, and so does a checkpoint of a user's own architecture, which opens only
    with `trust=True`. Settings may also follow the name, as in `champion,temperature=1`.
    """
    if not isinstance(agent, str | os.PathLike):
        if settings:
            raise AgentError(f"settings ({', '.join(settings)}) go with a name, not with an agent object")
        return _checked(agent, repr(agent))
    name, written = split_settings(os.fspath(agent))
    factory, arguments = _find(name)
    keywords = {"seed": None if seed is None else whole_number("seed", seed, 0), **written, **settings}
    _check_call(name, factory, arguments, keywords)
    return _checked(factory(*arguments, **keywords), f"what {name!r} returned")


def for_episode(agent: AgentLike, episode: str) -> AgentLike:
    """The name with `aim=game`, where games or rubbers are played, if it takes an aim and gives none."""
    if episode == "deal" or not isinstance(agent, str | os.PathLike):
        return agent
    name, written = split_settings(os.fspath(agent))
    if "aim" in written or "aim" not in inspect.signature(_find(name)[0]).parameters:
        return agent
    return f"{os.fspath(agent)},aim=game"


def split_settings(text: str) -> tuple[str, dict[str, Any]]:
    """`name,key=value,...` as the name and its settings. A value is JSON, or else text."""
    settings: dict[str, Any] = {}
    while (match := _SETTING.fullmatch(text)) and not _existing(text):
        text, key, value = match.groups()
        try:
            settings.setdefault(key, json.loads(value))
        except ValueError:
            settings.setdefault(key, value)
    return text, settings


def _find(name: str) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """The factory for a name, and its leading arguments."""
    fixed = LATEST.get(name, name)
    family, colon, argument = name.partition(":")
    if fixed in _PLAIN:
        return import_reference(_PLAIN[fixed]), ()
    if colon and family in _FAMILIES:
        return import_reference(_FAMILIES[family]), (argument,)
    if path := checkpoint_path(name):
        return import_reference(_NETWORK), (path,)
    if path := _existing(name):
        return import_reference(_SB3), (path,)
    if _FACTORY.fullmatch(name):
        return import_factory(name), ()
    known = (*BUILT_IN, "pimc:20", "search:champion", "openspiel:ismcts")
    listed = ", ".join(name for name in known if name not in partners.PARTNERS)
    raise AgentError(
        f"no agent or file is named {name!r}.{suggestion(name, known)} Use a built-in ({listed}), "
        "a run folder, a checkpoint, an SB3 zip, or module:factory."
    )


def checkpoint_path(name: str) -> Path | None:
    """The checkpoint that a name without settings stands for, if it stands for one."""
    fixed = LATEST.get(name, name)
    if fixed in SHIPPED:
        return CHECKPOINTS / fixed
    if fixed in partners.NETWORKS:
        return CHECKPOINTS / "partners" / fixed
    path = None if fixed in _PLAIN else _existing(name)
    return None if path is None or _is_sb3_zip(path) else path


def _is_sb3_zip(path: Path) -> bool:
    """SB3 saves under any suffix. A zip runs code, so none may pass under the suffixes of our own files."""
    if (suffix := path.suffix.lower()) in (".zip", ".json", ".safetensors"):
        return suffix == ".zip"
    try:
        with zipfile.ZipFile(path) as archive:
            return "policy.pth" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def _existing(name: str) -> Path | None:
    """The file or folder of this name. As in SB3's `load`, a zip's suffix may be left out."""
    paths = (user_path(name + suffix) for suffix in ("", ".zip") if name)
    return next(filter(os.path.exists, paths), None)  # pathlib's test raises on odd names


def _check_call(
    name: str, factory: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> None:
    signature = inspect.signature(factory)
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        takes = ", ".join(list(signature.parameters)[len(arguments) :]) or "nothing"
        raise AgentError(
            f"cannot call {name!r} with {', '.join(keywords)}: {error}. It takes: {takes}"
        ) from None


def _checked(agent: Any, description: str) -> Agent:
    if isinstance(agent, type) or not isinstance(agent, Agent):
        raise AgentError(f"{description} is not an agent: expected a name, or an object with an act method")
    return agent
