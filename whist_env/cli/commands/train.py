"""`whist train`."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from whist_env.cards import NUM_RANKS
from whist_env.errors import InvalidInputError


def command(
    config: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_FILE", help="A shipped config or a TOML file.", show_default="quick"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder.", show_default="a new one under runs/")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the run in --out, or the latest under runs/.")
    ] = False,
    carry_on: Annotated[
        bool, typer.Option("--continue", help="Resume the run in --out, or start it if there is none.")
    ] = False,
    init: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="Start from a shipped network, a run folder or an exported file."),
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Let a stored run or --init import the code that it names.")
    ] = False,
    deals: Annotated[
        str | None, typer.Option(metavar="N", help="A budget in deals, in place of the config's.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="A budget in minutes, in place of the config's.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Short for --set seed=N.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Any config value, as in ppo.clip=0.1. May be repeated."
        ),
    ] = None,
) -> None:
    """Train a policy by self-play PPO."""
    if resume and carry_on:
        raise InvalidInputError("give --resume, which needs a saved run, or --continue, which does not")
    # Before torch loads. Its threads would spin while they wait, which starves them on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    from whist_training.config_files import code_named, make_config
    from whist_training.loop import train
    from whist_training.reporter import point_text

    flags = {"deals": deals, "minutes": minutes, "seed": seed}
    changes = [*(settings or []), *(f"{key}={value}" for key, value in flags.items() if value is not None)]
    outcome = train(
        config, out, settings=changes, init=init, resume="auto" if carry_on else resume, trust=trust
    )
    if not outcome.is_first_rank:
        return
    metadata, run = outcome.metadata, str(outcome.folder)
    spent = f"{metadata.progress.deals:,} deals in {metadata.progress.seconds / 60:.1f} minutes"
    if not outcome.finished:
        again = ["whist", "train", "--out", run, "--resume"]
        if code_named(make_config(metadata.config)):
            again.append("--trust")
        print(f"Stopped and saved after {spent}. Continue with: {command_line(*again)}")
        raise typer.Exit(130)
    print(f"Trained on {spent}: {point_text(metadata.curve[-1])}.")
    match = ["whist", "eval", f"{run},trust=true" if ":" in metadata.architecture else run, "champion"]
    if metadata.play.ranks != NUM_RANKS:
        match += ["--ranks", str(metadata.play.ranks)]
    print("Next:", command_line(*match))


def command_line(*words: str) -> str:
    """A command as this system's shell takes it. Windows knows only double quotes."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"' for word in words)
