"""The agents that a user enters in a measurement, and the rules under which they are measured."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from whist_env._support.checks import one_of, whole_number
from whist_env._support.files import user_path
from whist_env.agents.base import Agent
from whist_env.agents.partners import PARTNERS, SUITE
from whist_env.agents.player import Player, printable
from whist_env.agents.spec import BUILT_IN, AgentLike, Spec
from whist_env.errors import AgentError, InvalidInputError
from whist_env.evaluation.duplicate import Match, Side
from whist_env.evaluation.result import GAME_OPTIONS
from whist_env.networks.metadata import Metadata
from whist_env.networks.names import existing_path, parse_name
from whist_env.rules import Rules

Group: TypeAlias = AgentLike | Player | Sequence[AgentLike | Player]
Groups: TypeAlias = Group | Sequence[Group] | Mapping[str, Group]

ANCHOR = "heuristic-v1"  # the standard opponent and partner, and the zero of the ratings
MAX_DEALS = 1_000_000

# One name with its settings. A comma ends it, unless `key=` follows or it lies in a JSON object.
_NAME = re.compile(r"(?:\{.*\}|,(?=\s*\w+=)|[^,])+", re.DOTALL)
_FAMILY = re.compile(r"[\w.]{2,}:")  # such as llm: or a module, but not a drive
_AGENT_FILES = (".zip", ".safetensors", ".onnx")
_SCORING_OPTIONS = ("honours", "points_to_win")  # which change no trick of a single deal


def plan_matches(
    pairings: Sequence[tuple[Side, Side]], deals: int, seed: int, rule_options: Mapping[str, Any]
) -> list[Match]:
    """Check a measurement's arguments, and plan a match on the same deals for each pair of sides."""
    options = dict(rule_options)
    illegal_move = options.pop("illegal_move", "raise")
    one_of("illegal_move", illegal_move, ("raise", "replace"))
    rules = Rules.from_options(**options)
    pairs = range(whole_number("deals", deals, 1, MAX_DEALS))
    seed = whole_number("seed", seed, 0)
    matches = []
    for a, b in pairings:
        for player in (*a, *b):
            player.check(rules.ranks, open_hands=True)
        if options.get("recall", a[0].recall) != a[0].recall:
            raise InvalidInputError(
                f"recall={rules.recall!r} cannot be set in a match, which shows each agent the recall that "
                f"it declares. {a[0].label} has recall={a[0].recall!r}"
            )
        matches.append(Match((a[0], b[0], a[1], b[1]), pairs, seed, rules, illegal_move=illegal_move))
    return matches


def methods_of(arguments: Sequence[Groups], fixed_names: bool = False) -> list[tuple[str, list[Player]]]:
    """Each group's name and players. A list or a dict that is the only argument holds the groups.

    With `fixed_names`, `champion` is entered as `champion-v3`, since it will mean another network one day.
    """
    given: Any = arguments[0] if len(arguments) == 1 and _is_collection(arguments[0]) else arguments
    if isinstance(given, Mapping):
        named = list(given.items())
    else:  # the standard partners are no method's seeds
        named = [(one, one) for group in given for one in (PARTNERS if group == SUITE else [group])]
    if not named:
        raise AgentError("name at least one agent")
    groups = [[_player(agent, fixed_names) for agent in _agents_in(group)] for _, group in named]

    counts = Counter(player.name for group in groups for player in group)
    number = 0
    for group in groups:
        for place, player in enumerate(group):
            number += 1
            if player.spec is None and counts[player.name] > 1:  # objects of one class
                group[place] = replace(player, name=f"{player.name} #{number}")
        check_distinct(group)
    return [(_method_name(name, group), group) for (name, _), group in zip(named, groups, strict=True)]


def players_of(arguments: Sequence[Groups], fixed_names: bool = False) -> list[Player]:
    """The players of all the groups, for a measurement that has no use for methods."""
    players = [player for _, group in methods_of(arguments, fixed_names) for player in group]
    check_distinct(players)
    return players


def check_distinct(players: Iterable[Player]) -> None:
    """Raise if a name comes twice."""
    for name, count in Counter(player.label for player in players).items():
        if count > 1:
            raise AgentError(f"{name} is entered twice")


def training_of(player: Player) -> Metadata:
    """The config, cost, curve and history of the player's checkpoint. For other agents they are empty."""
    return player.spec.checkpoint.metadata if player.spec and player.spec.checkpoint else Metadata(options={})


