"""`whist benchmark`: the standard scorecard."""

from pathlib import Path
from typing import Annotated

import typer

from whist_env.cli import options


def command(
    agents: Annotated[
        list[str], typer.Argument(help="Names, paths or module:factory. Several also get ratings.")
    ],
    track: Annotated[
        str, typer.Option(metavar="deal|game|teamwork|conventions", help="The part of the scorecard.")
    ] = "deal",
    full: Annotated[bool, typer.Option("--full", help="Also play the slow pimc:20 and oracle.")] = False,
    deals: Annotated[
        int | None, typer.Option(help="Deals, or games, in every match.", show_default="the track's own")
    ] = None,
    pbn: Annotated[
        Path | None,
        typer.Option(help="For conventions: also compare with this file's cards.", callback=options.expanded),
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(help="Write the report, with plots, to this file.", callback=options.expanded),
    ] = None,
    overwrite: options.Overwrite = False,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Measure agents on the fixed benchmark deals: their strength, teamwork or conventions."""
    from whist_env.cli.analyses import played_boards
    from whist_env.cli.reporting import check_output, measured
    from whist_env.cli.reports import print_json, print_report, write_page
    from whist_env.evaluation import run_benchmark

    if html:
        check_output(html, overwrite)
    boards = None if pbn is None else played_boards(pbn, [], strict=False)
    card, status = measured(
        lambda: run_benchmark(
            *agents, track=track, full=full, deals=deals, boards=boards, workers=workers, progress=True
        )
    )
    if as_json:
        print_json(card.to_json(), card.notes)
    else:
        print_report(card.report())
    if html:
        write_page(html, card, overwrite)
    raise typer.Exit(status)
