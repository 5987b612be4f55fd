"""What can be asked of any agent. Each question takes one seat's observation, so no card can leak."""

from dataclasses import dataclass

import numpy as np

from whist_env.agents.base import Agent, ViewAgent
from whist_env.agents.sampling import holding_probabilities
from whist_env.cards import NUM_CARDS, Card, as_card, bitboard, parse_card
from whist_env.engine.decode import decode_views
from whist_env.engine.record import Observation
from whist_env.render.scene import sorted_names
from whist_env.view import decode


@dataclass(frozen=True)
class Hint:
    """`beliefs` has, for each unseen card, its chance of lying 1, 2 and 3 seats clockwise."""

    preferences: dict[str, float]
    beliefs: dict[str, list[float]]
    counted: bool  # the agent has no beliefs, so these count every layout that fits the play alike


def card(agent: Agent, observation: Observation) -> Card:
    """The card that the agent plays."""
    return as_card(agent.act(observation))


def preferences(agent: Agent, observation: Observation) -> dict[str, float]:
    """A probability for each legal card, best first. An agent that has only `act` gives its choice 1."""
    if isinstance(agent, ViewAgent):
        chances = agent.probabilities(decode_views(observation))[0]
    else:
        chances = np.eye(NUM_CARDS, dtype=np.float32)[card(agent, observation)]
    legal = sorted_names(bitboard(decode(observation).legal))
    rounded = {name: round(float(chances[parse_card(name)]), 4) for name in legal}
    return dict(sorted(rounded.items(), key=lambda entry: -entry[1]))


def hint(agent: Agent, observation: Observation) -> Hint:
    """The agent's preferences, and where the unseen cards lie."""
    own = getattr(agent, "beliefs", None) if isinstance(agent, ViewAgent) else None
    own = own if getattr(agent, "has_belief_head", True) else None
    chances = np.asarray((own or holding_probabilities)(decode_views(observation))[0], float).round(4)
    unseen = sorted_names(bitboard(decode(observation).unseen))
    beliefs = {name: chances[:, parse_card(name)].tolist() for name in unseen}
    return Hint(preferences(agent, observation), beliefs, counted=own is None)
