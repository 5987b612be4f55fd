"""What must hold under every choice of options."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from playing import random_cards, swap_hidden_cards, tables_after

import whist_env
from whist_env.engine.observation import decode_views

options = st.fixed_dictionaries(
    {
        "episode": st.sampled_from(["deal", "game", "rubber"]),
        "reward": st.sampled_from(["tricks", "points", "win"]),
        "honours": st.booleans(),
        "points_to_win": st.sampled_from([1, 5, 7, 10]),
        "trump": st.sampled_from(["turn_up", "H", "NT", ["H", "D", "S", "C"]]),
        "ranks": st.sampled_from([13, 13, 2, 3, 4, 7, 12]),
    }
).filter(lambda options: options["ranks"] >= 4 or not options["honours"])
seeds = st.integers(0, 2**64)
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


@seeded
@given(options, seeds)
def test_episodes_end_with_a_winner_and_zero_sum_rewards(options, seed):
    tables, rng = whist_env.Tables(4, seed=seed, autoreset=False, **options), np.random.default_rng(seed)
    totals = np.zeros((4, 4))
    while not tables.done.all():
        seen = tables.observe()
        assert 0 <= seen["observation"].min() <= seen["observation"].max() <= 1
        assert (seen["action_mask"].any(axis=1) != tables.done).all()
        rewards, done = tables.step(random_cards(seen["action_mask"], rng))
        assert (rewards == rewards[:, :1] * [1, -1, 1, -1]).all() and (done == tables.done).all()
        totals += rewards
    assert (tables.tricks.sum(axis=1) == options["ranks"]).all() and not tables.illegal_moves.any()
    decider = tables.tricks if options["episode"] == "deal" else tables.games
    if options["episode"] != "deal":
        assert (tables.games.max(axis=1) == (2 if options["episode"] == "rubber" else 1)).all()
        assert (tables.score.max(axis=1) >= options["points_to_win"]).all()
    if options["episode"] == "rubber":
        assert np.isin(tables.rubber_value * np.sign(decider @ [1, -1]), range(1, 9)).all()
    if options["reward"] == "win":
        assert (totals[:, 0] == np.sign(decider @ [1, -1])).all()
    elif options["episode"] == "deal":
        assert (
            totals[:, 0] == (tables.tricks if options["reward"] == "tricks" else tables.score) @ [1, -1]
        ).all()
    elif (options["episode"], options["reward"]) == ("game", "points"):
        assert (totals[:, 0] == tables.score @ [1, -1]).all()


@seeded
@given(options, seeds, st.integers(0, 200), st.integers(0, 3))
def test_hidden_cards_do_not_reach_the_observation_or_the_view(options, seed, plies, seat):
    tables = tables_after(plies, seed=seed, **options)
    seen, views, state = tables.observe(seat), tables.views(seat), tables.state()
    swap_hidden_cards(tables, [seat] * len(tables), np.random.default_rng(seed))
    assert all((tables.observe(seat)[key] == seen[key]).all() for key in seen)
    assert (tables.views(seat) == views).all()
    assert -plies % tables.rules.deal_length in (1, 2, 3) or (tables.state() != state).any()


@seeded
@given(options, seeds, st.integers(0, 300), st.integers(0, 3), st.booleans())
def test_the_history_is_decoded_back(options, seed, plies, seat, autoreset):
    tables = tables_after(plies, n=4, seed=seed, autoreset=autoreset, **options)
    assert (decode_views(tables.observe(seat)) == tables.views(seat)).all()
    for row, view in enumerate(whist_env.decode_batch(tables.observe(seat))):
        deal = tables.deal(row)
        assert tuple(play.card for play in view.history) == tables.plays(row)
        assert all(deal.hands[(seat + play.seat) % 4] >> play.card & 1 for play in view.history)
        assert ((seat + view.dealer) % 4, view.turn_up) == (deal.dealer, deal.turn_up)
        assert view.legal == tuple(np.flatnonzero(tables.observe(seat)["action_mask"][row]))
        assert view.tricks[seat % 2] == tables.tricks[row, 0]
        assert view.score[seat % 2] == min(tables.score[row, 0], options["points_to_win"])
        assert len(view.hand) + len(view.unseen) + len(view.history) == 4 * view.ranks == 4 * options["ranks"]


@seeded
@given(seeds, st.integers(0, 51), st.floats(width=32))
def test_a_damaged_observation_is_refused_or_still_a_position(seed, plies, value):
    rng = np.random.default_rng(seed)
    for values in tables_after(plies, seed=seed).observe()["observation"]:
        values[rng.integers(len(values), size=3)] = value
        try:
            view = whist_env.decode(values)
        except whist_env.WhistError as error:
            assert "not a Whist position" in str(error)
        else:
            assert set(view.legal) <= set(view.hand) and len(view.hand) <= 13
