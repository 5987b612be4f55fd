"""From a checkpoint to a torch module."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from whist_env._support.settings import split_settings
from whist_env.errors import AgentError, CheckpointError
from whist_env.networks.checkpoint import Checkpoint, read_checkpoint
from whist_env.networks.metadata import Arrays
from whist_env.networks.protocol import ARCHITECTURES, build_network, float32_default
from whist_env.networks.wrappers import ByScore, set_play


def load_network(name: str | os.PathLike[str], trust: bool = False) -> nn.Module:
    """Load the torch module behind any name of a network.

    The module plays the same cards as the agent of that name. In particular, if it was trained on single
    deals, its `forward` replaces the score in the observation with 0-0. To train it further on games, set
    `network.score_shown = None`.

    Args:
        name: A shipped network such as `"champion"`, a run folder, an exported `.safetensors` file or an
            `hf://` address. The settings `aim` and `trust` may follow, as in `"champion,aim=game"`. A `Path`
            is always taken as a path.
        trust: Allow a checkpoint of a user's own class to import that class, which runs its code.

    Returns:
        The network on the CPU, in eval mode and with gradients off. `network(observation, mask)` maps
        float32[n, 465] and float32[n, 52] to logits, float32[n, 52], which are not masked.
    """
    source, settings = split_settings(name) if isinstance(name, str) else (name, {})
    if unknown := sorted(settings.keys() - {"aim", "trust"}):
        raise AgentError(f"load_network takes the settings aim and trust, but not {unknown[0]}")
    return playing_network(
        read_checkpoint(source), settings.get("aim"), trust or settings.get("trust", False)
    )


def playing_network(checkpoint: Checkpoint, aim: str | None, trust: bool) -> nn.Module:
    """All of a checkpoint's play for an aim as one module, which applies the score that it is shown."""
    last = checkpoint.for_aim(aim)
    network: Any = open_network(last, trust)
    set_play(network, last.metadata.play, aim if last is checkpoint else "game")
    network.loaded_metadata = last.metadata  # so that saving it again keeps its options and its history
    if last is checkpoint:
        return network  # type: ignore[no-any-return]
    early = playing_network(checkpoint, "tricks", trust)
    if network.recall != early.recall or any(hasattr(part, "initial_memory") for part in (network, early)):
        raise CheckpointError(
            f"{checkpoint.name} cannot hand the end of a game to {last.name}: "
            "the two networks must have the same recall, and neither may have memory"
        )
    return ByScore(network, early).eval()


def open_network(checkpoint: Checkpoint, trust: bool) -> nn.Module:
    """Build a checkpoint's policy and fill in its weights. The module reads observations just as given."""
    metadata, name = checkpoint.metadata, checkpoint.name
    need_trust(metadata.architecture, name, trust, f"pass trust=True, or write {name},trust=true")
    try:
        with building():
            network = build_network(metadata.architecture, metadata.options)
    except AgentError as error:
        if not metadata.architecture.startswith("__main__:"):
            raise
        raise AgentError(
            f"{error}. The class was defined in the script or notebook that saved {name}: "
            "define it in this one too, or import it by that name"
        ) from error
    copy_arrays(checkpoint.arrays, tensors_of(network), name)
    return network.requires_grad_(False).eval()


@contextmanager
def building() -> Iterator[None]:
    """Build modules in float32 and alike every time, without moving the caller's random state."""
    with torch.random.fork_rng(devices=[]), float32_default():
        torch.default_generator.manual_seed(0x5EED_CA2D)
        yield


def need_trust(architecture: str, source: object, trust: bool, how: str) -> None:
    """Raise, saying `how` to give it, if a stored architecture would run code without the user's trust."""
    if architecture in ARCHITECTURES:
        return
    if ":" not in architecture:
        raise CheckpointError(f"{source} has the unknown architecture {architecture!r}: upgrade whist-env")
    if trust is not True:
        raise CheckpointError(
            f"{source} holds a network of the class {architecture}. Opening it imports that module, which "
            f"runs its code. If you trust it, {how}"
        )


def tensors_of(network: nn.Module) -> dict[str, Tensor]:
    """A network's `state_dict`, with the names that it has when no part of it is compiled."""
    tensors = network.state_dict(keep_vars=True)
    return {name.replace("_orig_mod.", ""): tensor for name, tensor in tensors.items()}


def arrays_of(network: nn.Module) -> Arrays:
    """A network's weights in the form that a checkpoint stores."""
    return to_arrays(tensors_of(network))


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    """Tensors as NumPy arrays. NumPy has no bfloat16, so that becomes float32, which loses nothing."""
    for name, tensor in tensors.items():
        if not isinstance(tensor, Tensor):
            raise CheckpointError(f"a checkpoint holds only tensors, and {name} in the state_dict is not one")
        if is_lazy(tensor):
            raise CheckpointError(f"{name} belongs to a lazy layer that has never run, so it has no weights")
    on_host = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
    return {
        name: (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).contiguous().numpy()
        for name, tensor in on_host.items()
    }


@torch.no_grad()
def copy_arrays(arrays: Arrays, tensors: Mapping[str, Any], source: object) -> None:
    """Fill `tensors` from `arrays`. No name may be missing, extra, of another shape or not a number."""
    for name in sorted(arrays.keys() | tensors.keys()):
        if name in arrays and name in tensors and is_lazy(tensors[name]):
            tensors[name].materialize(arrays[name].shape)
        if name not in arrays or name not in tensors or arrays[name].shape != tensors[name].shape:
            raise CheckpointError(
                f"{source} does not fit the network that it describes: see the array {name}"
            )
        if np.isnan(arrays[name]).any():  # infinity may be meant, as in an attention mask
            raise CheckpointError(f"{source} is damaged: the array {name} is not finite")
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(arrays[name]))
