"""Every setting of a training run."""

import json
import os
import re
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator
from pydantic_core import PydanticKnownError

from whist_env._support.files import user_path
from whist_env.cards import NUM_RANKS
from whist_env.errors import InvalidInputError
from whist_env.networks.metadata import SUIT_NETWORK, SUITS, Progress, Shape
from whist_env.networks.modules import ARCHITECTURES, LATEST
from whist_env.rules import Rules

CONFIG_VERSION = 1
BUDGETS = ("deals", "minutes", "cpu_minutes")
BUILT_IN_CRITIC = "suits"
NO_RECURRENCE = (
    "whist train trains only feed-forward networks, and {} is recurrent: "
    "train it with training/recipes/recurrent_ppo.py"
)

_BETWEEN_NAMES = re.compile(r",(?!\s*\w+=)")  # a comma before `key=` starts an agent's setting


class ConfigError(InvalidInputError):
    """A config cannot be found, read or used."""


class Section(BaseModel):
    """A group of settings. It refuses unknown keys and cannot be changed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """Pydantic converts text to numbers and booleans. This adds choices in any case, and lists."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and {int, float} & {kind, *get_args(kind)}:
            raise PydanticKnownError("float_type")
        if not isinstance(value, str):
            return value
        if get_origin(kind) is Literal:
            return value.lower()
        if kind == list[str] or (kind == str | list[str] and _split_names(value) != [value]):
            return _split_names(value)
        return value


def _split_names(text: str) -> list[str]:
    """Split `a,b` or `[a, b]` into names. The path of a file that exists is never split."""
    if text and os.path.exists(user_path(text)):  # noqa: PTH110 (pathlib raises on a very long name)
        return [text]
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return [name.strip() for name in _BETWEEN_NAMES.split(text) if name.strip()]


