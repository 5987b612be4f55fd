"""From a torch module to a checkpoint, with proof that the checkpoint plays as the module does."""

import inspect
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from whist_env._support.files import user_path
from whist_env.engine.record import Observation
from whist_env.engine.tables import Tables
from whist_env.errors import CheckpointError, WhistError
from whist_env.networks.checkpoint import METADATA_FILE, Checkpoint, parse_metadata, write_checkpoint
from whist_env.networks.metadata import WEIGHTS, Metadata, Play, TrainingHistory
from whist_env.networks.protocol import ARCHITECTURES, device_of, float32_default
from whist_env.networks.weights import arrays_of, open_network
from whist_env.networks.wrappers import ByScore, Seated, play_of
from whist_env.rules import Rules


def save_network(
    network: nn.Module,
    folder: str | os.PathLike[str],
    options: Mapping[str, Any] | None = None,
    rules: Rules | Mapping[str, Any] | None = None,
) -> None:
    """Save a network as a checkpoint, which `load_agent` plays and `whist train --init` starts from.

    Before anything is written, the network is rebuilt from what would be saved, and the outputs of the two
    are compared.

    Args:
        network: The module. It may be on any device, in any precision, and inside `torch.compile`,
            `DataParallel` or `DistributedDataParallel`.
        folder: A folder that holds no checkpoint yet, or a new file whose name ends in `.safetensors`.
        options: The keyword arguments that the network's class was called with, as JSON values. A network
            that keeps them in its attribute `options`, as the built-in ones do, needs none.
        rules: The `Rules` that it was trained under, or their options, such as `{"recall": "last_trick"}` or
            `{}` for the defaults. A network that was trained on single deals is shown a score of 0-0 when
            it plays a game. Without `rules`, a new network is shown the true score.

    Raises:
        CheckpointError: If the place is taken, or the rebuilt network would not play as this one does.
    """
    target = user_path(folder)
    is_file = target.suffix.lower() == ".safetensors"
    if target.is_file() or (target if is_file else target / METADATA_FILE).exists():
        what = "is a file already" if target.is_file() else "already holds a checkpoint"
        raise CheckpointError(f"{target} {what}: choose another path")
    checkpoint = checkpoint_of(network, options, rules)
    (target.parent if is_file else target).mkdir(parents=True, exist_ok=True)
    if is_file:
        checkpoint.save(target)
    else:
        write_checkpoint(target, checkpoint.metadata, {WEIGHTS: checkpoint.arrays})


def checkpoint_of(
    network: nn.Module,
    options: Mapping[str, Any] | None = None,
    rules: Rules | Mapping[str, Any] | None = None,
) -> Checkpoint:
    """What `save_network` writes, already checked."""
    network = unwrapped(network)
    if isinstance(network, ByScore):
        raise CheckpointError(
            "cannot save this module: it is two networks, one of them for the end of a game. "
            "Save its parts `early` and `near` separately, or write both to one file with whist export"
        )
    kind, play = type(network), play_of(network, rules)
    before: Metadata = getattr(network, "loaded_metadata", Metadata(options={}))
    if options is None:
        options = own if isinstance(own := getattr(network, "options", None), Mapping) else before.options
    names = {built_in: name for name, built_in in ARCHITECTURES.items()}
    packs = {*before.history.ranks, *([] if rules is None else [play.ranks])}
    metadata = Metadata(
        architecture=names.get(kind, f"{kind.__module__}:{kind.__qualname__}"),
        options=dict(options),
        play=play,
        history=TrainingHistory(ranks=tuple(sorted(packs)), agents=before.history.agents),
        config={} if rules is None else {"rules": asdict(rules) if isinstance(rules, Rules) else dict(rules)},
    )
    check_saved(network, metadata)
    return Checkpoint.of(metadata, arrays_of(network))


def unwrapped(network: nn.Module) -> nn.Module:
    """The network inside `torch.compile`, `DataParallel` and `DistributedDataParallel`."""
    if not isinstance(network, nn.Module):
        raise CheckpointError(f"expected a torch.nn.Module, not {type(network).__name__}")
    if isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(network.module)
    inner = dict(network.named_children()).get("_orig_mod")
    return network if inner is None else unwrapped(inner)


