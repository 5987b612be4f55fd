"""`TorchTables` beside `Tables`: the parts of the interface that whole games do not reach."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from playing import random_cards
from torch._subclasses import FakeTensorMode

from whist_env import Tables, TorchTables
from whist_env.errors import CardTypeError, IllegalCardError, InvalidCardError, InvalidInputError

DEAL = "N:.AQJ3.AKQ32.AKQT AT98.K98.T98.987 QJ32.T72.J76.J65 K7654.654.54.432"
RUBBER = {"episode": "rubber", "reward": "points", "honours": True, "illegal_move": "retry"}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def pair(request):
    """Makes both kinds of tables, some random cards into their deals."""

    def pair(n, plies=0, **options):
        both = Tables(n, seed=3, **options), TorchTables(n, seed=3, device=request.param, **options)
        play(*both, plies)
        return both

    return pair


def play(engine, tables, plies):
    rng = np.random.default_rng(plies)
    for _ in range(plies):
        cards = random_cards(engine.observe()["action_mask"], rng)
        same(engine.step(cards), tables.step(torch.from_numpy(cards)))


def same(arrays, tensors):
    for array, tensor in zip(arrays, tensors, strict=True):
        np.testing.assert_array_equal(tensor.cpu().numpy(), array, strict=True)


def assert_alike(engine, tables):
    same([engine.state(), engine.turn, engine.done], [tables.state(), tables.turn, tables.done])
    for row in range(len(engine)):
        assert (tables.deal(row), tables.plays(row)) == (engine.deal(row), engine.plays(row))


def test_it_has_the_members_of_tables():
    assert {name for name in dir(Tables) if name[0] != "_"} <= set(dir(TorchTables))


@pytest.mark.parametrize("seat", [None, "E", 2, [3, 0, 1, 1], torch.tensor([3, 0, 1, 1]), torch.tensor(1)])
def test_any_seat_observes_and_views_alike(pair, seat):
    engine, tables = pair(4, 30)
    same(engine.observe(seat).values(), tables.observe(seat).values())
    assert (tables.views(seat) == engine.views(seat)).all()


def test_hands_count_from_the_seat_on_play(pair):
    engine, tables = pair(8, 22)
    held = [engine.observe((engine.turn + other) % 4)["observation"][:, :52] == 1 for other in range(4)]
    same([np.stack(held, 1)], [tables.hands()])


@pytest.mark.parametrize("kind", [list, torch.tensor])
@pytest.mark.parametrize("rows", [[3, 1], [False, True, True, False], []])
def test_rows_touch_only_their_tables(pair, rows, kind):
    engine, tables = pair(4, 51)
    seen = engine.observe(rows=rows)
    same(seen.values(), tables.observe(rows=kind(rows)).values())
    cards = seen["action_mask"].argmax(1)
    same(engine.step(cards, rows=rows), tables.step(cards, rows=kind(rows)))
    same([engine.state(rows=rows)], [tables.state(rows=kind(rows))])
    for seed in (None, 2**70):
        engine.reset(seed, rows=rows)
        tables.reset(seed, rows=kind(rows))
        assert_alike(engine, tables)


def test_set_deals(pair):
    engine, tables = pair(7, episode="game", trump=["turn_up", "S"], autoreset=False)
    deals = [
        {},
        {"deal": DEAL},
        {"deal": DEAL, "turn_up": "HK"},
        {"deal": DEAL, "dealer": "N", "turn_up": "CA", "score": (4, 2)},
        {"deal": DEAL, "dealer": "W", "trump": "NT"},
        {"dealer": "S"},
        {"trump": "C", "score": (0, 3)},
    ]
    for given in (deals, deals, deals[2]):
        engine.reset(deals=given)
        tables.reset(deals=given)
        assert_alike(engine, tables)
    play(engine, tables, 52)
    assert_alike(engine, tables)


@pytest.mark.parametrize("first", [0, 2**31 - 3, 2**32 - 3, 2**61])
def test_skipping_in_lockstep_under_a_long_rotation(pair, first):
    trumps = np.random.default_rng(0).choice(["turn_up", "C", "D", "H", "S", "NT"], 301).tolist()
    engine, tables = pair(6, trump=trumps)
    engine.skip_to(first + np.arange(6))
    tables.skip_to(first + torch.arange(6))
    engine.reset()
    tables.reset()
    for ply in range(52):
        cards = engine.observe()["action_mask"].argmax(1)
        same(engine.step(cards), tables.step(cards, can_end=ply == 51))
    assert_alike(engine, tables)
    for either in (engine, tables):
        either.skip_to(first)
        either.reset()
    assert_alike(engine, tables)


@pytest.mark.parametrize("numbers", [None, 7, [2**40, 0], torch.tensor([5, 5])])
def test_reseeding_changes_later_deals_only(pair, numbers):
    engine, tables = pair(3, 48)
    for either in (engine, tables):
        either.reseed(np.random.SeedSequence(9), numbers, rows=[2, 0])
    assert_alike(engine, tables)
    play(engine, tables, 4)
    assert_alike(engine, tables)


def test_a_deals_ending_is_seen_before_its_last_card(pair):
    engine, tables = pair(2, 50, **RUBBER)
    assert tables.ending(1) is None
    play(engine, tables, 1)
    assert_alike(engine.ending(1), tables.ending(1))
    assert_alike(engine, tables)


def test_a_last_card_waits_for_a_step_that_can_end(pair):
    engine, tables = pair(3, 51)
    rewards, done = tables.step(tables.observe()["action_mask"].argmax(1), can_end=False)
    assert not rewards.any() and not done.any()
    assert_alike(engine, tables)


@pytest.mark.parametrize("plies", [0, 17, 52])
def test_playing_out(pair, plies):
    engine, tables = pair(16, plies, autoreset=False)
    same([engine.play_out()], [tables.play_out()])
    assert_alike(engine, tables)


def test_copies_go_on_alike(pair):
    engine, tables = (either.copy([2, 0, 2, 2]).copy() for either in pair(3, 9))
    engine, tables = engine.at(engine.records), tables.at(tables.table)
    same([engine.play_out()], [tables.play_out()])
    assert_alike(engine, tables)


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (13, {"deal": "E:- AKQJ.T98.765.432 - -"}),
        (13, {"deal": "N:T98.765.432.AKQJ - AKQJ.T98.765.432 -", "dealer": "W", "turn_up": "S2"}),
        (3, {"deal": "W:AK..Q. - - -", "turn_up": "DQ"}),
    ],
)
def test_open_hands_are_dealt_alike(pair, ranks, options):
    engine, tables = pair(8, ranks=ranks)
    engine.reset(deals=options)
    tables.reset(deals=options)
    assert_alike(engine, tables)


def test_plays_are_refused_by_name(pair):
    engine, tables = pair(2)
    with pytest.raises(InvalidInputError, match="'plays' is not supported"):
        tables.reset(seed=1, deals={"deal": DEAL, "dealer": "N", "plays": ["SA"]})
    assert_alike(engine, tables)


@pytest.mark.filterwarnings("ignore::whist_env.errors.IllegalCardWarning")
def test_the_hundredth_retry_is_replaced(pair):
    engine, tables = pair(2, 1, illegal_move="retry")
    cards = engine.observe()["action_mask"].argmin(1)
    for tries in range(1, 102):
        engine.step(cards)
        tables.step(cards)
        assert len(tables.plays(0)) == 1 + (tries >= 100)
    assert_alike(engine, tables)


def test_a_number_that_is_no_card_counts_as_an_illegal_one(pair):
    _, tables = pair(4)
    legal = tables.observe()["action_mask"].argmax(1).tolist()
    tables.step(torch.tensor([-1, 52, 256 + legal[2], legal[3]]))
    assert tables.illegal_moves.tolist() == [1, 1, 1, 0]


def test_raise_gives_the_engines_errors_and_changes_no_table(pair):
    engine, tables = pair(3, 2, illegal_move="raise")
    masks, errors = engine.observe()["action_mask"], set()
    for card in {-1, 52, 2**40, *np.flatnonzero(masks[2] == 0).tolist()}:
        cards = [masks[0].argmax() if card < 52 else masks[0].argmin(), card]
        with pytest.raises((IllegalCardError, InvalidCardError)) as expected:
            engine.step(cards, rows=[0, 2])
        with pytest.raises(expected.type) as raised:
            tables.step(torch.tensor(cards), rows=torch.tensor([0, 2]))
        assert str(raised.value) == str(expected.value)
        errors.add(str(raised.value).split()[3])
    assert errors == {"card", "does", "holds"}
    assert_alike(engine, tables)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda tables: tables.step(torch.zeros(2)), CardTypeError, "float32"),
        (lambda tables: tables.step([0.0, 1.0]), CardTypeError, "float64"),
        (lambda tables: tables.step(torch.zeros(2, 1).long()), InvalidCardError, r"shape \(2,\)"),
        (lambda tables: tables.step([0, 0], rows=[1, 1]), InvalidInputError, "twice"),
        (lambda tables: tables.observe(4), InvalidInputError, "not a seat"),
        (lambda tables: tables.observe(torch.tensor([0, 1, 2])), InvalidInputError, "seats from 0 to 3"),
        (lambda tables: tables.state(rows=torch.tensor([0.0])), InvalidInputError, "rows"),
        (lambda tables: tables.reset(seed=-1), InvalidInputError, "seed"),
        (lambda tables: tables.reset(deals=[{}]), InvalidInputError, "list of 2"),
        (lambda tables: tables.skip_to([1, 2, 3]), InvalidInputError, "deal"),
        (lambda tables: tables.skip_to(-1), InvalidInputError, "deal"),
        (lambda tables: tables.deal(2), InvalidInputError, "row"),
        (lambda tables: TorchTables(0), InvalidInputError, "number of tables"),
        (lambda tables: TorchTables(1, honors=True), InvalidInputError, "Did you mean 'honours'"),
        (lambda tables: TorchTables(1, device="gpu"), InvalidInputError, "device 'gpu'"),
        (lambda tables: TorchTables(1, device="cuda:99"), InvalidInputError, "device 'cuda:99'"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call(TorchTables(2, seed=0))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda tables: pickle.loads(pickle.dumps(tables))])
def test_a_copy_carries_on_alike_and_apart(pair, clone):
    engine, tables = pair(3, 45)
    twin = clone(tables)
    play(engine, twin, 10)
    assert_alike(engine, twin)
    assert len(tables.plays(0)) == 45


@pytest.mark.parametrize("go_on", [TorchTables.reset, TorchTables.play_out])
def test_unseeded_copies_differ_unless_made_in_play(go_on):
    tables = TorchTables(2)
    early = [copy.deepcopy(tables) for _ in range(2)]
    one_step(tables)
    late = copy.deepcopy(tables)
    for each in (tables, late, *early):
        go_on(each)
    assert late.deal(0) == tables.deal(0) and len({each.deal(0) for each in (tables, *early)}) == 3


def test_unseeded_tables_compile_whole_too():
    tables = TorchTables(2)
    torch.compile(one_step, fullgraph=True, backend="eager")(tables, can_end=False)
    assert len(tables.plays(0)) == 1


def one_step(tables, **options):
    seen = tables.observe()
    return tables.step(seen["action_mask"].argmax(1), **options), tables.state(), tables.hands(), tables.turn


@pytest.mark.parametrize("options", [{}, RUBBER, {"episode": "game", "reward": "win", "autoreset": False}])
def test_nothing_is_read_back_to_the_host(options):
    tables = TorchTables(5, seed=0, device="meta", **options)  # its tensors have no values to read
    rows = torch.arange(2, device="meta")
    tables.skip_to(torch.arange(5, device="meta"))
    tables.reset()
    one_step(tables)
    one_step(tables, can_end=False)
    rewards, _ = tables.step(tables.observe(rows, rows=rows)["action_mask"].argmax(1), rows=rows)
    assert rewards.is_meta and rewards.shape == (2, 4)


def test_it_runs_on_fake_tensors():
    with FakeTensorMode():
        assert one_step(TorchTables(5, seed=0))[2].shape == (5, 4, 52)


def test_a_step_compiles_whole_and_keeps_its_buffers(pair):
    engine, tables = pair(4, 49, **RUBBER)
    addresses = [buffer.data_ptr() for buffer in tables.table]
    compiled = torch.compile(one_step, fullgraph=True, backend="eager")
    for _ in range(5):
        same(engine.step(engine.observe()["action_mask"].argmax(1)), compiled(tables)[0])
    assert_alike(engine, tables)
    tables.reset(seed=1, deals={"dealer": "N"})
    assert [buffer.data_ptr() for buffer in tables.table] == addresses


@needs_cuda
def test_a_cuda_graph_replays_a_step():
    engine, tables, graph = Tables(64, seed=0), TorchTables(64, device="cuda"), torch.cuda.CUDAGraph()
    one_step(tables)
    with torch.cuda.graph(graph):
        results = one_step(tables)[0]
    tables.reset(seed=0)
    for _ in range(60):
        graph.replay()
        same(engine.step(engine.observe()["action_mask"].argmax(1)), results)
    assert_alike(engine, tables)


def test_torch_users_need_no_jax():
    code = "import sys, whist_env.arrays.tables; assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
