"""Making a run's config from a TOML file, a checkpoint and `KEY=VALUE` settings."""

import os
import re
import tomllib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from whist_env._compat.checkpoints import inherited_rules, upgrade_config
from whist_env._support.checks import nests_deeper, suggestion
from whist_env._support.files import CONFIGS, decode_text, user_path
from whist_env.agents.spec import Spec
from whist_env.errors import CheckpointError
from whist_env.networks.checkpoint import Checkpoint, read_checkpoint, read_metadata
from whist_env.networks.metadata import RECURRENT, SUIT_NETWORK, Shape
from whist_env.networks.names import parse_name
from whist_training.config import BUDGETS, CONFIG_VERSION, NO_RECURRENCE, Config, ConfigError, takes_sizes

# A `Config`, the name of a shipped config, or a TOML file.
ConfigSource: TypeAlias = Config | str | os.PathLike[str]
Values: TypeAlias = Mapping[str, Any]  # some of a config's keys, nested by section

DEFAULT, TUNING = "quick", "tune"

_MAX_BYTES, _MAX_DEPTH = 100_000, 16  # the longest shipped config has 1,500 bytes and 3 levels
_GROUPED_DIGITS = re.compile(r"\d{1,3}(,\d{3})+")
# tomllib takes quadratic time and memory over the parts of a dotted key, so those are counted first.
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{4 * _MAX_DEPTH}}}"""
)
_CONSTANTS = {"True": True, "False": False, "None": None}


def load_config(
    name_or_file: str | os.PathLike[str] = DEFAULT, settings: Sequence[str] = (), *, trust: bool = False
) -> Config:
    """Read the config of a new run.

    If it has `init`, what it leaves out comes from that checkpoint and from the config `tune`, which also
    takes the place of `quick`.

    Args:
        name_or_file: The name of a shipped config, or a TOML file.
        settings: Changes to it, such as `"ppo.clip=0.1"`.
        trust: Whether `init` may name classes that training will import.

    Returns:
        The checked config.
    """
    file, changes = _find(name_or_file), _parse_settings(settings)
    values, source = _read(file), str(file)
    named = _merged(values, changes)
    if isinstance(init := named.get("init"), str):
        if name_or_file == DEFAULT:
            values, source = {}, f"the config of {init}"
        values = _merged(_inherited(init, trust, named), values)
    config = make_config(values, settings, source)
    for part in ("network", "critic"):
        sizes = sorted(Shape.model_fields.keys() & changes.get(part, {}))
        if sizes and getattr(config, part).architecture in (*config.imports.values(), SUIT_NETWORK):
            warnings.warn(
                f"{part}.{sizes[0]} sizes only the built-in networks: use {part}.options", stacklevel=2
            )
    return config


def resumed_config(
    folder: Path, given: ConfigSource | None = None, settings: Sequence[str] = (), trust: bool = False
) -> Config:
    """Read the config that a run was saved with, and change only the keys that the caller names.

    Args:
        folder: The run folder.
        given: A config whose own keys replace the stored ones.
        settings: Further changes, such as `"minutes=60"`.
        trust: Whether the run may name code that training will import. What the caller names needs none.

    Returns:
        The checked config.
    """
    stored, source = read_metadata(folder).config, f"the config of {folder}"
    values: Values = {}
    if isinstance(given, Config):
        values = given.model_dump(exclude_unset=True)
    elif given and not (given == DEFAULT and stored.get("init")):  # `tune` has taken the place of `quick`
        values, source = _read(_find(given)), f"{source} and {given}"
    config = make_config(_merged(stored, values), settings, source)

    named = _merged(values, _parse_settings(settings))
    if not trust and not _trusts_itself(named.get("init")):
        for key, name in code_named(config):
            if not _has_key(named, key):
                raise _untrusted(folder, key, name)
    return config


def make_config(values: Values, settings: Sequence[str] = (), source: str = "config") -> Config:
    """A checked config from nested values and settings. A budget among the settings replaces the old one."""
    if isinstance(version := values.get("format_version"), int) and version > CONFIG_VERSION:
        raise ConfigError(
            f"{source} has format_version {version}, newer than this release's: upgrade whist-env"
        )
    values = _merged(upgrade_config(values), _parse_settings(settings))
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        if settings:
            source = f"{source} with {' '.join(map(_shortened, settings))}"
        raise ConfigError(f"{source}: {'; '.join(map(_explain, error.errors()[:5]))}") from None


def config_fields(model: type[BaseModel] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting, by its dotted key."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from config_fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def flattened(config: Config) -> dict[str, Any]:
    """Every setting's value, by its dotted key."""
    flat: dict[str, Any] = {}
    for name, value in config.model_dump().items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": value[key] for key in value}
        else:
            flat[name] = value
    return flat


