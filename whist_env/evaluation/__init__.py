"""Measuring strength: matches, the scorecard, cross-play and comparisons. See `docs/benchmark.md`."""

from whist_env.errors import MatchError
from whist_env.evaluation.compare import Comparison, run_comparison
from whist_env.evaluation.crossplay import Crossplay, run_crossplay
from whist_env.evaluation.match import Interrupted, play_match
from whist_env.evaluation.result import MatchResult
from whist_env.evaluation.scorecard.card import Scorecard
from whist_env.evaluation.scorecard.run import run_benchmark

__all__ = [
    "Comparison",
    "Crossplay",
    "Interrupted",
    "MatchError",
    "MatchResult",
    "Scorecard",
    "play_match",
    "run_benchmark",
    "run_comparison",
    "run_crossplay",
]
