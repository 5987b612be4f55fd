"""The `pimc:N` agent: perfect-information Monte Carlo."""

import numpy as np

from whist_env.agents.base import Pace, ViewAgent
from whist_env.agents.solver import best_card, check_full_pack, forced_card, open_hand_values, solver_library
from whist_env.cards import Card
from whist_env.engine.bits import seed_key
from whist_env.engine.record import Ints, Records, View
from whist_env.errors import AgentError
from whist_env.planning import sample_worlds

MAX_DEALS = 100_000


class PimcAgent(ViewAgent):
    """Solves `deals` uniform draws of the hidden hands, and plays the card with the best mean.

    Ties go to the lowest rank. The draws depend on the seed and the view alone, so a card does not
    depend on the rest of its batch or on earlier calls.
    """

    pace = Pace.SLOW
    calls_solver = True
    needs_full_pack = True

    def __init__(self, deals: int | str = 20, seed: int | None = None) -> None:
        text = str(deals).strip()
        if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MAX_DEALS):
            raise AgentError(
                f"pimc takes a number of deals from 1 to {MAX_DEALS:,}, as in pimc:20, not {deals!r}"
            )
        solver_library()  # which raises if there is no solver
        self.deals = int(text)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Make the draws those of another seed."""
        self._key = int(seed_key(seed))

    def choose(self, views: Records) -> Ints:
        return np.array([self._card(view) for view in views], np.int64)

    def _card(self, view: View) -> Card:
        check_full_pack(view["ranks"])
        if (card := forced_card(view)) is not None:
            return card
        worlds = sample_worlds(np.atleast_1d(view), self.deals, self._generator(view))
        return best_card(np.sum([open_hand_values(world) for world in worlds.records], axis=0))

    def _generator(self, view: View) -> np.random.Generator:
        known = (view["hands"][0], view["dealer"], view["trump"], view["ply"], *view["plays"][: view["ply"]])
        return np.random.default_rng([self._key, *map(int, known)])
