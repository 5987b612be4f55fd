"""Between a checkpoint's arrays and torch's modules."""

import os
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from whist_env.agents.network.checkpoint import Arrays, read_checkpoint
from whist_env.agents.network.model import Policy
from whist_env.errors import CheckpointError


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    """Tensors in the form that a checkpoint stores."""
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


@torch.no_grad()
def copy_arrays(arrays: Arrays, tensors: Mapping[str, Tensor], source: object) -> None:
    """Fill `tensors` from `arrays`. No name may be missing, extra, of another shape or not finite."""
    for name in sorted(arrays.keys() | tensors.keys()):
        if name not in arrays or name not in tensors or arrays[name].shape != tensors[name].shape:
            raise CheckpointError(
                f"{source} does not fit the network that it describes: see the array {name}"
            )
        if not np.isfinite(arrays[name]).all():
            raise CheckpointError(f"{source} is damaged: the array {name} is not finite")
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(arrays[name]))


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """The network of a run folder or a checkpoint, on the CPU."""
    metadata, arrays = read_checkpoint(path)
    with torch.random.fork_rng(devices=[]):  # loading an agent must not move the caller's random state
        policy = Policy(metadata.shape)
    copy_arrays(arrays, policy.state_dict(), path)
    return policy.requires_grad_(False)
