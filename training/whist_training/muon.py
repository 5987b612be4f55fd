"""The optimisers. torch's own Muon works in bfloat16, which most CPUs run many times slower."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from whist_training.config import Optimiser

# The quintic Newton-Schulz iteration of Jordan et al. (2024).
_A, _B, _C = 3.4445, -4.7750, 2.0315
_ITERATIONS = 5


def orthogonalise(matrices: Tensor) -> Tensor:
    """Each of [k, rows, columns] with its singular values moved close to 1."""
    is_tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if is_tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=_B, alpha=_C), x, beta=_A)
    return x.mT if is_tall else x


class MuonWithAdam:
    """Muon for the trunks' hidden matrices, and Adam for heads, biases and table inputs."""

    def __init__(self, model: nn.Module, settings: Optimiser) -> None:
        self._settings = settings
        self._matrices: dict[torch.Size, dict[str, Tensor]] = defaultdict(dict)
        self._others: dict[str, Tensor] = {}
        for name, weight in model.named_parameters():
            is_hidden = weight.ndim == 2 and "trunk" in name and "table_in" not in name
            (self._matrices[weight.shape] if is_hidden else self._others)[name] = weight
        self._momenta = {
            name: torch.zeros_like(weight)
            for group in self._matrices.values()
            for name, weight in group.items()
        }
        self._adam = torch.optim.Adam(self._others.values(), betas=(0.9, 0.99), fused=True)
        for other in self._others.values():  # Adam would make these lazily, too late for a resumed run
            self._adam.state[other] = {
                "step": other.new_zeros(()),
                "exp_avg": torch.zeros_like(other),
                "exp_avg_sq": torch.zeros_like(other),
            }

    def tensors(self) -> dict[str, Tensor]:
        """The whole state, by name."""
        adam = {
            f"{name}.{key}": tensor
            for name, weight in self._others.items()
            for key, tensor in self._adam.state[weight].items()
        }
        return adam | {f"{name}.momentum": momentum for name, momentum in self._momenta.items()}

    @torch.no_grad()
    def step(self, scale: float) -> None:
        """Follow the gradients, with both rates multiplied by `scale`."""
        self._adam.param_groups[0]["lr"] = scale * self._settings.adam_rate
        self._adam.step()
        rate = scale * self._settings.muon_rate
        for (rows, columns), group in self._matrices.items():
            directions = orthogonalise(torch.stack([self._nesterov(*named) for named in group.items()]))
            for weight, direction in zip(group.values(), directions, strict=True):
                weight.mul_(1 - rate * self._settings.weight_decay)
                weight.sub_(direction, alpha=rate * max(1, rows / columns) ** 0.5)

    def _nesterov(self, name: str, weight: Tensor) -> Tensor:
        assert weight.grad is not None
        momentum = self._momenta[name].lerp_(weight.grad, 1 - self._settings.momentum)
        return weight.grad.lerp(momentum, self._settings.momentum)
