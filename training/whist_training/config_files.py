"""Reading a config from TOML and from `key=value` settings."""

import ast
import os
import re
import tomllib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, cast, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from whist_env._support.bundled import CONFIGS
from whist_env._support.checks import suggestion
from whist_env._support.files import decode_text, user_path
from whist_env.agents.loading import checkpoint_path, split_settings
from whist_env.errors import InvalidInputError
from whist_env.networks.aims import checkpoint_for
from whist_env.networks.checkpoint import TRAINER, Shape, read_metadata
from whist_env.networks.protocol import SUITS, TRANSFORMER
from whist_env.networks.weights import need_trust, read_arrays
from whist_training.config import BUDGETS, CONFIG_VERSION, Config

DEFAULT, TUNING = "quick", "tune"

_GROUPED_DIGITS = re.compile(r"\d{1,3}(,\d{3})+")
_BETWEEN_NAMES = re.compile(r",(?!\s*\w+=)")  # a comma before `key=` starts an agent's setting
_HOW_TO_TRUST = "add --trust (in Python, trust=True)"


class ConfigError(InvalidInputError):
    """A config cannot be found, read or used."""


def load_config(
    name_or_file: str | os.PathLike[str] = DEFAULT, settings: Sequence[str] = (), *, trust: bool = False
) -> Config:
    """A shipped config or a TOML file, changed by settings such as `ppo.clip=0.1`.

    With `init`, what they leave out comes from that checkpoint and from the config `tune`, which also takes
    the place of `quick`. A checkpoint of a user's own architecture needs `trust`.
    """
    file = _find(os.fspath(name_or_file))
    values = _read(file)
    given = _with_settings(values, settings)
    if isinstance(init := given.get("init"), str):
        values = {} if name_or_file == DEFAULT else values
        values = _merged(_start_from(init, trust or _names_architecture(given), "rules" in given), values)
    config = make_config(values, settings, str(file))
    sizes = [
        key for key, _ in map(_parse_setting, settings) if key.removeprefix("network.") in Shape.model_fields
    ]
    if sizes and config.network.architecture not in (SUITS, TRANSFORMER):
        warnings.warn(f"{sizes[0]} sizes only the built-in networks: use network.options", stacklevel=2)
    return config


def stored_config(
    folder: str | os.PathLike[str], settings: Sequence[str] = (), trust: bool = False
) -> Config:
    """The config that a run was saved with, changed by `settings`."""
    config = make_config(read_metadata(folder).config, settings, f"the config of {folder}")
    given = _with_settings({}, settings)
    trusted = trust or _names_architecture(given) or split_settings(given.get("init") or "")[1].get("trust")
    need_trust(config.network.architecture, folder, trusted is True, _HOW_TO_TRUST)
    return config


def make_config(values: Mapping[str, Any], settings: Sequence[str] = (), source: str = "config") -> Config:
    """A checked config from nested values and settings. A budget among the settings replaces the old one."""
    if isinstance(version := values.get("format_version"), int) and version > CONFIG_VERSION:
        raise ConfigError(
            f"{source} has format_version {version}, newer than this release's: upgrade whist-env"
        )
    try:
        return Config.model_validate(_typed(_with_settings(values, settings), Config))
    except ValidationError as error:
        where = f"{source} with {' '.join(settings)}" if settings else source
        raise ConfigError(f"{where}: {'; '.join(map(_explain, error.errors()))}") from None


