"""What a checkpoint says about itself: its architecture, how it plays and how it was trained."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_serializer

from whist_env._support.checks import one_of
from whist_env.arrays.chance import Array
from whist_env.arrays.features import with_score
from whist_env.cards import MIN_RANKS, NUM_RANKS
from whist_env.engine.record import Records
from whist_env.networks.kernels import at_zero_score
from whist_env.rules import MAX_POINTS, Rules

FORMAT_VERSION = 3
WEIGHTS, TRAINER = "weights", "trainer"
AIMS = ("tricks", "game")
SUITS, TRANSFORMER, RECURRENT, SUIT_NETWORK = "suits-2", "transformer-1", "recurrent-1", "suit-network-1"

Arrays: TypeAlias = Mapping[str, NDArray[Any]]
MemoryArrays: TypeAlias = tuple[NDArray[Any], ...]  # a network's memory, which is empty if it has none


class Shape(BaseModel):
    """The size of a built-in network."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    width: int = Field(64, ge=4, le=2048, description="Hidden units for each suit.")
    context: int = Field(128, ge=4, le=4096, description="Hidden units that the four suits share.")
    blocks: int = Field(2, ge=1, le=32, description="Number of residual blocks.")


SMALL_CRITIC = Shape(width=48, context=64, blocks=1)  # the critic that other libraries' algorithms are given
TRICK_RETURN = 2  # what winning a trick, and not losing it, adds to the return; a critic counts it as 1


class ZeroScore(NamedTuple):
    """A score of 0-0, shown in place of the true score to a network that has only seen single deals.

    The observation also holds these two rule options, so they are fixed at their values in training.
    """

    points_to_win: int
    honours: bool

    def in_views(self, views: Records) -> Records:
        """Copy the engine's views, TABLE[n], with this score in place of their own."""
        return at_zero_score(np.ascontiguousarray(views), *self)

    def in_observation(self, observation: Array) -> Array:
        """Copy observations, float[..., 465] in any array library, with this score in place of their own."""
        return with_score(observation, (0, 0, 0, 0, self.points_to_win / MAX_POINTS, float(self.honours)))


class SearchDefaults(BaseModel, frozen=True):
    """The settings that `search:` takes for this network when it plays for tricks."""

    budget: int = 3500
    start: int = 4
    weight: float = 25.0
    horizon: int = 0


class PlaySettings(BaseModel, frozen=True):
    """Everything besides the weights that decides how a network plays.

    Attributes:
        recall: The kind of observation that it reads.
        ranks: The number of ranks in the pack that it was last trained with.
        aim: The aim that it plays for, unless its name gives another.
        zero_score: The score of the single deals that it was trained on, if any.
        knows_scores: Whether it was trained on games or rubbers too, or its training is unknown.
        search: Its defaults for `search:`.
        critic: The size of its critic, if that saw the hands and learned the tricks of single deals.
    """

    recall: Literal["deal", "last_trick"] = "deal"
    ranks: int = Field(NUM_RANKS, ge=MIN_RANKS, le=NUM_RANKS)
    aim: Literal["tricks", "game"] = "tricks"
    zero_score: ZeroScore | None = None
    knows_scores: bool = True
    search: SearchDefaults = SearchDefaults()
    critic: Shape | None = None

    @classmethod
    def of(cls, rules: Sequence[Rules], critic: Shape | None = None) -> Self:
        """How a network plays that was trained under these rules, of which the first are the main ones."""
        deals = [each for each in rules if each.episode == "deal"]
        return cls(
            recall=cast(Any, rules[0].recall),
            ranks=rules[0].ranks,
            zero_score=ZeroScore(deals[0].points_to_win, deals[0].honours) if deals else None,
            knows_scores=len(deals) < len(rules),
            critic=critic if deals and deals[0].reward == "tricks" else None,
        )

    def score_shown(self, aim: str | None = None) -> ZeroScore | None:
        """The score that the network is shown when it plays for `aim`. None stands for the true score."""
        aim = self.aim if aim is None else aim
        one_of("aim", aim, AIMS)
        return None if aim == "game" and self.knows_scores else self.zero_score


class TrainingHistory(BaseModel, frozen=True):
    """What a network has met in its own run and in every run that it was started from.

    Attributes:
        ranks: The size of each pack, as its number of ranks.
        agents: The name of each fixed partner or opponent.
    """

    ranks: tuple[int, ...] = ()
    agents: tuple[str, ...] = ()


class CurvePoint(BaseModel):
    """One of the evaluation matches that a run plays during training."""

    deals: int
    seconds: float
    edge: float
    edge_ci95: tuple[float, float]
    match: str = "against heuristic-v1"
    won: float | None = None  # the share of episodes, in a run that is paid for winning them
    won_ci95: tuple[float, float] | None = None

    @model_serializer(mode="wrap")
    def _without_defaults(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """A plain run's points keep the four keys that scorecards have always had."""
        return {
            key: value for key, value in dump(self).items() if value != CurvePoint.model_fields[key].default
        }


class Progress(BaseModel):
    """What a run has spent, over all of its processes and restarts."""

    iterations: int = 0
    deals: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


class StoredFile(BaseModel):
    """A safetensors file beside the JSON."""

    name: str = Field(pattern=r"^[\w.-]+\.safetensors$")
    sha256: str


class Metadata(BaseModel):
    """The contents of `checkpoint.json`. `docs/networks.md` describes each key."""

    format_version: int = FORMAT_VERSION
    environment_version: int = 0
    architecture: str = SUITS
    options: dict[str, Any]
    play: PlaySettings = PlaySettings()
    game_network: bool = False  # whether a second network, in `game/`, plays the end of a game
    history: TrainingHistory = TrainingHistory()
    seed: int = 0
    config: dict[str, Any] = {}
    critic_share: float = 0.0  # of the budget, at its start, in which only the critic learns
    progress: Progress = Progress()
    curve: list[CurvePoint] = []
    files: dict[str, StoredFile] = {}

    def trained_under(
        self, rules: Sequence[Rules], agents: Iterable[str] = (), critic: Shape | None = None
    ) -> Self:
        """Record a stretch of training, which sets `play` and adds to `history`.

        Args:
            rules: Each set of rules that the network is trained under, the main ones first.
            agents: The names of the fixed agents at its tables.
            critic: The size of the run's critic, if that is the built-in one and sees the hands.

        Returns:
            A changed copy of this metadata.
        """
        history = TrainingHistory(
            ranks=tuple(sorted({*self.history.ranks, *(each.ranks for each in rules)})),
            agents=tuple(sorted({*self.history.agents, *agents})),
        )
        return self.model_copy(update={"play": PlaySettings.of(rules, critic), "history": history})
