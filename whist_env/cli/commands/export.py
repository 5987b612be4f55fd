"""`whist export`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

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
    from whist_env.agents.network import NetworkAgent
    from whist_env.agents.spec import load_agent

    target = user_path(out)
    if (suffix := target.suffix.lower()) not in (".safetensors", ".onnx"):
        raise InvalidInputError(
            f"--out must end in .safetensors or .onnx, which chooses the format, not {out}"
        )
    if target.is_dir() or (target.exists() and not overwrite):
        raise InvalidInputError(f"{target} exists: choose another --out, or replace a file with --overwrite")
    player = load_agent(agent)
    if not isinstance(player, NetworkAgent):
        raise AgentError(f"only a network can be exported, such as champion or a run folder, not {agent!r}")
    if player.temperature:
        raise AgentError(f"a file holds no temperature: leave it out, and load {out},temperature=... instead")
    if suffix == ".safetensors" and (checkpoint := player.checkpoint):
        play = checkpoint.metadata.play.model_copy(update={"aim": player.aim})
        target.parent.mkdir(parents=True, exist_ok=True)
        replace(checkpoint, metadata=checkpoint.metadata.model_copy(update={"play": play})).save(target)
    else:
        _export_module(player.module(), agent, target)
    print(f"Wrote {target} ({target.stat().st_size / 1e6:.1f} MB). Use that path wherever an agent is named.")


def _export_module(network: Any, name: str, target: Path) -> None:
    if network is None:
        raise AgentError(f"{name} is not a torch network, so it cannot be written as {target.suffix}")
    from whist_env.networks.saving import checkpoint_of, export_onnx

    if hasattr(network, "built_in_actor"):  # an SB3 policy
        network = network.built_in_actor() or network
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.suffix.lower() == ".onnx":
        export_onnx(network, target)
    elif hasattr(network, "built_in_actor"):
        raise AgentError(f"only Stable-Baselines3 can rebuild the policy of {name}: export it to FILE.onnx")
    else:
        checkpoint_of(network).save(target)