def config_fields(model: type[BaseModel] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting, by its dotted key."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from config_fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def init_path(init: str) -> Path:
    """The checkpoint that the setting `init` names."""
    name, settings = split_settings(init)
    if unknown := sorted(settings.keys() - {"aim", "trust"}):
        raise ConfigError(f"init takes the settings aim and trust, but not {unknown[0]}")
    if (path := checkpoint_path(name)) is None:
        raise ConfigError(f"init needs a shipped network such as champion, or a checkpoint, not {name!r}")
    return checkpoint_for(path, init_aim(init))


def init_aim(init: str) -> str:
    """The aim whose play a run starts from."""
    return str(split_settings(init)[1].get("aim", "tricks"))


def _start_from(init: str, trust: bool, has_rules: bool) -> dict[str, Any]:
    metadata, _ = read_arrays(init_path(init))
    trust = trust or split_settings(init)[1].get("trust") is True
    need_trust(metadata.architecture, init, trust, _HOW_TO_TRUST)
    sizes = (
        metadata.options if metadata.architecture in (SUITS, TRANSFORMER) else {"options": metadata.options}
    )
    values = _read(_find(TUNING)) | {"network": {"architecture": metadata.architecture, **sizes}}
    values |= {} if has_rules else {"rules": metadata.config.get("rules", {})}
    return values | ({"critic": metadata.config.get("critic", {})} if TRAINER in metadata.files else {})


def _names_architecture(values: Mapping[str, Any]) -> bool:
    """Whether the user, and not a stored file, chooses the class that will be imported."""
    return isinstance(network := values.get("network"), dict) and "architecture" in network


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
    try:
        return tomllib.loads(decode_text(file.read_bytes()))
    except (InvalidInputError, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"{file} is not valid TOML: {error}") from None


def _merged(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`values` with `changes` on top, section by section. A budget among them replaces the old one."""
    merged = {
        key: value for key, value in values.items() if key not in BUDGETS or not changes.keys() & BUDGETS
    }
    for key, change in changes.items():
        both = isinstance(change, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], change) if both else change
    return merged


def _with_settings(values: Mapping[str, Any], settings: Sequence[str]) -> dict[str, Any]:
    if isinstance(settings, str | Mapping):
        raise ConfigError(f"settings are a list of KEY=VALUE, as in ['ppo.clip=0.1'], not {settings!r}")
    changes: dict[str, Any] = {}
    for key, value in map(_parse_setting, settings):
        *sections, name = key.split(".")
        section = changes
        for part in sections:
            if not isinstance(section := section.setdefault(part, {}), dict):
                raise ConfigError(f"cannot set {key}: {part} is not a section")
        section[name] = value
    return _merged(values, changes)


def _parse_setting(setting: str) -> tuple[str, Any]:
    """The value is TOML, or else Python's spelling, or else text whose quotes the shell has eaten."""
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not equals or not key:
        raise ConfigError(f"a setting is KEY=VALUE, as in ppo.clip=0.1, not {setting!r}")
    if key == "init" and not text.startswith(("'", '"')):  # a folder may be named like a number
        return key, text
    if _GROUPED_DIGITS.fullmatch(text) and not key.startswith("network.options."):
        return key, int(text.replace(",", ""))
    with suppress(tomllib.TOMLDecodeError):
        return key, tomllib.loads(f"value = {text}")["value"]
    with suppress(SyntaxError, TypeError, ValueError), warnings.catch_warnings(action="ignore"):
        return key, ast.literal_eval(text)
    return key, text


def _typed(values: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Values as people type them, in the form that each field takes. The model refuses what is left."""
    typed = dict(values)
    for name in values.keys() & model.model_fields.keys():
        field, value = model.model_fields[name], values[name]
        kinds = get_args(field.annotation) or (field.annotation,)
        if isinstance(field.default, BaseModel):
            typed[name] = _typed(value, type(field.default)) if isinstance(value, dict) else value
        elif isinstance(value, str) and (name == "trump" or isinstance(field.default, list)):
            names = _names(value)
            typed[name] = names[0] if name == "trump" and len(names) == 1 else names
        elif isinstance(value, str) and get_origin(field.annotation) is Literal:
            typed[name] = value.lower()
        elif isinstance(value, tuple) and get_origin(field.annotation) is not dict:
            typed[name] = list(value)
        elif {bool, int, float} & set(kinds) and not isinstance(value, bool):
            with suppress(ValidationError):
                typed[name] = TypeAdapter(cast(Any, field.annotation)).validate_python(value)
    return typed


def _names(text: str) -> list[str]:
    if user_path(text).exists() and text:
        return [text]
    names = _BETWEEN_NAMES.split(text[1:-1] if text.startswith("[") and text.endswith("]") else text)
    return [name.strip() for name in names if name.strip()]


def _explain(fault: Any) -> str:
    key = ".".join(map(str, fault["loc"]))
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
    return f"{key}: {fault['msg'].lower()}, not {fault['input']!r}"
