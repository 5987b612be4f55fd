"""Objects named by text, as `module:name`, so that nothing slow is imported before it is needed."""

import importlib
import sys
from pathlib import Path
from typing import Any

from whist_env.errors import AgentError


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
