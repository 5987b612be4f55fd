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

    Args:
        params: A network, whose `muon_weights()` methods list the matrices for Muon. Or parameters, of which
            Muon takes all that have two axes. Or parameter groups, of which it takes those with
            `"muon": True`. Adam takes the rest.
        lr: Muon's learning rate.
        adam_ratio: Adam's learning rate as a fraction of `lr`, so that one schedule moves both.
        momentum: Muon's Nesterov momentum.
        weight_decay: Muon's decoupled weight decay.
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
        for weight in param_group["params"]:
            if param_group["muon"] and weight.ndim != 2:
                raise InvalidInputError(f"Muon takes matrices, not a weight of shape {tuple(weight.shape)}")

    def state_of(self, weight: Tensor, group: dict[str, Any]) -> dict[str, Tensor]:
        """A weight's state. It is made on first use, since the network may move to a GPU until then."""
        state: dict[str, Tensor] = self.state[weight]
        if not state and group["muon"]:
            state["momentum"] = torch.zeros_like(weight)
        elif not state:
            state["step"] = weight.new_zeros((), dtype=torch.float32)
            state["exp_avg"], state["exp_avg_sq"] = torch.zeros_like(weight), torch.zeros_like(weight)
        return state

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Take one optimisation step.

        Args:
            closure: An optional function that recomputes the loss.

        Returns:
            What `closure` returns, or `None`.
        """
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
            momenta = [
                self.state_of(w, group)["momentum"].lerp_(w.grad, 1 - group["momentum"]) for w in alike
            ]
            nesterov = torch.stack([w.grad for w in alike]).lerp_(torch.stack(momenta), group["momentum"])
            for weight, direction in zip(alike, self._directions(alike, nesterov), strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(direction, alpha=group["lr"] * max(1, rows / columns) ** 0.5)

    def _directions(self, weights: list[Any], momenta: Tensor) -> list[Tensor]:
        """The step of each of some matrices of one shape, from their momenta, [k, rows, columns]."""
        return list(orthogonalise(momenta))

    def _adam(self, weights: list[Any], group: dict[str, Any]) -> None:
        states = [self.state_of(weight, group) for weight in weights]
        for weight, state in zip(weights, states, strict=True):
            if state["step"].device != weight.device:  # loading a state dict leaves the counts on the CPU
                state["step"] = state["step"].to(weight.device)
        means, squares, steps = (
            [state[key] for state in states] for key in ("exp_avg", "exp_avg_sq", "step")
        )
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
