"""What a network is, how one is made from its architecture's name, and how it is run.

A network is a `torch.nn.Module` with `forward(observation, mask)`, from float32[n, 465] and float32[n, 52] to
logits, [n, 52], which the caller masks. It may also have:

- `initial_memory(n)`: then `forward` takes the memory third, and returns the logits and the next memory;
- `recall`: "last_trick" if it reads observations of that kind;
- `with_hidden(observation, mask)`: the logits, and a state for the critic, [n, k] or by suit [n, 4, k];
- `belief_logits(hidden)`: from that state, logits over the three seats that may hold each card, [n, 3, 52];
- `muon_weights()`, on itself or its parts: the matrices that Muon takes. Adam takes the rest;
- `grow_from(smaller)`: take a smaller network's weights, where `growth.embed` would not do.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor, nn

from whist_env._support.checks import suggestion
from whist_env._support.references import import_factory
from whist_env.engine.legal import legal_masks, observations
from whist_env.engine.record import Records
from whist_env.errors import AgentError, WhistError
from whist_env.networks.features import Features, encode, may_hold
from whist_env.networks.kernels import encode_views, possible_holders
from whist_env.networks.legacy import SuitActor
from whist_env.networks.recurrent import Recurrent
from whist_env.networks.suits import Suits
from whist_env.networks.transformer import Transformer

SUITS, TRANSFORMER, SUIT_NETWORK = "suits-2", "transformer-1", "suit-network-1"
RECURRENT = "recurrent-1"
ARCHITECTURES: dict[str, type[nn.Module]] = {
    SUITS: Suits,
    TRANSFORMER: Transformer,
    RECURRENT: Recurrent,
    SUIT_NETWORK: SuitActor,
}
LATEST = {"suits": SUITS, "transformer": TRANSFORMER, "recurrent": RECURRENT}

IMPOSSIBLE = -1e30  # a logit whose probability is exactly 0, yet finite when multiplied by it


class DivergedError(AgentError):
    """A network's numbers have left all bounds."""


class Positions(Protocol):
    """A batch of positions, in each form that a network or a critic may read."""

    @property
    def observation(self) -> Tensor:
        """float32[n, 465]."""

    @property
    def legal(self) -> Tensor:
        """bool[n, 52]."""

    @property
    def features(self) -> Features:
        """What the built-in policy and the critic read."""

    @property
    def possible(self) -> Tensor:
        """Whether the rules let seat 1, 2 or 3 hold each card, bool[n, 3, 52]."""


class ViewPositions:
    """The `Positions` of views, TABLE[n], each form made by a kernel when it is first needed."""

    def __init__(self, views: Records, device: torch.device) -> None:
        self.views, self._device = np.ascontiguousarray(views), device

    @cached_property
    def observation(self) -> Tensor:
        return self._tensor(observations(self.views)["observation"])

    @cached_property
    def legal(self) -> Tensor:
        return self._tensor(legal_masks(self.views).view(np.bool_))

    @cached_property
    def features(self) -> Features:
        return Features(*map(self._tensor, encode_views(self.views)))

    @cached_property
    def possible(self) -> Tensor:
        return self._tensor(possible_holders(self.views))

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self._device)


class ObservedPositions:
    """The `Positions` of observations, float32[n, 465], and their masks, made on their own device."""

    def __init__(self, observation: Tensor, mask: Tensor) -> None:
        self.observation, self.legal = observation, mask.bool()

    @cached_property
    def features(self) -> Features:
        return encode(self.observation)

    @cached_property
    def possible(self) -> Tensor:
        return may_hold(self.observation)

    def select(self, rows: Tensor) -> "ObservedPositions":
        """Some of the positions, which share the features if those are made already."""
        chosen = ObservedPositions(self.observation[rows], self.legal[rows])
        if "features" in vars(self):
            chosen.features = Features(*(part[rows] for part in self.features))
        return chosen


def build_network(architecture: str, options: Mapping[str, Any]) -> nn.Module:
    """A new network of a built-in architecture, or of the user's `module:Class`, whose code this runs."""
    if architecture not in ARCHITECTURES and ":" not in architecture:
        raise AgentError(
            f"no architecture is named {architecture!r}.{suggestion(architecture, LATEST)} "
            f"Use {', '.join(LATEST)} or module:Class"
        )
    make = ARCHITECTURES.get(architecture) or import_factory(architecture)
    try:
        network = make(**options)
    except ValidationError as error:
        fault = error.errors()[0]
        raise AgentError(f"cannot make {architecture}: {fault['loc'][0]}: {fault['msg'].lower()}") from None
    except Exception as error:
        raise AgentError(f"cannot make {architecture} with the options {dict(options)}: {error}") from error
    if not isinstance(network, nn.Module):
        raise AgentError(f"{architecture} gives {type(network).__name__}, not a torch.nn.Module")
    return network


def padded(rows: Records, multiple: int) -> Records:
    """A copy whose last row repeats until their number is such a multiple.

    In bfloat16 a CPU compiles each product for each new shape, which takes many times as long as running it.
    """
    return rows[np.minimum(np.arange(len(rows) + -len(rows) % multiple), len(rows) - 1)]


def device_of(network: nn.Module) -> torch.device:
    """Where a network's weights are."""
    return next(network.parameters(), torch.empty(0)).device


def run(network: nn.Module, positions: Positions) -> tuple[Tensor, Tensor | None]:
    """The network's logits, [n, 52], not yet masked, and its hidden state if it has one."""
    if type(network) is Suits:  # a subclass may read the observation in its own way
        return network.read(positions.features)
    name, inputs = type(network).__name__, (positions.observation, positions.legal.float())
    with blaming(network):
        with_hidden = getattr(network, "with_hidden", None)
        logits, hidden = with_hidden(*inputs) if with_hidden else (network(*inputs), None)
    check_logits(network, logits, positions.legal)
    if hidden is not None and hidden.shape[1:-1] not in ((), (4,)):
        raise AgentError(f"{name}'s hidden state has shape {tuple(hidden.shape)}, not (n, k) or (n, 4, k)")
    return logits, hidden


@contextmanager
def blaming(network: nn.Module) -> Iterator[None]:
    """Name the network in any error that its code raises."""
    try:
        yield
    except (WhistError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise AgentError(
            f"the network {type(network).__name__} raised {type(error).__name__}: {error}"
        ) from error


def check_logits(network: nn.Module, logits: object, mask: Tensor) -> None:
    """Raise unless the network has given one logit for each entry of the mask."""
    if not isinstance(logits, Tensor) or logits.shape != mask.shape:
        given = f"shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
        raise AgentError(f"the network {type(network).__name__} gives {given}, not logits of shape (n, 52)")


@contextmanager
def float32_default() -> Iterator[None]:
    """Make new tensors in float32, whatever default the calling program has set for its own work."""
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(default)


def log_chances(logits: Tensor, allowed: Tensor) -> Tensor:
    """Log-probabilities along axis 1, in float32, among what is `allowed`, a boolean of the same shape."""
    return torch.where(allowed, logits.float(), IMPOSSIBLE).log_softmax(1)
