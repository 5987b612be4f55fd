"""The built-in networks, their optimiser, and saving and loading any network.

These names need torch, so each is imported when it is first used. Reading a checkpoint needs no torch.
"""

from typing import TYPE_CHECKING

import lazy_loader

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
    __getattr__, __dir__, _ = lazy_loader.attach(
        __name__,
        submod_attrs={
            "actor_critic": ["ActorCritic", "HandsCritic", "MaskedActor"],
            "export": ["export_onnx"],
            "features": ["History", "history"],
            "muon": ["Muon"],
            "recurrent": ["Recurrent"],
            "saving": ["save_network"],
            "suits": ["Suits"],
            "transformer": ["Transformer"],
            "weights": ["load_network"],
        },
    )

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
