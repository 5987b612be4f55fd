"""Whist for OpenSpiel. Importing this registers the game `python_whist`. It needs the extra `openspiel`."""

from whist_env._support.extras import require

require("pyspiel", "openspiel")

from whist_env.openspiel.bots import BotAgent, load_bot  # noqa: E402
from whist_env.openspiel.game import WhistGame, register_game  # noqa: E402
from whist_env.openspiel.policies import AgentPolicy, PolicyAgent  # noqa: E402
from whist_env.openspiel.state import WhistState  # noqa: E402

__all__ = ["AgentPolicy", "BotAgent", "PolicyAgent", "WhistGame", "WhistState", "load_bot"]

register_game()