def check_saved(network: nn.Module, metadata: Metadata) -> None:
    """Raise `CheckpointError` with the cause, unless the network, saved with this metadata, reopens alike."""
    network = unwrapped(network)
    try:
        with evaluating(network), torch.random.fork_rng(devices=[]):
            _compare(network, metadata)
    except WhistError as error:
        raise CheckpointError(
            f"cannot save {type(network).__name__}: {error}{_keywords_left_out(network, metadata)}"
        ) from error


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Run a network as it runs when it plays, and then put each part back into the mode that it was in."""
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        with torch.no_grad(), torch.autocast(device_of(network).type, enabled=False), float32_default():
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def sample_turns(play: Play) -> list[Observation]:
    """Batches of observations from all stages of a game, on which to compare two forms of a network."""
    tables, turns = Tables(8, seed=0, episode="game", recall=play.recall, ranks=play.ranks), []
    for _ in range(120):
        turns.append(tables.observe())
        tables.step(turns[-1]["action_mask"].argmax(1))
    return turns[::17]


class Trial(nn.Module):
    """Gives a network's logits for the legal cards of `sample_turns`, carrying its memory through them."""

    def __init__(self, network: nn.Module, play: Play) -> None:
        super().__init__()
        self.seated, self.turns = Seated(network, play.score_shown("game")), sample_turns(play)

    def forward(self) -> Tensor:
        memory, found = self.seated.initial_memory(len(self.turns[0]["observation"])), []
        for turn in self.turns:
            observation, mask = (torch.from_numpy(part).to(device_of(self)) for part in turn.values())
            logits, *memory = self.seated(observation, mask, *memory)
            found.append(logits[mask > 0])
        return torch.cat(found).cpu()


def are_close(first: Tensor, second: Tensor, tolerance: float) -> bool:
    """Whether two sets of logits differ by at most this fraction of their size."""
    return torch.allclose(first, second, tolerance, tolerance * float(first.abs().median() + 0.01))


def _compare(network: nn.Module, metadata: Metadata) -> None:
    original = Trial(network, metadata.play)
    if any(map(is_lazy, network.parameters())):
        original()
    try:
        text = metadata.model_dump_json()
    except ValueError as error:
        raise CheckpointError(f"its options must be JSON values. {error}") from None
    stored = Checkpoint("the saved copy", parse_metadata(text, "its metadata"), arrays_of(network))
    reopened = Trial(open_network(stored, trust=True), metadata.play)
    # Devices round differently, but on one CPU only the order of a sum may differ.
    tolerance = 1e-4 if device_of(network).type == "cpu" else 1e-2
    for disturb in (False, True):
        first, second = (_outputs(trial, _tensors(reopened), disturb) for trial in (original, reopened))
        if first.isnan().any() and not disturb:
            raise CheckpointError("it gives a legal card no finite score: its training has diverged")
        if not are_close(first.nan_to_num(), second.nan_to_num(), tolerance):
            raise CheckpointError(f"the saved copy gives other outputs. {_cause(original, reopened)}")


def _tensors(module: nn.Module) -> dict[str, Tensor]:
    return dict(module.named_parameters()) | dict(module.named_buffers())


def _outputs(trial: Trial, saved: Mapping[str, Tensor], disturb: bool) -> Tensor:
    """A trial's logits in the precision of the saved copy.

    A new network's last layer is often all zeros, which hides every difference. `disturb` fills such layers.
    """
    changed = {}
    for name, tensor in _tensors(trial).items():
        dtype = saved.get(name.replace("_orig_mod.", ""), tensor).dtype
        if disturb and isinstance(tensor, nn.Parameter) and tensor.is_floating_point() and not tensor.any():
            noise = torch.randn(tensor.shape, generator=torch.Generator().manual_seed(0)) / 10
            changed[name] = noise.to(tensor.device, dtype)
        elif tensor.dtype != dtype:
            changed[name] = tensor.to(dtype)
    logits: Tensor = torch.func.functional_call(trial, changed, ())
    return logits


def _cause(original: Trial, reopened: Trial) -> str:
    if not torch.equal(reopened(), reopened()):
        return (
            "It does not give the same outputs twice: it draws random numbers, or keeps state, in eval mode"
        )
    mine, theirs = (_unsaved(trial.seated.network) for trial in (original, reopened))
    for name, tensor in mine.items():
        if name not in theirs or not torch.equal(tensor.cpu().float(), theirs[name].float()):
            return f"Its tensor {name} is not in its state_dict: make it a persistent buffer"
    return "Something that decides its play is neither in its state_dict nor among its options"


def _unsaved(network: nn.Module) -> dict[str, Tensor]:
    held = dict(network.named_buffers())
    for prefix, module in network.named_modules():
        held |= {f"{prefix}.{key}".lstrip("."): v for key, v in vars(module).items() if isinstance(v, Tensor)}
    saved = network.state_dict()
    return {name: tensor for name, tensor in held.items() if name not in saved}


def _keywords_left_out(network: nn.Module, metadata: Metadata) -> str:
    keywords = inspect.signature(type(network)).parameters.values()
    named = [key.name for key in keywords if key.kind not in (key.VAR_POSITIONAL, key.VAR_KEYWORD)]
    if not (missing := [name for name in named if name not in metadata.options]):
        return ""
    return f". Its options leave out {', '.join(missing)}: give every keyword that it was made with"
