"""Where the shipped configs and weights are: inside a wheel, or beside the package in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

CONFIGS = _ROOT / "configs"
CHECKPOINTS = _ROOT / "checkpoints"
