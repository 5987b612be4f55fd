"""Whist for OpenSpiel. Importing this registers the game `python_whist`. It needs the extra `openspiel`."""

from whist_env._support.extras import require

require("pyspiel", "openspiel")

from whist_env.openspiel.agents import AgentPolicy, BotAgent, PolicyAgent, load_bot  # noqa: E402
from whist_env.openspiel.game import WhistGame, WhistState, register_game  # noqa: E402

__all__ = ["AgentPolicy", "BotAgent", "PolicyAgent", "WhistGame", "WhistState", "load_bot"]

register_game()
