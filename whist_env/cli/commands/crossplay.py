"""`whist crossplay`: the matrix of partnerships."""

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
    deals: Annotated[int, typer.Option(help="Duplicate deals, games or rubbers in each match.")] = 2000,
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
    """Measure every pair of the agents as partners, and each method's self-play and cross-play.

    The name whist-partners-v1 stands for the eight standard partners.
    A rule option that is left out has the value that the runs were trained with.
    """
    from whist_env.cli.output import measure_and_report
    from whist_env.evaluation import run_crossplay

    rules = options.rule_options(
        episode, honours, points_to_win, trump, ranks=ranks, illegal_move=illegal_move
    )
    settings = dict(rules, against=against, deals=deals, seed=seed, workers=workers, progress=True)
    measure = partial(run_crossplay, options.labelled(groups, labels), **settings)
    measure_and_report(measure, as_json, overwrite, html, csv, figure)
