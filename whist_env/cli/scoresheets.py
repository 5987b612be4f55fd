"""A match as a terminal table."""

from whist_env.cards import NUM_RANKS
from whist_env.cli.printing import print_parts, table_of
from whist_env.evaluation import MatchResult
from whist_env.evaluation.figures import PERCENT, SIGNED, counted, span

_FIGURES = {
    "edge": ("edge, tricks a deal", SIGNED),
    "points": ("net points a deal", SIGNED),
    "deals_won": ("deals won", PERCENT),
    "games_won": ("games won", PERCENT),
    "rubbers_won": ("rubbers won", PERCENT),
    "rubber_value": ("net value a rubber", SIGNED),
}


def print_match(result: MatchResult) -> None:
    """Side A's figures."""
    rows = [
        (title, format(figure.value, style), span(figure.ci95, style))
        for name, figure in result.figures.items()
        for title, style in [_FIGURES[name]]
    ]
    played = counted(result.deals, f"duplicate {result.rules.episode}")
    pack = f" with {result.rules.ranks} ranks" * (result.rules.ranks < NUM_RANKS)
    heading = f"{result.a} against {result.b}: {played}{pack}, seed {result.seed}"
    print_parts([heading, table_of(("", "first side", "95% interval"), rows)])
