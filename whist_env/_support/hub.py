"""Files on the Hugging Face Hub. Fetching one needs the extra `hub`."""

import re
from pathlib import Path

from whist_env._support.extras import require
from whist_env.errors import CheckpointError

PREFIX = "hf://"
_ADDRESS = re.compile(rf"{PREFIX}(?P<repo_id>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?/(?P<filename>.*[^/])")


def fetch(address: str) -> Path:
    """Download `hf://OWNER/REPO[@REVISION]/FILE` into the Hub's cache if need be, and return its path."""
    if not (parts := _ADDRESS.fullmatch(address)):
        raise CheckpointError(f"{address!r} does not name a file on the Hub: write hf://OWNER/REPO/FILE")
    hub = require("huggingface_hub", "hub")
    try:
        return Path(hub.hf_hub_download(**parts.groupdict()))
    except Exception as error:  # the client's errors share no base with those of its HTTP library
        raise CheckpointError(f"cannot fetch {address}: {' '.join(str(error).split())}") from error
