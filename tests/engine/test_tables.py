import copy
import pickle
import pydoc

import numpy as np
import pytest
from playing import random_cards, tables_after

import whist_env
from whist_env.errors import (
    CardTypeError,
    IllegalCardError,
    IllegalCardWarning,
    InvalidCardError,
    InvalidInputError,
)


def test_shapes_and_types():
    tables = whist_env.Tables(3, seed=0)
    seen = tables.observe()
    rewards, done = tables.step(seen["action_mask"].argmax(axis=1))
    assert whist_env.OBSERVATION_SIZE <= 640
    assert [(array.shape, array.dtype) for array in (*seen.values(), rewards, done, tables.state())] == [
        ((3, whist_env.OBSERVATION_SIZE), np.float32),
        ((3, 52), np.int8),
        ((3, 4), np.float32),
        ((3,), np.bool_),
        ((3, whist_env.STATE_SIZE), np.float32),
    ]


def test_the_state_has_all_four_hands():
    tables = tables_after(9)
    hand, others = whist_env.OBSERVATION_SLICES["hand"], whist_env.STATE_SLICES["other_hands"]
    assert (tables.state()[:, whist_env.STATE_SLICES["north"]] == tables.observe("N")["observation"]).all()
    hands = np.hstack([tables.observe(seat)["observation"][:, hand] for seat in "ESW"])
    assert (tables.state()[:, others] == hands).all()


def test_a_finished_table_starts_again_or_waits():
    assert (tables_after(52).records["ply"] == 0).all()
    waiting = tables_after(52, autoreset=False)
    before = waiting.records.copy()
    rewards, done = waiting.step(np.full(16, -1))
    assert done.all() and not rewards.any() and (waiting.records == before).all()


def test_rows_touch_only_their_tables():
    tables = tables_after(5, n=4)
    tables.step(tables.observe(rows=[3, 1])["action_mask"].argmax(axis=1), rows=[3, 1])
    tables.reset(rows=np.array([True, False, False, False]))
    assert tables.records["ply"].tolist() == [0, 6, 5, 6]


def test_random_playouts_favour_the_dealer_and_take_thirteen_tricks():
    tables = whist_env.Tables(20_000, seed=0)
    dealers_side = tables.records["dealer"] % 2
    tricks = tables.play_out()
    assert (tricks.sum(axis=1) == 13).all()
    assert 6.7 < tricks[np.arange(20_000), dealers_side].mean() < 7


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda tables: pickle.loads(pickle.dumps(tables))])
def test_a_copy_carries_on_alike(clone):
    tables, rng = tables_after(30), np.random.default_rng(0)
    twin = clone(tables)
    for _ in range(60):
        cards = random_cards(tables.observe()["action_mask"], rng)
        assert (tables.step(cards)[0] == twin.step(cards)[0]).all()
    assert (tables.records == twin.records).all()


@pytest.mark.parametrize(
    ("spoil", "error", "words"),
    [
        (lambda cards: np.append(cards[:2], 52), InvalidCardError, "table 2.*not 52"),
        (lambda cards: np.append(cards[:2], -1), InvalidCardError, "table 2.*not -1"),
        (lambda cards: np.append(cards[:2], 2**40), InvalidCardError, "0 to 51"),
        (lambda cards: cards[:2], InvalidCardError, r"shape \(3,\)"),
        (lambda cards: cards[:, None], InvalidCardError, r"shape \(3,\)"),
        (lambda cards: cards * 1.0, CardTypeError, "float64"),
        (lambda cards: cards > 0, CardTypeError, "bool"),
        (lambda cards: [1, [2], 3], CardTypeError, "array of integers"),
        (lambda cards: None, InvalidCardError, "shape"),
    ],
)
def test_bad_cards_change_no_table(spoil, error, words):
    tables = tables_after(3, n=3)
    before = tables.records.copy()
    with pytest.raises(error, match=words):
        tables.step(spoil(tables.observe()["action_mask"].argmax(axis=1)))
    assert (tables.records == before).all()


def test_one_illegal_card_raises_before_any_is_played_or_is_replaced():
    strict, lenient = tables_after(2, n=3, illegal_move="raise"), tables_after(2, n=3)
    masks = strict.observe()["action_mask"]
    cards = np.append(masks[:2].argmax(axis=1), masks[2].argmin())
    with pytest.raises(IllegalCardError, match="table 2"):
        strict.step(cards)
    with pytest.warns(IllegalCardWarning):
        lenient.step(cards)
    assert strict.records["ply"].tolist() == [2, 2, 2]
    assert lenient.records["ply"].tolist() == [3, 3, 3] and lenient.illegal_moves.tolist() == [0, 0, 1]


