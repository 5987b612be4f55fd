"""From TOML text and `KEY=VALUE` settings to nested values of the types that a config takes."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, cast, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError

from whist_env._support.files import user_path
from whist_env.errors import InvalidInputError
from whist_training.config import BUDGETS

MAX_BYTES, MAX_DEPTH = 100_000, 16  # the longest shipped config has 1,500 bytes and 3 levels

_GROUPED_DIGITS = re.compile(r"\d{1,3}(,\d{3})+")
_BETWEEN_NAMES = re.compile(r",(?!\s*\w+=)")  # a comma before `key=` starts an agent's setting
# tomllib takes quadratic time and memory over the parts of a dotted key, so those are counted first.
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{4 * MAX_DEPTH}}}"""
)
_CONSTANTS = {"True": True, "False": False, "None": None}


class ConfigError(InvalidInputError):
    """A config cannot be found, read or used."""


def parse_toml(text: str, source: object) -> dict[str, Any]:
    """Parse TOML. Text that is nested too deeply is refused with an error that names `source`."""
    with suppress(RecursionError):
        if not _LONG_KEY.search(text) and not _nests_deeper(values := tomllib.loads(text), MAX_DEPTH):
            return values
    raise ConfigError(f"{source} is nested more than {MAX_DEPTH} levels deep, which is the limit")


def parse_settings(settings: Sequence[str]) -> dict[str, Any]:
    """Turn settings such as `ppo.clip=0.1` into nested values."""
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
    return changes


def merged(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`values` with `changes` on top, section by section. A budget among the changes replaces the old one."""
    new_budget = changes.keys() & BUDGETS
    return _overlaid(
        {key: value for key, value in values.items() if not (new_budget and key in BUDGETS)}, changes
    )


def typed(values: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """Convert values as people type them to the type of each field. The model refuses what is left."""
    converted = dict(values)
    for name in values.keys() & model.model_fields.keys():
        field, value = model.model_fields[name], values[name]
        kinds = get_args(field.annotation) or (field.annotation,)
        if isinstance(field.default, BaseModel):
            converted[name] = typed(value, type(field.default)) if isinstance(value, dict) else value
        elif isinstance(value, str) and (name == "trump" or isinstance(field.default, list)):
            names = _names(value)
            converted[name] = names[0] if name == "trump" and len(names) == 1 else names
        elif isinstance(value, str) and get_origin(field.annotation) is Literal:
            converted[name] = value.lower()
        elif {bool, int, float} & set(kinds) and not isinstance(value, bool):
            with suppress(ValidationError):
                converted[name] = TypeAdapter(cast(Any, field.annotation)).validate_python(value)
    return converted


def shortened(text: str) -> str:
    """The start of a text that may be too long to quote in a message."""
    return text if len(text) <= 200 else f"{text[:200]}..."


def _parse_setting(setting: str) -> tuple[str, Any]:
    """The value is TOML, or else text, which `typed` converts once the key's type is known."""
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not equals or not key:
        raise ConfigError(f"a setting is KEY=VALUE, as in ppo.clip=0.1, not {shortened(setting)!r}")
    source, is_option = f"the setting {shortened(key)}", "options" in key.split(".")
    if len(setting) > MAX_BYTES or key.count(".") >= MAX_DEPTH:
        raise ConfigError(f"{source} exceeds the limit of {MAX_BYTES:,} characters or {MAX_DEPTH} levels")
    if key == "init" and not text.startswith(("'", '"')):  # a folder may be named like a number
        return key, text
    if _GROUPED_DIGITS.fullmatch(text) and not is_option:
        text = text.replace(",", "")
    try:
        return key, parse_toml(f"value = {text}", source)["value"]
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
            return key, float(text)
    return key, _CONSTANTS.get(text, text)


def _overlaid(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(values)
    for key, change in changes.items():
        both = isinstance(change, dict) and isinstance(result.get(key), dict)
        result[key] = _overlaid(result[key], change) if both else change
    return result


def _names(text: str) -> list[str]:
    if text and os.path.exists(user_path(text)):  # noqa: PTH110 (pathlib raises on a very long name)
        return [text]
    names = _BETWEEN_NAMES.split(text[1:-1] if text.startswith("[") and text.endswith("]") else text)
    return [name.strip() for name in names if name.strip()]


def _nests_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(item, levels - 1) for item in items)
