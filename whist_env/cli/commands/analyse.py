"""`whist analyse`: what each card of a record cost."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from whist_env.cli import options


def command(
    file: Annotated[
        Path, typer.Argument(help="A PBN file of Whist or bridge play.", callback=options.expanded)
    ],
    agent: Annotated[str, typer.Option(help="Also show the card that this agent would play.")] = "champion",
    board: Annotated[
        list[int] | None, typer.Option(help="Only the boards of this number. Repeat it for several.")
    ] = None,
    mistakes: Annotated[bool, typer.Option("--mistakes", help="List only cards that cost a trick.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Stop at any board that is at fault.")] = False,
    seed: Annotated[int, typer.Option(help="Fixes the agent's draws.")] = 0,
    as_json: options.Json = False,
    html: options.Html = None,
    csv: options.Csv = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Show what each card cost with all hands open, and what an agent would have played."""
    from whist_env.cli.deal_files import played_boards
    from whist_env.cli.output import measure_and_report
    from whist_env.evaluation.analysis import run_analysis

    boards = played_boards(file, board or [], strict)
    measure_and_report(partial(run_analysis, boards, agent, seed, mistakes), as_json, overwrite, html, csv)
