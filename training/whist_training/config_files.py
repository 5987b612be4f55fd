"""Making a run's config from a TOML file, a checkpoint and `KEY=VALUE` settings."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from whist_env._support.bundled import CONFIGS
from whist_env._support.checks import suggestion
from whist_env._support.files import decode_text, user_path
from whist_env._support.settings import split_settings
from whist_env.errors import CheckpointError
from whist_env.networks import migrations
from whist_env.networks.checkpoint import Checkpoint, read_checkpoint, read_metadata
from whist_env.networks.metadata import Shape
from whist_env.networks.protocol import ARCHITECTURES, RECURRENT, SUIT_NETWORK
from whist_training.config import CONFIG_VERSION, NO_RECURRENCE, Config
from whist_training.fixed_agents import needs_trust, takes_aim
from whist_training.settings import (
    MAX_BYTES,
    ConfigError,
    merged,
    parse_settings,
    parse_toml,
    shortened,
    typed,
)

DEFAULT, TUNING = "quick", "tune"


def load_config(
    name_or_file: str | os.PathLike[str] = DEFAULT, settings: Sequence[str] = (), *, trust: bool = False
) -> Config:
    """Read a config.

    If it has `init`, what it leaves out comes from that checkpoint and from the config `tune`, which also
    takes the place of `quick`.

    Args:
        name_or_file: The name of a shipped config, or a TOML file.
        settings: Changes to it, such as `"ppo.clip=0.1"`.
        trust: Whether `init` may name classes that training will import.

    Returns:
        The checked config.
    """
    file, changes = _find(os.fspath(name_or_file)), parse_settings(settings)
    values = _read(file)
    given, source = merged(values, changes), str(file)
    if isinstance(init := given.get("init"), str):
        values = merged(_inherited(init, trust, given), {} if name_or_file == DEFAULT else values)
        source = f"the config of {init}" if name_or_file == DEFAULT else source
    config = make_config(values, settings, source)
    for part in ("network", "critic"):
        sizes = sorted(Shape.model_fields.keys() & changes.get(part, {}))
        if sizes and getattr(config, part).architecture in (*config.imports.values(), SUIT_NETWORK):
            warnings.warn(
                f"{part}.{sizes[0]} sizes only the built-in networks: use {part}.options", stacklevel=2
            )
    return config


def stored_config(
    folder: str | os.PathLike[str], settings: Sequence[str] = (), trust: bool = False
) -> Config:
    """Read the config that a run was saved with.

    Args:
        folder: The run folder.
        settings: Changes to the config, such as `"minutes=60"`.
        trust: Whether the run may name code that training will import. What `settings` name needs none.

    Returns:
        The checked config.
    """
    stored, source = read_metadata(user_path(folder)).config, f"the config of {folder}"
    config, changes = make_config(stored, settings, source), parse_settings(settings)
    trust = trust or split_settings(changes.get("init") or "")[1].get("trust") is True
    for key, name in [] if trust else code_named(config):
        if not _sets(changes, key):
            raise _untrusted(folder, key, name)
    # A name that the settings replace may no longer exist.
    former = migrations.with_former_players(
        stored, lambda name: name in config.seating.agents and takes_aim(name, trust)
    )
    return make_config(former, settings, source)


def code_named(config: Config) -> list[tuple[str, str]]:
    """Each key whose value runs code when training loads it, with that value."""
    agents = [
        (f"seating.{kind}", name)
        for kind in ("opponents", "partners", "strangers")
        for name in getattr(config.seating, kind)
        if name in config.seating.agents and needs_trust(name)
    ]
    return [*config.imports.items(), *agents]


def make_config(values: Mapping[str, Any], settings: Sequence[str] = (), source: str = "config") -> Config:
    """A checked config from nested values and settings. A budget among the settings replaces the old one."""
    if isinstance(version := values.get("format_version"), int) and version > CONFIG_VERSION:
        raise ConfigError(
            f"{source} has format_version {version}, newer than this release's: upgrade whist-env"
        )
    values = merged(migrations.upgrade_config(values), parse_settings(settings))
    try:
        return Config.model_validate(typed(values, Config))
    except ValidationError as error:
        where = f"{source} with {' '.join(map(shortened, settings))}" if settings else source
        raise ConfigError(f"{where}: {'; '.join(map(_explain, error.errors()[:5]))}") from None


def config_fields(model: type[BaseModel] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting, by its dotted key."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from config_fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def read_init(init: str) -> tuple[Checkpoint, str | None]:
    """The checkpoint that the setting `init` names, and the aim that it gives, if any."""
    name, settings = split_settings(init)
    if unknown := sorted(settings.keys() - {"aim", "trust"}):
        raise ConfigError(f"init takes the settings aim and trust, but not {unknown[0]}")
    try:
        return read_checkpoint(name), settings.get("aim")
    except CheckpointError as error:
        raise ConfigError(
            f"init needs a shipped network such as champion, or a checkpoint: {error}"
        ) from None


def _inherited(init: str, trust: bool, given: Mapping[str, Any]) -> dict[str, Any]:
    """The config `tune`, with the networks and the rules of a checkpoint."""
    whole, aim = read_init(init)
    checkpoint = whole.for_aim(aim)
    metadata, trust = checkpoint.metadata, trust or split_settings(init)[1].get("trust") is True
    if ":" in metadata.architecture and not (trust or _sets(given, "network.architecture")):
        raise _untrusted(init, "network.architecture", metadata.architecture)
    if metadata.architecture == RECURRENT:
        raise ConfigError(NO_RECURRENCE.format(init))
    takes_sizes = metadata.architecture in ARCHITECTURES and metadata.architecture != SUIT_NETWORK
    options = metadata.options if takes_sizes else {"options": metadata.options}
    rules = {"ranks": metadata.play.ranks, "recall": metadata.play.recall}
    values = _read(_find(TUNING)) | {
        "network": {**options, "architecture": metadata.architecture},
        "rules": rules | migrations.inherited_rules(metadata.config),
    }
    if checkpoint.critic and isinstance(critic := metadata.config.get("critic"), dict):
        # A user's critic is imported only with trust. Otherwise the run starts a built-in one.
        is_kept = trust and not _sets(given, "critic.architecture")
        values["critic"] = {
            key: value for key, value in critic.items() if is_kept or key in Shape.model_fields
        }
    return values


def _sets(values: Mapping[str, Any], key: str) -> bool:
    section, name = key.split(".")
    return isinstance(values.get(section), dict) and name in values[section]


def _untrusted(source: object, key: str, name: str) -> CheckpointError:
    what = f"the class {name}" if key.endswith("architecture") else name
    return CheckpointError(
        f"{source} has {what} as its {key}. Loading that runs its code. "
        "If you trust it, add --trust (in Python, trust=True)"
    )


def _find(name: str) -> Path:
    shipped = {file.stem: file for file in CONFIGS.glob("*.toml")}
    if name in shipped:
        return shipped[name]
    if user_path(name).is_file():
        return user_path(name)
    raise ConfigError(
        f"no config or file is named {name!r}.{suggestion(name, shipped)} "
        f"The shipped configs are: {', '.join(sorted(shipped))}"
    )


def _read(file: Path) -> dict[str, Any]:
    with file.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{file} is larger than {MAX_BYTES:,} bytes, which is the limit for a config")
    try:
        return parse_toml(decode_text(data), file)
    except ConfigError:
        raise
    except ValueError as error:
        raise ConfigError(f"{file} is not valid TOML: {error}") from None


def _explain(fault: Any) -> str:
    key = shortened(".".join(map(str, fault["loc"])))
    if fault["type"] == "extra_forbidden":
        keys = [known for known, _ in config_fields()]
        same_name = [known for known in keys if known.rpartition(".")[2] == fault["loc"][-1]]
        hint = (
            f" Did you mean {same_name[0]!r}?"
            if same_name
            else suggestion(key, [*keys, *Config.model_fields])
        )
        return f"unknown key {key!r}.{hint}"
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    if fault["type"] == "model_type":
        return f"{key} is a section, not a value"
    return f"{key}: {fault['msg'].lower()}, not {shortened(repr(fault['input']))}"
