"""`whist compare`: methods, each over its seeds."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from whist_env.cli import options
from whist_env.errors import InvalidInputError


def methods_command(function: str, default_deals: int, summary: str) -> Callable[..., None]:
    """A command that takes groups of runs, and passes them to this function of `whist_env.evaluation`."""

    def command(
        groups: Annotated[
            list[str],
            typer.Argument(help='One for each method: a quoted pattern like "runs/a-*", or a,b,c.'),
        ],
        labels: Annotated[
            list[str] | None,
            typer.Option(
                "--label", metavar="NAME", help="A method's name. Give one for each group, in order."
            ),
        ] = None,
        against: Annotated[str, typer.Option(help="The opponent in every match.")] = "heuristic-v1",
        deals: Annotated[int, typer.Option(help="Deals, games or rubbers in a match.")] = default_deals,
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
        from whist_env import evaluation
        from whist_env.cli.output import measure_and_report

        if labels and not len(labels) == len(set(labels)) == len(groups):
            raise InvalidInputError(f"give a different --label for each group, {len(groups)} in all")
        methods = dict(zip(labels, groups, strict=True)) if labels else groups
        rules = options.rule_options(episode, honours, points_to_win, trump, ranks, illegal_move)
        settings = {"against": against, "deals": deals, "seed": seed, "workers": workers, "progress": True}
        measure = partial(getattr(evaluation, function), methods, **settings, **rules)
        measure_and_report(measure, as_json, overwrite, html, csv, figure)

    command.__doc__ = f"{summary}\n\nA rule option that is left out has the value that the runs trained with."
    return command


command = methods_command(
    "run_comparison", 4000, "Compare methods over their training seeds, or single agents, on the same deals."
)
