"""Torch networks: what one is, and how one is built, run, and loaded from a checkpoint.

A network is a `torch.nn.Module` with `forward(observation, mask)`, from float32[n, 465] and float32[n, 52] to
logits, [n, 52], which the caller masks. It may also have:

- `initial_memory(n)`: then `forward` takes the memory third, and returns the logits and the next memory;
- `recall`: "last_trick" if it reads observations of that kind;
- `with_hidden(observation, mask)`: the logits, and a state for the critic, [n, k] or by suit [n, 4, k];
- `belief_logits(hidden)`: from that state, logits over the three seats that may hold each card, [n, 3, 52];
- `muon_weights()`, on itself or its parts: the matrices for Muon or SOAP. Adam takes the rest;
- `grow_from(smaller)`: take a smaller network's weights, where `suits.embed` would not do.
"""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from whist_env._compat.suit_network import SuitActor
from whist_env._support.checks import as_array, suggestion
from whist_env._support.extras import import_factory
from whist_env.arrays.features import ILLEGAL_LOGIT, as_logits, is_near_game, lacks_tricks, with_short_recall
from whist_env.engine.record import Floats, Records
from whist_env.errors import AgentError, CheckpointError, InvalidInputError, WhistError
from whist_env.networks.checkpoint import Checkpoint, check_arrays, read_checkpoint
from whist_env.networks.features import Positions, ViewPositions, restarted
from whist_env.networks.metadata import (
    RECURRENT,
    SUIT_NETWORK,
    SUITS,
    TRANSFORMER,
    Arrays,
    MemoryArrays,
    PlaySettings,
    ZeroScore,
)
from whist_env.networks.names import parse_name
from whist_env.networks.suits import Recurrent, Suits, embed
from whist_env.networks.transformer import Transformer
from whist_env.rules import Rules

ARCHITECTURES: dict[str, type[nn.Module]] = {
    SUITS: Suits,
    TRANSFORMER: Transformer,
    RECURRENT: Recurrent,
    SUIT_NETWORK: SuitActor,
}
LATEST = {"suits": SUITS, "transformer": TRANSFORMER, "recurrent": RECURRENT}

_BUILDING = threading.RLock()  # torch has one generator for all threads
_NEEDS_WHOLE_DEAL = (
    "this network needs the whole deal, but older tricks are missing from the observation. Observe with "
    "recall='deal'. To train it on short recall, set network.recall = 'last_trick'"
)


def load_network(name: str | os.PathLike[str], trust: bool = False) -> nn.Module:
    """Load the torch module behind any name of a network.

    The module plays the same cards as the agent of that name. In particular, if it was trained on single
    deals, it replaces the score in the observation with 0-0. To train it further on games, set
    `network.score_shown = None`. If it needs the whole deal, it refuses an observation with short recall.

    Args:
        name: A shipped network such as `"champion"`, a run folder, an exported `.safetensors` file or an
            `hf://` address. The settings `aim` and `trust` may follow, as in `"champion,aim=game"`. A `Path`
            is always taken as a path.
        trust: Allow a checkpoint of a user's own class to import that class, which runs its code.

    Returns:
        The network on the CPU, in eval mode and with gradients off. `network(observation, mask)` maps
        float32[n, 465] and float32[n, 52] to logits, float32[n, 52], which are not masked.
    """
    source, settings = parse_name(name, allowed=("aim", "trust"))
    trust = trust or settings.get("trust", False)
    return playing_network(read_checkpoint(source), settings.get("aim"), trust)