@pytest.mark.parametrize("count", [0, -1, 10**12, 2.0, "8", None, True])
def test_absurd_table_counts(count):
    with pytest.raises(InvalidInputError, match="number of tables"):
        whist_env.Tables(count)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda tables: tables.observe(4), "not a seat"),
        (lambda tables: tables.observe([0, 9]), "seats from 0 to 3"),
        (lambda tables: tables.observe(rows=[2]), "rows"),
        (lambda tables: tables.state(rows=[-1]), "rows"),
        (lambda tables: tables.step([0, 0], rows=[1, 1]), "twice"),
        (lambda tables: tables.reset(seed=-1), "seed"),
        (lambda tables: tables.reset(deals=[{}]), "list of 2"),
        (lambda tables: whist_env.Tables(1, honors=True), "Did you mean 'honours'"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(InvalidInputError, match=words):
        call(whist_env.Tables(2, seed=0))


def test_tables_take_the_deals_of_any_table_and_deal_number():
    source, tables = whist_env.Tables(5, 3), whist_env.Tables(3, 0)
    first = source.deal(4)
    source.reset()
    tables.reseed(3, table_numbers=[4, 2, 4])
    tables.skip_to([0, 1, 1])
    tables.reset()
    assert [tables.deal(row) for row in range(3)] == [first, source.deal(2), source.deal(4)]


@pytest.mark.parametrize("numbers", [-1, 1.5, "1", None, True, [0, 1], [[0, 1, 2]], 2**63, 2**80])
def test_deal_numbers_are_checked(numbers):
    with pytest.raises(InvalidInputError, match="deal_numbers must be a whole number"):
        whist_env.Tables(3, 0).skip_to(numbers)


def test_an_ending_rests_on_the_last_trick_while_the_game_goes_on():
    tables = tables_after(50, episode="game", points_to_win=20)
    assert tables.ending(1) is None
    tables.step(tables.observe()["action_mask"].argmax(axis=1))
    before, deal, plays = tables.records.copy(), tables.deal(1), tables.plays(1)
    ended = tables.ending(1)
    assert (tables.records == before).all()
    tables.step(last := tables.observe()["action_mask"].argmax(axis=1))
    assert (len(ended), ended.deal(0), ended.plays(0)) == (1, deal, (*plays, last[1]))
    assert ended.tricks.sum() == 13 and ended.score[0].tolist() == tables.score[1].tolist() != [0, 0]
    assert tables.plays(1) == ()


def test_a_finished_table_ignores_any_number_while_the_others_play_on():
    tables = whist_env.Tables(8, 0, autoreset=False, episode="game", illegal_move="raise")
    finished = set()
    while not tables.done.all():
        finished.add(int(tables.done.sum()))
        tables.step(np.where(tables.done, -1, tables.observe()["action_mask"].argmax(axis=1)))
    assert len(finished) > 1 and (tables.games.sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    "many", [lambda tables: tables.copy([1] * 64), lambda tables: tables.at(tables.records[[1] * 64])]
)
def test_copies_share_a_position_and_nothing_after_it(many):
    tables = tables_after(10)
    before, copies = tables.records.copy(), many(tables)
    assert (copies.state() == tables.state(rows=[1])).all() and not copies.autoreset
    assert len(set(copies.play_out()[:, 0])) > 2
    assert len({copies.deal(row) for row in range(64)}) == 64
    assert (tables.records == before).all()


def test_each_call_of_copy_differs_and_the_seed_repeats_them_all():
    def next_deals():
        tables.reset(seed=4)
        first, second = tables.copy(), tables.copy()
        family = [first, second, first.copy(), second.copy(), tables]
        for member in family:
            member.reset()
        return [member.deal(row) for member in family for row in range(2)]

    tables = whist_env.Tables(2)
    deals = next_deals()
    assert len(set(deals)) == 10 and next_deals() == deals


def test_saved_positions_go_on_as_their_tables_would_have():
    tables = tables_after(10)
    restored = tables.at(tables.records)
    assert (restored.play_out() == tables.play_out()).all() and (restored.records == tables.records).all()


def test_only_whole_deals_of_the_same_pack_can_be_positions():
    tables = tables_after(20)
    for positions in (tables.views(), whist_env.Tables(1, ranks=3).records):
        with pytest.raises(InvalidInputError, match="position 0 is not a whole deal"):
            tables.at(positions)
    for positions in (tables.records[0], tables.state(), tables):
        with pytest.raises(InvalidInputError, match="array of records"):
            tables.at(positions)


def test_copy_takes_a_mask_or_no_rows():
    tables = tables_after(3, n=3)
    assert tables.copy(np.array([False, True, False])).deal(0) == tables.deal(1)
    assert tables.copy([]).play_out().shape == (0, 2)
    with pytest.raises(InvalidInputError, match="rows"):
        tables.copy([3])


def test_help_is_readable():
    text = pydoc.render_doc(whist_env.Tables, renderer=pydoc.plaintext)
    assert "_SupportsArray" not in text and "report_fault" not in text
    assert "Make independent copies" in text
