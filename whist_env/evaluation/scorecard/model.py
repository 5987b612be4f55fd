"""What a scorecard holds. These models are its JSON format."""

import json
import os
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from whist_env.errors import InvalidInputError
from whist_env.evaluation.intervals import Interval
from whist_env.evaluation.players import label
from whist_env.networks.checkpoint import CurvePoint

SCORECARD_FORMAT = 1
ANCHOR = "heuristic-v1"  # the stranger, the opponent in the open-hand deals, and the zero of the ratings
POSITIONS = ("lead", "second", "third", "fourth")


class Named(BaseModel):
    """An agent, as a scorecard refers to it."""

    name: str
    sees_hidden_cards: bool

    @property
    def label(self) -> str:
        return label(self.name, self.sees_hidden_cards)


class Edge(BaseModel):
    """The result of one match."""

    opponent: Named
    deals: int
    edge: float
    edge_ci95: Interval


class Loss(BaseModel):
    """Tricks a deal that a partnership gave up, judged with all hands open."""

    tricks: float
    tricks_ci95: Interval


class OpenHand(BaseModel):
    """The agent's losses in duplicate deals against ANCHOR, and that opponent's in the same deals."""

    deals: int
    lost: Loss
    lost_by_opponent: Loss
    by_trick: list[Loss]  # 13
    by_position: list[Loss]  # as in POSITIONS


class DecisionTime(BaseModel):
    """Mean seconds a card on one thread. Slow agents are not timed in batches."""

    single: float
    batched: float | None


class Entry(Named):
    """One agent's figures. Those not measured are empty or `None`."""

    rungs: list[Edge] = []
    with_stranger: Edge | None = None
    open_hand: OpenHand | None = None
    seconds_a_decision: DecisionTime | None = None
    curve: list[CurvePoint] = []


class Standing(Named):
    """A row of the cross-table. `against` follows the order of the rows, with `None` for itself."""

    rating: float
    rating_ci95: Interval
    against: list[Edge | None]


class Scorecard(BaseModel):
    """`standings` is the cross-table, best first; it is empty for a single agent."""

    format_version: int = SCORECARD_FORMAT
    package_version: str
    deal_set: str
    complete: bool = False
    agents: list[Entry]
    standings: list[Standing] = []
    notes: list[str] = []

    def to_json(self) -> str:
        """What `whist benchmark --json` prints."""
        return json.dumps(self.model_dump(), indent=1)

    def to_html(self) -> str:
        """The report: one page that needs no other file."""
        from whist_env.evaluation.scorecard.report import report_html

        return report_html(self)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Open a stored scorecard."""
        try:
            stored = json.loads(Path(path).read_bytes())
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"{path} is not JSON: {error}") from None
        version = stored.get("format_version") if isinstance(stored, dict) else None
        if not isinstance(version, int):
            raise InvalidInputError(f"{path} is not a scorecard: it has no format_version")
        if version > SCORECARD_FORMAT:
            raise InvalidInputError(f"{path} has format_version {version}: upgrade whist-env to read it")
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise InvalidInputError(f"{path} is not a scorecard: {where}: {fault['msg']}") from None
