"""`whist compare`: methods, each over its seeds."""

from functools import partial
from typing import Annotated

import typer

from whist_env.cli import options


def command(
    groups: Annotated[
        list[str],
        typer.Argument(help='One for each method: a quoted pattern such as "runs/a-*", or agents as a,b,c.'),
    ],
    labels: options.Labels = None,
    against: Annotated[str, typer.Option(help="The opponent in every match.")] = "heuristic-v1",
    deals: Annotated[int, typer.Option(help="Duplicate deals, games or rubbers in each match.")] = 4000,
    seed: options.Seed = 0,
    episode: options.Episode = None,
    honours: options.Honours = None,
    points_to_win: options.PointsToWin = None,
    trump: options.Trump = None,
    ranks: options.Ranks = None,
    illegal_move: options.IllegalMove = "raise",
    workers: options.Workers = None,
    as_json: options.Json = False,
    html: options.Html = None,
    csv: options.Csv = None,
    figure: options.Figure = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compare methods over their training seeds, or single agents, on the same deals.

    A rule option that is left out has the value that the runs were trained with.
    """
    from whist_env.cli.output import measure_and_report
    from whist_env.evaluation import run_comparison

    rules = options.rule_options(
        episode, honours, points_to_win, trump, ranks=ranks, illegal_move=illegal_move
    )
    settings = dict(rules, against=against, deals=deals, seed=seed, workers=workers, progress=True)
    measure = partial(run_comparison, options.labelled(groups, labels), **settings)
    measure_and_report(measure, as_json, overwrite, html, csv, figure)
