"""The bots of OpenSpiel's that have a name here."""

from collections.abc import Callable
from typing import Any

import numpy as np
from open_spiel.python.algorithms.ismcts import ISMCTSBot
from open_spiel.python.algorithms.mcts import RandomRolloutEvaluator
from open_spiel.python.bots.uniform_random import UniformRandomBot

from whist_env._support.checks import real_number, whole_number
from whist_env.cards import Seat
from whist_env.openspiel.game import WhistGame
from whist_env.openspiel.kernels.rollout import roll_out
from whist_env.openspiel.state import WhistState, for_each_seat


class CompiledRollout(RandomRolloutEvaluator):  # type: ignore[misc]
    """One random rollout of a deal in play, made by the engine: in Python it is most of a search's time."""

    def __init__(self, rng: np.random.RandomState) -> None:
        super().__init__(1, rng)
        self._rng = rng

    def evaluate(self, state: WhistState) -> list[float]:
        episode, key = state._episode, np.uint64(self._rng.random_sample() * 2**53)
        return for_each_seat(episode.total + roll_out(episode.records.copy(), episode.rotation, key))


def ismcts(
    game: WhistGame, player: Seat, rng: np.random.RandomState, simulations: int = 100, uct_c: float = 4.0
) -> Any:
    """Information set Monte Carlo tree search."""
    uct_c = real_number("uct_c", uct_c, 0, 1000)
    simulations = whole_number("simulations", simulations, 2)  # the first only opens the root
    bot = ISMCTSBot(game, CompiledRollout(rng), uct_c, simulations, random_state=rng)
    # Left to itself, the bot resamples with an unseeded generator.
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.random_sample))
    return bot


def uniform(game: WhistGame, player: Seat, rng: np.random.RandomState) -> Any:
    """Any legal card."""
    return UniformRandomBot(player, rng)


STOCK_BOTS: dict[str, Callable[..., Any]] = {"ismcts": ismcts, "random": uniform}
