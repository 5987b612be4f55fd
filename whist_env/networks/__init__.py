"""Networks: what one is, the built-in ones, their checkpoints, and their optimiser.

`docs/networks.md` is the manual. The names load on demand, since reading a checkpoint's JSON needs no torch.
"""

from typing import TYPE_CHECKING

from whist_env._support.references import on_demand

if TYPE_CHECKING:
    from whist_env.networks.actor_critic import ActorCritic, HandsCritic, MaskedActor
    from whist_env.networks.export import export_onnx
    from whist_env.networks.features import History, history
    from whist_env.networks.muon import Muon
    from whist_env.networks.suits import Suits
    from whist_env.networks.transformer import Transformer
    from whist_env.networks.weights import load_network, save_network
else:
    __getattr__ = on_demand(
        __name__,
        {
            "ActorCritic": "whist_env.networks.actor_critic:ActorCritic",
            "HandsCritic": "whist_env.networks.actor_critic:HandsCritic",
            "History": "whist_env.networks.features:History",
            "MaskedActor": "whist_env.networks.actor_critic:MaskedActor",
            "Muon": "whist_env.networks.muon:Muon",
            "Suits": "whist_env.networks.suits:Suits",
            "Transformer": "whist_env.networks.transformer:Transformer",
            "export_onnx": "whist_env.networks.export:export_onnx",
            "history": "whist_env.networks.features:history",
            "load_network": "whist_env.networks.weights:load_network",
            "save_network": "whist_env.networks.weights:save_network",
        },
    )

__all__ = [
    "ActorCritic",
    "HandsCritic",
    "History",
    "MaskedActor",
    "Muon",
    "Suits",
    "Transformer",
    "export_onnx",
    "history",
    "load_network",
    "save_network",
]
