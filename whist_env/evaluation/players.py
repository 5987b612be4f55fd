"""To go, once the trainer and the scorecard have moved to `agents.player`."""

from whist_env.agents.player import Player, label, printable  # noqa: F401
from whist_env.agents.referee import Referee as MatchReferee  # noqa: F401
from whist_env.evaluation.sides import Side  # noqa: F401
