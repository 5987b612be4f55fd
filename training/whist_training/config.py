"""Every setting of a training run."""

import json
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from whist_env.cards import NUM_RANKS
from whist_env.networks.checkpoint import Progress, Shape
from whist_env.networks.protocol import ARCHITECTURES, LATEST, SUIT_NETWORK, SUITS
from whist_env.rules import Rules

CONFIG_VERSION = 1
BUDGETS = ("deals", "minutes", "cpu_minutes")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Network(Section, Shape):
    """The policy. A built-in architecture takes the three sizes, and a user's own takes `options` alone."""

    architecture: str = Field(SUITS, description="`suits`, `transformer`, or your own `module:Class`")
    options: dict[str, Any] = Field({}, description="keywords for your own class")

    @field_validator("architecture")
    @classmethod
    def _fixed_name(cls, name: str) -> str:
        return LATEST.get(name, name)

    @field_validator("options")
    @classmethod
    def _storable(cls, options: dict[str, Any]) -> dict[str, Any]:
        try:
            return dict(json.loads(json.dumps(options, allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"network.options must be JSON values, for a checkpoint to hold: {error}"
            ) from None

    def keywords(self) -> dict[str, Any]:
        """What the architecture is called with."""
        takes_sizes = self.architecture in ARCHITECTURES and self.architecture != SUIT_NETWORK
        return {size: getattr(self, size) for size in Shape.model_fields if takes_sizes} | self.options


class TrainingRules(Section):
    """The game that is trained for. `docs/environment.md` describes the options."""

    episode: Literal["deal", "game", "rubber"] = Field("deal", description="`deal`, `game` or `rubber`")
    reward: Literal["tricks", "points", "win"] = Field("tricks", description="`tricks`, `points` or `win`")
    honours: bool = Field(False, description="whether honours score")
    points_to_win: int = Field(5, description="the points that win a game")
    trump: str | list[str] = Field("turn_up", description="`turn_up`, a suit, `NT`, or a rotation")
    illegal_move: str = Field("replace", description="changes nothing, since no illegal card is played")
    version: int = Field(0, description="the version of the environment")
    ranks: int = Field(NUM_RANKS, description="the top ranks that are in the pack, 2 to 13")

    @model_validator(mode="after")
    def _valid(self) -> Self:
        Rules(**self.model_dump())
        return self


class PPO(Section):
    """The update."""

    batch_deals: int = Field(128, ge=1, le=65_536, description="deals played for an iteration")
    minibatch_deals: int = Field(32, ge=1, description="deals in a gradient step")
    sure_share: float = Field(
        1.0,
        gt=0,
        le=1,
        description="share of the choices that the policy is sure of to learn from; Numba only",
    )
    clip: float = Field(0.2, gt=0, description="PPO's limit on the change of a card's probability")
    gae_lambda: float = Field(0.7, ge=0, le=1, description="trust in the rest of the deal over the critic")
    card_values: bool = Field(True, description="the critic values every legal card, not just the position")
    blind_critic: bool = Field(False, description="hide the other hands from the critic, as a baseline")
    shared_trunk: bool = Field(True, description="the critic's gradient reaches the policy's hidden state")
    entropy: float = Field(0.015, ge=0, description="weight of the entropy bonus at the start")
    final_entropy: float = Field(0.004, ge=0, description="and at the end")
    value_weight: float = Field(1.0, ge=0, description="weight of the critic's loss")
    belief_weight: float = Field(1.0, ge=0, description="weight of the belief head's loss")


class Optimiser(Section):
    """Muon for the hidden matrices, and Adam for the rest."""

    muon_rate: float = Field(0.01, ge=0, le=1, description="Muon's step")
    adam_rate: float = Field(0.003, ge=0, le=1, description="Adam's step")
    momentum: float = Field(0.9, ge=0, lt=1, description="Muon's momentum")
    weight_decay: float = Field(
        0.01, ge=0, le=1, description="shrinks the hidden matrices, times Muon's step"
    )
    max_gradient: float | None = Field(
        None, gt=0, description="limit on the norm of each network's gradient, for Muon and for Adam apart"
    )
    decay_share: float = Field(
        0.7, gt=0, le=1, description="last share of the budget, over which steps fall to 0"
    )
    critic_first: float = Field(
        0.2, ge=0, lt=1, description="first share of the budget, spent fitting a critic where `init` has none"
    )
    averaging: float = Field(
        0.03, ge=0, le=1, description="share of the run so far that the saved weights average"
    )


class Seating(Section):
    """Who else sits at the tables, under which trumps and at which scores."""

    partners: list[str] = Field([], description="fixed agents to partner the learner at every table")
    opponents: list[str] = Field([], description="fixed agents for the other side of every table")
    strangers: list[str] = Field(["heuristic-v1"], description="agents of another style")
    stranger_share: float = Field(
        0.0, ge=0, le=1, description="share of tables with a stranger in some seats"
    )
    past_share: float = Field(0.0, ge=0, le=1, description="share of tables with a past self in some seats")
    past_deals: int = Field(200_000, ge=1, description="deals between renewals of the past self")
    no_trump_share: float = Field(0.0, ge=0, le=1, description="share of deals at no-trump")
    fixed_trump_share: float = Field(
        0.0, ge=0, le=1, description="share of deals with a trump but no turn-up"
    )
    late_share: float = Field(
        0.0, ge=0, le=1, description="share of a game's deals that start from a drawn score, mostly late"
    )

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.stranger_share + self.past_share > 1:
            raise ValueError("stranger_share and past_share add up to more than 1")
        if self.no_trump_share + self.fixed_trump_share > 1:
            raise ValueError("no_trump_share and fixed_trump_share add up to more than 1")
        if self.stranger_share and not self.strangers:
            raise ValueError("stranger_share needs at least one name in strangers")
        return self


class Reports(Section):
    """What a run shows and saves as it goes."""

    matches: int = Field(
        10, ge=0, le=10_000, description="matches that measure progress, spread over the budget"
    )
    match_deals: int = Field(400, ge=2, le=1_000_000, description="duplicate deals in each of them")
    final_deals: int = Field(4000, ge=2, le=1_000_000, description="duplicate deals in the closing match")
    snapshots: int = Field(0, ge=0, le=10_000, description="players kept in the run folder, spread likewise")
    checkpoint_seconds: float = Field(30, gt=0, description="time between checkpoints")


class Config(Section):
    """A training run. It takes one budget: `deals`, `minutes` or `cpu_minutes`."""

    format_version: Literal[1] = Field(1, description="the version of this format")
    seed: int = Field(0, ge=0, description="decides the first weights, the deals and every draw")
    init: str | None = Field(None, description="a shipped network or a checkpoint to start from")
    deals: int | None = Field(None, ge=1, description="budget in deals, over all processes")
    minutes: float | None = Field(None, gt=0, description="budget in minutes on the clock")
    cpu_minutes: float | None = Field(
        None, gt=0, description="budget in processor minutes, over all processes"
    )
    processes: int = Field(
        0,
        ge=0,
        le=256,
        description="CPU processes that share each batch; 0 follows the cores, unless `threads` is set",
    )
    threads: int = Field(
        0, ge=0, le=1024, description="torch threads a process; 0 shares out the cores, up to 4 each"
    )
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="`auto` takes CUDA where present")
    engine: Literal["auto", "numba", "torch"] = Field(
        "auto", description="what plays the deals; `auto` takes `torch` on CUDA"
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="`auto` takes bfloat16 where the hardware makes it pay"
    )
    cuda_graphs: bool = Field(True, description="on CUDA, play the deals by replaying a captured graph")
    overlap: bool | None = Field(None, description="has no effect; older configs hold it")
    rules: TrainingRules = TrainingRules()
    mix: list[TrainingRules] = Field(
        [], description="further rules; iterations take `rules` and these in turn"
    )
    network: Network = Network()
    critic: Shape = Shape()
    ppo: PPO = PPO()
    optimiser: Optimiser = Optimiser()
    seating: Seating = Seating()
    reports: Reports = Reports()

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if sum(getattr(self, budget) is not None for budget in BUDGETS) != 1:
            raise ValueError(f"give exactly one budget: {', '.join(BUDGETS)}")
        return self

    def turns(self) -> list["Config"]:
        """For each turn of the cycle that `mix` makes, this config with that turn's rules and own deals."""
        return [
            self.model_copy(update={"rules": rules, "seed": self.seed + (turn << 32)})
            for turn, rules in enumerate([self.rules, *self.mix])
        ]

    def share_spent(self, progress: Progress) -> float:
        """How much of the budget is gone, from 0 to 1."""
        spent = progress.deals, progress.seconds / 60, progress.cpu_seconds / 60
        budgets = (getattr(self, budget) for budget in BUDGETS)
        return float(
            next(min(used / budget, 1) for used, budget in zip(spent, budgets, strict=True) if budget)
        )
