"""Imports that may fail: optional dependencies, and objects that a user names as `module:name`."""

import importlib
import platform
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from whist_env.errors import AgentError, MissingExtraError

# The marker of the extra in pyproject.toml.
_SOLVER_HAS_WHEELS = sys.version_info < (3, 14) and platform.machine() != "ARM64"


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, which the extra named `extra` installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{error.name} is not installed. {how_to_install(extra)}") from None


def how_to_install(extra: str) -> str:
    """A sentence that gives the command, or says why it would install nothing here."""
    command = f'the whist-env checkout, run: pip install ".[{extra}]"'  # every shell takes double quotes
    if extra == "solver" and not _SOLVER_HAS_WHEELS:
        return f"The solver needs Python 3.13 or older, and not Windows on Arm. There, in {command}"
    return f"In {command}"


def import_reference(reference: str) -> Any:
    """What `module:name` names, or the module itself if there is no name."""
    module, _, attributes = reference.partition(":")
    found = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        found = getattr(found, attribute)
    return found


def import_factory(reference: str) -> Any:
    """The user's function or class that `module:factory` names. Importing it runs their code."""
    # It stays on the path, since a factory may import its neighbours when it is called.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    importlib.invalidate_caches()
    try:
        factory = import_reference(reference)
    except Exception as error:
        raise AgentError(f"cannot load {reference!r}: {type(error).__name__}: {error}") from error
    if not callable(factory):
        raise AgentError(f"{reference!r} is not a function or a class")
    return factory