def playing_network(checkpoint: Checkpoint, aim: str | None, trust: bool) -> nn.Module:
    """All of a checkpoint's play for an aim as one module, which reads observations as it was trained to."""
    networks = []
    for stage, score in checkpoint.stages(aim):
        network: Any = open_network(stage, trust)
        for key in ("recall", "ranks"):
            value = getattr(stage.metadata.play, key)
            if not hasattr(network, key) or getattr(play_of(network), key) != value:
                vars(network)[key] = value
        network.score_shown = score
        network.loaded_metadata = stage.metadata  # so that saving it again keeps its options and its history
        for method in ("forward", "with_hidden"):
            if hasattr(network, method):
                setattr(network, method, partial(_call_as_trained, network, getattr(network, method)))
        networks.append(network)
    if len(networks) > 1 and any(hasattr(network, "initial_memory") for network in networks):
        raise CheckpointError(f"{checkpoint.name} cannot hand a game over: one of its networks has memory")
    return ByScore(*networks).eval() if len(networks) > 1 else cast(nn.Module, networks[0])


def open_network(checkpoint: Checkpoint, trust: bool) -> nn.Module:
    """Build a checkpoint's policy and fill in its weights. The module reads observations just as given."""
    metadata, name = checkpoint.metadata, checkpoint.name
    if metadata.architecture not in ARCHITECTURES:
        if ":" not in metadata.architecture:
            raise CheckpointError(
                f"{name} has the architecture {metadata.architecture!r}, which is not one of this release's "
                "torch networks. If a later release wrote it, upgrade whist-env"
            )
        if trust is not True:
            raise CheckpointError(
                f"{name} holds a network of the class {metadata.architecture}. Opening it imports that "
                f"module, which runs its code. If you trust it, pass trust=True, or write {name},trust=true"
            )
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


def play_of(network: nn.Module, rules: Rules | Mapping[str, Any] | None = None) -> PlaySettings:
    """How a module plays, by the `rules` that it was trained under, or else by its own attributes."""
    stated = {key: getattr(network, key) for key in ("recall", "ranks") if hasattr(network, key)}
    stated = {key: value for key, value in stated.items() if isinstance(value, str | int)}  # and not a layer
    trained = rules if isinstance(rules, Rules) else Rules.from_options(**{**stated, **(rules or {})})
    play = PlaySettings.of([trained])
    # A loaded network that was trained further has gone on seeing its `score_shown`, whatever the rules.
    if (score := getattr(network, "score_shown", None)) or rules is None:
        return play.model_copy(update={"zero_score": score, "knows_scores": score is None})
    return play


class ByScore(nn.Module):
    """Two networks as one: `early` plays until a side is near game, and `near` from there on."""

    def __init__(self, early: nn.Module, near: nn.Module) -> None:
        super().__init__()
        self.near, self.early = near, early
        self.recall, self.ranks = early.recall, early.ranks

    def forward(self, observation: Tensor, mask: Tensor) -> Tensor:
        """Logits, float[n, 52], for observations, float[n, 465]."""
        is_near = is_near_game(observation)[..., None]
        return torch.where(is_near, self.near(observation, mask), self.early(observation, mask))


