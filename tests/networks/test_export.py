"""Exported and traced networks play the agent's cards, at any batch size."""

from pathlib import Path

import numpy as np
import pytest
import torch
from own_networks import Remembering, scrambled
from playing import tables_after

from whist_env import Tables, load_agent
from whist_env.agents.network import network_agent
from whist_env.errors import AgentError
from whist_env.networks import Recurrent, Transformer, export_onnx, save_network

SUIT_NETWORK = Path(__file__).parents[1] / "fixtures/learners/suit-network-v1.safetensors"
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.trace", "ignore::torch.jit.TracerWarning")


def agent_of(name):
    return network_agent(scrambled(Transformer(16, 16, 1))) if name == "transformer" else load_agent(name)


def assert_onnx_plays_as(agent, file, seen):
    session = pytest.importorskip("onnxruntime").InferenceSession(file)
    inputs = [(part.name, part.type) for part in session.get_inputs()]
    assert inputs == [("observation", "tensor(float)"), ("action_mask", "tensor(int8)")]
    for size in (1, 3, 180):
        batch = {key: rows[-size:] for key, rows in seen.items()}
        assert (session.run(["logits"], batch)[0].argmax(1) == agent.act(batch)).all()
    np.testing.assert_allclose(load_agent(file).probabilities(seen), agent.probabilities(seen), atol=1e-3)
    assert b"whist_env" not in file.read_bytes()


def test_the_command_exports_both_networks_of_the_champion(tmp_path, seen, export):
    pytest.importorskip("onnxscript")
    assert export("champion,aim=game", "--out", tmp_path / "c.onnx") == (0, "")
    assert_onnx_plays_as(load_agent("champion,aim=game"), tmp_path / "c.onnx", seen)
    with pytest.raises(AgentError, match="cannot run"):  # it needs the whole deal
        load_agent(tmp_path / "c.onnx", recall="last_trick").act(tables_after(8).observe())


@pytest.mark.parametrize("name", ["transformer", SUIT_NETWORK])
def test_the_other_architectures_export(tmp_path, seen, name):
    pytest.importorskip("onnxscript")
    export_onnx(agent_of(name).module(), tmp_path / "n.onnx")
    assert_onnx_plays_as(agent_of(name), tmp_path / "n.onnx", seen)


@pytest.mark.parametrize("make", [Remembering, lambda: scrambled(Recurrent(8, 8, 1, 4))])
def test_a_file_keeps_its_memory_its_recall_and_its_score(make, export, tmp_path):
    pytest.importorskip("onnxscript")
    save_network(make(), tmp_path, rules={"ranks": 5})
    assert export(f"{tmp_path},trust=true", "--out", tmp_path / "n.onnx") == (0, "")
    agents = load_agent(tmp_path, trust=True), load_agent(tmp_path / "n.onnx")
    assert (agents[1].recall, agents[1].policies[0].stated["ranks"]) == ("last_trick", "5")
    tables, memories = (
        Tables(5, seed=3, episode="rubber", ranks=5),
        [agent.initial_memory(5) for agent in agents],
    )
    for _ in range(50):
        answers = [
            agent.probabilities(tables.observe(), memory)
            for agent, memory in zip(agents, memories, strict=True)
        ]
        (expected, found), memories = zip(*answers, strict=True)
        np.testing.assert_allclose(found, expected, atol=1e-3)
        tables.step(found.argmax(1))


@pytest.mark.parametrize("name", ["champion", "transformer", SUIT_NETWORK])
def test_a_network_traced_on_one_observation_is_right_on_many(seen, name):
    network, inputs = agent_of(name).module(), [torch.from_numpy(rows).float() for rows in seen.values()]
    traced = torch.jit.trace(network, tuple(rows[:1] for rows in inputs))
    torch.testing.assert_close(traced(*inputs), network(*inputs))


def test_a_traced_network_that_needs_the_whole_deal_fails_on_short_recall():
    whole, short = (tables_after(8).observe(recall=recall).values() for recall in ("deal", "last_trick"))
    traced = torch.jit.trace(load_agent("novice").module(), tuple(map(torch.from_numpy, whole)))
    with pytest.raises(RuntimeError, match="out of bounds"):
        traced(*map(torch.from_numpy, short))
