"""Optional dependencies, imported with a message that says how to get them."""

import importlib
import platform
import sys
from types import ModuleType

from whist_env.errors import MissingExtraError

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
    quote = '"' if sys.platform == "win32" else "'"  # cmd.exe passes single quotes on
    command = f"the whist-env checkout, run: pip install {quote}.[{extra}]{quote}"
    if extra == "solver" and not _SOLVER_HAS_WHEELS:
        return f"The solver needs Python 3.13 or older, and not Windows on Arm. There, in {command}"
    return f"In {command}"
