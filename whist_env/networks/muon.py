"""The optimiser. torch's own Muon works in bfloat16, which most CPUs run many times slower."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from whist_env.errors import InvalidInputError

# The quintic Newton-Schulz iteration of Jordan et al. (2024).
_A, _B, _C = 3.4445, -4.7750, 2.0315
_ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    """Muon for hidden matrices, and Adam for heads, biases and embeddings.

    `params` is a network, whose `muon_weights()` methods name the matrices; or parameters, of which Muon
    takes all that have two axes; or groups, of which it takes those with `"muon": True`. Adam's step is
    `adam_ratio` times `lr`, so one schedule moves both. `momentum` and `weight_decay` are Muon's.
    """

    def __init__(
        self,
        params: nn.Module | Iterable[Tensor] | Iterable[dict[str, Any]],
        lr: float = 0.01,
        adam_ratio: float = 0.3,
        momentum: float = 0.9,
        weight_decay: float = 0.01,
    ) -> None:
        defaults = {"lr": lr, "adam_ratio": adam_ratio, "momentum": momentum, "weight_decay": weight_decay}
        super().__init__(_groups(params), defaults | {"muon": False})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        super().add_param_group(param_group)
        for weight in param_group["params"]:  # made now, so that a resumed run has them to fill
            if not param_group["muon"]:
                moments = {"exp_avg": torch.zeros_like(weight), "exp_avg_sq": torch.zeros_like(weight)}
                self.state[weight] = {"step": weight.new_zeros((), dtype=torch.float32), **moments}
            elif weight.ndim == 2:
                self.state[weight] = {"momentum": torch.zeros_like(weight)}
            else:
                raise InvalidInputError(f"Muon takes matrices, not a weight of shape {tuple(weight.shape)}")

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Follow the gradients. Returns what `closure` does, if one is given."""
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            if weights := [weight for weight in group["params"] if weight.grad is not None]:
                (self._muon if group["muon"] else self._adam)(weights, group)
        return loss

    def _muon(self, weights: list[Any], group: dict[str, Any]) -> None:
        by_shape = defaultdict(list)
        for weight in weights:
            by_shape[weight.shape].append(weight)
        for (rows, columns), alike in by_shape.items():
            nesterov = []
            for weight in alike:
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - group["momentum"])
                nesterov.append(weight.grad.lerp(momentum, group["momentum"]))
            for weight, direction in zip(alike, orthogonalise(torch.stack(nesterov)), strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(direction, alpha=group["lr"] * max(1, rows / columns) ** 0.5)

    def _adam(self, weights: list[Any], group: dict[str, Any]) -> None:
        means, squares, steps = (
            [self.state[weight][key] for weight in weights] for key in ("exp_avg", "exp_avg_sq", "step")
        )
        # Loading a state dict leaves the counts on the CPU.
        for index, weight in enumerate(weights):
            steps[index] = self.state[weight]["step"] = steps[index].to(weight.device)
        gradients, rate = [weight.grad for weight in weights], group["lr"] * group["adam_ratio"]
        fixed: dict[str, Any] = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "weight_decay": 0.0}
        adam(
            weights,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            maximize=False,
            lr=rate,
            **fixed,
        )


def orthogonalise(matrices: Tensor) -> Tensor:
    """Each of [k, rows, columns] with its singular values moved close to 1."""
    is_tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if is_tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=_B, alpha=_C), x, beta=_A)
    return x.mT if is_tall else x


def _groups(params: Any) -> list[dict[str, Any]]:
    if isinstance(params, nn.Module):
        parts: list[Any] = [part for part in params.modules() if hasattr(part, "muon_weights")]
        matrices = {id(weight) for part in parts for weight in part.muon_weights()}
        weights: list[Any] = [weight for weight in params.parameters() if weight.requires_grad]
    else:
        weights = list(params)
        if weights and isinstance(weights[0], dict):
            return weights
        matrices = {id(weight) for weight in weights if weight.ndim == 2}
    return [
        {"params": [weight for weight in weights if (id(weight) in matrices) == muon], "muon": muon}
        for muon in (True, False)
    ]
