"""`whist benchmark`: the standard scorecard."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from whist_env.cli import options


def command(
    agents: Annotated[
        list[str], typer.Argument(help="Names, paths, patterns or module:factory. Several also get ratings.")
    ],
    track: Annotated[
        str, typer.Option(metavar="deal|game|teamwork|conventions", help="The part of the scorecard.")
    ] = "deal",
    full: Annotated[bool, typer.Option("--full", help="Also play the slow pimc:20 and oracle.")] = False,
    deals: Annotated[
        int | None, typer.Option(help="Deals, or games, in every match.", show_default="the track's own")
    ] = None,
    pbn: Annotated[
        Path | None, options.file_option("For conventions: compare with this file's cards.")
    ] = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
    html: options.Html = None,
    csv: options.Csv = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure agents on the fixed benchmark deals: their strength, teamwork or conventions."""
    from whist_env.cli.deal_files import played_boards
    from whist_env.cli.output import measure_and_report
    from whist_env.evaluation import run_benchmark

    boards = None if pbn is None else played_boards(pbn, [], strict=False)
    measure = partial(
        run_benchmark,
        agents,
        track=track,
        full=full,
        deals=deals,
        boards=boards,
        workers=workers,
        progress=True,
    )
    measure_and_report(measure, as_json, overwrite, html, csv)
