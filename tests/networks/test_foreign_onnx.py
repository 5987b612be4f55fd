"""An ONNX file from any framework takes a seat, if it has the documented inputs."""

import pickle

import numpy as np
import pytest

from whist_env import load_agent, play_match
from whist_env.agents.onnx import onnx_agent
from whist_env.errors import WhistError

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

WEIGHTS = np.random.default_rng(0).normal(size=(465, 52)).astype(np.float32)
LINEAR = "y = MatMul(observation, weights)"


def model(inputs="float[n, 465] observation", outputs="float[n, 52] y", body=LINEAR, **metadata):
    made = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 18]> policy ({inputs}) => ({outputs}) {{ {body} }}'
    )
    made.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "weights"))
    onnx.helper.set_model_props(made, metadata)
    return made


def best(logits, seen):
    return np.where(seen["action_mask"] > 0, logits, -np.inf).argmax(1)


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        ("float[n, 465] observation", "float[n, 52] y"),
        ("bool[n, 52] action_mask, float[n, 465] observation", "float[n, 52] y"),
        ("float[1, 465] observation, float[1, 52] action_mask", "float[1, 52] y"),
    ],
)
def test_it_plays_its_best_legal_card(inputs, outputs, seen, tmp_path):
    onnx.save(model(inputs, outputs), tmp_path / "mine.onnx")
    agent = pickle.loads(pickle.dumps(load_agent(tmp_path / "mine.onnx")))
    np.testing.assert_array_equal(agent.act(seen), best(seen["observation"] @ WEIGHTS, seen))


@pytest.mark.parametrize("inputs", ["float[n, 465] in_0", "int8[n, 52] action_mask, float[n, 465] in_0"])
def test_the_observation_may_have_any_name(inputs, seen, tmp_path):
    onnx.save(model(inputs, body="y = MatMul(in_0, weights)"), file := tmp_path / "mine.onnx")
    np.testing.assert_array_equal(load_agent(file).act(seen), best(seen["observation"] @ WEIGHTS, seen))


@pytest.mark.parametrize("last_layer", ["Softmax", "LogSoftmax"])
def test_a_model_that_ends_in_a_softmax_keeps_its_probabilities(last_layer, seen):
    plain, normalised = model(), model(body=f"z = MatMul(observation, weights) y = {last_layer}(z)")
    expected, found = (onnx_agent(one.SerializeToString(), "mine") for one in (plain, normalised))
    np.testing.assert_allclose(found.probabilities(seen), expected.probabilities(seen), atol=1e-4)


def test_a_further_input_is_memory_that_starts_at_zero(seen, tmp_path):
    body = f"{LINEAR} logits = Add(y, total) next_total = Identity(logits)"
    made = model(
        "float[n, 465] observation, float[n, 52] total", "float[n, 52] next_total, float[n, 52] logits", body
    )
    onnx.save(made, file := tmp_path / "mine.onnx")
    agent, backwards = load_agent(file), {key: rows[::-1] for key, rows in seen.items()}
    _, memory = agent.act(backwards, agent.initial_memory(180))
    logits = backwards["observation"] @ WEIGHTS + seen["observation"] @ WEIGHTS
    np.testing.assert_array_equal(agent.act(seen, memory)[0], best(logits, seen))
    assert play_match(str(file), "random", 4, workers=1).deals == 4


def test_search_can_use_it(seen, tmp_path):
    onnx.save(model(), file := tmp_path / "mine.onnx")
    some = {key: rows[36:38] for key, rows in seen.items()}
    assert some["action_mask"][[0, 1], load_agent(f"search:{file},budget=200").act(some)].all()


def test_recall_comes_from_the_metadata_or_from_a_setting(tmp_path):
    onnx.save(model(recall="last_trick"), file := tmp_path / "mine.onnx")
    assert (load_agent(file).recall, load_agent(f"{file},recall=deal").recall) == ("last_trick", "deal")


def test_weights_are_read_from_beside_the_model_and_from_nowhere_else(seen, tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    onnx.save(model(), file := tmp_path / "in/mine.onnx", save_as_external_data=True, location="mine.data")
    np.testing.assert_array_equal(load_agent(file).act(seen), best(seen["observation"] @ WEIGHTS, seen))

    monkeypatch.chdir(file.parent)
    with pytest.raises(WhistError, match="weights in another file"):
        onnx_agent(file.read_bytes(), "mine.onnx")
    (tmp_path / "in/mine.data").rename(tmp_path / "mine.data")
    outside = onnx.load(file, load_external_data=False)
    outside.graph.initializer[0].external_data[0].value = "../mine.data"
    file.write_bytes(outside.SerializeToString())
    with pytest.raises(WhistError, match="cannot read"):
        load_agent(file)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"not a model", "cannot read"),
        (b"", "cannot open"),
        (model("float[n, 465] observation, float[n, 52] x"), "takes observation, x and gives y"),
        (model(outputs="float[n, 465] y", body="y = Relu(observation)"), r"shape \(3, 465\), not \(3, 52\)"),
        (model("float[n, 9] observation", "float[n, 9] y", "y = Relu(observation)"), "cannot run"),
        (model(recall="all"), "recall must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_that_cannot_play_says_why(data, message, tmp_path):
    (tmp_path / "mine.onnx").write_bytes(data if isinstance(data, bytes) else data.SerializeToString())
    with pytest.raises(WhistError, match=message):
        load_agent(tmp_path / "mine.onnx")
