"""`whist export`."""

from pathlib import Path
from typing import Annotated

import typer

from whist_env.cli import options
from whist_env.errors import AgentError, InvalidInputError


def command(
    agent: Annotated[str, typer.Argument(help="A shipped network, a run folder or a checkpoint.")],
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The file to write.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Write a network as ONNX, which runs without this package."""
    from whist_env._support.files import user_path
    from whist_env.agents.loading import load_agent
    from whist_env.agents.network import NetworkAgent
    from whist_env.networks import export_onnx

    target = user_path(out)
    if target.is_dir() or (target.exists() and not overwrite):
        raise InvalidInputError(f"{target} exists: choose another --out, or replace a file with --overwrite")
    player = load_agent(agent)
    if not isinstance(player, NetworkAgent):
        raise AgentError(f"only a network can be exported, such as champion or a run folder, not {agent!r}")
    target.parent.mkdir(parents=True, exist_ok=True)
    export_onnx(player.module(), target, player.score_shown)
    print(f"Wrote {target}: observation float32[n, 465] and action_mask int8[n, 52] give logits [n, 52].")
