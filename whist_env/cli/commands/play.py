"""`whist play`: a table in the browser or the terminal."""

import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from whist_env.cli import options

_DEFAULT_AGENT = "champion,aim=game"


def command(
    partner: Annotated[str, typer.Option(metavar="AGENT", help="Your partner, at North.")] = _DEFAULT_AGENT,
    opponents: Annotated[
        str, typer.Option(metavar="AGENT", help="The agent at East and West.")
    ] = _DEFAULT_AGENT,
    hints: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="The agent for hints and reviews.", show_default="the partner"),
    ] = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            "--agent", metavar="AGENT", help="Add this agent to the browser's menus. Repeat it for more."
        ),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Watch four agents: the partner's agent also plays South.")
    ] = False,
    open_hands: Annotated[bool, typer.Option("--open-hands", help="With --watch, show every hand.")] = False,
    terminal: Annotated[
        bool, typer.Option("--terminal", help="Play in this terminal instead of a browser.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, metavar="N", help="The port on 127.0.0.1.", show_default="8452, or any free one"
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    seed: Annotated[
        int | None, typer.Option(min=0, help="The seed of the deals.", show_default="new deals")
    ] = None,
    episode: options.Episode = "game",
    honours: options.Honours = False,
    points_to_win: options.PointsToWin = 5,
    trump: options.Trump = "turn_up",
) -> None:
    """Play as South with any agents, with hints and a review of each deal."""
    from whist_env.table.game import Setup
    from whist_env.table.roster import Roster

    rules = options.rule_options(episode, honours, points_to_win, trump)
    south = partner if watch else None
    setup = Setup(partner, opponents, opponents, hints or partner, south, open_hands, rules)
    # For one position, a numerical library's threads only wait for each other.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    print("Seating the agents...", file=sys.stderr, flush=True)
    with closing(Roster([*setup.agents, *(agent or ())])) as roster:
        if terminal:
            from whist_env.table.terminal import sit_down

            sit_down(roster, setup, seed)
            return

        from whist_env.table.room import Room
        from whist_env.table.server import serve

        room = Room(roster, setup, Path(typer.get_app_dir("whist-env"), "games"), seed)
        with closing(room), suppress(KeyboardInterrupt):
            serve(room, port, browser)
