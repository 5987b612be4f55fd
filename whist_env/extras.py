"""Optional dependencies, imported with a message that says how to get them."""

import importlib
from types import ModuleType

from whist_env.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, which the extra named `extra` installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed. In the whist-env checkout, run: pip install '.[{extra}]'"
        ) from None