class Seated(nn.Module):
    """Any network, with or without memory, behind one flat signature that ONNX can express.

    `forward(observation, action_mask, *memory)` gives `(logits, *memory)`, where `memory` is the tensors of
    the network's own memory in order, and an illegal card's logit is `ILLEGAL_LOGIT`.
    """

    def __init__(self, network: nn.Module, score: ZeroScore | None) -> None:
        super().__init__()
        self.network: Any = network
        self.score, self.has_memory = score, hasattr(network, "initial_memory")

    def initial_memory(self, n: int) -> tuple[Tensor, ...]:
        """The tensors of the memory of `n` seats. There are none for a network without memory."""
        with _blaming(self.network):
            tensors = tuple(_leaves(self.network.initial_memory(n))) if self.has_memory else ()
            if not all(isinstance(tensor, Tensor) and tensor.shape[:1] == (n,) for tensor in tensors):
                raise TypeError("initial_memory(n) must give tensors whose first axis has length n")
        return tensors

    def forward(self, observation: Tensor, action_mask: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        mask = action_mask.float()
        with _blaming(self.network):
            own = None
            if self.has_memory:
                fresh = self.network.initial_memory(observation.shape[0])
                pairs = zip(memory, _leaves(fresh), strict=True)
                own = _rebuilt(fresh, (tensor.to(start.dtype) for tensor, start in pairs))
            logits = self.network(*_inputs_at_score(self.network, self.score, observation, mask, own))
            if self.has_memory:
                if not isinstance(logits, tuple | list) or len(logits) != 2:
                    raise TypeError("a network with initial_memory must return (logits, memory)")
                logits, memory = logits[0], tuple(_leaves(logits[1]))
        return torch.where(mask > 0, _checked_logits(self.network, logits, mask), ILLEGAL_LOGIT), *memory


class TorchPolicy:
    """A torch network as a `Policy` of `agents.network`."""

    batch_size = 512

    def __init__(self, network: nn.Module) -> None:
        play = play_of(network)
        self.recall: str = play.recall
        self.score_shown, self.has_memory = play.score_shown(), hasattr(network, "initial_memory")
        has_methods = hasattr(network, "belief_logits") and hasattr(network, "with_hidden")
        self.has_belief_head = has_methods and self.recall == "deal" and not self.has_memory
        # A subclass of Suits may read the observation in its own way, so it has to say so itself.
        self.symmetric_suits = type(network) is Suits or getattr(network, "symmetric_suits", False) is True
        self._seated = Seated(network.eval(), self.score_shown)

    def initial_memory(self, n: int) -> MemoryArrays:
        with torch.no_grad(), float32_default():
            return tuple(as_array(tensor).copy() for tensor in self._seated.initial_memory(n))

    def __call__(self, views: Records, memory: MemoryArrays) -> tuple[Floats, Any, MemoryArrays]:
        device = device_of(self._seated)
        positions = ViewPositions(views, device)
        with torch.no_grad(), float32_default():
            if not self.has_memory:
                logits, hidden = run(self._seated.network, positions)
                return as_array(logits), hidden, ()
            tensors = (torch.from_numpy(part).to(device) for part in memory)
            logits, *changed = self._seated(positions.observation, positions.legal, *tensors)
        return as_array(logits), None, tuple(map(as_array, changed))

    def belief_logits(self, hidden: Any) -> Floats:
        with torch.no_grad(), float32_default():
            return as_array(self._seated.network.belief_logits(hidden).float())


def torch_policies(network: nn.Module) -> list[TorchPolicy]:
    """A module's policy, and then the one for the end of a game if the module holds two networks."""
    parts = [network.early, network.near] if isinstance(network, ByScore) else [network]
    return [TorchPolicy(part) for part in parts]


def run(network: nn.Module, positions: Positions) -> tuple[Tensor, Tensor | None]:
    """The network's logits, [n, 52], not yet masked, and its hidden state if it has one."""
    if type(network) is Suits:  # a subclass may read the observation in its own way
        return network.read(positions.features)
    name, inputs = type(network).__name__, (positions.observation, positions.legal.float())
    with _blaming(network):
        with_hidden = getattr(network, "with_hidden", None)
        logits, hidden = with_hidden(*inputs) if with_hidden else (network(*inputs), None)
    if hidden is not None and hidden.shape[1:-1] not in ((), (4,)):
        raise AgentError(f"{name}'s hidden state has shape {tuple(hidden.shape)}, not (n, k) or (n, 4, k)")
    return _checked_logits(network, logits, positions.legal), hidden


def log_chances(logits: Tensor, allowed: Tensor) -> Tensor:
    """Log-probabilities along axis 1, in float32, among what is `allowed`, a boolean of the same shape."""
    return torch.where(allowed, logits.float(), ILLEGAL_LOGIT).log_softmax(1)


def padded(rows: Records, multiple: int) -> Records:
    """A copy whose last row repeats until their number is such a multiple.

    In bfloat16 a CPU compiles each product for each new shape, which takes many times as long as running it.
    """
    return rows[np.minimum(np.arange(len(rows) + -len(rows) % multiple), len(rows) - 1)]


def device_of(network: nn.Module) -> torch.device:
    """Where a network's weights are."""
    return next(network.parameters(), torch.empty(0)).device


@contextmanager
def float32_default() -> Iterator[None]:
    """Make new tensors in float32, whatever default the calling program has set for its own work."""
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(default)


@contextmanager
def building() -> Iterator[None]:
    """Build modules in float32 and alike every time, without moving the caller's random state."""
    with _BUILDING, torch.random.fork_rng(devices=[]), float32_default():
        torch.default_generator.manual_seed(0x5EED_CA2D)
        yield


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
    for name, tensor in tensors.items():
        if is_lazy(tensor):
            tensor.materialize(arrays[name].shape if name in arrays else ())
    check_arrays(arrays, {name: tuple(tensor.shape) for name, tensor in tensors.items()}, source)
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(arrays[name]))


