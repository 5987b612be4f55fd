"""Options that several commands share. Give each its default in the command's signature."""

from pathlib import Path
from typing import Annotated, Any

import typer

from whist_env._support.files import user_path

_RULES = "Rules"
_HONOURS = "Score the honours of trumps."
_POINTS = "The points that win a game, 1 to 100."

Episode = Annotated[
    str,
    typer.Option("--episode", metavar="deal|game|rubber", help="What is played.", rich_help_panel=_RULES),
]
Honours = Annotated[bool, typer.Option("--honours/--no-honours", help=_HONOURS, rich_help_panel=_RULES)]
PointsToWin = Annotated[int, typer.Option("--points-to-win", help=_POINTS, rich_help_panel=_RULES)]
FileHonours = Annotated[
    bool | None,
    typer.Option(
        "--honours/--no-honours",
        help=_HONOURS,
        show_default="the file's, or no",
        rich_help_panel=_RULES,
    ),
]
FilePointsToWin = Annotated[
    int | None,
    typer.Option(
        "--points-to-win",
        help=_POINTS,
        show_default="the file's, or 5",
        rich_help_panel=_RULES,
    ),
]
Trump = Annotated[
    str,
    typer.Option(
        "--trump", help="turn_up, a suit, NT, or a rotation such as H,D,S,C.", rich_help_panel=_RULES
    ),
]
Ranks = Annotated[
    int, typer.Option("--ranks", help="Deal only the top ranks, 2 to 13.", rich_help_panel=_RULES)
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, alone on stdout.")]
Seed = Annotated[int, typer.Option(help="Fixes the deals and the agents' random choices.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output file if it exists.")]
Workers = Annotated[
    int | None,
    typer.Option(
        "--workers", help="Processes to play in; results do not depend on it.", show_default="as needed"
    ),
]


def expanded(path: Path | None) -> Path | None:
    """The callback of every path on the command line."""
    return path and user_path(path)


def rule_options(
    episode: str = "deal", honours: bool | None = False, points_to_win: int | None = 5, trump: str = "turn_up"
) -> dict[str, Any]:
    """The keywords for `Rules`, `Tables` or an environment, which check them. `None` leaves one out."""
    from whist_env.play.words import read_trumps

    chosen = {
        "episode": episode,
        "honours": honours,
        "points_to_win": points_to_win,
        "trump": read_trumps(trump),
    }
    return {name: value for name, value in chosen.items() if value is not None}
