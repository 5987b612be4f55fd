"""Files: where the shipped ones are, users' paths and text, and writing one whole or not at all."""

import os
import stat
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from whist_env.errors import InvalidInputError

# The shipped configs and weights lie inside a wheel, and beside the package in a checkout.
_PACKAGE = Path(__file__).parents[1]
_SHIPPED = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent
CONFIGS = _SHIPPED / "configs"
CHECKPOINTS = _SHIPPED / "checkpoints"

DRAFTS = ".whist-*.partial"  # what a killed process may leave behind
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_WAITS = tuple(0.01 * 2**attempt for attempt in range(11))  # seconds, 20 in all


def user_path(path: str | os.PathLike[str]) -> Path:
    """The path with a leading `~` or `~name` expanded, which a shell leaves alone in `--out=~/run`."""
    if not isinstance(path, str | os.PathLike):
        raise InvalidInputError(f"expected a path, not {type(path).__name__}")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on a name such as ~draft.pbn)


def decode_text(data: bytes) -> str:
    """The text of a file in UTF-8, UTF-16, Windows-1252 or Latin-1, without its byte order mark."""
    import charset_normalizer  # a twentieth of a second, which most programs need not pay

    # A file's own word on its encoding is often stale, and a short one with a few accents looks noisy.
    match = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, preemptive_behaviour=False, threshold=0.5
    ).best()
    if match is None:
        raise InvalidInputError("it is not text in UTF-8, UTF-16, Windows-1252 or Latin-1")
    return str(match)


def write_whole(path: Path, data: bytes) -> None:
    """Create or replace a file in one step. If this fails, the old file is untouched.

    As with an ordinary write, a symbolic link is followed, and an existing file keeps its permissions.
    """
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):  # a pipe or a device must not be replaced by a file
        path.write_bytes(data)
        return
    path = path.resolve()
    draft = path.with_name(DRAFTS.replace("*", os.urandom(8).hex()))
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if old else 0o666)) as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if old:
            _copy_access(old, draft)
        _replace(draft, path)
    finally:
        if draft.exists():
            draft.unlink()


def _copy_access(old: os.stat_result, draft: Path) -> None:
    if sys.platform == "win32":
        return
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):  # only root may give a file away
            os.chown(draft, owner, group)
    other_group = draft.stat().st_gid != old.st_gid
    with suppress(OSError):  # some file systems have no permissions
        draft.chmod(stat.S_IMODE(old.st_mode) & ~(stat.S_IRWXG if other_group else 0))


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while another program has either file open, as a reader or a virus scanner may."""
    for wait in _WAITS:
        try:
            draft.replace(path)
            return
        except PermissionError:
            time.sleep(wait)
    try:
        draft.replace(path)
    except PermissionError as error:
        reason = f"{error.strerror} (is it open in another program?)"
        raise PermissionError(error.errno, reason, str(path)) from None
