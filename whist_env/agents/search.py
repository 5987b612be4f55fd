"""The `search:NAME` agent: a policy's likeliest cards, tried on worlds that the play makes likely."""

from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from whist_env._support.checks import real_number, whole_number
from whist_env.agents.base import Pace, RandomAgent, SamplingAgent, Seen, for_views
from whist_env.agents.network import NetworkAgent
from whist_env.agents.player import Player, close_agents
from whist_env.agents.referee import AnyPosition, Referee
from whist_env.agents.spec import Spec
from whist_env.cards import NUM_CARDS, NUM_RANKS, Seat
from whist_env.engine.bits import count
from whist_env.engine.game import cards_left, legal_cards, play_card, rewind, score_deal
from whist_env.engine.jit import kernel
from whist_env.engine.observation import write_view
from whist_env.engine.record import TABLE, Floats, Ints, Records, View
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError
from whist_env.networks.kernels import live_cards, live_rank
from whist_env.networks.metadata import SearchDefaults
from whist_env.planning import play_out, sample_worlds

Searched: TypeAlias = NetworkAgent | AnyPosition
Weights: TypeAlias = NDArray[np.float64]

_MOST_CANDIDATES = 3
_LEAST_PRIOR = 0.005
_MOST_WORLDS = 4096
_DRAWN_FOR_EACH_KEPT = 4  # the lighter worlds would barely move the mean
_SURPRISE_FLOOR = 0.03  # other seats need not play as the network does, so no card rules a world out
_TEMPERING = 0.7  # 0 trusts the beliefs alone, 1 the likelihood alone
_FREE_SHARE = 0.75  # forced cards need no network
_CRITIC_COST = 4  # about what the critic's look at a position costs, in cards played
_ALWAYS_PLAYED = 8  # so few cards cost less to play than to judge
_LATER_DEALS = 2000  # random deals that stand for the rest of a game


