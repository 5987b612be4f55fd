"""The parts of a scorecard. These models are its JSON format."""

from typing import Any, Self

from pydantic import BaseModel

from whist_env.agents.player import Player, label
from whist_env.evaluation.intervals import Interval
from whist_env.networks.metadata import CurvePoint
from whist_env.rules import Rules

POSITIONS = ("lead", "second", "third", "fourth")
BATCH = 256  # the tables at which an agent is timed together
GAME_RULES = Rules(episode="game", honours=True, points_to_win=5)

# What each track fills in of an `Entry`.
TRACKS = {
    "deal": ("rungs", "with_stranger", "open_hand", "seconds_a_decision"),
    "game": ("games",),
    "teamwork": ("teamwork",),
    "conventions": ("conventions",),
}


class Named(BaseModel):
    """An agent, as a scorecard refers to it."""

    name: str
    sees_hidden_cards: bool
    recall: str = "deal"

    @classmethod
    def of(cls, player: Player) -> Self:
        return cls(**player.to_dict())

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


class Games(BaseModel):
    """The result of one match of duplicate games."""

    opponent: Named
    games: int
    games_won: float
    games_won_ci95: Interval
    edge: float
    edge_ci95: Interval


class Scaled(BaseModel):
    """An edge against ANCHOR, and its `score`: 0 for ANCHOR in the agent's seat, 1 for a tuned response."""

    edge: float
    edge_ci95: Interval
    score: float
    score_ci95: Interval


class Beside(Scaled):
    """The figures beside one partner, with the edges at which the score is 0 and 1."""

    partner: Named
    held_out: bool
    deals: int
    scale: Interval


class Teamwork(BaseModel):
    """The figures beside each partner, and their means over the suite's two halves."""

    suite: str
    response_cpu_minutes: float  # the mean cost of a tuned response
    partners: list[Beside] = []
    held_out: Scaled | None = None
    training: Scaled | None = None


class Share(BaseModel):
    """How often something happened. With no cases there is no share."""

    cases: int
    share: float | None
    share_ci95: Interval | None


class Habit(Share):
    """How often the agent makes a play, which the classical rule makes always (1) or never (0)."""

    name: str
    play: str
    classical: float
    leads: dict[str, float]  # for a holding, the share of each card led from it, commonest first

    @property
    def leads_text(self) -> str:
        """`A 81%, small 16%, K 3%`."""
        return ", ".join(f"{name} {share:.0%}" for name, share in self.leads.items() if share >= 0.005)


class Signals(BaseModel):
    """The edge against ANCHOR that is lost by picking at random among equal cards."""

    edge: float
    edge_ci95: Interval
    edge_at_random: float
    edge_at_random_ci95: Interval
    worth: float
    worth_ci95: Interval


class Agreement(BaseModel):
    """How often the agent would play a recorded card of one kind. `chance` is that of any legal card."""

    cards: str
    same: Share
    same_or_equal: Share
    chance: float


class Conventions(BaseModel):
    """What the agent does in `deals` against ANCHOR, and in the positions of `boards` recorded deals."""

    deals: int
    habits: list[Habit]
    signals: Signals | None = None
    boards: int = 0
    agreement: list[Agreement] = []


class Entry(Named):
    """One agent's figures. Those not measured are empty or `None`."""

    weights: str | None = None  # the SHA-256 of the checkpoint or model file that was measured
    details: dict[str, Any] = {}
    counters: dict[str, Any] = {}  # summed over its matches, and the recorded positions that it was shown
    rungs: list[Edge] = []
    with_stranger: Edge | None = None
    open_hand: OpenHand | None = None
    seconds_a_decision: DecisionTime | None = None
    games: list[Games] = []
    teamwork: Teamwork | None = None
    conventions: Conventions | None = None
    curve: list[CurvePoint] = []

    @property
    def is_begun(self) -> bool:
        """Whether anything has been measured."""
        return bool(self.rungs or self.games or self.teamwork or self.conventions)


class Rating(Named):
    """A row of the cross-table. `against` follows the order of the rows, with `None` for itself."""

    rating: float
    rating_ci95: Interval
    against: list[Edge | None]
