"""The `oracle` agent, which sees every hand. It is a reference point, not a fair player."""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from whist_env._support.checks import as_array
from whist_env.agents.base import Pace
from whist_env.agents.solver import best_card, card_values, dds
from whist_env.agents.solver.positions import check_full_pack, forced_card
from whist_env.cards import Card
from whist_env.engine.decode import decode_states
from whist_env.engine.record import Table
from whist_env.errors import AgentError


class OracleAgent:
    """Plays the best card with all hands open, the lowest of several. `seed` changes nothing."""

    pace = Pace.SLOW
    sees_hidden_cards = True
    needs_full_pack = True

    def __init__(self, seed: int | None = None) -> None:
        dds.library()

    def act(self, observation: Mapping[str, Any]) -> NoReturn:
        """Always raises, since an observation holds no hidden card."""
        raise AgentError(
            "oracle sees hidden cards, so only evaluation can seat it (whist eval, benchmark and analyse). "
            "pimc:20 uses the same solver fairly."
        )

    def act_open(self, states: ArrayLike) -> Any:
        """A card for one `state()`, float32[STATE_SIZE], or an array of cards, int[n], for a batch."""
        cards = np.array([_card(table) for table in decode_states(states)], np.int64)
        return int(cards[0]) if as_array(states).ndim == 1 else cards


def _card(table: Table) -> Card:
    check_full_pack(table["ranks"])
    forced = forced_card(table)
    return best_card(card_values(table, best_only=True)) if forced is None else forced
