"""Exported and traced networks play the agent's cards, at any batch size."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from playing import tables_after

from whist_env import load_agent
from whist_env.agents.loading import SHIPPED
from whist_env.agents.network import NetworkAgent
from whist_env.cli.app import main
from whist_env.networks import Transformer, export_onnx

SUIT_NETWORK = Path(__file__).parents[1] / "fixtures/learners/suit-network-v1.safetensors"
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.trace")


@pytest.fixture(scope="module")
def seen():
    parts = [tables_after(plies, n=12, episode="game").observe() for plies in range(0, 195, 13)]
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def agent_of(name):
    if name != "transformer":
        return load_agent(name)
    torch.manual_seed(0)
    network = Transformer(16, 16, 1)
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    return NetworkAgent(network)


def assert_onnx_plays_as(agent, file, seen):
    session = pytest.importorskip("onnxruntime").InferenceSession(file)
    inputs = [(part.name, part.type) for part in session.get_inputs()]
    assert inputs == [("observation", "tensor(float)"), ("action_mask", "tensor(int8)")]
    for size in (1, 3, 180):
        batch = {key: rows[-size:] for key, rows in seen.items()}
        assert (session.run(["logits"], batch)[0].argmax(1) == agent.act(batch)).all()
    assert b"whist_env" not in file.read_bytes()


@pytest.mark.parametrize("name", ["champion", "champion,aim=game"])
def test_the_command_exports_the_champion_and_replaces_nothing_unasked(
    name, tmp_path, seen, monkeypatch, capsys
):
    pytest.importorskip("onnxscript")

    def whist(*words):
        monkeypatch.setattr(sys, "argv", ["whist", "export", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().err

    assert whist(name, "--out", tmp_path / "c.onnx") == (0, "")
    assert_onnx_plays_as(load_agent(name), tmp_path / "c.onnx", seen)
    assert "--overwrite" in whist("club", "--out", tmp_path / "c.onnx")[1]
    assert "only a network" in whist("heuristic", "--out", tmp_path / "h.onnx")[1]


def test_the_other_shipped_networks_differ_from_it_only_in_their_weights():
    assert len({str(load_agent(name).policy) for name in SHIPPED}) == 1


@pytest.mark.parametrize("name", ["transformer", SUIT_NETWORK])
def test_the_other_architectures_export(tmp_path, seen, name):
    pytest.importorskip("onnxscript")
    export_onnx(agent_of(name).policy, tmp_path / "n.onnx")
    assert_onnx_plays_as(agent_of(name), tmp_path / "n.onnx", seen)


@pytest.mark.parametrize("name", ["champion", "transformer", SUIT_NETWORK])
def test_a_network_traced_on_one_observation_is_right_on_many(seen, name):
    network, inputs = agent_of(name).policy, [torch.from_numpy(rows).float() for rows in seen.values()]
    traced = torch.jit.trace(network, tuple(rows[:1] for rows in inputs))
    torch.testing.assert_close(traced(*inputs), network(*inputs))