def _call_as_trained(
    network: Any, method: Callable[..., Any], observation: Tensor, mask: Any = None, memory: Any = None
) -> Any:
    """Call a method of a loaded network with the recall and the score that the network was trained with."""
    observation = with_short_recall(observation) if network.recall == "last_trick" else _whole(observation)
    return method(*_inputs_at_score(network, network.score_shown, observation, mask, memory))


def _whole(observation: Tensor) -> Tensor:
    """The observations, unless short recall has hidden tricks from them. Compiled code fails on those too."""
    has_gaps = lacks_tricks(observation)
    if torch.jit.is_tracing() or torch.compiler.is_exporting():  # type: ignore[attr-defined, no-untyped-call]
        # A saved graph drops assertions, but every runtime refuses an index that is out of range.
        zeros = observation.new_zeros(1).gather(0, has_gaps.long())
        return observation + zeros.reshape(*observation.shape[:-1], 1)
    is_whole = torch._is_all_true(~has_gaps)  # unlike `all`, it also spans a vmap
    if is_whole.is_cpu and not torch.compiler.is_compiling() and not is_whole:
        raise InvalidInputError(_NEEDS_WHOLE_DEAL)
    torch._assert_async(is_whole, _NEEDS_WHOLE_DEAL)  # for torch.compile, and without waiting for a GPU
    return observation


def _inputs_at_score(
    network: Any, score: ZeroScore | None, observation: Tensor, mask: Any, memory: Any
) -> tuple[Any, ...]:
    """A network that trained on single deals has only seen a score of 0-0, and a memory of one deal."""
    if score:
        observation = score.in_observation(observation)
    if memory is None:
        return observation, mask
    if score:
        fresh = network.initial_memory(observation.shape[0])
        pairs = zip(_leaves(memory), _leaves(fresh), strict=True)
        memory = _rebuilt(fresh, (restarted(tensor, start, observation) for tensor, start in pairs))
    return observation, mask, memory


@contextmanager
def _blaming(network: nn.Module) -> Iterator[None]:
    """Name the network in any error that its code raises."""
    try:
        yield
    except (WhistError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise AgentError(
            f"the network {type(network).__name__} raised {type(error).__name__}: {error}"
        ) from error


def _checked_logits(network: nn.Module, logits: object, mask: Tensor) -> Tensor:
    """A network's output as logits in float32, if it has one for each entry of the mask."""
    if not isinstance(logits, Tensor) or logits.shape != mask.shape:
        given = f"shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
        raise AgentError(f"the network {type(network).__name__} gives {given}, not logits of shape (n, 52)")
    return cast(Tensor, as_logits(logits.float()))


def _leaves(memory: Any) -> Iterator[Any]:
    if isinstance(memory, Mapping):
        memory = [memory[key] for key in sorted(memory)]
    if isinstance(memory, tuple | list):
        for part in memory:
            yield from _leaves(part)
    else:
        yield memory


def _rebuilt(like: Any, leaves: Iterator[Tensor]) -> Any:
    if isinstance(like, Mapping):
        return {key: _rebuilt(like[key], leaves) for key in sorted(like)}
    if isinstance(like, tuple | list):
        make = getattr(like, "_make", type(like))  # a named tuple has its own
        return make([_rebuilt(part, leaves) for part in like])
    return next(leaves)
