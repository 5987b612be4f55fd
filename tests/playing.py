"""Small tools for tests that need a game in some position."""

import numpy as np

import whist_env
from whist_env import Deal
from whist_env.cards import bitboard, cards_in


def random_cards(masks, rng):
    """A uniform legal card for a mask, or for each of a batch."""
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=-1)


def tables_after(plies, n=16, seed=0, **options):
    """Tables at which `plies` random cards have been played."""
    tables, rng = whist_env.Tables(n, seed=seed, **options), np.random.default_rng(seed)
    for _ in range(plies):
        tables.step(random_cards(tables.observe()["action_mask"], rng))
    return tables


def swap_hidden_cards(tables, seat, rng):
    """Deal again, at random, the cards that `seat` (an array, one for each table) cannot see."""
    for hands, viewer in zip(tables.records["hands"], seat, strict=True):
        others = [other for other in range(4) if other != viewer]
        hidden = iter(rng.permutation([card for other in others for card in cards_in(int(hands[other]))]))
        for other in others:
            hands[other] = bitboard(next(hidden) for _ in cards_in(int(hands[other])))


def scripted_deal(tricks, honours, score=(0, 0)):
    """A deal and its play, in which North-South take `tricks` tricks and hold `honours` honours."""
    tables, rng = whist_env.Tables(4000, seed=1, autoreset=False, trump="H"), np.random.default_rng(1)
    while not tables.done.all():
        tables.step(random_cards(tables.observe()["action_mask"], rng))
    played = tables.records["played"]
    held = np.bitwise_count((played[:, 0] | played[:, 2]) & 0b1111 << 35)
    row = np.flatnonzero((tables.tricks[:, 0] == tricks) & (held == honours))[0]
    deal = tables.deal(row)
    return Deal(deal.hands, deal.dealer, deal.trump, score=score), tables.plays(row)
