"""Torch defines the features, and the kernels must give the same."""

import numpy as np
import pytest
import torch
from playing import random_cards, tables_after

import whist_env
from whist_env.errors import InvalidInputError
from whist_env.networks import Suits, Transformer, history
from whist_env.networks.features import ObservedPositions, ViewPositions, encode, encode_hands
from whist_env.networks.kernels import encode_view_hands

CPU = torch.device("cpu")


def assert_equal_forms(views):
    compiled = ViewPositions(views, CPU)
    plain = ObservedPositions(compiled.observation, compiled.legal)
    for ours, theirs in zip(plain.features, compiled.features, strict=True):
        torch.testing.assert_close(ours, theirs, atol=1e-6, rtol=1e-6)
    return plain, compiled


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"episode": "rubber", "honours": True, "trump": ["NT", "turn_up", "S"]},
        {"episode": "game", "points_to_win": 20},
        {"episode": "game", "ranks": 3},
    ],
)
def test_the_kernels_equal_the_definition(rules):
    tables, rng = whist_env.Tables(12, seed=2, **rules), np.random.default_rng(0)
    for _ in range(tables.rules.deal_length * (5 if rules else 2)):
        plain, compiled = assert_equal_forms(tables.views())
        assert torch.equal(plain.possible, compiled.possible)
        hands = np.take_along_axis(tables.records["hands"], (tables.turn[:, None] + np.arange(4)) % 4, 1)
        held = torch.from_numpy(hands[:, :, None] >> np.arange(52) & 1)
        assert (
            encode_hands(plain.observation, held).numpy() == encode_view_hands(compiled.views, hands)
        ).all()
        tables.step(random_cards(tables.observe()["action_mask"], rng))


def test_a_short_hand_tells_the_size_of_the_pack():
    views = whist_env.Tables(1, seed=0, trump="H", ranks=3).views()
    views["hands"][0, 0] = 1 << 12 | 1 << 11 | 1 << 23  # the club ace and king, and the diamond queen
    features = assert_equal_forms(views)[0].features
    assert features.table[0, -1].item() == pytest.approx(10 / 13)
    assert features.suits[0, :, 78:91].sum(1).tolist() == [1, 2, 3, 3]  # unseen, among the top three ranks


@pytest.mark.parametrize("field", ["tricks", "score", "games", "points_to_win", "honours"])
def test_the_standing_reaches_the_features(field):
    observation = torch.from_numpy(tables_after(0, n=1).observe()["observation"])
    changed = observation.clone()
    changed[:, whist_env.OBSERVATION_SLICES[field].start] = 1
    assert not torch.equal(encode(changed).table, encode(observation).table)


@pytest.mark.parametrize("plies", [0, 1, 22, 51])
def test_history_lists_the_cards_in_order_with_their_seats(plies):
    seen = tables_after(plies, n=3).observe()
    cards, seats = history(seen)
    for row, view in enumerate(whist_env.decode_batch(seen)):
        assert cards[row].tolist() == [play.card for play in view.history] + [52] * (52 - plies)
        assert seats[row].tolist() == [play.seat for play in view.history] + [4] * (52 - plies)
    assert torch.equal(history(seen["observation"][1]).cards, cards[1])
    with pytest.raises(InvalidInputError, match="465"):
        history(np.zeros(7))


@pytest.mark.parametrize("architecture", [Suits, Transformer])
def test_networks_take_the_zeros_and_noise_that_libraries_send(architecture):
    rows = torch.cat([torch.zeros(1, 465), torch.ones(1, 465), torch.rand(50, 465)])
    assert architecture(8, 8, 1)(rows, torch.ones(52, 52)).isfinite().all()