def code_named(config: Config) -> list[tuple[str, str]]:
    """Each key whose value runs code when training loads it, with that value."""
    agents = [
        (f"seating.{kind}", name)
        for kind in ("opponents", "partners", "strangers")
        for name in getattr(config.seating, kind)
        if name in config.seating.agents and _needs_trust(name)
    ]
    return [*config.imports.items(), *agents]


def read_init(init: str) -> tuple[Checkpoint, str | None]:
    """The checkpoint that the setting `init` names, and the aim that it gives, if any."""
    name, settings = parse_name(init, allowed=("aim", "trust"))
    try:
        return read_checkpoint(name), settings.get("aim")
    except CheckpointError as error:
        raise ConfigError(
            f"init needs a shipped network such as champion, or a checkpoint: {error}"
        ) from None


def _inherited(init: str, trust: bool, named: Values) -> dict[str, Any]:
    """The config `tune`, with the networks and the rules of a checkpoint."""
    whole, aim = read_init(init)
    checkpoint = whole.for_aim(aim)
    metadata, trust = checkpoint.metadata, trust or _trusts_itself(init)
    if ":" in metadata.architecture and not (trust or _has_key(named, "network.architecture")):
        raise _untrusted(init, "network.architecture", metadata.architecture)
    if metadata.architecture == RECURRENT:
        raise ConfigError(NO_RECURRENCE.format(init))
    options = metadata.options if takes_sizes(metadata.architecture) else {"options": metadata.options}
    rules = {"ranks": metadata.play.ranks, "recall": metadata.play.recall}
    values = _read(_find(TUNING)) | {
        "network": {**options, "architecture": metadata.architecture},
        "rules": rules | inherited_rules(metadata.config),
    }
    if checkpoint.critic and isinstance(critic := metadata.config.get("critic"), dict):
        # A user's critic is imported only with trust. Otherwise the run starts a built-in one.
        is_kept = trust and not _has_key(named, "critic.architecture")
        values["critic"] = {
            key: value for key, value in critic.items() if is_kept or key in Shape.model_fields
        }
    return values


def _needs_trust(agent: str) -> bool:
    """Whether seating this agent runs a user's code, or sends an API key to a server. Nothing is imported."""
    spec = Spec.parse(agent)
    return spec.runs_code or spec.name.startswith("llm:")


def _trusts_itself(init: str | None) -> bool:
    """Whether the caller has written `trust=true` after the name of a checkpoint."""
    return parse_name(init or "").settings.get("trust") is True


def _has_key(values: Values, key: str) -> bool:
    section, name = key.split(".")
    return isinstance(values.get(section), dict) and name in values[section]


def _untrusted(source: object, key: str, name: str) -> CheckpointError:
    what = f"the class {name}" if key.endswith("architecture") else name
    return CheckpointError(
        f"{source} has {what} as its {key}. Loading that runs its code. "
        "If you trust it, add --trust (in Python, trust=True)"
    )


def _find(name_or_file: str | os.PathLike[str]) -> Path:
    name, shipped = os.fspath(name_or_file), {file.stem: file for file in CONFIGS.glob("*.toml")}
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
        data = stream.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise ConfigError(f"{file} is larger than {_MAX_BYTES:,} bytes, which is the limit for a config")
    try:
        return _parse_toml(decode_text(data), file)
    except ConfigError:
        raise
    except ValueError as error:
        raise ConfigError(f"{file} is not valid TOML: {error}") from None


