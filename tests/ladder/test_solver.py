"""The solver calls, against DDS's own solved list and against a plain search of small endings."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from whist_env import Deal, Tables, load_agent, parse_card
from whist_env.agents.solver import (
    card_costs,
    forced_card,
    open_hand_totals,
    open_hand_values,
)
from whist_env.cards import cards_in
from whist_env.deals import parse_hands
from whist_env.engine.game import legal_cards, play_card
from whist_env.engine.tables import positions
from whist_env.errors import IllegalCardError, InvalidCardError, InvalidDealError

pytest.importorskip("endplay")


@pytest.fixture(scope="module")
def solved_list(shared_data):
    entries = []
    for line in (shared_data / "dds" / "list100.txt").read_text("utf-8").splitlines():
        kind, _, rest = line.partition(" ")
        if kind == "PBN":
            entries.append({})
        if entries:
            entries[-1][kind] = rest
    assert len(entries) == 100
    return entries


def listed_deal(entry):
    numbers, hands, _ = entry["PBN"].split('"')
    _, _, strain, leader = map(int, numbers.split())
    return Deal(parse_hands(hands), dealer=(leader - 1) % 4, trump=4 if strain == 4 else 3 - strain)


def listed_values(entry):
    size, *numbers = map(int, entry["FUT"].split())
    values = np.full(52, -1)
    for suit, rank, equals, tricks in np.reshape(numbers, (4, size)).T.tolist():
        for equal in (rank, *cards_in(equals)):
            values[13 * (3 - suit) + equal - 2] = tricks
    return values


def test_the_solved_list(solved_list):
    for entry in solved_list:
        deal, text = listed_deal(entry), entry["PLAY"].split('"')[1]
        assert open_hand_values(positions(deal, []).records[0]).tolist() == listed_values(entry).tolist()
        plays = [parse_card(text[start : start + 2]) for start in range(0, len(text), 2)]
        totals = list(map(int, entry["TRACE"].split()[1:]))
        assert open_hand_totals(deal, plays)[:49] == totals


def endings(plies, n=8, **rules):
    tables, agent = Tables(n, plies, autoreset=False, **rules), load_agent("random")
    for _ in range(plies):
        tables.step(agent.choose(tables.views()))
    return tables


def searched_values(table):
    """Minimax on the engine: the side on play's tricks to come after each legal card."""
    side, values = table["turn"] % 2, {}
    for card in cards_in(legal_cards(table)):
        after = table.copy()
        play_card(after, card)
        later = max(searched_values(after).values(), default=0)
        values[card] = int(after["tricks"][side] - table["tricks"][side])
        values[card] += later if after["turn"] % 2 == side else 13 - int(after["ply"]) // 4 - later
    return values


@pytest.mark.parametrize("trump", ["turn_up", "NT"])
@pytest.mark.parametrize("plies", range(40, 52))
def test_values_agree_with_minimax(plies, trump):
    for table in endings(plies, trump=trump).records:
        expected, values = searched_values(table), open_hand_values(table)
        assert {card: values[card] for card in np.flatnonzero(values >= 0)} == expected
        best = [card for card, value in expected.items() if value == max(expected.values())]
        assert np.flatnonzero(open_hand_values(table, best_only=True) >= 0).tolist() == best
        if (card := forced_card(table)) is not None:
            assert best == list(expected) and card == best[0]


def test_costs_add_up_to_the_result():
    tables = endings(52, 2)
    for row in range(2):
        deal, plays = tables.deal(row), tables.plays(row)
        costs, history = card_costs(deal, plays), positions(deal, plays).records
        signs = np.where(history["turn"][:52] % 2 == deal.dealer % 2, -1, 1)
        assert open_hand_totals(deal, [])[0] + signs @ costs == tables.tricks[row, deal.dealer % 2]
        for ply in range(20, 52):
            values = open_hand_values(history[ply])
            assert costs[ply] == values.max() - values[plays[ply]]


def test_threads_take_turns():
    tables = endings(24, 32).records
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(
            list(pool.map(open_hand_values, tables)), [open_hand_values(table) for table in tables]
        )


@pytest.fixture
def no_dds(monkeypatch):
    monkeypatch.setattr(
        "whist_env.agents.solver.solver_library", lambda: pytest.fail("an unchecked position reached DDS")
    )


@pytest.mark.usefixtures("no_dds")
@pytest.mark.parametrize(
    ("field", "spoil"),
    [
        ("hands", lambda hands: hands * [1, 0, 0, 0]),
        ("hands", lambda hands: hands[[0, 0, 0, 0]]),
        ("hands", lambda hands: hands & hands - 1),
        ("hands", lambda hands: hands << 12),
        ("hands", lambda hands: -hands),
        ("plays", lambda plays: np.full(52, 60)),
        ("plays", lambda plays: np.full(52, plays[20])),
        ("trump", lambda trump: 5),
        ("turn", lambda turn: (turn + 1) % 4),
        ("turn", lambda turn: turn + 4),
        ("ply", lambda ply: 52),
        ("ply", lambda ply: ply + 1),
    ],
)
def test_a_spoilt_position_never_reaches_dds(field, spoil):
    for table in endings(22).records:
        table[field] = spoil(table[field])
        with pytest.raises(InvalidDealError, match="cannot be solved"):
            open_hand_values(table)


@pytest.mark.usefixtures("no_dds")
def test_a_spoilt_record_never_reaches_dds():
    tables = endings(52, 1)
    deal, plays = tables.deal(0), tables.plays(0)
    for error, arguments in [
        (IllegalCardError, (deal, plays[1:])),
        (InvalidCardError, (deal, [52])),
        (InvalidDealError, (deal, plays + plays[:1])),
        (InvalidDealError, (Deal(), [])),
        (InvalidDealError, (replace(deal, turn_up=None, trump=None), [])),
    ]:
        with pytest.raises(error):
            card_costs(*arguments)