class SearchAgent(SamplingAgent):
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
        self._agent = agent = policy.load(0)
        player = Player.of(agent, policy.name)
        _check_searchable(policy, player)
        self.has_belief_head, self.needs_full_pack = player.has_beliefs, player.needs_full_pack
        self.network: Searched = agent if isinstance(agent, NetworkAgent) else _Likeliest(player)
        self._player = Player.of(self.network, policy.name)

        self._for_game, usual = False, SearchDefaults()
        if isinstance(agent, NetworkAgent):
            self._for_game = agent.aim == "game" and agent.score_shown is None
            if agent.checkpoint and not self._for_game and horizon != 0:
                usual = agent.checkpoint.metadata.play.search
        self.budget = whole_number("budget", usual.budget if budget is None else budget, 200, 10**8)
        self.weight = real_number("weight", usual.weight if weight is None else weight, 0, 10**6)
        self.start = whole_number("start", usual.start if start is None else start, 1, NUM_RANKS)
        self.horizon = whole_number("horizon", usual.horizon if horizon is None else horizon, 0, NUM_RANKS)
        if self._for_game:  # the critic knows only tricks
            self.horizon = 0
        if self.horizon:
            if not isinstance(agent, NetworkAgent):
                raise AgentError(
                    f"horizon needs a network's critic, and {policy.name} has none: leave it out"
                )
            agent.check_critic()
        self.reseed(seed)

    def close(self) -> None:
        """Close the agent that it searches over."""
        close_agents([self._agent])

    def beliefs(self, observation: Seen) -> Floats:
        """Estimate where the unseen cards are, as the policy does.

        Args:
            observation: One observation, or a batch of n.

        Returns:
            The probability that each other seat holds each card, float32[3, 52] or [n, 3, 52].
        """
        return np.asarray(for_views(self.network.beliefs, observation))

    def choose(self, views: Records) -> Ints:
        return np.asarray(self.probabilities(views).argmax(axis=1))

    def _probabilities(self, views: Records) -> Floats:
        """The policy after the search's update. Touching cards count as one."""
        policy: Floats = self.network.probabilities(views)
        trick = 1 + views["ply"] // 4 + NUM_RANKS - views["ranks"]
        for row in np.flatnonzero(trick >= self.start):
            cards, weights = _candidates(views[row], policy[row])
            if len(cards) > 1:
                worth = self._mean_worth(views[row : row + 1], cards)
                weights = weights * np.exp(self.weight * (worth - worth.max()))
            policy[row] = 0
            policy[row, cards] = weights / weights.sum()
        return policy

    def _mean_worth(self, view: Records, cards: Ints) -> Floats:
        """What each card is worth on the same worlds. `view` is TABLE[1]."""
        worlds, weights = self.likely_worlds(view, *self._sample_sizes(view[0], len(cards)))
        tries = worlds.copy(np.tile(np.arange(len(worlds)), len(cards)))
        tries.step(cards.repeat(len(worlds)))
        if self.horizon:
            worth = self.tricks_at_horizon(tries)
        else:
            tricks = play_out(tries, self._player)[:, 0].astype(np.float32)
            worth = game_worth(tries) if self._for_game else tricks
        return np.asarray(worth.reshape(len(cards), -1) @ weights, np.float32)

    def _sample_sizes(self, view: View, cards: int) -> tuple[int, int]:
        """How many worlds the budget allows to draw, and how many of them to keep."""
        ply, drawn_for_each = int(view["ply"]), _DRAWN_FOR_EACH_KEPT
        to_play = cards_left(view) - 4  # the last trick is forced
        if self.horizon:  # a try now costs less than weighing its world, so fewer worlds are thrown away
            to_play = min(to_play, (4 + _CRITIC_COST) * self.horizon - 1 - ply % 4)
            drawn_for_each //= 2
        to_weigh = 0.75 * drawn_for_each * ply  # three of the four seats are weighed
        affordable = int(self.budget / (_FREE_SHARE * (to_weigh + cards * to_play)))
        kept = min(max(affordable, 1), _MOST_WORLDS)
        return drawn_for_each * kept, kept

    def likely_worlds(self, view: Records, drawn: int, kept: int) -> tuple[Tables, Weights]:
        """Draw worlds for one view, TABLE[1], and keep the likeliest. Their weights sum to 1."""
        believer = Player.of(self._agent) if self.has_belief_head else None
        worlds = sample_worlds(view, drawn, self.rng, believer)
        _, firsts, counts = np.unique(worlds.records["hands"], axis=0, return_index=True, return_counts=True)
        deals = worlds.records.take(firsts)

        evidence = np.sum([_log_likelihood(self.network, deals, seat) for seat in (1, 2, 3)], axis=0)
        if believer:  # the draws have counted the beliefs already
            evidence -= _log_belief(deals, self.network.beliefs(view)[0])
        weights = counts * np.exp(_TEMPERING * (evidence - evidence.max()))
        best = np.argsort(-weights, kind="stable")[:kept]
        return worlds.copy(firsts[best]), weights[best] / weights[best].sum()

    def tricks_at_horizon(self, tries: Tables) -> Floats:
        """Play on in step, and average the critic's estimates of North-South's tricks at the next leads."""
        estimates: list[Floats] = []
        referee = Referee(tries, self._player)
        while left := cards_left(tries.records[0]):
            if left % 4 or left <= _ALWAYS_PLAYED:
                referee.step()
                continue
            tricks, cards = self._agent.judge(tries.records)
            estimates.append(tricks)
            if len(estimates) == self.horizon:
                break
            tries.step(cards)
        estimates += [tries.tricks[:, 0].astype(np.float32)] * (self.horizon - len(estimates))
        return np.asarray(np.mean(estimates, axis=0))


class _Likeliest(AnyPosition):
    """A user's agent may draw its cards. Its likeliest ones make the tries comparable and repeatable."""

    def choose(self, views: Records) -> Ints:
        return np.asarray(self._probabilities(views).argmax(axis=1))


def _check_searchable(policy: Spec, player: Player) -> None:
    if player.has_memory:
        raise AgentError(f"search asks about positions that were never played, and {policy.name} has memory")
    is_network_or_users = policy.digest or policy.runs_code
    if not is_network_or_users or not player.has_probabilities or isinstance(player.given, SearchAgent):
        raise AgentError(
            f"search needs a network, or an agent of your own that has probabilities, not {policy.name!r}"
        )