def _parse_toml(text: str, source: object) -> dict[str, Any]:
    """Parse TOML. Text that is nested too deeply is refused with an error that names `source`."""
    if not _LONG_KEY.search(text):
        with suppress(RecursionError):
            values = tomllib.loads(text)
            if not nests_deeper(values, _MAX_DEPTH):
                return values
    raise ConfigError(f"{source} is nested more than {_MAX_DEPTH} levels deep, which is the limit")


def _parse_settings(settings: Sequence[str]) -> dict[str, Any]:
    """Turn settings such as `ppo.clip=0.1` into nested values."""
    if isinstance(settings, str | Mapping):
        raise ConfigError(f"settings are a list of KEY=VALUE, as in ['ppo.clip=0.1'], not {settings!r}")
    changes: dict[str, Any] = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals or not key:
            raise ConfigError(f"a setting is KEY=VALUE, as in ppo.clip=0.1, not {_shortened(setting)!r}")
        value = _parse_value(key, text)
        for part in reversed(key.split(".")):
            value = {part: value}
        changes = _overlaid(changes, value)
    return changes


def _parse_value(key: str, text: str) -> Any:
    """A TOML value, or else the text itself, which the config converts to the type of its key."""
    source, is_option = f"the setting {_shortened(key)}", "options" in key.split(".")
    if len(key) + len(text) >= _MAX_BYTES or key.count(".") >= _MAX_DEPTH:
        raise ConfigError(f"{source} exceeds the limit of {_MAX_BYTES:,} characters or {_MAX_DEPTH} levels")
    if key == "init" and not text.startswith(("'", '"')):  # a folder may be named like a number
        return text
    if _GROUPED_DIGITS.fullmatch(text) and not is_option:
        text = text.replace(",", "")
    try:
        return _parse_toml(f"value = {text}", source)["value"]
    except ConfigError:
        raise
    except ValueError as error:
        # A user's class declares no types, so a list that was taken for text would reach it as text.
        if is_option and text.startswith(("(", "[", "{")):
            raise ConfigError(
                f"{source} is not valid TOML, such as [3, 4] or {{bias = false}}: {error}"
            ) from None
    if is_option:
        with suppress(ValueError):
            return float(text)
    return _CONSTANTS.get(text, text)


def _merged(values: Values, changes: Values) -> dict[str, Any]:
    """`values` with `changes` on top, section by section. A budget among the changes replaces the old one."""
    if changes.keys() & BUDGETS:
        values = {key: value for key, value in values.items() if key not in BUDGETS}
    return _overlaid(values, changes)


def _overlaid(values: Values, changes: Values) -> dict[str, Any]:
    result = dict(values)
    for key, change in changes.items():
        are_sections = isinstance(change, dict) and isinstance(result.get(key), dict)
        result[key] = _overlaid(result[key], change) if are_sections else change
    return result


def _explain(fault: Any) -> str:
    """One of pydantic's errors, in a phrase."""
    key = _shortened(".".join(map(str, fault["loc"])))
    if fault["type"] == "extra_forbidden":
        keys = [known for known, _ in config_fields()]
        if same_name := [known for known in keys if known.rpartition(".")[2] == fault["loc"][-1]]:
            return f"unknown key {key!r}. Did you mean {same_name[0]!r}?"
        return f"unknown key {key!r}.{suggestion(key, [*keys, *Config.model_fields])}"
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    if fault["type"] == "model_type":
        return f"{key} is a section, not a value"
    expected = fault["msg"].lower().partition(", unable to parse")[0]
    return f"{key}: {expected}, not {_shortened(repr(fault['input']))}"


def _shortened(text: str) -> str:
    """The start of a text that may be too long to quote in a message."""
    return text if len(text) <= 200 else f"{text[:200]}..."
