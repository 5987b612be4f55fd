"""`whist eval`: a duplicate match."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from whist_env.cards import NUM_RANKS
from whist_env.cli import options

DEFAULT_DEALS = 1000


def command(
    a: Annotated[str, typer.Argument(help="The agent to measure: a name, a path or module:factory.")],
    b: Annotated[str, typer.Argument(help="Its opponent.")],
    deals: Annotated[
        int | None,
        typer.Option(
            help="The number of deals, games or rubbers. Each is played twice.",
            show_default=str(DEFAULT_DEALS),
        ),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(help="In place of --deals, play until the 95% interval is this narrow: ±MARGIN."),
    ] = None,
    illegal_move: Annotated[
        str,
        typer.Option(
            metavar="raise|replace", help="Stop at an illegal card, or count it and play a random legal one."
        ),
    ] = "raise",
    seed: options.Seed = 0,
    partner_a: Annotated[str | None, typer.Option(metavar="AGENT", help="A's partner, if not A.")] = None,
    partner_b: Annotated[str | None, typer.Option(metavar="AGENT", help="B's partner, if not B.")] = None,
    deals_file: Annotated[
        Path | None,
        typer.Option(help="Play the deals of this PBN file, under its rules.", callback=options.expanded),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(help="Write the deals as played to this PBN file.", callback=options.expanded),
    ] = None,
    overwrite: options.Overwrite = False,
    workers: options.Workers = None,
    as_json: options.Json = False,
    episode: options.Episode = "deal",
    honours: options.FileHonours = None,
    points_to_win: options.FilePointsToWin = None,
    trump: options.Trump = "turn_up",
    ranks: options.Ranks = NUM_RANKS,
) -> None:
    """Play A against B on duplicate deals, and report A's edge with a 95% interval."""
    from whist_env.cli.deal_files import check_save, read_deals, save_deals
    from whist_env.cli.reporting import measured, note
    from whist_env.cli.reports import print_report
    from whist_env.evaluation import play_match
    from whist_env.pbn.board import check_full_pack

    rules: dict[str, Any] = options.rule_options(episode, honours, points_to_win, trump) | {"ranks": ranks}
    if deals_file:
        check_full_pack(ranks)
    given, rules = read_deals(deals_file, deals, seed, rules) if deals_file else (None, rules)
    count = len(given) if given else DEFAULT_DEALS if deals is None else deals
    if save:
        check_save(save, count, overwrite)
    sides = (a, a if partner_a is None else partner_a), (b, b if partner_b is None else partner_b)
    rules |= {"margin": margin, "illegal_move": illegal_move, "workers": workers, "keep_boards": bool(save)}
    result, status = measured(lambda: play_match(*sides, given or deals, seed, progress=True, **rules))
    if status:
        cause = "Stopped" if status == 1 else "Interrupted"
        note(f"{cause}: {result.deals:,} of {result.deals_requested:,} {episode}s had finished.")
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        print_report(result.report())
    if save:
        save_deals(save, result, overwrite)
    raise typer.Exit(status)
