"""The fixed partners and opponents of a run, as the rollouts ask them for cards."""

import inspect
from collections.abc import Sequence

import numpy as np

from whist_env._support.references import import_factory
from whist_env._support.settings import split_settings
from whist_env.agents.player import Player
from whist_env.agents.referee import Referee
from whist_env.agents.spec import Spec
from whist_env.engine.record import Flags, Ints
from whist_env.engine.tables import Tables
from whist_training.config import Config


def fixed_players(config: Config) -> dict[str, Player]:
    """Each fixed agent by name. A player holds its weights, so it stays the same for the whole run."""
    players = {name: Player.of(name) for name in dict.fromkeys(config.seating.agents)}
    for player in players.values():
        for rules in config.all_rules:
            player.check(rules.ranks)
    return players


class FixedAgents:
    """The referee of one set of training tables. `players` are in the order of `Seating.agents`."""

    def __init__(self, tables: Tables, players: Sequence[Player]) -> None:
        self._referee = Referee(tables, players, seating=[-1] * 4, place="training table {}".format)
        self._with_memory = [number for number, seated in enumerate(players) if seated.has_memory]
        self.have_memory = bool(self._with_memory)

    def begin_deal(self, new_episode: Flags, rng: np.random.Generator) -> None:
        """Seed the agents, and clear their memories at the tables that start a new episode."""
        for seated in self._referee.players:
            seated.reseed(int(rng.integers(2**63)))

    def cards(self, players: Ints, choosers: Ints, cards: Ints) -> Ints:
        """Put the agents' cards into `cards`, given the results of `kernels.turns`.

        Only an agent with memory is asked for a forced card.
        """
        asked = (
            np.where(np.isin(players, self._with_memory), players, choosers) if self.have_memory else choosers
        )
        self._referee.seat(np.maximum(asked, -1)[:, None].repeat(4, axis=1))
        return np.where(asked >= 0, self._referee.cards(), cards)


def needs_trust(name: str) -> bool:
    """Whether seating this agent runs a user's code, or sends an API key to a server. Nothing is imported."""
    spec = Spec.parse(name)
    return spec.runs_code or spec.name.startswith("llm:")


def takes_aim(name: str, trust: bool) -> bool:
    """Whether this agent has the setting `aim` and its name gives none. Only `trust` imports a factory."""
    if "aim" in split_settings(name)[1]:
        return False
    spec = Spec.parse(name)
    if spec.factory == spec.name:  # a user's own
        return trust and "aim" in inspect.signature(import_factory(spec.factory)).parameters
    return spec.checkpoint is not None
