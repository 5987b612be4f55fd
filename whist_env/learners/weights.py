"""A `SuitNetwork` on disk: a safetensors file whose metadata names its format and version."""

import os
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from whist_env.errors import CheckpointError, InvalidInputError
from whist_env.files import write_whole
from whist_env.learners.network import SuitNetwork

FORMAT, VERSION = "whist-suit-network", "1"


def save_weights(network: SuitNetwork, path: str | os.PathLike[str]) -> None:
    """Write the weights to a new file, making its folder if need be."""
    target = Path(path)
    if target.exists():
        raise CheckpointError(f"{target} exists already: choose another path")
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in network.state_dict().items()}
    metadata = {"format": FORMAT, "version": VERSION, "width": str(network.width)}
    target.parent.mkdir(parents=True, exist_ok=True)
    write_whole(target, safetensors.torch.save(tensors, metadata))


def load_weights(path: str | os.PathLike[str]) -> SuitNetwork:
    """The network that `save_weights` wrote, on the CPU."""
    if not isinstance(path, str | os.PathLike) or not (source := Path(path).expanduser()).is_file():
        raise CheckpointError(f"{path} is not a file: name the safetensors file that save_weights wrote")
    try:
        with safe_open(source, "pt") as file:
            width = _width(source, file.metadata() or {})
        with torch.random.fork_rng(devices=[]):  # new layers draw weights, which would shift a seeded run
            network = SuitNetwork(width)
        network.load_state_dict(safetensors.torch.load_file(source))
    except (SafetensorError, InvalidInputError, RuntimeError) as error:
        raise CheckpointError(f"{source} is damaged: {' '.join(str(error).split())}") from None
    return network


def _width(source: Path, metadata: dict[str, str]) -> int:
    if metadata.get("format") != FORMAT:
        raise CheckpointError(f"{source} does not hold a SuitNetwork: its format is not {FORMAT!r}")
    if (version := metadata.get("version")) != VERSION:
        raise CheckpointError(f"{source} has format version {version}, not {VERSION}: upgrade whist-env")
    width = metadata.get("width", "")
    return int(width) if width.isdecimal() else 0
