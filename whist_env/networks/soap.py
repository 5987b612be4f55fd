"""SOAP (Vyas et al., 2024), as a replacement for the Newton-Schulz iteration in `Muon`."""

from typing import Any

import torch
from torch import Tensor

from whist_env.networks.muon import Muon

_COVARIANCE_WEIGHT, _VARIANCE_WEIGHT = 0.03, 0.02  # of the newest gradient in each running mean
_STEPS_PER_BASIS = 10
_DAMPING = 0.02  # times the mean variance's root; it keeps rounding errors from becoming steps
_STEP_SIZE = 0.9  # about the singular values of Muon's steps, so that the two share their learning rates
_TINY = 1e-20


class Soap(Muon):
    """SOAP for hidden matrices, and Adam for the rest. It takes the same arguments as `Muon`.

    Each matrix takes an Adam step in the eigenbasis of its gradients' row and column covariances, scaled to
    the length of a Muon step. A matrix of m by n weights keeps 2(m² + n² + mn) numbers of state.
    """

    def state_of(self, weight: Tensor, group: dict[str, Any]) -> dict[str, Tensor]:
        """A weight's state, which is made on first use."""
        state = super().state_of(weight, group)
        if group["muon"] and "variance" not in state:
            state["step"] = torch.zeros((), dtype=torch.float32, device="cpu")  # read without waiting
            state["variance"] = torch.zeros_like(weight)
            for side, size in zip(("row", "column"), weight.shape, strict=True):
                state[f"{side}_covariance"] = weight.new_zeros(size, size)
                state[f"{side}_basis"] = torch.eye(size, dtype=weight.dtype, device=weight.device)
        return state

    def _directions(self, weights: list[Any], momenta: Tensor) -> list[Tensor]:
        with torch.autocast(momenta.device.type, enabled=False):  # bfloat16 would lose the small eigenvalues
            pairs = zip(weights, momenta, strict=True)
            return [_direction(self.state[weight], weight.grad, momentum) for weight, momentum in pairs]


def _direction(state: dict[str, Tensor], gradient: Tensor, momentum: Tensor) -> Tensor:
    """Add a gradient to a matrix's state, and return its step. The scaling makes bias correction needless."""
    step = int(state["step"].add_(1))
    for axis, (side, vectors) in enumerate((("row", gradient), ("column", gradient.T))):
        covariance, basis = state[f"{side}_covariance"], state[f"{side}_basis"]
        covariance.addmm_(vectors, vectors.T, beta=1 - _COVARIANCE_WEIGHT, alpha=_COVARIANCE_WEIGHT)
        if step < _STEPS_PER_BASIS or step % _STEPS_PER_BASIS == 0:
            order = _refine(basis, covariance)
            state["variance"].copy_(state["variance"].index_select(axis, order))

    rows, columns = state["row_basis"], state["column_basis"]
    variance = state["variance"].lerp_((rows.T @ gradient @ columns).square_(), _VARIANCE_WEIGHT)
    spread = variance.sqrt().add_(_DAMPING * variance.mean().sqrt() + _TINY)
    rotated = (rows.T @ momentum @ columns).div_(spread)
    rotated *= _STEP_SIZE * min(gradient.shape) ** 0.5 / (rotated.norm() + _TINY)
    return rows @ rotated @ columns.T


def _refine(basis: Tensor, covariance: Tensor) -> Tensor:
    """Move a basis towards the eigenvectors by one power iteration. Returns its columns' new order.

    Unlike `eigh`, this cannot fail to converge on a singular matrix, which unused inputs make common.
    """
    product = covariance @ basis
    order = (basis * product).sum(0).argsort(descending=True, stable=True)
    basis.copy_(torch.linalg.qr(product[:, order]).Q)
    return order
