"""`whist export`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whist_env.cli import options
from whist_env.errors import AgentError, InvalidInputError

if TYPE_CHECKING:
    from whist_env.agents.network import NetworkAgent, RecurrentNetworkAgent
    from whist_env.networks.checkpoint import Checkpoint


def command(
    agent: Annotated[
        str, typer.Argument(help="A shipped network, a run folder, a checkpoint or an SB3 zip.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The file to write: FILE.safetensors or FILE.onnx.")
    ],
    overwrite: options.Overwrite = False,
) -> None:
    """Write a player as one file: safetensors to share it or train it further, or ONNX to run it anywhere."""
    from whist_env._support.files import user_path
    from whist_env.agents.network import NetworkAgent, RecurrentNetworkAgent
    from whist_env.agents.spec import load_agent
    from whist_env.networks import export_onnx

    target = user_path(out)
    if (suffix := target.suffix.lower()) not in (".safetensors", ".onnx"):
        raise InvalidInputError(
            f"--out must end in .safetensors or .onnx, which chooses the format, not {out}"
        )
    if target.is_dir() or (target.exists() and not overwrite):
        raise InvalidInputError(f"{target} exists: choose another --out, or replace a file with --overwrite")
    player = load_agent(agent)
    if not isinstance(player, NetworkAgent | RecurrentNetworkAgent):
        raise AgentError(f"only a network can be exported, such as champion or a run folder, not {agent!r}")
    if player.temperature:
        raise AgentError(f"a file holds no temperature: leave it out, and load {out},temperature=... instead")
    target.parent.mkdir(parents=True, exist_ok=True)
    if suffix == ".onnx":
        export_onnx(player.module(), target)
    else:
        _checkpoint(player, agent).save(target)
    print(f"Wrote {target} ({target.stat().st_size / 1e6:.1f} MB). Use that path wherever an agent is named.")


def _checkpoint(player: "NetworkAgent | RecurrentNetworkAgent", name: str) -> "Checkpoint":
    from whist_env.agents.sb3 import FrozenPolicy
    from whist_env.networks.saving import checkpoint_of

    if checkpoint := player.checkpoint:
        play = checkpoint.metadata.play.model_copy(update={"aim": player.aim})
        return replace(checkpoint, metadata=checkpoint.metadata.model_copy(update={"play": play}))
    if isinstance(network := player.module(), FrozenPolicy):
        raise AgentError(f"{name} is an SB3 model, which only SB3 can rebuild: export it to FILE.onnx")
    return checkpoint_of(network)
