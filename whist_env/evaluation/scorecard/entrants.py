"""The agents on a scorecard."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from whist_env.agents.loading import LATEST, AgentLike, checkpoint_path, split_settings
from whist_env.errors import AgentError, CheckpointError
from whist_env.evaluation.players import Player, printable
from whist_env.evaluation.scorecard.model import Named
from whist_env.networks.checkpoint import CurvePoint, Metadata, read_metadata

_PLAIN_NAME = re.compile(rf"^((?:search:)*)({'|'.join(LATEST)})(?=$|,\s*\w+=)")


def entrants(agents: Sequence[AgentLike]) -> list[Player]:
    """The players, under fixed names."""
    if not agents:
        raise AgentError("name at least one agent to benchmark")
    return distinct([Player.of(_fixed_name(agent) if isinstance(agent, str) else agent) for agent in agents])


def distinct(players: list[Player]) -> list[Player]:
    """The players, with objects of one class numbered. A name may not come twice."""
    counts = Counter(player.name for player in players)
    for place, player in enumerate(players):
        if counts[player.name] > 1:
            if player.agent is None:
                raise AgentError(f"{player.label} is entered twice")
            players[place] = replace(player, name=f"{player.name} #{place + 1}")
    return players


def named(player: Player) -> Named:
    """The player as a scorecard refers to it."""
    return Named(name=printable(player.name), sees_hidden_cards=player.sees_hidden_cards)


def learning_curve(player: Player) -> list[CurvePoint]:
    """The curve of a run folder or a shipped network. Other agents have none."""
    return training_of(player).curve


def training_of(player: Player) -> Metadata:
    """The config, cost and curve of a run folder or a shipped network. For other agents they are empty."""
    path = checkpoint_path(split_settings(player.name)[0])
    if player.agent is not None or path is None:
        return Metadata(options={})
    try:
        return read_metadata(path)
    except (CheckpointError, OSError):  # a file of another kind
        return Metadata(options={})


def _fixed_name(name: str) -> str:
    """`champion` will mean another network one day, and a stored scorecard must not."""
    return _PLAIN_NAME.sub(lambda match: match[1] + LATEST[match[2]], name)