def trained_under(player: Player) -> dict[str, Any]:
    """The rule options that mattered in a run's training. A shipped network, like a rule player, has none."""
    checkpoint = player.spec.checkpoint if player.spec else None
    if checkpoint is None or checkpoint.name in BUILT_IN or not checkpoint.metadata.config:
        return {}
    stored = checkpoint.metadata.config.get("rules", {})
    rules = Rules(**{name: stored[name] for name in GAME_OPTIONS if name in stored})
    ignored = _SCORING_OPTIONS if rules.episode == "deal" else ()
    return {name: getattr(rules, name) for name in GAME_OPTIONS if name not in ignored}


def shared_rule_options(players: Iterable[Player], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given rule options, and for the others those that all the runs were trained under."""
    runs = [(player, trained_under(player)) for player in players]
    options = dict(given)
    disputes = []
    for name in GAME_OPTIONS:
        if name in given or (name in _SCORING_OPTIONS and options.get("episode") == "deal"):
            continue
        holders = {trained[name]: player for player, trained in reversed(runs) if name in trained}
        if len(holders) > 1:
            cases = " and ".join(f"{player.label} with {name}={value}" for value, player in holders.items())
            disputes.append(f"{cases}, so give {name} (--{name.replace('_', '-')})")
        elif holders:
            options[name] = next(iter(holders))
    if disputes:
        raise InvalidInputError(f"the runs were trained under different rules: {'; '.join(disputes)}")
    return options


def differing_rules(player: Player, rules: Rules) -> str:
    """The options of a run's training that differ from these rules, as in `trump=NT`."""
    trained = trained_under(player)
    return ", ".join(f"{name}={value}" for name, value in trained.items() if value != getattr(rules, name))


def doubts_about(method: str, players: Sequence[Player], rules: Rules) -> list[str]:
    """What would mislead a reader who took the players for independent seeds of a method for these rules."""
    doubts = []
    runs = [training for training in map(training_of, players) if training.config]
    if len({run.seed for run in runs}) < len(runs):
        doubts.append("some runs have the same seed, so they are not independent")
    lengths = [run.progress.deals for run in runs]
    if runs and min(lengths) < 0.9 * max(lengths):
        doubts.append(f"its runs trained for {min(lengths):,} to {max(lengths):,} deals")
    for player in players:
        other_packs = [f"ranks={size}" for size in training_of(player).history.ranks if size != rules.ranks]
        if others := differing_rules(player, rules) or ", ".join(other_packs):
            doubts.append(f"it trained with {others}, and is measured under other rules")
    return [f"{method}: {doubt}." for doubt in dict.fromkeys(doubts)]


def _is_collection(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | Agent)


def _method_name(given: object, players: list[Player]) -> str:
    if isinstance(given, Agent | Player) or _is_collection(given):
        return ", ".join(player.label for player in players)
    return printable(str(given))


def _player(agent: AgentLike, fixed_name: bool) -> Player:
    return Player.of(Spec.parse(agent) if fixed_name and isinstance(agent, str | os.PathLike) else agent)


def _agents_in(group: Any) -> list[AgentLike]:
    """The agents of a list, of a pattern, or of names with commas between them."""
    agents: list[AgentLike]
    if _is_collection(group):
        agents = [agent for part in group for agent in _agents_in(part)]
    elif not isinstance(group, str | os.PathLike) or existing_path(parse_name(os.fspath(group)).source):
        agents = [group]
    else:
        names = filter(None, map(str.strip, _NAME.findall(os.fspath(group))))
        agents = [agent for name in names for agent in _matching(name)]
    if not agents:
        raise AgentError("a group needs at least one agent")
    return agents


def _matching(text: str) -> list[str]:
    """The agents that a pattern finds, each with the pattern's settings. Other files are passed over."""
    if text == SUITE:
        return list(PARTNERS)
    pattern = parse_name(text).source
    if glob.escape(pattern) == pattern or _FAMILY.match(pattern) or existing_path(pattern):
        return [text]
    found = sorted(glob.glob(str(user_path(pattern))))  # noqa: PTH207 (pathlib takes no absolute pattern)
    names = [name for name in found if Path(name).is_dir() or name.lower().endswith(_AGENT_FILES)]
    if not names:
        raise AgentError(f"no run folder or saved agent matches {pattern!r}")
    return [name + text.removeprefix(pattern) for name in names]
