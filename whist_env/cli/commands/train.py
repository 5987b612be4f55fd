"""`whist train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def command(
    config: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_FILE", help="A shipped config or a TOML file.", show_default="quick"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder.", show_default="a new one under runs/")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Carry on with the run in --out, or the latest under runs/.")
    ] = False,
    deals: Annotated[int | None, typer.Option(help="A budget in deals, in place of the config's.")] = None,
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
    """Train a partnership by self-play."""
    from whist_training import run_folder
    from whist_training.config_files import load_config
    from whist_training.loop import train
    from whist_training.reporter import edge_text

    flags = {"deals": deals, "minutes": minutes, "seed": seed}
    changes = [*(settings or []), *(f"{key}={value}" for key, value in flags.items() if value is not None)]
    name = Path(config or "").stem
    folder = out or (run_folder.latest_folder(name) if resume else run_folder.new_folder(name or "quick"))
    if resume and config is None:
        chosen = run_folder.stored_config(folder, changes)
    else:
        chosen = load_config(config or "quick", changes)

    outcome = train(chosen, folder, resume=resume)
    if not outcome.is_first_rank:
        return
    progress, run = outcome.metadata.progress, shlex.quote(str(folder))
    spent = f"{progress.deals:,} deals in {progress.seconds / 60:.1f} minutes"
    if not outcome.finished:
        print(f"Stopped and saved after {spent}. Carry on with: whist train --out {run} --resume")
        raise typer.Exit(130)
    print(
        f"Trained on {spent}. Edge against heuristic: {edge_text(outcome.metadata.curve[-1])} tricks a deal."
    )
    print(f"Next: whist eval {run} champion")
