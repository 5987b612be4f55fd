"""The agents on a scorecard."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from whist_env.agents.loading import LATEST, AgentLike, checkpoint_path, split_settings
from whist_env.errors import AgentError, CheckpointError
from whist_env.evaluation.players import Player
from whist_env.networks.checkpoint import CurvePoint, read_metadata

_PLAIN_NAME = re.compile(rf"^((?:search:)*)({'|'.join(LATEST)})(?=$|,\s*\w+=)")


def entrants(agents: Sequence[AgentLike]) -> list[Player]:
    """The players, under fixed names. Objects of one class are numbered."""
    if not agents:
        raise AgentError("name at least one agent to benchmark")
    players = [Player.of(_fixed_name(agent) if isinstance(agent, str) else agent) for agent in agents]
    counts = Counter(player.name for player in players)
    for place, player in enumerate(players):
        if counts[player.name] > 1:
            if player.agent is None:
                raise AgentError(f"{player.label} is entered twice")
            players[place] = replace(player, name=f"{player.name} #{place + 1}")
    return players


def learning_curve(player: Player) -> list[CurvePoint]:
    """The curve of a run folder or a shipped network. Other agents have none."""
    path = checkpoint_path(split_settings(player.name)[0])
    if player.agent is not None or path is None:
        return []
    try:
        return read_metadata(path).curve
    except (CheckpointError, OSError):  # a file of another kind
        return []


def _fixed_name(name: str) -> str:
    """`champion` will mean another network one day, and a stored scorecard must not."""
    return _PLAIN_NAME.sub(lambda match: match[1] + LATEST[match[2]], name)
