"""The info of the PettingZoo environments, which suits both AgileRL and TorchRL.

AgileRL reads the mask from the info alone. TorchRL's wrapper (0.11 to 0.15) deep-copies each info, and
fails on the copy's `items()` if they hold a mask that the observation has too.
"""

import copy
from typing import Any


class Info(dict[str, Any]):
    """A plain dict, except that a deep copy leaves `action_mask` out of `items()`. The key stays."""

    __slots__ = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Info":
        return _CopiedInfo({key: copy.deepcopy(self[key], memo) for key in self})


class _CopiedInfo(Info):
    __slots__ = ()

    def items(self) -> Any:
        return {key: self[key] for key in self if key != "action_mask"}.items()

    def __reduce__(self) -> tuple[Any, ...]:
        return Info, (dict(self),)
