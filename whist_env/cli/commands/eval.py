"""`whist eval`: a duplicate match."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from whist_env.cards import NUM_RANKS
from whist_env.cli import options


def command(
    a: Annotated[str, typer.Argument(help="The agent to measure: a name, a path or module:factory.")],
    b: Annotated[str, typer.Argument(help="Its opponent.")],
    deals: Annotated[
        int | None, typer.Option(help="Deals, games or rubbers. Each is played twice.", show_default="1000")
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(help="In place of --deals, play until the 95% interval is this narrow: ±MARGIN."),
    ] = None,
    seed: options.Seed = 0,
    partner_a: Annotated[str | None, typer.Option(metavar="AGENT", help="A's partner, if not A.")] = None,
    partner_b: Annotated[str | None, typer.Option(metavar="AGENT", help="B's partner, if not B.")] = None,
    deals_file: Annotated[Path | None, options.file_option("Play the deals of this PBN file.")] = None,
    episode: options.Episode = "deal",
    honours: options.Honours = None,
    points_to_win: options.PointsToWin = None,
    trump: options.Trump = "turn_up",
    ranks: options.Ranks = NUM_RANKS,
    illegal_move: options.IllegalMove = "raise",
    workers: options.Workers = None,
    as_json: options.Json = False,
    html: options.Html = None,
    csv: options.Csv = None,
    save: Annotated[Path | None, options.file_option("Write the deals as played to this PBN file.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Play A against B on duplicate deals, and report A's edge with a 95% interval.

    Games are to 5 without honours, unless the options or the file of deals give other rules.
    """
    from whist_env.cli.deal_files import check_savable, read_deals
    from whist_env.cli.output import measure_and_report
    from whist_env.evaluation import play_match
    from whist_env.pbn.board import check_full_pack

    rules = options.rule_options(episode, honours, points_to_win, trump, ranks, illegal_move)
    listed = None
    if deals_file:
        check_full_pack(rules["ranks"])
        listed, rules = read_deals(deals_file, deals, seed, rules)
    if save:
        check_savable(len(listed) if listed else deals or 0)
    sides = (a, a if partner_a is None else partner_a), (b, b if partner_b is None else partner_b)
    settings: dict[str, Any] = {"margin": margin, "workers": workers, "keep_boards": bool(save), **rules}
    measure = partial(play_match, *sides, listed or deals, seed, progress=True, **settings)
    measure_and_report(measure, as_json, overwrite, html, csv, save=save)
