"""Measuring strength: duplicate matches and the scorecard. `docs/benchmark.md` gives the method."""

from whist_env.errors import MatchError
from whist_env.evaluation.match import Interrupted, play_match
from whist_env.evaluation.result import MatchResult
from whist_env.evaluation.scorecard.model import Scorecard
from whist_env.evaluation.scorecard.run import run_benchmark

__all__ = ["Interrupted", "MatchError", "MatchResult", "Scorecard", "play_match", "run_benchmark"]
