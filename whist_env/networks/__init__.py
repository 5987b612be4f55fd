"""The built-in networks, their optimiser, and saving and loading any network.

These names need torch, so each is imported when it is first used. Reading a checkpoint needs no torch.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whist_env.networks.actor_critic import ActorCritic, HandsCritic, MaskedActor
    from whist_env.networks.export import export_onnx
    from whist_env.networks.features import History, history
    from whist_env.networks.muon import Muon
    from whist_env.networks.recurrent import Recurrent
    from whist_env.networks.saving import save_network
    from whist_env.networks.suits import Suits
    from whist_env.networks.transformer import Transformer
    from whist_env.networks.weights import load_network
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = ("features", "protocol", "actor_critic", "muon", "saving", "weights", "export")
        modules = (importlib.import_module(f"{__name__}.{home}") for home in homes)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__():
        return [*globals(), *__all__]


__all__ = [
    "ActorCritic",
    "HandsCritic",
    "History",
    "MaskedActor",
    "Muon",
    "Recurrent",
    "Suits",
    "Transformer",
    "export_onnx",
    "history",
    "load_network",
    "save_network",
]
