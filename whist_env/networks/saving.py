"""Saving a torch network as a checkpoint or an ONNX file, with proof that the file plays alike."""

import copy
import inspect
import json
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import Distribution
from torch.nn.parameter import is_lazy

from whist_env._support.extras import require
from whist_env._support.files import user_path, write_whole
from whist_env.engine.record import Observation
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError, CheckpointError, WhistError
from whist_env.networks.checkpoint import (
    METADATA_FILE,
    Checkpoint,
    parse_metadata,
    read_metadata,
    write_checkpoint,
)
from whist_env.networks.metadata import TRAINER, WEIGHTS, Metadata, PlaySettings, TrainingHistory
from whist_env.networks.modules import (
    ARCHITECTURES,
    ByScore,
    Seated,
    arrays_of,
    device_of,
    float32_default,
    open_network,
    play_of,
)
from whist_env.rules import Rules

_OPSET = 18


def save_network(
    network: nn.Module,
    folder: str | os.PathLike[str],
    options: Mapping[str, Any] | None = None,
    rules: Rules | Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Save a network as a checkpoint, which `load_agent` plays and `whist train --init` starts from.

    Before anything is written, the network is rebuilt from what would be saved, and the outputs of the two
    are compared.

    Args:
        network: The module. It may be on any device, in any precision, and inside `torch.compile`,
            `DataParallel` or `DistributedDataParallel`.
        folder: A folder, or a file whose name ends in `.safetensors`.
        options: The keyword arguments that the network's class was called with, as JSON values. A network
            that keeps them in its attribute `options`, as the built-in ones do, needs none.
        rules: The `Rules` that it was trained under, or their options, such as `{"recall": "last_trick"}` or
            `{}` for the defaults. A network that was trained on single deals is shown a score of 0-0 when
            it plays a game. Without `rules`, a new network is shown the true score.
        overwrite: Replace the checkpoint that is there, in one step. A training run is never replaced.

    Raises:
        CheckpointError: If the place is taken, or the rebuilt network would not play as this one does.
    """
    target = user_path(folder)
    is_file = target.suffix.lower() == ".safetensors"
    if target.exists() and target.is_file() != is_file:
        kind = "folder" if is_file else "file whose name does not end in .safetensors"
        raise CheckpointError(f"{target} is a {kind}: choose another path")
    if (target if is_file else target / METADATA_FILE).exists():
        if not overwrite:
            raise CheckpointError(f"{target} is taken: choose another path, or pass overwrite=True")
        old = None if is_file else read_metadata(target)
        if old and (TRAINER in old.files or old.game_network):
            raise CheckpointError(f"{target} holds a training run or a second network: choose another path")
    checkpoint = checkpoint_of(network, options, rules)
    (target.parent if is_file else target).mkdir(parents=True, exist_ok=True)
    if is_file:
        checkpoint.save(target)
    else:
        write_checkpoint(target, checkpoint.metadata, {WEIGHTS: checkpoint.arrays})


def export_onnx(
    network: nn.Module, path: str | os.PathLike[str], rules: Rules | Mapping[str, Any] | None = None
) -> None:
    """Write a network as an ONNX file, after checking that ONNX Runtime gives the same outputs.

    The model takes `observation`, float32[n, 465], and `action_mask`, int8[n, 52], and gives `logits`,
    float32[n, 52]. An illegal card's logit is -1e30, so the largest is the card to play. A network with
    memory also takes `memory_0`, `memory_1`, ... and gives `next_memory_0`, `next_memory_1`, ...
    This needs the extra `onnx`.

    Args:
        network: The module, on any device and in any precision.
        path: The file to create or replace.
        rules: The rules that it was trained under, as for `save_network`.
    """
    require("onnxscript", "onnx")
    network = copy.deepcopy(_unwrapped(network)).cpu().float()
    play = play_of(network, rules)
    with _evaluating(network):
        trial = _Trial(network, play)
        expected, start = trial(), trial.seated.initial_memory(1)
        model = _exported(trial.seated.eval(), play)
    stated = {"recall": play.recall, "ranks": str(play.ranks)}
    if start:
        stated["initial_memory"] = json.dumps([tensor[0].tolist() for tensor in start])
    for key, value in stated.items():
        model.metadata_props.add(key=key, value=value)
    data = model.SerializeToString()
    if not _are_close(expected, _runtime_outputs(data, trial), 1e-3):
        raise AgentError(
            f"in ONNX Runtime, {type(network).__name__} does not give the outputs that it does in torch"
        )
    write_whole(user_path(path), data)


def checkpoint_of(
    network: nn.Module,
    options: Mapping[str, Any] | None = None,
    rules: Rules | Mapping[str, Any] | None = None,
) -> Checkpoint:
    """What `save_network` writes, already checked."""
    network = _unwrapped(network)
    if isinstance(network, ByScore):
        raise CheckpointError(
            "cannot save this module: it is two networks, one of them for the end of a game. "
            "Save its parts `early` and `near` separately, or write both to one file with whist export"
        )
    kind, play = type(network), play_of(network, rules)
    before: Metadata = getattr(network, "loaded_metadata", Metadata(options={}))
    if options is None:
        own = getattr(network, "options", None)
        options = own if isinstance(own, Mapping) else before.options
    names = {built_in: name for name, built_in in ARCHITECTURES.items()}
    packs, config = set(before.history.ranks), {}
    if rules is not None:
        packs.add(play.ranks)
        config["rules"] = asdict(rules) if isinstance(rules, Rules) else dict(rules)
    metadata = Metadata(
        architecture=names.get(kind, f"{kind.__module__}:{kind.__qualname__}"),
        options=dict(options),
        play=play,
        history=TrainingHistory(ranks=tuple(sorted(packs)), agents=before.history.agents),
        config=config,
    )
    check_saved(network, metadata)
    return Checkpoint.of(metadata, arrays_of(network))


def _unwrapped(network: nn.Module) -> nn.Module:
    """The network inside `torch.compile`, `DataParallel` and `DistributedDataParallel`."""
    if not isinstance(network, nn.Module):
        raise CheckpointError(f"expected a torch.nn.Module, not {type(network).__name__}")
    if isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _unwrapped(network.module)
    inner = dict(network.named_children()).get("_orig_mod")
    return network if inner is None else _unwrapped(inner)


def check_saved(network: nn.Module, metadata: Metadata) -> None:
    """Raise `CheckpointError` with the cause, unless the network, saved with this metadata, reopens alike."""
    network = _unwrapped(network)
    try:
        with _evaluating(network), torch.random.fork_rng(devices=[]):
            _compare(network, metadata)
    except WhistError as error:
        raise CheckpointError(
            f"cannot save {type(network).__name__}: {error}{_keywords_left_out(network, metadata)}"
        ) from error


@contextmanager
def _evaluating(network: nn.Module) -> Iterator[None]:
    """Run a network as it runs when it plays, and then put each part back into the mode that it was in."""
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        with torch.no_grad(), torch.autocast(device_of(network).type, enabled=False), float32_default():
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def sample_turns(play: PlaySettings) -> list[Observation]:
    """Batches of observations from all stages of a game, on which to compare two forms of a network."""
    tables, turns = Tables(8, seed=0, episode="game", recall=play.recall, ranks=play.ranks), []
    for _ in range(120):
        turns.append(tables.observe())
        tables.step(turns[-1]["action_mask"].argmax(1))
    return turns[::17]


class _Trial(nn.Module):
    """Gives a network's logits for the legal cards of `sample_turns`, carrying its memory through them."""

    def __init__(self, network: nn.Module, play: PlaySettings) -> None:
        super().__init__()
        self.seated, self.turns = Seated(network, play.score_shown("game")), sample_turns(play)

    def forward(self) -> Tensor:
        memory, found = self.seated.initial_memory(len(self.turns[0]["observation"])), []
        for turn in self.turns:
            observation, mask = (torch.from_numpy(part).to(device_of(self)) for part in turn.values())
            logits, *memory = self.seated(observation, mask, *memory)
            found.append(logits[mask > 0])
        return torch.cat(found).cpu()


def _are_close(first: Tensor, second: Tensor, tolerance: float) -> bool:
    """Whether two sets of logits differ by at most this fraction of their size."""
    return torch.allclose(first, second, tolerance, tolerance * float(first.abs().median() + 0.01))


def _compare(network: nn.Module, metadata: Metadata) -> None:
    original = _Trial(network, metadata.play)
    if any(map(is_lazy, network.parameters())):
        original()
    try:
        text = metadata.model_dump_json()
    except ValueError as error:
        raise CheckpointError(f"its options must be JSON values. {error}") from None
    stored = Checkpoint("the saved copy", parse_metadata(text, "its metadata"), arrays_of(network))
    reopened = _Trial(open_network(stored, trust=True), metadata.play)
    # Devices round differently, but on one CPU only the order of a sum may differ.
    tolerance = 1e-4 if device_of(network).type == "cpu" else 1e-2
    for disturb in (False, True):
        first, second = (_outputs(trial, _tensors(reopened), disturb) for trial in (original, reopened))
        if first.isnan().any() and not disturb:
            raise CheckpointError("it gives a legal card no finite score: its training has diverged")
        if not _are_close(first.nan_to_num(), second.nan_to_num(), tolerance):
            raise CheckpointError(f"the saved copy gives other outputs. {_cause(original, reopened)}")


def _tensors(module: nn.Module) -> dict[str, Tensor]:
    return dict(module.named_parameters()) | dict(module.named_buffers())


def _outputs(trial: _Trial, saved: Mapping[str, Tensor], disturb: bool) -> Tensor:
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


def _cause(original: _Trial, reopened: _Trial) -> str:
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


def _exported(seated: Seated, play: PlaySettings) -> Any:
    observation, mask = map(torch.from_numpy, sample_turns(play)[1].values())
    # Copies, since the exporter would merge two inputs that are one tensor, as an LSTM's zeros often are.
    memory = [
        tensor.clone(memory_format=torch.contiguous_format) for tensor in seated.initial_memory(len(mask))
    ]
    names = [f"memory_{index}" for index in range(len(memory))]
    batch = {0: torch.export.Dim("batch")}
    log = logging.getLogger("torch.onnx")
    level, validates = log.level, Distribution._validate_args
    try:
        Distribution.set_default_validate_args(False)  # its checks branch on values, which no graph can do
        log.setLevel(logging.ERROR)  # the exporter remarks on libraries that no network here uses
        with warnings.catch_warnings(action="ignore"):
            # Exported here, since the ONNX exporter would settle for a fixed batch size without a word.
            graph = torch.export.export(
                seated,
                (observation, mask, *memory),
                dynamic_shapes=(batch, batch, *([(batch,) * len(memory)] if memory else [])),
                strict=False,
            )
            program = torch.onnx.export(
                graph,
                (),
                input_names=["observation", "action_mask", *names],
                output_names=["logits", *(f"next_{name}" for name in names)],
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise AgentError(f"torch cannot export {type(seated.network).__name__} to ONNX: {reason}") from error
    finally:
        log.setLevel(level)
        Distribution.set_default_validate_args(validates)
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    return model


def _runtime_outputs(data: bytes, trial: _Trial) -> Tensor:
    """What `_Trial` gives, from the exported model."""
    session = require("onnxruntime", "onnx").InferenceSession(data, providers=["CPUExecutionProvider"])
    memory = [
        tensor.numpy(force=True) for tensor in trial.seated.initial_memory(len(trial.turns[0]["observation"]))
    ]
    found = []
    for turn in trial.turns:
        inputs = {**turn, **{f"memory_{index}": array for index, array in enumerate(memory)}}
        logits, *memory = session.run(None, inputs)
        found.append(torch.from_numpy(logits[turn["action_mask"] > 0]))
    return torch.cat(found)
