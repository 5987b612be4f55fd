"""`whist compare`: methods, each over its seeds."""

from pathlib import Path
from typing import Annotated

import typer

from whist_env.cards import NUM_RANKS
from whist_env.cli import options
from whist_env.errors import InvalidInputError


def command(
    groups: Annotated[
        list[str],
        typer.Argument(help="One for each method: a quoted pattern such as 'runs/a-*', or agents as a,b,c."),
    ],
    label: Annotated[
        list[str] | None, typer.Option(help="A method's name. Give one for each group, in order.")
    ] = None,
    against: Annotated[str, typer.Option(help="The opponent in every match.")] = "heuristic-v1",
    deals: Annotated[int, typer.Option(help="Duplicate deals for each run.")] = 4000,
    seed: options.Seed = 0,
    figure: Annotated[
        Path | None,
        typer.Option(
            help="Draw curves and means to this .pdf, .png or .svg file.", callback=options.expanded
        ),
    ] = None,
    ranks: options.Ranks = NUM_RANKS,
    overwrite: options.Overwrite = False,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Compare methods over their training seeds, or single agents, on the same deals."""
    from whist_env.cli.reporting import measured
    from whist_env.cli.reports import check_figure, print_json, print_report, write_figure
    from whist_env.evaluation import run_comparison

    if label and not len(label) == len(set(label)) == len(groups):
        raise InvalidInputError(
            f"give a different --label for each group: {len(groups)}, not {len(set(label))}"
        )
    if figure:
        check_figure(figure, overwrite)
    named = dict(zip(label, groups, strict=True)) if label else groups
    comparison, status = measured(
        lambda: run_comparison(
            named, against=against, deals=deals, seed=seed, ranks=ranks, workers=workers, progress=True
        )
    )
    if as_json:
        print_json(comparison.to_json(), comparison.notes)
    else:
        print_report(comparison.report())
    if figure:
        from whist_env.evaluation.charts import comparison_figure

        write_figure(figure, comparison_figure(comparison), overwrite)
    raise typer.Exit(status)