def _candidates(view: View, prior: Floats) -> tuple[Ints, Floats]:
    """The likeliest cards and their priors. Of touching cards, only the policy's signal stays."""
    others = live_cards(view) & ~int(view["hands"][0])
    runs: dict[tuple[int, int], list[int]] = {}
    for card in np.flatnonzero(prior).tolist():
        runs.setdefault((card // NUM_RANKS, live_rank(card, others)), []).append(card)
    ranked = sorted(((prior[run].sum(), run[prior[run].argmax()]) for run in runs.values()), reverse=True)
    best = [(weight, card) for weight, card in ranked[:_MOST_CANDIDATES] if weight >= _LEAST_PRIOR]
    weights, cards = zip(*best, strict=True)
    return np.array(cards), np.array(weights)


def _log_belief(deals: Records, beliefs: Floats) -> Weights:
    held = deals["hands"][:, 1:, None] >> np.arange(NUM_CARDS) & 1
    return np.asarray((held * np.log(np.maximum(beliefs, 1e-6))).sum(axis=(1, 2)))


def _log_likelihood(network: Searched, deals: Records, seat: Seat) -> Weights:
    """Of the cards that a seat has played. It depends on that seat's hand alone, so each is judged once."""
    _, firsts, hand = np.unique(deals["hands"][:, seat], return_index=True, return_inverse=True)
    views = np.zeros((NUM_RANKS - 1) * len(firsts), TABLE)
    rows, cards = _past_choices(deals.take(firsts), seat, views)
    chances = network.probabilities(views[: len(rows)])[np.arange(len(rows)), cards]
    logs = np.log(_SURPRISE_FLOOR + (1 - _SURPRISE_FLOOR) * chances)
    return np.asarray(np.bincount(rows, logs, len(firsts))[hand], np.float64)


@kernel
def _past_choices(deals: Records, seat: Seat, views: Records) -> tuple[Ints, Ints]:
    """Replay each deal, and list the deal and the card at each of the seat's free choices.

    Its view at each is written to `views`, which start as zeros and have room for 12 choices a deal.
    """
    rows, cards = np.empty(len(views), np.int64), np.empty(len(views), np.int64)
    replays, found = deals.copy(), 0
    for row in range(len(deals)):
        deal, replay = deals[row], replays[row]
        rewind(replay)
        for ply in range(deal.ply):
            if replay.turn == seat and count(legal_cards(replay)) > 1:
                write_view(replay, seat, views[found])
                rows[found], cards[found] = row, deal.plays[ply]
                found += 1
            play_card(replay, deal.plays[ply])
    return rows[:found], cards[:found]


def game_worth(finished: Tables) -> Floats:
    """North-South's chance of the game after each finished deal, in units of a point at 0-0: float[n].

    A point is about a trick, so one search weight suits both aims.
    """
    rules = finished.rules
    chances = game_chances(rules.points_to_win, rules.honours, rules.ranks)
    return np.asarray(_chances_at(finished.score, chances) / (chances[1, 0] - 0.5), np.float32)


@cache
def game_chances(points_to_win: int, honours: bool, ranks: int) -> Floats:
    """The chance of the game between equal sides, by our score and theirs, from 0 to `points_to_win`."""
    tables = Tables(
        _LATER_DEALS, 0, autoreset=False, points_to_win=points_to_win, honours=honours, ranks=ranks
    )
    Referee(tables, Player.of(RandomAgent(0))).advance()
    deals = tables.records
    chances = np.zeros((points_to_win + 1, points_to_win + 1), np.float32)
    chances[points_to_win] = 1
    for ours, theirs in reversed(list(np.ndindex(points_to_win, points_to_win))):
        deals["score"] = ours, theirs
        _score_again(deals)
        after = _chances_at(tables.score, chances)
        chances[ours, theirs] = after[deals["points"].any(axis=1)].mean()  # a drawn deal changes nothing
    return (chances + 1 - chances.T) / 2


def _chances_at(scores: Ints, chances: Floats) -> Floats:
    ours, theirs = np.minimum(scores, len(chances) - 1).T
    return np.asarray(chances[ours, theirs])


@kernel
def _score_again(deals: Records) -> None:
    for row in range(len(deals)):
        score_deal(deals[row])
