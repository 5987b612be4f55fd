"""Reading a config from TOML and from `key=value` settings."""

import codecs
import copy
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from whist_env.bundled import CONFIGS
from whist_env.checks import suggestion
from whist_env.errors import InvalidInputError
from whist_training.config import BUDGETS, CONFIG_VERSION, Config


class ConfigError(InvalidInputError):
    """A config cannot be found, read or used."""


def load_config(name_or_file: str | os.PathLike[str] = "quick", settings: Sequence[str] = ()) -> Config:
    """A shipped config or a TOML file, changed by settings such as `ppo.clip=0.1`."""
    file = _find(os.fspath(name_or_file))
    try:
        data = file.read_bytes()
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # PowerShell's `>` writes it
        values = tomllib.loads(data.decode("utf-16" if is_utf16 else "utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ConfigError(f"{file} is not UTF-8 text (byte {error.start}): save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{file} is not valid TOML: {error}") from None
    return make_config(values, settings, str(file))


def make_config(values: Mapping[str, Any], settings: Sequence[str] = (), source: str = "config") -> Config:
    """A checked config from nested values and settings. A budget among the settings replaces the old one."""
    merged = copy.deepcopy(dict(values))
    if isinstance(version := merged.get("format_version"), int) and version > CONFIG_VERSION:
        raise ConfigError(
            f"{source} has format_version {version}, newer than this release's: upgrade whist-env"
        )
    parsed = [_parse_setting(setting) for setting in settings]
    if any(key in BUDGETS for key, _ in parsed):
        merged = {key: value for key, value in merged.items() if key not in BUDGETS}
    for key, value in parsed:
        _assign(merged, key, value)
    try:
        return Config.model_validate(merged)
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


def _find(name: str) -> Path:
    shipped = {file.stem: file for file in CONFIGS.glob("*.toml")}
    if name in shipped:
        return shipped[name]
    if Path(name).is_file():
        return Path(name)
    raise ConfigError(
        f"no config or file is named {name!r}.{suggestion(name, shipped)} "
        f"The shipped configs are: {', '.join(sorted(shipped))}"
    )


def _parse_setting(setting: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not equals or not key:
        raise ConfigError(f"a setting is KEY=VALUE, as in ppo.clip=0.1, not {setting!r}")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # the shell has eaten the quotes
    field = dict(config_fields()).get(key)
    if field and isinstance(field.default, list) and isinstance(value, str):
        value = [name.strip() for name in value[1:-1].split(",")] if value.startswith("[") else [value]
    return key, value


def _assign(values: dict[str, Any], key: str, value: Any) -> None:
    *sections, name = key.split(".")
    for section in sections:
        values = values.setdefault(section, {})
        if not isinstance(values, dict):
            raise ConfigError(f"cannot set {key}: {section} is not a section")
    values[name] = value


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
