"""The built-in torch networks, their optimisers, and saving and loading any network.

These names need the extra `train`, so each is imported when it is first used. Reading a checkpoint does not.
"""

from typing import TYPE_CHECKING, Any

import lazy_loader

from whist_env._support.extras import require

if TYPE_CHECKING:
    from whist_env.networks.actor_critic import ActorCritic, HandsCritic, MaskedActor, encode_inputs
    from whist_env.networks.features import History, history
    from whist_env.networks.modules import load_network
    from whist_env.networks.muon import Muon
    from whist_env.networks.saving import export_onnx, save_network
    from whist_env.networks.soap import Soap
    from whist_env.networks.suits import Recurrent, Suits
    from whist_env.networks.transformer import Transformer
else:
    _import_name, __dir__, _ = lazy_loader.attach(
        __name__,
        submod_attrs={
            "actor_critic": ["ActorCritic", "HandsCritic", "MaskedActor", "encode_inputs"],
            "features": ["History", "history"],
            "modules": ["load_network"],
            "muon": ["Muon"],
            "saving": ["export_onnx", "save_network"],
            "soap": ["Soap"],
            "suits": ["Recurrent", "Suits"],
            "transformer": ["Transformer"],
        },
    )

    def __getattr__(name: str) -> Any:
        if name in __all__:
            require("torch", "train")
        return _import_name(name)


__all__ = [
    "ActorCritic",
    "HandsCritic",
    "History",
    "MaskedActor",
    "Muon",
    "Recurrent",
    "Soap",
    "Suits",
    "Transformer",
    "encode_inputs",
    "export_onnx",
    "history",
    "load_network",
    "save_network",
]
