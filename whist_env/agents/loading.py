"""To go, once the trainer, the table and the scorecard have moved to `Spec`."""

from whist_env._support.settings import split_settings  # noqa: F401
from whist_env.agents.spec import BUILT_IN, LATEST, AgentLike, _existing, load_agent  # noqa: F401
from whist_env.networks.names import FOLDERS, SHIPPED  # noqa: F401


def for_episode(agent, episode):
    return agent


def checkpoint_path(name):
    return FOLDERS.get(LATEST.get(name, name)) or _existing(name)
