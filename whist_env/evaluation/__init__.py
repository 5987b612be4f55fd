"""Measuring agents: matches, explanations, comparisons, cross-play and the scorecard."""

from whist_env.errors import MatchError
from whist_env.evaluation.compare import Comparison, run_comparison
from whist_env.evaluation.crossplay import Crossplay, run_crossplay
from whist_env.evaluation.explain import Explanation, run_explanation
from whist_env.evaluation.match import play_match
from whist_env.evaluation.match_result import MatchResult
from whist_env.evaluation.result import Result
from whist_env.evaluation.runner import Interrupted
from whist_env.evaluation.scorecard import run_benchmark
from whist_env.evaluation.scorecard.card import Scorecard

__all__ = [
    "Comparison",
    "Crossplay",
    "Explanation",
    "Interrupted",
    "MatchError",
    "MatchResult",
    "Result",
    "Scorecard",
    "play_match",
    "run_benchmark",
    "run_comparison",
    "run_crossplay",
    "run_explanation",
]
