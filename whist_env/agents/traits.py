"""What an agent declares about itself. This is the only place that looks for its optional attributes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from whist_env._support.checks import one_of, whole_number
from whist_env.agents.base import Pace, ViewAgent
from whist_env.rules import RECALLS

_FLAGS = ("sees_hidden_cards", "needs_full_pack", "calls_solver", "symmetric_suits")


@dataclass(frozen=True)
class Traits:
    """An agent's optional attributes and methods, which `docs/agents.md` describes, read once."""

    pace: Pace = Pace.UNKNOWN
    recall: str = "deal"
    concurrency: int = 0
    temperature: float | None = None
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)
    sees_hidden_cards: bool = False
    needs_full_pack: bool = False
    calls_solver: bool = False
    symmetric_suits: bool = False
    stateless: bool = False
    has_memory: bool = False
    has_probabilities: bool = False
    has_beliefs: bool = False
    has_counters: bool = False
    can_reseed: bool = False
    reads_views: bool = False  # so it can be spared the encoding and decoding of observations

    @classmethod
    def of(cls, agent: Any) -> "Traits":
        """Read the traits of an agent object."""

        def has(method: str) -> bool:
            return callable(getattr(agent, method, None))

        kind, pace, recall = type(agent), getattr(agent, "pace", None), getattr(agent, "recall", "deal")
        recall = "deal" if callable(recall) else recall  # a method of that name declares nothing
        one_of(f"the recall of {kind.__name__}", recall, RECALLS)
        details, is_ours = getattr(agent, "details", None), kind.__module__.startswith("whist_env.")
        return cls(
            pace=pace if isinstance(pace, Pace) else Pace.UNKNOWN,
            recall=recall,
            concurrency=whole_number("concurrency", getattr(agent, "concurrency", 0), 0),
            temperature=getattr(agent, "temperature", None),
            details=dict(details) if isinstance(details, Mapping) else {},
            **{flag: getattr(agent, flag, False) is True for flag in _FLAGS},
            # A user's subclass may add a cache, so it has to make this promise itself.
            stateless=(getattr(agent, "stateless", False) if is_ours else vars(kind).get("stateless"))
            is True,
            has_memory=has("initial_memory"),
            has_probabilities=has("probabilities"),
            has_beliefs=has("beliefs") and getattr(agent, "has_belief_head", True),
            has_counters=isinstance(getattr(agent, "counters", None), Counter),
            can_reseed=has("reseed"),
            reads_views=isinstance(agent, ViewAgent) and kind.act is ViewAgent.act,
        )
