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
from whist_env.agents.policy import Memory, PolicyAgent, RecurrentAgent, log_softmax
from whist_env.cards import NUM_CARDS
from whist_env.engine.legal import observations, recalled
from whist_env.engine.record import Floats, Masks, Records
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError, CheckpointError
from whist_env.rules import RECALLS

_OBSERVED = ("observation", "action_mask")


def read_onnx(path: str | os.PathLike[str]) -> bytes:
    """Read an ONNX model into one piece, with any weights that its exporter put in a file beside it."""
    onnx = require("onnx", "onnx")
    try:  # the library refuses a weights file that lies outside the model's folder
        return bytes(onnx.load(user_path(path), format="protobuf").SerializeToString())
    except Exception as error:
        raise CheckpointError(f"cannot read {path} as an ONNX model: {_one_line(error)}") from error


def onnx_agent(
    data: bytes, name: str, seed: int | None = None, temperature: float = 0.0, recall: str | None = None
) -> "OnnxAgent | RecurrentAgent":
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
    policy = _OnnxPolicy(data, name)
    recall = policy.stated.get("recall", "deal") if recall is None else recall
    one_of("recall", recall, RECALLS)
    observation, mask = Tables(3, seed=0).observe().values()
    memory = policy.initial_memory(3)
    policy(observation, mask, memory)  # so that a model that cannot play fails now
    return (RecurrentAgent if memory else OnnxAgent)(policy, name, seed, temperature, recall)


class OnnxAgent(PolicyAgent):
    """Plays an ONNX model that has no memory. `onnx_agent` makes it."""

    def __init__(
        self, policy: "_OnnxPolicy", name: str, seed: int | None, temperature: float, recall: str
    ) -> None:
        super().__init__(name, seed, temperature, recall)
        self.policy = policy

    def log_probabilities(self, views: Records) -> Floats:
        if not len(views):
            return np.zeros((0, NUM_CARDS), np.float32)
        observation, mask = observations(recalled(views, self.recall)).values()
        return log_softmax(self.policy(observation, mask, ())[0], mask, self._name)


class _OnnxPolicy:
    def __init__(self, data: bytes, name: str) -> None:
        self._data, self._name = data, name
        onnx = require("onnx", "onnx")
        try:
            model = onnx.load_from_string(data)
        except Exception as error:
            raise CheckpointError(f"cannot read {name} as an ONNX model: {_one_line(error)}") from error
        if any(isinstance(part, onnx.TensorProto) and part.external_data for part in _parts(model)):
            # ONNX Runtime would look for them in the working directory, among the user's own files.
            raise CheckpointError(f"{name} refers to weights in another file: save it as one file")
        self.stated = {entry.key: entry.value for entry in model.metadata_props}
        self._shapes = {entry.name: entry.shape for entry in self._session.get_inputs()}
        self._dtypes = {
            entry.name: onnx.helper.tensor_dtype_to_np_dtype(entry.type.tensor_type.elem_type)
            for entry in model.graph.input
            if entry.name in self._shapes and entry.type.HasField("tensor_type")
        }
        self._memory = [key for key in self._shapes if key not in _OBSERVED]
        given = [entry.name for entry in self._session.get_outputs()]
        self._outputs = ["logits" if len(given) > 1 else given[0], *(f"next_{key}" for key in self._memory)]
        if "observation" not in self._shapes or not set(self._outputs) <= set(given):
            raise CheckpointError(
                f"{name} takes {', '.join(self._shapes)} and gives {', '.join(given)}. A player takes "
                "observation and perhaps action_mask, and gives logits. Any further input X is memory, "
                "and needs an output next_X"
            )

    @cached_property
    def _session(self) -> Any:
        runtime = require("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # a match already has a process on each core
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        try:
            return runtime.InferenceSession(self._data, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            raise CheckpointError(f"ONNX Runtime cannot open {self._name}: {_one_line(error)}") from error

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_session"}

    def initial_memory(self, n: int) -> Memory:
        try:
            starts = json.loads(self.stated.get("initial_memory", "null")) or [0] * len(self._memory)
            return tuple(
                np.full((n, *self._shapes[key][1:]), start, self._dtypes[key])
                for key, start in zip(self._memory, starts, strict=True)
            )
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            raise CheckpointError(
                f"cannot make the first memory of {self._name}. Each memory input needs a fixed shape after "
                f"its batch axis, which initial_memory in the metadata must fit: {error}"
            ) from error

    def __call__(self, observation: Floats, mask: Masks, memory: Memory) -> tuple[Floats, Memory]:
        arrays: dict[str, Any] = dict(
            zip((*_OBSERVED, *self._memory), (observation, mask, *memory), strict=True)
        )
        size = 1 if self._shapes["observation"][:1] == [1] else len(mask)  # most exporters fix the batch size
        try:
            inputs = {key: arrays[key].astype(dtype, copy=False) for key, dtype in self._dtypes.items()}
            batches = [
                self._session.run(self._outputs, {key: rows[at : at + size] for key, rows in inputs.items()})
                for at in range(0, len(mask), size)
            ]
            logits, *changed = map(np.concatenate, zip(*batches, strict=True))
        except Exception as error:
            raise AgentError(f"ONNX Runtime cannot run {self._name}: {_one_line(error)}") from error
        for key, found, like in zip(self._outputs, (logits, *changed), (mask, *memory), strict=True):
            if found.shape != like.shape:
                raise AgentError(f"{self._name} gives {key} of shape {found.shape}, not {like.shape}")
        return logits, tuple(changed)


def _parts(message: Any) -> Iterator[Any]:
    """A protocol buffer and every message inside it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(part)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
