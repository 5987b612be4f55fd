"""What every environment shares: its spaces, the options that shape them, and the user's `np_random`."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces

from whist_env._support.checks import one_of, suggestion
from whist_env.cards import NUM_CARDS
from whist_env.engine.observation import OBSERVATION_SIZE, STATE_SIZE
from whist_env.errors import InvalidInputError
from whist_env.rules import Rules

PLAYERS = ("player_0", "player_1", "player_2", "player_3")
# Learners that sample from a mask fail on an empty one, so it offers this card, which is then ignored.
IDLE_CARD = 0

Seed = TypeVar("Seed")

_RULES = tuple(field.name for field in fields(Rules))
_SHARED_OPTIONS = ("flat", "state", "render_mode", "render_seat")


class UnknownOptionError(InvalidInputError, TypeError):
    """Also Python's error, in Python's words, by which libraries such as TorchRL probe for a keyword."""


def check_rule_names(names: Iterable[str], own_options: Iterable[str] = ()) -> None:
    """Raise unless each keyword that an environment has left over is a rule option."""
    for name in names:
        if name not in _RULES:
            hint = suggestion(name, (*own_options, *_SHARED_OPTIONS, *_RULES))
            raise UnknownOptionError(f"unknown option: unexpected keyword argument {name!r}.{hint}")


def observation_space(flat: bool = False, state: bool = False) -> Any:
    """The observation and its mask; with `state`, the four hands too; with `flat`, the observation alone."""
    one_of("flat", flat, (False, True))
    one_of("state", state, (False, True))
    if flat and state:
        raise InvalidInputError("flat=True leaves no key for state=True, and would show the actor every hand")
    parts: dict[str, spaces.Space[Any]] = {
        "observation": spaces.Box(0, 1, (OBSERVATION_SIZE,), np.float32),
        "action_mask": spaces.Box(0, 1, (NUM_CARDS,), np.int8),
    }
    if state:
        parts["state"] = spaces.Box(0, 1, (4 * NUM_CARDS,), np.float32)
    return parts["observation"] if flat else spaces.Dict(list(parts.items()))  # a list keeps its order


def action_space() -> spaces.Discrete[np.int64]:
    """One action a card."""
    return spaces.Discrete(NUM_CARDS)


def learner_action_space(rules: Rules, options: Mapping[str, Any]) -> spaces.Discrete[np.int64]:
    """The actions of a Gymnasium or SB3 environment with these options, labelled with how it was set up.

    SB3 saves the action space in a model's zip, through any wrapper, so the zip records its rules.
    """
    space = action_space()
    setup = {"state": bool(options.get("state")), "seat": options.get("seat", "N")}
    vars(space)["rules"] = asdict(rules) | setup
    return space


def state_space() -> spaces.Box:
    """The whole position."""
    return spaces.Box(0, 1, (STATE_SIZE,), np.float32)


class Seeder:
    """A generator seeds the first unseeded reset after it is set. Later ones take that seed's next deals."""

    _spent: Any = None

    def seed(self, given: Seed | None, generator: Any) -> Seed | int | None:
        """The seed for a reset, from the one `given` to it and the user's generator, if there is one."""
        is_new = generator is not None and generator is not self._spent
        self._spent = generator
        return int.from_bytes(generator.bytes(16)) if given is None and is_new else given


def users_generator(env: Any) -> Any:
    """A Gymnasium environment's `np_random`, if the user set it: Gymnasium then gives its seed as -1."""
    return env.np_random if env.np_random_seed == -1 else None
