"""The agents that are entered on a scorecard, in cross-play or in a comparison."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from whist_env.agents.player import Player, printable
from whist_env.agents.spec import AgentLike, Spec
from whist_env.errors import AgentError
from whist_env.evaluation.result import MatchResult
from whist_env.evaluation.scorecard.model import Named
from whist_env.networks.metadata import Metadata


def entrants(agents: Sequence[AgentLike]) -> list[Player]:
    """The players under their fixed names, since `champion` will mean another network one day."""
    if not agents:
        raise AgentError("name at least one agent to benchmark")
    return distinct(
        [Player.of(Spec.parse(one) if isinstance(one, str | os.PathLike) else one) for one in agents]
    )


def distinct(players: list[Player]) -> list[Player]:
    """The players, with objects of one class numbered. A name may not come twice."""
    counts = Counter(player.name for player in players)
    for place, player in enumerate(players):
        if counts[player.name] > 1:
            if player.spec:
                raise AgentError(f"{player.label} is entered twice")
            players[place] = replace(player, name=f"{player.name} #{place + 1}")
    return players


def named(player: Player) -> Named:
    """The player as a scorecard refers to it."""
    return Named(**player.to_dict())


def described(player: Player, results: Iterable[MatchResult]) -> dict[str, Any]:
    """The player as in `MatchResult.players`, with its counters summed over these matches."""
    counters, name = Counter[str](), printable(player.name)
    for side in (side for result in results for side in result.players.values()):
        counters.update(next((one.get("counters") for one in side if one["name"] == name), None))
    return player.to_dict() | ({"counters": dict(counters)} if counters else {})


def training_of(player: Player) -> Metadata:
    """The config, cost, curve and history of the player's checkpoint. For other agents they are empty."""
    return player.spec.checkpoint.metadata if player.spec and player.spec.checkpoint else Metadata(options={})
