"""Starting a network from one that was smaller or saw less, so that it plays as that did."""

import torch
from torch import Tensor, nn

from whist_env.errors import InvalidInputError


@torch.no_grad()
def grow(smaller: nn.Module, larger: nn.Module) -> None:
    """Give `larger` the weights of `smaller`: by its own `grow_from`, or else each into its namesake."""
    small, large = smaller.state_dict(), larger.state_dict()
    for name, weight in small.items():
        room = large.get(name)
        if room is None or room.ndim != weight.ndim or any(map(int.__lt__, room.shape, weight.shape)):
            raise InvalidInputError(f"a network can grow but not shrink, and there is no room for {name}")
    if callable(grow_from := getattr(larger, "grow_from", None)):
        grow_from(smaller)
    else:
        for name, weight in small.items():
            embed(torch.atleast_1d(weight), torch.atleast_1d(large[name]))


def embed(small: Tensor, large: Tensor) -> None:
    """Copy a layer into a larger one's corner. Old outputs ignore new inputs; new outputs stay as drawn."""
    large[: len(small)] = 0
    large[tuple(slice(size) for size in small.shape)] = small


@torch.no_grad()
def fix_inputs(layer: nn.Linear, inputs: slice, values: Tensor) -> None:
    """Move what some inputs add at these values into the bias, so that they count for nothing yet."""
    layer.bias.add_(layer.weight[:, inputs] @ values)
    layer.weight[:, inputs] = 0