class _Module(Section, Shape):
    """A built-in architecture takes the three sizes, and a user's class takes only `options`."""

    model_config = ConfigDict(strict=False)

    architecture: str
    options: dict[str, Any] = Field({}, description="Your class's keyword arguments.")

    @field_validator("options")
    @classmethod
    def _storable(cls, options: dict[str, Any]) -> dict[str, Any]:
        try:
            return dict(json.loads(json.dumps(options, allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{cls.__name__.lower()}.options must be JSON values: {error}") from None


class Network(_Module):
    """The policy network."""

    architecture: str = Field(SUITS, description="`suits`, `transformer`, or your own `module:Class`.")

    @field_validator("architecture")
    @classmethod
    def _fixed_name(cls, name: str) -> str:
        if name.startswith("recurrent") and ":" not in name:
            raise ValueError(NO_RECURRENCE.format(f"the architecture {name}"))
        return LATEST.get(name, name)

    def keywords(self) -> dict[str, Any]:
        """The keyword arguments that the architecture is called with."""
        if takes_sizes(self.architecture):
            return self.model_dump(include=set(Shape.model_fields)) | self.options
        return dict(self.options)


def takes_sizes(architecture: str) -> bool:
    """Whether a policy of this architecture is built from `width`, `context` and `blocks`."""
    return architecture in ARCHITECTURES and architecture != SUIT_NETWORK


class Critic(_Module):
    """The value network, which is used only in training."""

    architecture: str = Field(BUILT_IN_CRITIC, description="`suits`, or your own `module:Class`.")

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.shape is None and ":" not in self.architecture:
            raise ValueError(f"critic.architecture is suits or module:Class, not {self.architecture!r}")
        if self.shape and self.options:
            raise ValueError("critic.options is for your own class: name it in critic.architecture")
        return self

    @property
    def shape(self) -> Shape | None:
        """The size of the built-in critic, or None for a user's class."""
        if self.architecture != BUILT_IN_CRITIC:
            return None
        return Shape(**self.model_dump(include=set(Shape.model_fields)))


class TrainingRules(Section):
    """The rules of the training tables. `docs/environment.md` describes them."""

    episode: Literal["deal", "game", "rubber"] = Field("deal", description="`deal`, `game` or `rubber`.")
    reward: Literal["tricks", "points", "win"] = Field("tricks", description="`tricks`, `points` or `win`.")
    honours: bool = Field(False, description="Whether the top trumps score points.")
    points_to_win: int = Field(5, description="The points that win a game.")
    trump: str | list[str] = Field("turn_up", description="`turn_up`, a suit, `NT`, or a list to rotate.")
    version: int = Field(0, description="The environment's version.")
    ranks: int = Field(NUM_RANKS, description="Ranks in the pack, from 2 to 13.")
    recall: Literal["deal", "last_trick"] = Field(
        "deal", description="Whether the policy sees the whole `deal` or the `last_trick`."
    )

    @model_validator(mode="after")
    def _valid(self) -> Self:
        Rules(**self.model_dump())
        return self


class PPO(Section):
    """The loss and the batch sizes."""

    batch_deals: int = Field(128, ge=1, le=65_536, description="Deals played in each iteration.")
    minibatch_deals: int = Field(32, ge=1, description="Deals in each gradient step.")
    warm_up_deals: int = Field(0, ge=0, description="Deals over which both sizes double until they are full.")
    sure_share: float = Field(
        1.0,
        gt=0,
        le=1,
        description="The lowest probability of learning from a decision. The torch engine uses them all.",
    )
    clip: float = Field(0.2, gt=0, description="PPO's clipping range.")
    gae_lambda: float = Field(0.7, ge=0, le=1, description="GAE's λ, applied per decision.")
    card_values: bool = Field(True, description="Whether the critic also values each legal card.")
    blind_critic: bool = Field(False, description="Hide the other hands from the critic.")
    shared_trunk: bool = Field(
        True, description="Whether the value loss also trains the policy's hidden layers."
    )
    entropy: float = Field(0.015, ge=0, description="The entropy coefficient at the start.")
    final_entropy: float = Field(0.004, ge=0, description="The entropy coefficient at the end.")
    value_weight: float = Field(1.0, ge=0, description="The value loss's coefficient.")
    belief_weight: float = Field(1.0, ge=0, description="The coefficient for predicting who holds each card.")
    extra_loss: str | None = Field(None, description="A `module:function` that adds to the loss.")

    @field_validator("extra_loss")
    @classmethod
    def _names_a_function(cls, name: str | None) -> str | None:
        if name and ":" not in name:
            raise ValueError(f"ppo.extra_loss is module:function, not {name!r}")
        return name or None


class Optimiser(Section):
    """Muon or SOAP trains the hidden weight matrices, and Adam the other parameters."""

    method: Literal["muon", "soap"] = Field("muon", description="`muon` or `soap`, for the hidden matrices.")
    muon_rate: float = Field(0.01, ge=0, le=1, description="The learning rate of the hidden matrices.")
    adam_rate: float = Field(0.003, ge=0, le=1, description="Adam's learning rate, for other parameters.")
    momentum: float = Field(0.9, ge=0, lt=1, description="The momentum of the hidden matrices.")
    weight_decay: float = Field(0.01, ge=0, le=1, description="The hidden matrices' decoupled weight decay.")
    max_gradient: float | None = Field(
        None, gt=0, description="Clips the gradient norm for each network and optimiser."
    )
    decay_share: float = Field(
        0.7, gt=0, le=1, description="The last fraction of the budget, over which rates fall to 0."
    )
    critic_first: float = Field(
        0.2,
        ge=0,
        lt=1,
        description="Fraction of the budget that trains only the critic, if `init` has no suitable one.",
    )
    averaging: float = Field(
        0.03, ge=0, le=1, description="The saved weights average about this last fraction of the run."
    )


class Seating(Section):
    """Who else sits at the training tables, and which trumps and scores they have."""

    partners: list[str] = Field([], description="Fixed partners, at every table.")
    opponents: list[str] = Field([], description="Fixed opponents, at every table.")
    strangers: list[str] = Field(["heuristic-v1"], description="Fixed agents at only some tables.")
    stranger_share: float = Field(0.0, ge=0, le=1, description="Fraction of tables with one of `strangers`.")
    past_share: float = Field(
        0.0, ge=0, le=1, description="Fraction of tables with an earlier copy of the policy."
    )
    past_deals: int = Field(200_000, ge=1, description="Deals between updates of that copy.")
    no_trump_share: float = Field(0.0, ge=0, le=1, description="Fraction of deals with no trump suit.")
    fixed_trump_share: float = Field(
        0.0, ge=0, le=1, description="Fraction of deals with trumps but no turned card."
    )
    late_share: float = Field(
        0.0, ge=0, le=1, description="Fraction of a game's deals that start from a random, mostly high score."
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

    @property
    def agents(self) -> list[str]:
        """The fixed agents that get a seat: the opponents, the partners, and then `strangers`."""
        return [*self.opponents, *self.partners, *(self.strangers if self.stranger_share else [])]


class Reports(Section):
    """Evaluation and saving during a run."""

    matches: int = Field(10, ge=0, le=10_000, description="Evaluation matches, evenly spaced.")
    match_deals: int = Field(400, ge=2, le=1_000_000, description="Duplicate deals in each.")
    final_deals: int = Field(4000, ge=2, le=1_000_000, description="Duplicate deals in the final match.")
    snapshots: int = Field(0, ge=0, le=10_000, description="Intermediate policies to keep, evenly spaced.")
    checkpoint_seconds: float = Field(30, gt=0, description="Seconds between checkpoints.")


class Config(Section):
    """A training run. It takes exactly one budget: `deals`, `minutes` or `cpu_minutes`."""

    format_version: Literal[1] = Field(1, description="The config format's version.")
    seed: int = Field(0, ge=0, description="Seeds the weights, deals and sampling.")
    init: str | None = Field(None, description="A network to start from.")
    deals: int | None = Field(None, ge=1, description="A budget in deals.")
    minutes: float | None = Field(None, gt=0, description="A budget in wall-clock minutes.")
    cpu_minutes: float | None = Field(None, gt=0, description="A budget in all processes' CPU minutes.")
    processes: int = Field(
        0, ge=0, le=256, description="CPU processes. 0 follows the cores, or means 1 if `threads` is set."
    )
    threads: int = Field(0, ge=0, le=1024, description="Torch threads per process. 0 follows the cores.")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="`auto` takes a GPU if one works.")
    engine: Literal["auto", "numba", "torch"] = Field(
        "auto", description="`auto` is `numba` on CPUs and `torch` on GPUs."
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="`auto` takes `bfloat16` where it is faster."
    )
    rules: TrainingRules = TrainingRules()
    mix: list[TrainingRules] = Field(
        [], max_length=256, description="More rules, which take turns with `rules`."
    )
    network: Network = Network()
    critic: Critic = Critic()
    ppo: PPO = PPO()
    optimiser: Optimiser = Optimiser()
    seating: Seating = Seating()
    reports: Reports = Reports()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(getattr(self, budget) is not None for budget in BUDGETS) != 1:
            raise ValueError(f"give exactly one budget: {', '.join(BUDGETS)}")
        if any(rules.recall != self.rules.recall for rules in self.mix):
            raise ValueError(f"a network has one recall, so all of mix needs recall = {self.rules.recall!r}")
        return self

    @property
    def all_rules(self) -> list[TrainingRules]:
        """The rules that the iterations take in turn."""
        return [self.rules, *self.mix]

    @property
    def imports(self) -> dict[str, str]:
        """The user's classes and functions that training imports, by the key that names each."""
        named = {
            "network.architecture": self.network.architecture,
            "critic.architecture": self.critic.architecture,
            "ppo.extra_loss": self.ppo.extra_loss or "",
        }
        return {key: name for key, name in named.items() if ":" in name}

    def turns(self) -> list["Config"]:
        """For each of `all_rules`, this config with those rules and a seed of its own."""
        return [
            self.model_copy(update={"rules": rules, "seed": self.seed + (turn << 32)})
            for turn, rules in enumerate(self.all_rules)
        ]

    def share_spent(self, progress: Progress) -> float:
        """The fraction of the budget that is spent, from 0 to 1."""
        if self.deals:
            return min(progress.deals / self.deals, 1.0)
        if self.minutes:
            return min(progress.seconds / 60 / self.minutes, 1.0)
        assert self.cpu_minutes
        return min(progress.cpu_seconds / 60 / self.cpu_minutes, 1.0)
