"""The agents on a scorecard."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from whist_env.agents.loading import BUILT_IN, LATEST, SHIPPED, AgentLike, split_settings
from whist_env.agents.network.checkpoint import CurvePoint, read_metadata
from whist_env.bundled import CHECKPOINTS
from whist_env.errors import AgentError, CheckpointError
from whist_env.evaluation.players import Player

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
    name, _ = split_settings(player.name)
    path = CHECKPOINTS / name if name in SHIPPED else Path(os.path.expanduser(name))  # noqa: PTH111
    if player.agent is not None or (name in BUILT_IN and name not in SHIPPED):
        return []
    try:
        return read_metadata(path).curve
    except (CheckpointError, OSError):  # not a path, or not one to a checkpoint
        return []


def _fixed_name(name: str) -> str:
    """`champion` will mean another network one day, and a stored scorecard must not."""
    return _PLAIN_NAME.sub(lambda match: match[1] + LATEST[match[2]], name)
