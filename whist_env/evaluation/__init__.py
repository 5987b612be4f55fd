"""Measuring agents: matches, explanations, comparisons, cross-play and the scorecard."""

from whist_env.errors import MatchError
from whist_env.evaluation.compare import Comparison, run_comparison
from whist_env.evaluation.crossplay import Crossplay, run_crossplay
from whist_env.evaluation.explain.result import Explanation
from whist_env.evaluation.explain.run import run_explanation
from whist_env.evaluation.match import Interrupted, play_match
from whist_env.evaluation.result import MatchResult
from whist_env.evaluation.scorecard.card import Scorecard
from whist_env.evaluation.scorecard.run import run_benchmark

__all__ = [
    "Comparison",
    "Crossplay",
    "Explanation",
    "Interrupted",
    "MatchError",
    "MatchResult",
    "Scorecard",
    "play_match",
    "run_benchmark",
    "run_comparison",
    "run_crossplay",
    "run_explanation",
]
