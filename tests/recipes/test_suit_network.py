import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import whist_env
from whist_env import OBSERVATION_SIZE, OBSERVATION_SLICES
from whist_env._compat.suit_network import SuitNetwork, describe
from whist_env.engine.game import beats
from whist_env.errors import CheckpointError, InvalidInputError

FIXTURES = Path(__file__).parents[1] / "fixtures/learners"


@pytest.fixture
def seen(positions):
    return {key: torch.from_numpy(values) for key, values in positions.observe().items()}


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


def test_a_stored_file_still_plays_the_same_cards(positions):
    agent = whist_env.load_agent(FIXTURES / "suit-network-v1.safetensors")
    assert agent.act(positions.observe()).tolist() == json.loads(
        (FIXTURES / "cards-v1.json").read_text("utf-8")
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "is not a checkpoint"),
        ({"version": "2"}, "its version is 2"),
        ({"width": "16"}, "does not fit"),
        ({"width": "wide"}, "damaged"),
    ],
)
def test_wrong_metadata_is_named(tmp_path, change, message):
    metadata = {"format": "whist-suit-network", "version": "1", "width": "8"} | change
    safetensors.torch.save_file(SuitNetwork(8).state_dict(), tmp_path / "odd", metadata)
    with pytest.raises(CheckpointError, match=message):
        whist_env.load_agent(tmp_path / "odd")
