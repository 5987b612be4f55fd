"""`whist export`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from whist_env.cli import options
from whist_env.errors import AgentError, InvalidInputError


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
    from whist_env.agents.sb3 import FrozenPolicy
    from whist_env.agents.spec import load_agent
    from whist_env.networks.export import export_onnx
    from whist_env.networks.saving import checkpoint_of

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
    network, checkpoint = player.module(), player.checkpoint
    if isinstance(network, FrozenPolicy):
        network = network.built_in_actor() or network
    target.parent.mkdir(parents=True, exist_ok=True)
    if suffix == ".onnx":
        export_onnx(network, target)
    elif checkpoint:
        play = checkpoint.metadata.play.model_copy(update={"aim": player.aim})
        replace(checkpoint, metadata=checkpoint.metadata.model_copy(update={"play": play})).save(target)
    elif isinstance(network, FrozenPolicy):
        raise AgentError(f"only Stable-Baselines3 can rebuild the policy of {agent}: export it to FILE.onnx")
    else:
        checkpoint_of(network).save(target)
    print(f"Wrote {target} ({target.stat().st_size / 1e6:.1f} MB). Use that path wherever an agent is named.")
