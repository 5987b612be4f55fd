"""Search over a network's policy, from one seat's view."""

from whist_env.agents.search.agent import SearchAgent

__all__ = ["SearchAgent"]
