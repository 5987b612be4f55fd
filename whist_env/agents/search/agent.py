"""The `search:NAME` agent."""

import os
from typing import NamedTuple

import numpy as np

from whist_env._support.checks import one_of, real_number, whole_number
from whist_env.agents.base import Pace, Seen, ViewAgent, whichever
from whist_env.agents.loading import LATEST, checkpoint_path, for_episode, load_agent, split_settings
from whist_env.agents.network import NetworkAgent
from whist_env.agents.search.horizon import Horizon
from whist_env.agents.search.kernels import play_each, views_on_play
from whist_env.agents.search.stakes import game_worth
from whist_env.agents.search.worlds import DRAWN_FOR_EACH_KEPT, likely_worlds
from whist_env.cards import NUM_RANKS
from whist_env.engine.play import cards_left
from whist_env.engine.record import Floats, Ints, Records, View
from whist_env.errors import AgentError
from whist_env.networks.aims import AIMS
from whist_env.networks.kernels import live_cards, live_rank

_MOST_CANDIDATES = 3
_LEAST_PRIOR = 0.005
_MOST_WORLDS = 4096
_FREE_SHARE = 0.75  # forced cards need no network
_JUDGING = 4  # about what the critic's look at a position costs, in cards played


class _Defaults(NamedTuple):
    budget: int = 3500
    start: int = 4
    weight: float = 25.0
    horizon: int = 0


# For tricks. This critic is steadier than played-out deals, so search can start early and count for more.
_TUNED = {"champion-v3": _Defaults(budget=3000, start=1, weight=50.0, horizon=3)}


class SearchAgent(ViewAgent):
    """Tries the network's likeliest cards on the same guessed deals, with the network in all four seats.

    It plays the best by log-probability + `weight` x mean tricks, so it leaves the policy, on which partner's
    inferences rest, only for a clear gain. `budget` caps the positions that the network judges for a card.
    With `aim=game`, and a network that reads the score, the chance of the game takes the place of tricks.
    Before trick `start` the network plays alone: there the noise of the guesses outweighs the gain.
    With a `horizon`, the tries for tricks stop after so many, and the run's critic judges the rest.
    Settings that are left out suit the network and the aim.
    A smaller pack counts as the last tricks of a full deal.
    `trust=True` opens a user's own architecture; a number there is the older spelling of `weight`.
    """

    pace = Pace.SLOW

    def __init__(
        self,
        name: str,
        seed: int | None = None,
        budget: int | None = None,
        trust: bool | float = False,
        start: int | None = None,
        weight: float | None = None,
        aim: str = "tricks",
        horizon: int | None = None,
    ) -> None:
        one_of("aim", aim, AIMS)
        source = for_episode(name, "game") if aim == "game" else name
        network = load_agent(source, trust=True) if trust is True else load_agent(source)
        if not isinstance(network, NetworkAgent):
            raise AgentError(f"search needs a network, such as champion or a run folder, not {name!r}")
        self.network, self.has_belief_head = network, network.has_belief_head
        self._for_game = aim == "game" and network.score_shown is None

        plain = split_settings(os.fspath(name))[0]
        tuned = {} if self._for_game or horizon == 0 else _TUNED
        usual = tuned.get(LATEST.get(plain, plain), _Defaults())
        self.budget = whole_number("budget", usual.budget if budget is None else budget, 200, 10**8)
        weight = usual.weight if weight is None else weight
        given = ("weight", weight) if isinstance(trust, bool) else ("trust", trust)
        self.weight = real_number(*given, 0, 10**6)
        self.start = whole_number("start", usual.start if start is None else start, 1, NUM_RANKS)
        self._horizon = None
        tricks = whole_number("horizon", usual.horizon if horizon is None else horizon, 0, NUM_RANKS)
        if tricks and not self._for_game:
            if (path := checkpoint_path(plain)) is None:
                raise AgentError(f"horizon needs a critic, and {name} is no checkpoint: leave horizon out")
            self._horizon = Horizon(network, path, tricks)
        self.reseed(seed)

    @property
    def trust(self) -> float:
        """The older name of `weight`."""
        return self.weight

    def reseed(self, seed: int | None) -> None:
        """Start the draws afresh."""
        self._rng = np.random.default_rng(seed)

    def choose(self, views: Records) -> Ints:
        return np.asarray(self.probabilities(views).argmax(axis=1))

    def _probabilities(self, views: Records) -> Floats:
        """The policy after the search's update. Touching cards count as one."""
        policy = self.network.probabilities(views)
        for row in np.flatnonzero(views["ply"] // 4 + NUM_RANKS - views["ranks"] >= self.start - 1):
            cards, weights = _candidates(views[row], policy[row])
            if len(cards) > 1:
                worth = self._mean_worth(views[row : row + 1], cards, self._for_game)
                weights = weights * np.exp(self.weight * (worth - worth.max()))
            policy[row] = 0
            policy[row, cards] = weights / weights.sum()
        return policy

    def beliefs(self, observation: Seen | None = None, *, views: Records | None = None) -> Floats:
        """The network's beliefs: float32[3, 52], or [n, 3, 52]."""
        return self.network.beliefs(whichever(observation, views))

    def mean_tricks(self, view: Records, cards: Ints) -> Floats:
        """The side's expected tricks after each of some legal cards. `view` is TABLE[1]."""
        return self._mean_worth(view, cards, for_game=False)

    def _mean_worth(self, view: Records, cards: Ints, for_game: bool) -> Floats:
        horizon, ply, drawn = self._horizon, int(view["ply"][0]), DRAWN_FOR_EACH_KEPT
        to_play = cards_left(view[0]) - 4  # the last trick is forced
        if horizon:  # a try now costs less than weighing its world, so fewer worlds are thrown away
            to_play, drawn = min(to_play, (4 + _JUDGING) * horizon.tricks - 1 - ply % 4), drawn // 2
        to_weigh = 0.75 * drawn * ply  # 3 seats are weighed
        size = min(max(int(self.budget / (_FREE_SHARE * (to_weigh + len(cards) * to_play))), 1), _MOST_WORLDS)
        worlds, weights = likely_worlds(self.network, view, size, self._rng, drawn)
        deals, tried = np.tile(worlds, len(cards)), cards.repeat(len(worlds))
        tricks = horizon.mean_tricks(deals, tried) if horizon else play_through(self.network, deals, tried)
        worth = game_worth(deals) if for_game else tricks
        return np.asarray(worth.reshape(len(cards), -1) @ weights, np.float32)


def play_through(network: NetworkAgent, worlds: Records, cards: Ints) -> Ints:
    """Play a card in each world, then let the network finish them. Returns side 0's tricks, int[n]."""
    play_each(worlds, cards)
    while cards_left(worlds[0]):
        play_each(worlds, network.choose(views_on_play(worlds)))
    return worlds["tricks"][:, 0].astype(np.int64)


def _candidates(view: View, prior: Floats) -> tuple[Ints, Floats]:
    """The likeliest cards and their priors. Of touching cards, only the policy's signal stays."""
    live, hand = live_cards(view), int(view["hands"][0])
    runs: dict[tuple[int, int], list[int]] = {}
    for card in np.flatnonzero(prior).tolist():
        runs.setdefault((card // NUM_RANKS, live_rank(card, live & ~hand)), []).append(card)
    best = sorted(((prior[run].sum(), run[prior[run].argmax()]) for run in runs.values()), reverse=True)
    weights, cards = zip(*(pair for pair in best[:_MOST_CANDIDATES] if pair[0] >= _LEAST_PRIOR), strict=True)
    return np.array(cards), np.array(weights)
