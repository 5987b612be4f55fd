"""ONNX files as agents, through ONNX Runtime and without torch. They need the extra `onnx`."""

import json
import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from whist_env._support.checks import one_of
from whist_env._support.extras import require
from whist_env._support.files import user_path
from whist_env.agents.network import NetworkAgent, Policy
from whist_env.arrays.features import as_logits
from whist_env.engine.batch import observations
from whist_env.engine.record import Floats, Records
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError, CheckpointError
from whist_env.networks.metadata import MemoryArrays
from whist_env.rules import RECALLS


def read_onnx(path: str | os.PathLike[str]) -> bytes:
    """Read an ONNX model into one piece, with any weights that its exporter put in a file beside it."""
    onnx = require("onnx", "onnx")
    try:  # the library refuses a weights file that lies outside the model's folder
        return bytes(onnx.load(user_path(path), format="protobuf").SerializeToString())
    except Exception as error:
        raise CheckpointError(f"cannot read {path} as an ONNX model: {_one_line(error)}") from error


def onnx_agent(
    data: bytes, name: str, seed: int | None = None, temperature: float = 0.0, recall: str | None = None
) -> NetworkAgent:
    """Make an agent from an ONNX model. `load_agent("model.onnx")` calls this.

    Args:
        data: The model, as `read_onnx` gives it. `docs/networks.md` lists its inputs and outputs.
        name: What messages call it.
        seed: The seed of the draws that a temperature above 0 needs.
        temperature: At 0 the agent plays the legal card with the largest logit. At 1 it samples.
        recall: The kind of observation that it reads. By default its metadata's, or else `"deal"`.

    Returns:
        The agent, which has memory if the model has inputs for that.
    """
    policy = _OnnxPolicy(data, name, recall)
    policy(Tables(3, seed=0).views(), policy.initial_memory(3))  # so that a model that cannot play fails now
    return NetworkAgent(policy, seed, temperature)


class _OnnxPolicy(Policy):
    def __init__(self, data: bytes, name: str, recall: str | None) -> None:
        self._data, self.name = data, name
        onnx = require("onnx", "onnx")
        try:
            model = onnx.load_from_string(data)
        except Exception as error:
            raise CheckpointError(f"cannot read {name} as an ONNX model: {_one_line(error)}") from error
        if any(isinstance(part, onnx.TensorProto) and part.external_data for part in _parts(model)):
            # ONNX Runtime would look for them in the working directory, among the user's own files.
            raise CheckpointError(f"{name} refers to weights in another file: save it as one file")
        self.stated = {entry.key: entry.value for entry in model.metadata_props}
        self.recall = self.stated.get("recall", "deal") if recall is None else recall
        one_of("recall", self.recall, RECALLS)
        self._shapes = {entry.name: entry.shape for entry in self._session.get_inputs()}
        self._dtypes = {
            entry.name: onnx.helper.tensor_dtype_to_np_dtype(entry.type.tensor_type.elem_type)
            for entry in model.graph.input
            if entry.name in self._shapes and entry.type.HasField("tensor_type")
        }
        given = [entry.name for entry in self._session.get_outputs()]
        self._memory = [key for key in self._shapes if f"next_{key}" in given]
        self._outputs = ["logits" if len(given) > 1 else given[0], *(f"next_{key}" for key in self._memory)]
        others = self._shapes.keys() - {"action_mask", *self._memory}
        if len(others) != 1 or self._outputs[0] not in given:
            raise CheckpointError(
                f"{name} takes {', '.join(self._shapes)} and gives {', '.join(given)}. A player takes "
                "the observation and perhaps action_mask, and gives logits. Any further input X is memory, "
                "and needs an output next_X"
            )
        self._observation, self.has_memory = others.pop(), bool(self._memory)

    @cached_property
    def _session(self) -> Any:
        runtime = require("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # a match already has a process on each core
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        try:
            return runtime.InferenceSession(self._data, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            raise CheckpointError(f"ONNX Runtime cannot open {self.name}: {_one_line(error)}") from error

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_session"}

    def initial_memory(self, n: int) -> MemoryArrays:
        try:
            starts = json.loads(self.stated.get("initial_memory", "null")) or [0] * len(self._memory)
            return tuple(
                np.full((n, *self._shapes[key][1:]), start, self._dtypes[key])
                for key, start in zip(self._memory, starts, strict=True)
            )
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            raise CheckpointError(
                f"cannot make the first memory of {self.name}. Each memory input needs a fixed shape after "
                f"its batch axis, which initial_memory in the metadata must fit: {error}"
            ) from error

    def __call__(self, views: Records, memory: MemoryArrays) -> tuple[Floats, Any, MemoryArrays]:
        observation, mask = observations(views).values()
        arrays = {self._observation: observation, "action_mask": mask}
        arrays.update(zip(self._memory, memory, strict=True))
        takes_one = self._shapes[self._observation][:1] == [1]  # most exporters fix the batch size
        size = 1 if takes_one else len(mask)
        try:
            inputs = {key: arrays[key].astype(dtype, copy=False) for key, dtype in self._dtypes.items()}
            batches = [
                self._session.run(self._outputs, {key: rows[at : at + size] for key, rows in inputs.items()})
                for at in range(0, len(mask), size)
            ]
            logits, *changed = map(np.concatenate, zip(*batches, strict=True))
        except Exception as error:
            raise AgentError(f"ONNX Runtime cannot run {self.name}: {_one_line(error)}") from error
        for key, found, like in zip(self._outputs, (logits, *changed), (mask, *memory), strict=True):
            if found.shape != like.shape:
                raise AgentError(f"{self.name} gives {key} of shape {found.shape}, not {like.shape}")
        return as_logits(logits.astype(np.float32)), None, tuple(changed)


def _parts(message: Any) -> Iterator[Any]:
    """A protocol buffer and every message inside it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(part)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
