import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import whist_env
from whist_env import OBSERVATION_SIZE, OBSERVATION_SLICES
from whist_env.engine.play import beats
from whist_env.errors import AgentError, CheckpointError, InvalidInputError
from whist_env.learners import SuitAgent, SuitNetwork, load_weights, save_weights
from whist_env.networks.legacy import describe

FIXTURES = Path(__file__).parents[1] / "fixtures/learners"


@pytest.fixture
def seen(positions):
    return {key: torch.from_numpy(values) for key, values in positions.observe().items()}


@pytest.fixture
def weights(tmp_path):
    save_weights(SuitNetwork(8), path := tmp_path / "new/weights.safetensors")
    return path


def swap_suits(observation, order):
    swapped = observation.clone()
    for name in ("hand", "played", "order", "trick", "turn_up", "trump", "led", "voids"):
        ranks = 1 if name in ("trump", "led", "voids") else 13
        span = OBSERVATION_SLICES[name]
        span = slice(span.start, span.stop - (name == "trump"))
        swapped[:, span] = observation[:, span].unflatten(1, (-1, 4, ranks))[:, :, order].flatten(1)
    return swapped


def test_renaming_the_suits_renames_the_logits_and_keeps_the_value(seen):
    network, order = SuitNetwork(), [2, 0, 3, 1]
    logits, values = network(seen["observation"])
    swapped_logits, swapped_values = network(swap_suits(seen["observation"], order))
    torch.testing.assert_close(swapped_logits, logits.unflatten(1, (4, 13))[:, order].flatten(1))
    torch.testing.assert_close(swapped_values, values)


def test_only_held_or_unmasked_cards_can_be_drawn(seen):
    network, hand = SuitNetwork(), seen["observation"][:, OBSERVATION_SLICES["hand"]]
    assert torch.equal(network(seen["observation"])[0].softmax(1) > 0, hand == 1)
    assert torch.equal(network(*seen.values())[0].softmax(1) > 0, seen["action_mask"] == 1)


def test_the_feature_for_topping_the_trick_agrees_with_the_engine(positions, seen):
    tops = describe(seen["observation"]).cards[..., 0]
    for row, card in np.argwhere(seen["action_mask"].numpy()):
        table = positions.records[row]
        assert tops[row, card] == (
            table["ply"] % 4 > 0 and beats(card, int(table["best"]), int(table["trump"]))
        )


@pytest.mark.parametrize("shape", [(), (0,), (3,), (2, 3)])
def test_any_leading_axes_and_any_values_in_the_space_will_do(shape):
    network = SuitNetwork()
    for observation in (torch.zeros(*shape, OBSERVATION_SIZE), torch.rand(*shape, OBSERVATION_SIZE)):
        logits, values = network(observation)
        assert (logits.shape, values.shape) == ((*shape, 52), (*shape, 1))
        assert logits.isfinite().all()
        assert torch.equal(network.value(observation), values)


def test_it_runs_under_vmap(seen):
    network, observations = SuitNetwork(), seen["observation"].unflatten(0, (2, 52))
    torch.testing.assert_close(torch.vmap(network)(observations), network(observations))


def test_a_wrong_size_is_named():
    with pytest.raises(InvalidInputError, match="observations have shape"):
        SuitNetwork()(torch.zeros(OBSERVATION_SIZE, 2))


def test_the_agent_plays_the_best_legal_card_of_its_weights(weights, positions, seen):
    agent = whist_env.load_agent(f"whist_env.learners:SuitAgent,weights={weights}")
    np.testing.assert_array_equal(
        agent.act(positions.observe()), load_weights(weights)(*seen.values())[0].argmax(1)
    )


def test_a_temperature_draws_from_the_agents_probabilities(weights, positions):
    views = np.repeat(positions.views()[:1], 5000)
    agent = SuitAgent(weights, seed=0, temperature=1)
    cards = agent.choose(views)
    np.testing.assert_allclose(
        np.bincount(cards, minlength=52) / 5000, agent.probabilities(views[:1])[0], atol=0.02
    )
    np.testing.assert_array_equal(SuitAgent(weights, seed=0, temperature=1).choose(views), cards)


@pytest.mark.parametrize("temperature", [-1, float("nan"), "hot", True])
def test_a_bad_temperature_is_refused(weights, temperature):
    with pytest.raises(InvalidInputError, match="temperature"):
        SuitAgent(weights, temperature=temperature)


def test_diverged_weights_are_reported(tmp_path, positions):
    network = SuitNetwork(8)
    network.card_layer.bias.data.fill_(torch.nan)
    save_weights(network, tmp_path / "nan")
    with pytest.raises(AgentError, match="diverge"):
        SuitAgent(tmp_path / "nan").act(positions.observe())


def test_saving_overwrites_nothing(weights):
    before = weights.read_bytes()
    with pytest.raises(CheckpointError, match="exists already"):
        save_weights(SuitNetwork(8), weights)
    assert (weights.read_bytes(), list(weights.parent.iterdir())) == (before, [weights])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "does not hold a SuitNetwork"),
        ({"version": "2"}, "upgrade whist-env"),
        ({"width": "16"}, "damaged"),
        ({"width": "wide"}, "damaged"),
    ],
)
def test_wrong_metadata_is_named(tmp_path, change, message):
    metadata = {"format": "whist-suit-network", "version": "1", "width": "8"} | change
    safetensors.torch.save_file(SuitNetwork(8).state_dict(), tmp_path / "odd", metadata)
    with pytest.raises(CheckpointError, match=message):
        load_weights(tmp_path / "odd")


def test_a_cut_or_missing_file_is_named(weights):
    weights.write_bytes(weights.read_bytes()[:-10])
    with pytest.raises(CheckpointError, match="damaged"):
        load_weights(weights)
    with pytest.raises(CheckpointError, match="not a file"):
        load_weights(weights.parent)


@pytest.mark.parametrize("file", ["suit-network-v1.safetensors", "maskable-suit-policy-v1.zip"])
def test_stored_version_1_still_plays_the_same_cards(file, positions):
    if file.endswith(".zip"):
        pytest.importorskip("sb3_contrib")
    agent = whist_env.load_agent(FIXTURES / file) if file.endswith(".zip") else SuitAgent(FIXTURES / file)
    assert agent.act(positions.observe()).tolist() == json.loads((FIXTURES / "cards-v1.json").read_text())
