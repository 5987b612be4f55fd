"""Short recall shows the last finished trick and the current one, and nothing gives the rest away."""

import numpy as np
import pytest
import torch
from playing import random_cards, tables_after

import whist_env
from whist_env import OBSERVATION_SLICES as AT
from whist_env import TorchTables
from whist_env.engine.batch import observations, recalled
from whist_env.engine.observation import decode_views
from whist_env.errors import IllegalCardWarning, InvalidInputError
from whist_env.networks.features import encode, may_hold
from whist_env.networks.kernels import encode_views, possible_holders

RULES = [{}, {"episode": "game", "trump": ["NT", "turn_up"], "ranks": 4}]


def positions(n=6, **rules):
    """Short-recall tables at each step of a deal, at its end, and in a game some way into the next deals."""
    tables = whist_env.Tables(n, seed=3, autoreset=False, recall="last_trick", **rules)
    rng = np.random.default_rng(0)
    for _ in range(53):
        yield tables
        tables.step(random_cards(tables.observe()["action_mask"], rng))


def shortened(whole):
    """The definition, from the observation of the whole deal."""
    short, places = whole.copy(), np.rint(whole[:, AT["order"]] * 52)
    finished = places.max(1, keepdims=True) // 4
    kept = places > 4 * (finished - 1)
    short[:, AT["order"]] *= kept
    short[:, AT["played"]] *= np.tile(kept, 4)
    short[:, AT["turn_up"]] *= finished == 0
    short[:, AT["voids"]] = 0
    return short


@pytest.mark.parametrize("rules", RULES)
def test_every_seat_sees_only_the_last_trick_and_the_current_one(rules):
    for tables in positions(**rules):
        for seat in range(4):
            short, whole = tables.observe(seat), tables.observe(seat, recall="deal")
            assert (short["observation"] == shortened(whole["observation"])).all()
            assert (short["action_mask"] == whole["action_mask"]).all()
            assert (observations(tables.views(seat))["observation"] == whole["observation"]).all()


@pytest.mark.parametrize("rules", RULES)
def test_short_views_hold_just_what_short_observations_do(rules):
    for tables in positions(**rules):
        seen, views = tables.observe(1), recalled(tables.views(1), "last_trick")
        assert (observations(views)["observation"] == seen["observation"]).all()
        assert (decode_views(seen, None) == views).all()
        assert (decode_views(seen, "last_trick") == views).all()
        assert (decode_views(whole := tables.observe(1, recall="deal"), "last_trick") == views).all()
        assert (decode_views(whole, None) == tables.views(1)).all()


@pytest.mark.parametrize("rules", RULES)
def test_the_features_know_the_pack_and_the_trick_and_the_kernels_agree(rules):
    for tables in positions(**rules):
        short = torch.from_numpy(tables.observe(2)["observation"])
        views = recalled(tables.views(2), "last_trick")
        for ours, theirs in zip(features := encode(short), encode_views(views), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-6)
        assert (may_hold(short).numpy() == possible_holders(views)).all()
        differs = ~np.isclose(features.table, encode_views(tables.views(2))[1], atol=1e-6)
        assert differs.any(0).sum() <= 1  # whether a card is turned up


def test_torch_tables_agree():
    tables, twin = (kind(4, seed=1, recall="last_trick", ranks=5) for kind in (whist_env.Tables, TorchTables))
    for _ in range(22):
        for recall in (None, "deal"):
            ours, theirs = (each.observe(3, recall=recall)["observation"] for each in (tables, twin))
            assert (ours == theirs.numpy()).all()
        assert (tables.state() == twin.state().numpy()).all()
        assert (tables.views() == twin.views()).all()
        cards = tables.observe()["action_mask"].argmax(1)
        tables.step(cards), twin.step(cards)


def test_decoding_refuses_gaps_unless_asked_to_read_them():
    tables = tables_after(22, n=1)
    seen, whole = tables.observe(recall="last_trick"), whist_env.decode(tables.observe())
    for read in (whist_env.decode, whist_env.load_agent("heuristic").act):
        with pytest.raises(InvalidInputError, match=r"lacks the earlier tricks.*last_trick"):
            read(seen)
    view = whist_env.decode(seen, recall="last_trick")
    assert (view.forgotten, view.history, view.turn_up) == (16, whole.history[16:], None)
    for name in ("hand", "legal", "trick", "winning", "tricks", "ranks", "turn"):
        assert getattr(view, name) == getattr(whole, name)


def test_other_gaps_are_not_taken_for_short_recall():
    tables = tables_after(22, n=1)
    for missing in ([0], [0, 1, 2, 3], [17]):
        values = tables.observe()["observation"]
        values[0, AT["order"].start + np.array(tables.plays(0))[missing]] = 0
        with pytest.raises(InvalidInputError, match="not a Whist position"):
            whist_env.decode(values, recall=None)


def test_an_unknown_recall_is_refused():
    with pytest.raises(InvalidInputError, match="last_trick"):
        whist_env.Tables(1, recall="last trick")
    with pytest.raises(InvalidInputError, match="recall"):
        whist_env.Tables(1).observe(recall="none")


@pytest.mark.parametrize(("mode", "words", "played"), [("replace", "in its place", 1), ("retry", "again", 0)])
def test_the_warning_says_what_became_of_an_illegal_card(mode, words, played):
    tables = whist_env.Tables(1, seed=0, illegal_move=mode)
    with pytest.warns(IllegalCardWarning, match=words):
        tables.step(tables.observe()["action_mask"].argmin(1))
    assert len(tables.plays(0)) == played


def test_tables_show_themselves_briefly():
    tables, twin = (kind(100, seed=0, recall="last_trick") for kind in (whist_env.Tables, TorchTables))
    for each in (tables, twin) * 6:
        each.step(each.observe()["action_mask"].argmax(1))
    assert repr(tables) == "Tables(100, recall='last_trick')"
    assert tables._repr_html_().count(" to play") == 3
    assert twin._repr_html_().replace("TorchTables", "Tables") == tables._repr_html_()
