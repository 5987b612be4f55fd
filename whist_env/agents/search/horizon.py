"""Stopping short of the deal's end, where the critic of the network's own run judges the guessed deals."""

import numpy as np

from whist_env.agents.network import NetworkAgent
from whist_env.agents.search.kernels import play_each, views_on_play
from whist_env.engine.game import cards_left
from whist_env.engine.record import Floats, Ints, Records
from whist_env.errors import AgentError

_PLAYED_OUT = 8  # so few cards cost less to play than to judge


class Horizon:
    """Plays on for `tricks` tricks, and averages the critic's estimates at the lead that follows each."""

    def __init__(self, network: NetworkAgent | None, name: str, tricks: int) -> None:
        if network is None:
            raise AgentError(f"horizon needs the critic of a network, and {name} has none: leave horizon out")
        network.check_critic()
        self._network, self.tricks = network, tricks

    def mean_tricks(self, deals: Records, cards: Ints) -> Floats:
        """Play a card in each deal and go on from there. Returns side 0's expected tricks, float[n]."""
        estimates: list[Floats] = []
        while len(estimates) < self.tricks:
            play_each(deals, cards)
            if not (left := cards_left(deals[0])):
                estimates += [deals["tricks"][:, 0].astype(np.float32)] * (self.tricks - len(estimates))
            elif left % 4 == 0 and left > _PLAYED_OUT:
                tricks, cards = self._network.judge(deals)
                estimates.append(tricks)
            else:
                cards = self._network.choose(views_on_play(deals))
        return np.asarray(np.mean(estimates, axis=0))
