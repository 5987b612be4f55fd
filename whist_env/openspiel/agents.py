"""OpenSpiel's bots and policies as agents, and agents as its policies."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np
from open_spiel.python.algorithms.ismcts import ISMCTSBot
from open_spiel.python.algorithms.mcts import RandomRolloutEvaluator
from open_spiel.python.bots.uniform_random import UniformRandomBot
from open_spiel.python.policy import Policy

from whist_env._support.checks import one_of, real_number, suggestion, whole_number
from whist_env._support.extras import import_factory
from whist_env.agents.base import Pace, SamplingAgent
from whist_env.agents.chances import Chances
from whist_env.agents.player import Player
from whist_env.agents.sampling import sample_deals
from whist_env.agents.spec import AgentLike
from whist_env.cards import NO_CARD, NUM_CARDS, TRUMPS, WEST, Card, Seat
from whist_env.engine.record import Floats, Ints, Records, View
from whist_env.engine.tables import rules_of
from whist_env.errors import AgentError, InvalidInputError
from whist_env.openspiel.episode import roll_out
from whist_env.openspiel.game import WhistGame, WhistState, for_each_seat
from whist_env.rules import REWARDS

MakeBot: TypeAlias = Callable[[WhistGame, Seat, np.random.RandomState], Any]


class BotAgent(SamplingAgent):
    """An OpenSpiel bot as an agent.

    The bot's game is the current deal. Each state is rebuilt from the observation, with the hidden cards
    drawn at random, so even a bot that reads them learns nothing.

    Args:
        make_bot: A function `make_bot(game, player, rng)` that returns the bot.
        seed: The seed of the hidden cards and of `rng`, or `None` for an unpredictable one.
        reward: The rule option `reward` of the bot's game, which is what the bot tries to maximise.
    """

    pace = Pace.SLOW

    def __init__(self, make_bot: MakeBot, seed: int | None = None, reward: str = "tricks") -> None:
        one_of("reward", reward, REWARDS)
        _check_call(make_bot)
        self._make_bot, self._reward = make_bot, reward
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Restart the random draws from `seed`, with new bots.

        Args:
            seed: The new seed, or `None` for an unpredictable one.
        """
        super().reseed(seed)
        self._bot_rng = np.random.RandomState(self.rng.integers(2**32))
        self._bots: dict[tuple[Any, ...], tuple[WhistGame, Any]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_bots": {}}  # OpenSpiel's bots do not pickle

    def choose(self, views: Records) -> Ints:
        return np.array([self._card(view) for view in views], np.int64)

    def _card(self, view: View) -> Card:
        game, bot = self._game_and_bot(view)
        state = game._state_at(sample_deals(view, 1, self.rng), self.rng)
        legal = state.legal_actions()
        if inspect.isfunction(getattr(type(bot), "restart_at", None)):  # the inherited one only raises
            bot.restart_at(state)
        if (card := bot.step(state)) not in legal:
            raise AgentError(f"{type(bot).__name__} chose {card!r}, and the legal cards are {legal}")
        return int(card)

    def _game_and_bot(self, view: View) -> tuple[WhistGame, Any]:
        rules = _parameters(view)
        if (key := tuple(rules.values())) not in self._bots:
            game = WhistGame({**rules, "reward": self._reward})
            bot = self._make_bot(game, 0, self._bot_rng)  # a view's own seat is always 0
            if not hasattr(bot, "step"):
                raise AgentError(f"{bot!r} is not an OpenSpiel bot: it has no step method")
            self._bots[key] = game, bot
        return self._bots[key]


def load_bot(name: str, seed: int | None = None, reward: str = "tricks", **settings: Any) -> BotAgent:
    """Make the agent that the name `openspiel:NAME` stands for.

    Args:
        name: `"ismcts"`, `"random"`, or `"module:make_bot"` for a function of your own.
        seed: The seed of the random draws, or `None` for an unpredictable one.
        reward: The rule option `reward` of the bot's game.
        **settings: Further keywords for the function that makes the bot, such as `simulations=100`.

    Returns:
        The bot as an agent.
    """
    if ":" in name:
        make_bot = import_factory(name)
    elif name in STOCK_BOTS:
        make_bot = STOCK_BOTS[name]
    else:
        raise AgentError(
            f"no OpenSpiel bot is named {name!r}.{suggestion(name, STOCK_BOTS)} Use openspiel:ismcts, "
            "openspiel:random, or openspiel:module:make_bot."
        )
    _check_call(make_bot, **settings)
    agent = BotAgent(functools.partial(make_bot, **settings), seed, reward)
    if name in STOCK_BOTS:  # these are cheap to make, so a bad setting can fail now and not in mid-match
        make_bot(WhistGame(), 0, np.random.RandomState(0), **settings)
    return agent


def _check_call(make_bot: Callable[..., Any], /, **settings: Any) -> None:
    try:
        inspect.signature(make_bot).bind("game", "player", "rng", **settings)
    except TypeError as error:
        call = ", ".join(["game", "player", "rng", *(f"{key}=..." for key in settings)])
        raise AgentError(f"cannot make the bot with the arguments ({call}): {error}") from None


class CompiledRollout(RandomRolloutEvaluator):  # type: ignore[misc]
    """One random rollout of a deal in play, made by the engine: in Python it is most of a search's time."""

    def __init__(self, rng: np.random.RandomState) -> None:
        super().__init__(1, rng)
        self._rng = rng

    def evaluate(self, state: WhistState) -> list[float]:
        episode, key = state._episode, np.uint64(self._rng.random_sample() * 2**53)
        return for_each_seat(episode.total + roll_out(episode.records.copy(), episode.rotation, key))


def _ismcts(
    game: WhistGame, player: Seat, rng: np.random.RandomState, simulations: int = 100, uct_c: float = 4.0
) -> Any:
    """Information set Monte Carlo tree search."""
    uct_c = real_number("uct_c", uct_c, 0, 1000)
    simulations = whole_number("simulations", simulations, 2)  # the first only opens the root
    bot = ISMCTSBot(game, CompiledRollout(rng), uct_c, simulations, random_state=rng)
    # Left to itself, the bot resamples with an unseeded generator.
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.random_sample))
    return bot


