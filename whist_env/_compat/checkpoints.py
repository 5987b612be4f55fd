"""Checkpoints, configs and SB3 zips of earlier releases, in the form that this release reads."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from whist_env.networks.metadata import (
    SUIT_NETWORK,
    SUITS,
    TRAINER,
    WEIGHTS,
    Arrays,
    Metadata,
    SearchDefaults,
    Shape,
)
from whist_env.rules import Rules

JAX_RECIPE = "jax-recipe-1"
# The files that held one network and nothing else, by the `format` in their header.
BARE_FORMATS = {"whist-suit-network": SUIT_NETWORK, "whist-jax-recipe": JAX_RECIPE}

_MOVED_MODULES = {
    "whist_env.learners.sb3": "whist_env.envs.sb3_policies",
    "whist_env.learners": "whist_env._compat.suit_network",
    "whist_env.networks.legacy": "whist_env._compat.suit_network",
    "whist_env.networks.recurrent": "whist_env.networks.suits",
    "whist_env.networks.weights": "whist_env.networks.modules",
}

# Before format 3, a copy of champion-v3 said nothing of its search defaults or its end-of-game network.
_CHAMPION_V3 = "14f8ef1dbee8afe424974bcda465a70f5137f7e6857cd82841b2276bcb6dbf15"
_CHAMPION_V3_SEARCH = SearchDefaults(budget=3000, start=1, weight=50.0, horizon=3)

_SUITS_1_TABLE_SIZE, _SUITS_2_TABLE_SIZE = 26, 64


def moved_module(module: str) -> str:
    """Where to find a class that a pickle in an SB3 zip names by the module that defined it at the time."""
    return next((new for old, new in _MOVED_MODULES.items() if module.startswith(old)), module)


def upgrade_metadata(stored: Mapping[str, Any]) -> Metadata:
    """The contents of a `checkpoint.json` of any version. `format_version` and `config` stay as stored."""
    if stored["format_version"] >= 3:
        return Metadata.model_validate(stored)
    metadata = Metadata.model_validate({"options": stored.get("shape"), **stored})  # version 1's name
    if metadata.architecture == "suits-1":
        metadata.architecture, metadata.format_version = SUITS, 1
    if config := metadata.config:  # versions 1 and 2 left it to the config to say how a network plays
        rules = [Rules.from_options(**each) for each in (config.get("rules", {}), *config.get("mix", ()))]
        seating = config.get("seating", {})
        kinds = ["partners", "opponents", *(["strangers"] if seating.get("stranger_share") else [])]
        has_critic = TRAINER in metadata.files and not config.get("ppo", {}).get("blind_critic")
        metadata = metadata.trained_under(
            rules,
            [str(name) for kind in kinds for name in seating.get(kind, ())],
            Shape(**config.get("critic", {})) if has_critic else None,
        )
    if WEIGHTS in metadata.files and metadata.files[WEIGHTS].sha256 == _CHAMPION_V3:
        metadata.play = metadata.play.model_copy(update={"search": _CHAMPION_V3_SEARCH})
        metadata.game_network = True
    return metadata


def upgrade_arrays(metadata: Metadata, arrays: Arrays) -> Arrays:
    """Version 1 held the architecture `suits-1`. The inputs that `suits-2` added get weights of 0."""
    if metadata.format_version > 1:
        return arrays
    places = [_SUITS_1_TABLE_SIZE] * (_SUITS_2_TABLE_SIZE - _SUITS_1_TABLE_SIZE)
    return {
        name: np.insert(array, places, 0, axis=1)
        if "table_in.weight" in name and array.ndim == 2 and array.shape[1] >= _SUITS_1_TABLE_SIZE
        else array
        for name, array in arrays.items()
    }


def bare_metadata(header: Mapping[str, str]) -> Metadata:
    """The metadata of a file in one of `BARE_FORMATS`, whose header has a version and perhaps a width."""
    if header.get("version") != "1":
        raise ValueError(f"its version is {header.get('version')}, and the only one is 1")
    architecture = BARE_FORMATS[header["format"]]
    options = {"width": int(header.get("width", ""))} if architecture == SUIT_NETWORK else {}
    return Metadata(architecture=architecture, options=options)


def upgrade_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """A training config, from a TOML file or a run, without the settings that no longer exist."""

    def without(values: Any, *keys: str) -> Any:
        return (
            {key: values[key] for key in values if key not in keys} if isinstance(values, Mapping) else values
        )

    upgraded: dict[str, Any] = without(config, "overlap", "cuda_graphs")
    if "rules" in config:
        upgraded["rules"] = without(config["rules"], "illegal_move")
    if isinstance(config.get("mix"), list):
        upgraded["mix"] = [without(rules, "illegal_move") for rules in config["mix"]]
    return upgraded


def inherited_rules(config: Mapping[str, Any]) -> dict[str, Any]:
    """The rules of a run that `--init` takes over. A target of 100 points used to mark its single deals."""
    rules = dict(config.get("rules", {}))
    if rules.get("episode", "deal") == "deal" and rules.get("points_to_win") == 100:
        del rules["points_to_win"]
    return rules
