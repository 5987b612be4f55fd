"""`whist eval`: a duplicate match."""

import json
from typing import Annotated

import typer

from whist_env.cli import options


def command(
    a: Annotated[str, typer.Argument(help="The agent to measure.")],
    b: Annotated[str, typer.Argument(help="Its opponent.")],
    deals: Annotated[int, typer.Option(help="Deals, each played twice.")] = 1000,
    seed: Annotated[int, typer.Option(help="Fixes the deals and the agents' draws.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Play A against B on duplicate deals, and report A's edge with a 95% interval."""
    from whist_env.evaluation import play_match

    result = play_match(a, b, deals, seed)
    low, high = result.edge_ci95
    print(json.dumps(result.to_dict()) if as_json else f"edge {result.edge:+.3f} ({low:+.3f} to {high:+.3f})")
