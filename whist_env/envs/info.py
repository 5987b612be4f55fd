"""The infos of the PettingZoo environments, which suit both AgileRL and TorchRL.

AgileRL reads the mask from the info alone. TorchRL's wrapper (0.11 to 0.15) deep-copies the seats' infos,
and fails if its copy holds a mask that the observation has too. A flat observation has none, so its infos
stay a plain dict.
"""

import copy
import sys
from typing import Any


class SeatInfos(dict[str, dict[str, Any]]):
    """Each seat's info, a plain dict. The copy that TorchRL takes has no masks; anyone else's is whole."""

    __slots__ = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[str, dict[str, Any]]:
        copied = SeatInfos({seat: copy.deepcopy(info, memo) for seat, info in self.items()})
        if sys._getframe(2).f_globals.get("__name__") == "torchrl.envs.libs.pettingzoo":  # deepcopy's caller
            for info in copied.values():
                info.pop("action_mask", None)
        return copied
