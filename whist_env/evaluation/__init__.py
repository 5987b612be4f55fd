"""Measuring strength: duplicate matches and the scorecard. `docs/benchmark.md` gives the method."""

from whist_env.evaluation.faults import MatchError
from whist_env.evaluation.match import MatchInterrupted, play_match
from whist_env.evaluation.result import MatchResult

__all__ = ["MatchError", "MatchInterrupted", "MatchResult", "play_match"]
