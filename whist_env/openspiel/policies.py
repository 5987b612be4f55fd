"""Agents as OpenSpiel's policies, and its policies as agents."""

import functools
from dataclasses import asdict
from typing import Any

import numpy as np
from open_spiel.python.policy import Policy

from whist_env.agents.base import ViewAgent
from whist_env.agents.chances import Chances
from whist_env.agents.player import Player
from whist_env.agents.sampling import sample_deals
from whist_env.agents.spec import AgentLike
from whist_env.cards import NUM_CARDS, WEST, Card, Seat
from whist_env.engine.record import Floats, Ints, Records, View
from whist_env.errors import AgentError, InvalidInputError
from whist_env.openspiel.game import WhistGame, rule_options_of
from whist_env.openspiel.state import WhistState


class AgentPolicy(Policy):  # type: ignore[misc]
    """An agent as an OpenSpiel policy for all four seats.

    Args:
        game: The game `python_whist`.
        agent: An agent, or its name.
        draws: For an agent that plays at random and has no `probabilities` method, the number of its cards
            to sample in each position, from which the probabilities are estimated.
    """

    def __init__(self, game: WhistGame, agent: AgentLike, draws: int | None = None) -> None:
        if not isinstance(game, WhistGame):
            raise InvalidInputError(f"an agent can be a policy only for python_whist, not for {game}")
        super().__init__(game, list(range(4)))
        self._chances = Chances(Player.of(agent), draws, **asdict(game.rules))

    def action_probabilities(self, state: WhistState, player_id: Seat | None = None) -> dict[Card, float]:
        """Ask the agent about one position.

        Args:
            state: A state in which a seat is on play.
            player_id: That seat, or `None`.

        Returns:
            The probability of each legal card.
        """
        if (seat := state.current_player()) < 0 or player_id not in (None, seat):
            raise InvalidInputError("a policy has probabilities only for a seat that is on play")
        if len(legal := state.legal_actions()) == 1:
            return {legal[0]: 1.0}
        return dict(zip(legal, self._chances(state._episode.view(seat))[0, legal].tolist(), strict=True))


class PolicyAgent(ViewAgent):
    """An OpenSpiel policy for `python_whist` as an agent, which samples its cards from the policy.

    An observation does not say which seat is North, so the policy is asked about a game of one deal that West
    has dealt. The hidden cards are drawn at random, so even a policy that reads them learns nothing.

    Args:
        policy: An object with the method `action_probabilities(state)`. If it has the attribute `game`, as
            OpenSpiel's policies do, its states have the `recall` of that game.
        seed: The seed of the random draws, or `None` for an unpredictable one.
    """

    def __init__(self, policy: Any, seed: int | None = None) -> None:
        if not hasattr(policy, "action_probabilities"):
            raise AgentError(f"{policy!r} is not an OpenSpiel policy: it has no action_probabilities method")
        game = getattr(policy, "game", None)
        self.policy, self._recall = policy, game.rules.recall if isinstance(game, WhistGame) else "deal"
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Restart the random draws from `seed`.

        Args:
            seed: The new seed, or `None` for an unpredictable one.
        """
        self._rng = np.random.default_rng(seed)

    def choose(self, views: Records) -> Ints:
        totals = self._probabilities(views).cumsum(axis=1)
        return np.asarray((totals > self._rng.random((len(views), 1)) * totals[:, -1:]).argmax(axis=1))

    def _probabilities(self, views: Records) -> Floats:
        chances = np.zeros((len(views), NUM_CARDS), np.float32)
        for row, view in enumerate(views):
            state = self._state(view)
            stated, legal = self.policy.action_probabilities(state), state.legal_actions()
            chances[row, legal] = [stated.get(card, 0) for card in legal]
            if not abs(chances[row].sum() - 1) < 1e-3:
                raise AgentError(
                    f"the policy gives {stated}, which are not probabilities for the cards {legal}"
                )
        return chances

    def _state(self, view: View) -> WhistState:
        tables, seat = sample_deals(view, 1, self._rng), WEST - int(view["dealer"])
        for name in ("hands", "played", "score", "games"):
            tables[name] = np.roll(tables[name], seat, axis=1)
        tables["dealer"] = WEST
        return _game(**rule_options_of(view), recall=self._recall)._state_at(tables, self._rng)


@functools.cache
def _game(**rules: Any) -> WhistGame:
    return WhistGame(rules)
