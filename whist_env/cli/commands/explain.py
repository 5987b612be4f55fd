"""`whist explain`: where an agent gains and loses."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from whist_env.cards import NUM_RANKS
from whist_env.cli import options


def command(
    agent: Annotated[str, typer.Argument(help="The agent to explain: a name, a path or module:factory.")],
    reference: Annotated[
        str, typer.Option(help="Its opponent, whose cards it is compared with.")
    ] = "champion",
    deals: Annotated[int, typer.Option(help="Deals, each played twice.")] = 1000,
    seed: options.Seed = 0,
    honours: options.Honours = False,
    points_to_win: options.PointsToWin = 5,
    trump: options.Trump = "turn_up",
    ranks: options.Ranks = NUM_RANKS,
    workers: options.Workers = None,
    as_json: options.Json = False,
    html: options.Html = None,
    csv: options.Csv = None,
    figure: options.Figure = None,
    save: Annotated[Path | None, options.file_option("Write the example positions to this PBN file.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Split an agent's edge against a reference among its decisions, to show where it loses."""
    from whist_env.cli.output import measure_and_report
    from whist_env.evaluation import run_explanation
    from whist_env.pbn.board import check_full_pack

    rules = options.rule_options("deal", honours, points_to_win, trump, ranks)
    if save:
        check_full_pack(rules["ranks"])
    measure = partial(run_explanation, agent, reference, deals, seed, workers=workers, progress=True, **rules)
    measure_and_report(measure, as_json, overwrite, html, csv, figure, save)
