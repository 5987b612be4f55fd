"""A network as an ONNX file, which needs nothing of this project to run."""

import copy
import logging
import os
import warnings

import torch
from torch import Tensor, nn

from whist_env._support.extras import require
from whist_env._support.files import user_path, write_whole
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError
from whist_env.networks.aims import LoveAll
from whist_env.networks.protocol import IMPOSSIBLE

OPSET = 18


class _Masked(nn.Module):
    def __init__(self, network: nn.Module, score: LoveAll | None) -> None:
        super().__init__()
        self.network, self.score = network, score

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        mask = action_mask.float()
        observation = self.score.in_observation(observation) if self.score else observation
        return torch.where(mask > 0, self.network(observation, mask), IMPOSSIBLE)


def export_onnx(network: nn.Module, path: str | os.PathLike[str], score: LoveAll | None = None) -> None:
    """Write a model from `observation`, float32[n, 465], and `action_mask`, int8[n, 52], to `logits`.

    Illegal cards get a logit of -1e30, so the largest is the agent's card. `score`, an agent's `score_shown`,
    replaces the observation's. It needs the extra `onnx`.
    """
    require("onnxscript", "onnx")
    example = {key: torch.from_numpy(values) for key, values in Tables(3, seed=0).observe().items()}
    batch = torch.export.Dim("batch")
    log = logging.getLogger("torch.onnx")
    level = log.level
    try:
        log.setLevel(logging.ERROR)  # the exporter remarks on libraries that no network here uses
        with warnings.catch_warnings(action="ignore"):
            # Exported here, since the ONNX exporter would settle for a fixed batch size without a word.
            graph = torch.export.export(
                _Masked(copy.deepcopy(network), score).cpu().eval(),
                tuple(example.values()),
                dynamic_shapes={key: {0: batch} for key in example},
                strict=False,
            )
            program = torch.onnx.export(
                graph, (), output_names=["logits"], opset_version=OPSET, dynamo=True, verbose=False
            )
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise AgentError(
            f"torch cannot export {type(network).__name__} for any batch size: {reason}"
        ) from error
    finally:
        log.setLevel(level)
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    write_whole(user_path(path), model.SerializeToString())
