"""The `heuristic` agent: classical Whist, as the lists of named rules in `book.py`."""

from whist_env.agents.base import Pace, ViewAgent
from whist_env.agents.heuristic.book import choose_cards
from whist_env.engine.record import Ints, Records

__all__ = ["HeuristicAgent"]


class HeuristicAgent(ViewAgent):
    """Plays the card of the first rule that applies. It is deterministic, so `seed` changes nothing."""

    pace = Pace.FAST

    def __init__(self, seed: int | None = None) -> None:
        pass

    def choose(self, views: Records) -> Ints:
        return choose_cards(views, 0)
