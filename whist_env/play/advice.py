"""The questions that the table asks an agent. Each goes through a referee with one table and one player."""

from dataclasses import dataclass

from whist_env.agents.referee import Referee
from whist_env.cards import Card, bitboard, parse_card
from whist_env.engine.play import legal_cards
from whist_env.render.scene import sorted_names
from whist_env.view import SeatView


@dataclass(frozen=True)
class Hint:
    """`beliefs` has, for each unseen card, the chance that the seat 1, 2 or 3 places clockwise holds it."""

    preferences: dict[str, float]
    beliefs: dict[str, list[float]]
    counted: bool  # the agent has no beliefs, so every deal that fits the play so far is equally likely


def card(referee: Referee) -> Card:
    """The card that the agent plays."""
    return int(referee.cards()[0])


def preferences(referee: Referee) -> dict[str, float]:
    """A probability for each legal card, best first. An agent without `probabilities` gives its card 1."""
    chances = referee.probabilities()[0]
    legal = sorted_names(legal_cards(referee.tables.records[0]))
    ranked = sorted(legal, key=lambda name: -chances[parse_card(name)])
    return {name: round(float(chances[parse_card(name)]), 4) for name in ranked}


def hint(referee: Referee) -> Hint:
    """The agent's preferences, and where the unseen cards are likely to be."""
    chances, traits = referee.beliefs()[0].astype(float).round(4), referee.players[0].traits
    unseen = sorted_names(bitboard(SeatView.from_record(referee.tables.views()[0]).unseen))
    beliefs = {name: chances[:, parse_card(name)].tolist() for name in unseen}
    return Hint(preferences(referee), beliefs, counted=traits.has_memory or not traits.has_beliefs)
