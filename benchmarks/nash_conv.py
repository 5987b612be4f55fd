"""Holds `whist exploitability` against OpenSpiel's `nash_conv`, with two ranks. It takes minutes.

Usage: python benchmarks/nash_conv.py [AGENT ...]
"""

import sys
from itertools import permutations

from open_spiel.python.algorithms.exploitability import nash_conv

from whist_env.cards import WEST, cards_in, pack_cards
from whist_env.evaluation.exploitability import exploitability
from whist_env.openspiel import AgentPolicy, WhistGame, WhistState
from whist_env.openspiel.episode import DEALER

TOLERANCE = 1e-6
# Each order of dealing that differs in a hand or in the turn-up, which is the last card.
PACKS = [
    pack for pack in permutations(cards_in(pack_cards(2))) if all(pack[i] < pack[i + 4] for i in range(3))
]


class WestDeals(WhistGame):
    """`python_whist(ranks=2)` with one chance node, which leaves a 32nd of its tree for OpenSpiel to walk."""

    def __init__(self) -> None:
        super().__init__({"ranks": 2})

    def new_initial_state(self) -> WhistState:
        return DealtAtOnce(self, super().new_initial_state()._episode)


class DealtAtOnce(WhistState):
    def chance_outcomes(self) -> list[tuple[int, float]]:
        return OUTCOMES

    def _apply_action(self, action: int) -> None:
        for move in (DEALER + WEST, *PACKS[action]) if self.is_chance_node() else (action,):
            super()._apply_action(move)


OUTCOMES = [(number, 1 / len(PACKS)) for number in range(len(PACKS))]

if __name__ == "__main__":
    for name in sys.argv[1:] or ["random"]:
        game, ours = WestDeals(), exploitability(name, 2)
        # OpenSpiel pays a side's tricks minus the other side's, which changes by 2 for each trick.
        theirs = nash_conv(game, AgentPolicy(game, name), return_only_nash_conv=False).player_improvements / 2
        for (seat, gain), other in zip(ours.seats.items(), theirs, strict=True):
            print(f"{name}, {seat}: {gain:.9f} here, {other:.9f} by OpenSpiel")
        if not all(abs(theirs - list(ours.seats.values())) < TOLERANCE):
            sys.exit("they differ")
