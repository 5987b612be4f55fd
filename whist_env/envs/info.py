"""The infos of the PettingZoo environments, which suit both AgileRL and TorchRL.

AgileRL reads the mask from the info alone. TorchRL's wrapper (0.11 to 0.15) deep-copies the seats' infos, and
fails if their `items()` include a mask that the observation has too. A flat observation has no mask, so its
infos stay a plain dict.
"""

import copy
from typing import Any


class SeatInfos(dict[str, dict[str, Any]]):
    """Each seat's info, a plain dict. In a deep copy, `info.items()` skips the mask, which is still there."""

    __slots__ = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[str, dict[str, Any]]:
        return {seat: _CopiedInfo(copy.deepcopy(info, memo)) for seat, info in self.items()}


class _CopiedInfo(dict[str, Any]):
    __slots__ = ()

    def items(self) -> Any:
        return {key: self[key] for key in self if key != "action_mask"}.items()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # the default goes through `items`, and would lose the mask
