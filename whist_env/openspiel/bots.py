"""OpenSpiel's bots as agents."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from whist_env._support.checks import one_of, suggestion
from whist_env._support.extras import import_factory
from whist_env.agents.base import Pace, ViewAgent
from whist_env.agents.sampling import sample_deals
from whist_env.cards import Card, Seat
from whist_env.engine.record import Ints, Records, View
from whist_env.errors import AgentError
from whist_env.openspiel.game import WhistGame, rule_options_of
from whist_env.openspiel.stock import STOCK_BOTS
from whist_env.rules import REWARDS

MakeBot: TypeAlias = Callable[[WhistGame, Seat, np.random.RandomState], Any]


class BotAgent(ViewAgent):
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
        self._rng = np.random.default_rng(seed)
        self._bot_rng = np.random.RandomState(self._rng.integers(2**32))
        self._bots: dict[tuple[Any, ...], tuple[WhistGame, Any]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_bots": {}}  # OpenSpiel's bots do not pickle

    def choose(self, views: Records) -> Ints:
        return np.array([self._card(view) for view in views], np.int64)

    def _card(self, view: View) -> Card:
        game, bot = self._game_and_bot(view)
        state = game._state_at(sample_deals(view, 1, self._rng), self._rng)
        legal = state.legal_actions()
        if inspect.isfunction(getattr(type(bot), "restart_at", None)):  # the inherited one only raises
            bot.restart_at(state)
        if (card := bot.step(state)) not in legal:
            raise AgentError(f"{type(bot).__name__} chose {card!r}, and the legal cards are {legal}")
        return int(card)

    def _game_and_bot(self, view: View) -> tuple[WhistGame, Any]:
        rules = rule_options_of(view)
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
