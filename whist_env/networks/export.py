"""A network as an ONNX file, which needs nothing of this project to run."""

import copy
import json
import logging
import os
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from whist_env._support.extras import require
from whist_env._support.files import user_path, write_whole
from whist_env.errors import AgentError
from whist_env.networks.metadata import Play
from whist_env.networks.saving import Trial, are_close, evaluating, sample_turns, unwrapped
from whist_env.networks.wrappers import Seated, play_of
from whist_env.rules import Rules

OPSET = 18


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
    network = copy.deepcopy(unwrapped(network)).cpu().float()
    play = play_of(network, rules)
    with evaluating(network):
        trial = Trial(network, play)
        expected, start = trial(), trial.seated.initial_memory(1)
        model = _exported(trial.seated.eval(), play)
    stated = {"recall": play.recall, "ranks": str(play.ranks)}
    if start:
        stated["initial_memory"] = json.dumps([tensor[0].tolist() for tensor in start])
    for key, value in stated.items():
        model.metadata_props.add(key=key, value=value)
    data = model.SerializeToString()
    if not are_close(expected, _runtime_outputs(data, trial), 1e-3):
        raise AgentError(
            f"in ONNX Runtime, {type(network).__name__} does not give the outputs that it does in torch"
        )
    write_whole(user_path(path), data)


def _exported(seated: Seated, play: Play) -> Any:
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
                opset_version=OPSET,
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


def _runtime_outputs(data: bytes, trial: Trial) -> Tensor:
    """What `Trial` gives, from the exported model."""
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
