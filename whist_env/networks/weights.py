"""Between checkpoints and torch's modules."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whist_env._support.files import user_path
from whist_env.errors import CheckpointError
from whist_env.networks import legacy
from whist_env.networks.aims import score_shown
from whist_env.networks.checkpoint import (
    METADATA_FILE,
    WEIGHTS,
    Arrays,
    Metadata,
    read_checkpoint,
    write_checkpoint,
)
from whist_env.networks.protocol import ARCHITECTURES, SUIT_NETWORK, SUITS, build_network


def load_network(path: str | os.PathLike[str], trust: bool = False) -> nn.Module:
    """The network of a run folder, a checkpoint or a `SuitNetwork` file, on the CPU and set to play.

    A user's own architecture needs `trust`, since its class has to be imported.
    """
    return network_of(*read_arrays(path), path, trust)


def save_network(
    network: nn.Module,
    folder: str | os.PathLike[str],
    options: Mapping[str, Any] | None = None,
    rules: Mapping[str, Any] | None = None,
) -> None:
    """Write a network as a new checkpoint, which `load_agent` plays and `whist train --init` starts from.

    `options` are the keywords that made it. A network that has them as `.options`, as ours do, needs none.
    `rules` are the options that it trained under. If they are for single deals, it is always shown love-all.
    """
    kind, target = type(network), user_path(folder)
    if (target / METADATA_FILE).exists():
        raise CheckpointError(f"{target} already holds a checkpoint: choose another folder")
    names = {built_in: name for name, built_in in ARCHITECTURES.items()}
    metadata = Metadata(
        architecture=names.get(kind, f"{kind.__module__}:{kind.__qualname__}"),
        options=dict(getattr(network, "options", {}) if options is None else options),
        config={} if rules is None else {"rules": dict(rules)},
    )
    score_shown(metadata.config, "tricks")  # which checks the rules
    arrays = to_arrays(network.state_dict())
    network_of(metadata, arrays, f"a checkpoint with the options {metadata.options}", trust=True)
    target.mkdir(parents=True, exist_ok=True)
    write_checkpoint(target, metadata, {WEIGHTS: arrays})


def read_arrays(path: str | os.PathLike[str], part: str = WEIGHTS) -> tuple[Metadata, Arrays]:
    """Like `read_checkpoint`, with older architectures and files brought up to date."""
    if part == WEIGHTS and legacy.is_suit_network_file(user_path(path)):
        network = legacy.load_weights(path)
        metadata = Metadata(architecture=SUIT_NETWORK, options={"width": network.width})
        return metadata, to_arrays(network.state_dict())
    metadata, arrays = read_checkpoint(path, part)
    if metadata.architecture == "suits-1":
        return metadata.model_copy(update={"architecture": SUITS}), legacy.upgrade_suits_1(arrays)
    return metadata, arrays


def network_of(metadata: Metadata, arrays: Arrays, source: object, trust: bool) -> nn.Module:
    """The network that `read_arrays` has read from `source`."""
    need_trust(metadata.architecture, source, trust, f"pass trust=True, or write {source},trust=true")
    with torch.random.fork_rng(devices=[]):  # loading an agent must not move the caller's random state
        network = build_network(metadata.architecture, metadata.options)
    copy_arrays(arrays, network.state_dict(), source)
    return network.requires_grad_(False).eval()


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


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    """Tensors in the form that a checkpoint stores."""
    return {name: tensor.detach().cpu().contiguous().numpy() for name, tensor in tensors.items()}


@torch.no_grad()
def copy_arrays(arrays: Arrays, tensors: Mapping[str, Tensor], source: object) -> None:
    """Fill `tensors` from `arrays`. No name may be missing, extra, of another shape or not a number."""
    for name in sorted(arrays.keys() | tensors.keys()):
        if name not in arrays or name not in tensors or arrays[name].shape != tensors[name].shape:
            raise CheckpointError(
                f"{source} does not fit the network that it describes: see the array {name}"
            )
        if np.isnan(arrays[name]).any():  # infinity may be meant, as in an attention mask
            raise CheckpointError(f"{source} is damaged: the array {name} is not finite")
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(arrays[name]))
