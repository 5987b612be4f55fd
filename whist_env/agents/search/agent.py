"""The `search:NAME` agent."""

import numpy as np

from whist_env._support.checks import real_number, whole_number
from whist_env.agents.base import Pace, Seen, ViewAgent, for_views
from whist_env.agents.network import NetworkAgent
from whist_env.agents.player import Player
from whist_env.agents.referee import AnyPosition
from whist_env.agents.search.guessing import DRAWN_FOR_EACH_KEPT, Policy, likely_deals
from whist_env.agents.search.horizon import Horizon
from whist_env.agents.search.kernels import play_each, views_on_play
from whist_env.agents.search.stakes import game_worth
from whist_env.agents.spec import Spec
from whist_env.cards import NUM_RANKS
from whist_env.engine.play import cards_left
from whist_env.engine.record import Floats, Ints, Records, View
from whist_env.errors import AgentError
from whist_env.networks.kernels import live_cards, live_rank
from whist_env.networks.metadata import SearchDefaults

_MOST_CANDIDATES = 3
_LEAST_PRIOR = 0.005
_MOST_DEALS = 4096
_FREE_SHARE = 0.75  # forced cards need no network
_JUDGING = 4  # about what the critic's look at a position costs, in cards played


class SearchAgent(ViewAgent):
    """Tries a policy's likeliest cards on the same sampled deals, with that policy playing all four seats.

    It plays the best card by log-probability + `weight` x mean tricks. So it leaves the policy, on which its
    partner's inferences rest, only for a clear gain. With `aim=game` and a network that reads the score, the
    chance of winning the game takes the place of tricks. Settings that are left out come from the checkpoint.

    Args:
        policy: The agent to search over: a network, or a user's agent that has `probabilities`.
        seed: The seed of the sampled deals.
        budget: About how many positions the policy is asked about for one card.
        start: The first trick in which it searches. A small pack counts as the last tricks of a full deal.
        weight: The weight of one trick against the policy's log-probability.
        horizon: Stop each try after this many tricks, and let the critic judge the rest. 0 plays to the end.
    """

    pace = Pace.SLOW

    def __init__(
        self,
        policy: Spec,
        seed: int | None = None,
        budget: int | None = None,
        start: int | None = None,
        weight: float | None = None,
        horizon: int | None = None,
    ) -> None:
        player = Player.of(agent := policy.load(0), policy.name)
        if player.has_memory:
            raise AgentError(
                f"search asks about positions that were never played, and {policy.name} has memory"
            )
        if (
            not (policy.digest or policy.runs_code)
            or not player.has_probabilities
            or isinstance(agent, SearchAgent)
        ):
            raise AgentError(
                f"search needs a network, or an agent of your own that has probabilities, not {policy.name!r}"
            )
        network = agent if isinstance(agent, NetworkAgent) else None
        self.network: Policy = network or _Likeliest(player)
        self.has_belief_head, self.needs_full_pack = player.has_beliefs, player.needs_full_pack
        self._for_game = network is not None and network.aim == "game" and network.score_shown is None

        checkpoint = network and network.checkpoint
        tuned = checkpoint and not self._for_game and horizon != 0
        usual = checkpoint.metadata.play.search if checkpoint and tuned else SearchDefaults()
        self.budget = whole_number("budget", usual.budget if budget is None else budget, 200, 10**8)
        self.weight = real_number("weight", usual.weight if weight is None else weight, 0, 10**6)
        self.start = whole_number("start", usual.start if start is None else start, 1, NUM_RANKS)
        tricks = whole_number("horizon", usual.horizon if horizon is None else horizon, 0, NUM_RANKS)
        self._horizon = Horizon(network, policy.name, tricks) if tricks and not self._for_game else None
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Restart the random choices.

        Args:
            seed: The new seed, or `None` for an unpredictable one.
        """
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

    def beliefs(self, observation: Seen) -> Floats:
        """Estimate where the unseen cards are, as the policy does.

        Args:
            observation: One observation, or a batch of n.

        Returns:
            The probability that each other seat holds each card, float32[3, 52] or [n, 3, 52].
        """
        return np.asarray(for_views(self.network.beliefs, observation))

    def mean_tricks(self, view: Records, cards: Ints) -> Floats:
        """The side's expected tricks after each of some legal cards. `view` is TABLE[1]."""
        return self._mean_worth(view, cards, for_game=False)

    def _mean_worth(self, view: Records, cards: Ints, for_game: bool) -> Floats:
        horizon, ply, drawn = self._horizon, int(view["ply"][0]), DRAWN_FOR_EACH_KEPT
        to_play = cards_left(view[0]) - 4  # the last trick is forced
        if horizon:  # a try now costs less than weighing its deal, so fewer deals are thrown away
            to_play, drawn = min(to_play, (4 + _JUDGING) * horizon.tricks - 1 - ply % 4), drawn // 2
        to_weigh = 0.75 * drawn * ply  # 3 seats are weighed
        size = min(max(int(self.budget / (_FREE_SHARE * (to_weigh + len(cards) * to_play))), 1), _MOST_DEALS)
        sampled, weights = likely_deals(self.network, view, size, self._rng, drawn)
        deals, tried = np.tile(sampled, len(cards)), cards.repeat(len(sampled))
        tricks = horizon.mean_tricks(deals, tried) if horizon else play_through(self.network, deals, tried)
        worth = game_worth(deals) if for_game else tricks
        return np.asarray(worth.reshape(len(cards), -1) @ weights, np.float32)


class _Likeliest(AnyPosition):
    """A user's agent may draw its cards. Its likeliest ones make the tries comparable and repeatable."""

    def choose(self, views: Records) -> Ints:
        return np.asarray(self._probabilities(views).argmax(axis=1))


def play_through(network: Policy, deals: Records, cards: Ints) -> Ints:
    """Play a card in each deal, then let the network finish them. Returns side 0's tricks, int[n]."""
    play_each(deals, cards)
    while cards_left(deals[0]):
        play_each(deals, network.choose(views_on_play(deals)))
    return deals["tricks"][:, 0].astype(np.int64)


def _candidates(view: View, prior: Floats) -> tuple[Ints, Floats]:
    """The likeliest cards and their priors. Of touching cards, only the policy's signal stays."""
    live, hand = live_cards(view), int(view["hands"][0])
    runs: dict[tuple[int, int], list[int]] = {}
    for card in np.flatnonzero(prior).tolist():
        runs.setdefault((card // NUM_RANKS, live_rank(card, live & ~hand)), []).append(card)
    best = sorted(((prior[run].sum(), run[prior[run].argmax()]) for run in runs.values()), reverse=True)
    weights, cards = zip(*(pair for pair in best[:_MOST_CANDIDATES] if pair[0] >= _LEAST_PRIOR), strict=True)
    return np.array(cards), np.array(weights)
