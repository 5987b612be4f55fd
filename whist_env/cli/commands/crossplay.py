"""`whist crossplay`: the matrix of partnerships."""

from pathlib import Path
from typing import Annotated

import typer

from whist_env.cards import NUM_RANKS
from whist_env.cli import options


def command(
    agents: Annotated[
        list[str],
        typer.Argument(help="Names, paths or module:factory. whist-partners-v1 is the whole suite."),
    ],
    against: Annotated[str, typer.Option(help="The opponents of every partnership.")] = "heuristic-v1",
    deals: Annotated[int, typer.Option(help="Duplicate deals for each partnership.")] = 2000,
    seed: options.Seed = 0,
    figure: Annotated[
        Path | None,
        typer.Option(help="Draw the heat map to this .pdf, .png or .svg file.", callback=options.expanded),
    ] = None,
    ranks: options.Ranks = NUM_RANKS,
    overwrite: options.Overwrite = False,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Measure every pair of the agents as partners."""
    from whist_env.cli.reporting import measured
    from whist_env.cli.reports import check_figure, print_report, write_figure
    from whist_env.evaluation import run_crossplay

    if figure:
        check_figure(figure, overwrite)
    table, status = measured(
        lambda: run_crossplay(
            *agents, against=against, deals=deals, seed=seed, ranks=ranks, workers=workers, progress=True
        )
    )
    if as_json:
        print(table.to_json())
    else:
        print_report(table.report())
    if figure:
        from whist_env.evaluation.charts import crossplay_figure

        write_figure(figure, crossplay_figure(table), overwrite)
    raise typer.Exit(status)
