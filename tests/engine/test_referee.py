"""OpenSpiel's bridge plays cards by the same rules, so it can referee."""

import numpy as np
import pytest
from playing import random_cards

import whist_env
from whist_env.cards import cards_in

pyspiel = pytest.importorskip("pyspiel")
PASS, ONE_CLUB = 52, 55


def bridge_card(card):
    return card % 13 * 4 + card // 13


def bridge_state(deal):
    """The same hands, with the Whist dealer as declarer."""
    state = pyspiel.load_game("bridge(use_double_dummy_result=false)").new_initial_state()
    for round_of_cards in zip(*map(cards_in, deal.hands), strict=True):
        for card in round_of_cards:
            state.apply_action(bridge_card(card))
    for call in [PASS] * deal.dealer + [ONE_CLUB + deal.trump] + [PASS] * 3:
        state.apply_action(call)
    return state


@pytest.mark.parametrize("trump", ["turn_up", "NT", "S"])
def test_turn_legal_cards_and_tricks_agree_with_bridge(trump):
    tables, rng = whist_env.Tables(100, seed=3, trump=trump, autoreset=False), np.random.default_rng(3)
    deals = [tables.deal(row) for row in range(100)]
    states = [bridge_state(deal) for deal in deals]
    for _ in range(52):
        masks = tables.observe()["action_mask"]
        cards = random_cards(masks, rng)
        for deal, state, mask, turn, card in zip(deals, states, masks, tables.turn, cards, strict=True):
            is_dummy = turn == (deal.dealer + 2) % 4  # declarer plays dummy's cards
            assert state.current_player() == (deal.dealer if is_dummy else turn)
            assert state.legal_actions() == sorted(map(bridge_card, np.flatnonzero(mask)))
            state.apply_action(bridge_card(card))
        tables.step(cards)
    for deal, state, tricks in zip(deals, states, tables.tricks, strict=True):
        assert state.is_terminal()
        assert f"Declarer tricks won: {tricks[deal.dealer % 2]}\n" in str(state)