def _uniform(game: WhistGame, player: Seat, rng: np.random.RandomState) -> Any:
    """Any legal card."""
    return UniformRandomBot(player, rng)


STOCK_BOTS: dict[str, Callable[..., Any]] = {"ismcts": _ismcts, "random": _uniform}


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
        seat, legal = state.current_player(), state.legal_actions()
        if seat < 0 or player_id not in (None, seat):
            raise InvalidInputError("a policy has probabilities only for a seat that is on play")
        if len(legal) == 1:
            return {legal[0]: 1.0}
        return dict(zip(legal, self._chances(state._episode.view(seat))[0, legal].tolist(), strict=True))


class PolicyAgent(SamplingAgent):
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
        self.policy = policy
        self._recall = game.rules.recall if isinstance(game, WhistGame) else "deal"
        self.reseed(seed)

    def choose(self, views: Records) -> Ints:
        totals = self._probabilities(views).cumsum(axis=1)
        return np.asarray((totals > self.rng.random((len(views), 1)) * totals[:, -1:]).argmax(axis=1))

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
        tables, seat = sample_deals(view, 1, self.rng), WEST - int(view["dealer"])
        for name in ("hands", "played", "score", "games"):
            tables[name] = np.roll(tables[name], seat, axis=1)
        tables["dealer"] = WEST
        return _game(**_parameters(view), recall=self._recall)._state_at(tables, self.rng)


def _parameters(view: View) -> dict[str, Any]:
    """Those of the game of one deal in which a seat could have this view."""
    return rules_of(view) | {"trump": TRUMPS[view["trump"]] if view["turn_up"] == NO_CARD else "turn_up"}


@functools.cache
def _game(**rules: Any) -> WhistGame:
    return WhistGame(rules)
