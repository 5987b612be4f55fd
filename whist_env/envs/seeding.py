"""Honouring the `np_random` that a user gives an environment."""

from typing import Any, TypeVar

Seed = TypeVar("Seed")


class Seeder:
    """A generator seeds the first unseeded reset after it is set. Later ones take that seed's next deals."""

    _spent: Any = None

    def seed(self, given: Seed | None, generator: Any) -> Seed | int | None:
        """The seed for a reset, from the one `given` to it and the user's generator, if there is one."""
        is_new, self._spent = generator is not None and generator is not self._spent, generator
        return int.from_bytes(generator.bytes(16)) if given is None and is_new else given


def users_generator(env: Any) -> Any:
    """A Gymnasium environment's `np_random`, if the user set it: Gymnasium then gives its seed as -1."""
    return env.np_random if env.np_random_seed == -1 else None
