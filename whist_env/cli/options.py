"""Options that several commands share. Give each its default in the command's signature."""

from pathlib import Path
from typing import Annotated, Any

import typer

from whist_env._support.files import user_path


def expanded(path: Path | None) -> Path | None:
    """The callback of every path on the command line."""
    return path and user_path(path)


def file_option(description: str) -> Any:
    """An option that names a file."""
    return typer.Option(metavar="FILE", help=description, callback=expanded)


Episode = Annotated[str | None, typer.Option(metavar="deal|game|rubber", help="What is played.")]
Honours = Annotated[bool | None, typer.Option("--honours/--no-honours", help="Score the honours of trumps.")]
PointsToWin = Annotated[int | None, typer.Option(help="The points that win a game, 1 to 100.")]
Trump = Annotated[str | None, typer.Option(help="turn_up, a suit, NT, or a rotation such as H,D,S,C.")]
Ranks = Annotated[int | None, typer.Option(help="Deal only the top ranks, 2 to 13.")]
IllegalMove = Annotated[
    str,
    typer.Option(metavar="raise|replace", help="Stop at an illegal card, or count it and play a random one."),
]

Seed = Annotated[int, typer.Option(help="Fixes the deals and the agents' random choices.")]
Workers = Annotated[
    int | None,
    typer.Option(help="Processes to play in; results do not depend on it.", show_default="as needed"),
]

Json = Annotated[bool, typer.Option("--json", help="Print JSON, alone on stdout.")]
Html = Annotated[Path | None, file_option("Write the report, with its plots, as a web page.")]
Csv = Annotated[Path | None, file_option("Write the main table as CSV.")]
Figure = Annotated[Path | None, file_option("Draw the result to a .pdf, .png or .svg file.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an output file if it exists.")]


def rule_options(
    episode: str | None,
    honours: bool | None,
    points_to_win: int | None,
    trump: str | None,
    ranks: int | None = None,
    illegal_move: str | None = None,
) -> dict[str, Any]:
    """The keywords for `Rules`, `Tables` or an environment, which check them. `None` leaves one out."""
    from whist_env.table.words import read_trumps

    chosen = {
        "episode": episode,
        "honours": honours,
        "points_to_win": points_to_win,
        "trump": None if trump is None else read_trumps(trump),
        "ranks": ranks,
        "illegal_move": illegal_move,
    }
    return {name: value for name, value in chosen.items() if value is not None}
