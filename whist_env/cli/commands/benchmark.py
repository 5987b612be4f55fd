"""`whist benchmark`: the standard scorecard."""

from pathlib import Path
from typing import Annotated

import typer

from whist_env.cli import options


def command(
    agents: Annotated[list[str], typer.Argument(help="Names, paths or module:factory. Several get ratings.")],
    full: Annotated[bool, typer.Option("--full", help="Add the slow rungs, pimc:20 and oracle.")] = False,
    deals: Annotated[
        int | None, typer.Option(help="Deals in every match.", show_default="4000, or 200 with a slow agent")
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(help="Write the report, with plots, to this file.", callback=options.expanded),
    ] = None,
    overwrite: options.Overwrite = False,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Measure agents against the ladder on the fixed benchmark deals."""
    from whist_env.cli.reporting import check_output, measured, note
    from whist_env.cli.scoresheets import print_scorecard
    from whist_env.evaluation import run_benchmark
    from whist_env.files import write_whole

    if html:
        check_output(html, overwrite)
    card, status = measured(
        lambda: run_benchmark(*agents, full=full, deals=deals, workers=workers, progress=True)
    )
    if as_json:
        print(card.to_json())
        for line in card.notes:
            note(line)
    else:
        print_scorecard(card)
    if html:
        check_output(html, overwrite)  # again, since minutes have passed
        write_whole(html, card.to_html().encode())
        note(f"Wrote {html}")
    raise typer.Exit(status)
