"""Options that several commands share. Give each its default in the command's signature."""

from typing import Annotated, Any

import typer

_RULES = "Rules"

Episode = Annotated[
    str,
    typer.Option("--episode", metavar="deal|game|rubber", help="What is played.", rich_help_panel=_RULES),
]
Honours = Annotated[
    bool, typer.Option("--honours/--no-honours", help="Score the honours of trumps.", rich_help_panel=_RULES)
]
PointsToWin = Annotated[
    int, typer.Option("--points-to-win", help="The points that win a game, 1 to 100.", rich_help_panel=_RULES)
]
Trump = Annotated[
    str,
    typer.Option(
        "--trump", help="turn_up, C, D, H, S, NT, or a rotation such as H,D,S,C.", rich_help_panel=_RULES
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, alone on stdout.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output file if it exists.")]
Workers = Annotated[
    int | None,
    typer.Option(
        "--workers", help="Processes to play in; results do not depend on it.", show_default="as needed"
    ),
]


def rule_options(
    episode: str = "deal", honours: bool = False, points_to_win: int = 5, trump: str = "turn_up"
) -> dict[str, Any]:
    """The keywords for `Rules`, `Tables` or an environment, which check them."""
    names = [name.strip() for name in trump.split(",")]
    return {
        "episode": episode,
        "honours": honours,
        "points_to_win": points_to_win,
        "trump": names[0] if len(names) == 1 else names,
    }
