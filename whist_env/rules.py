"""The rule options that every environment takes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from whist_env._support.checks import one_of, suggestion, whole_number
from whist_env.cards import MIN_RANKS, NUM_RANKS, parse_trump
from whist_env.errors import InvalidInputError

EPISODES = ("deal", "game", "rubber")
REWARDS = ("tricks", "points", "win")
ILLEGAL_MOVES = ("replace", "retry", "raise")
VERSIONS = (0,)

# The engine stores an option as its place in the tuple above.
DEAL, GAME, RUBBER = range(3)
TRICKS, POINTS, WIN = range(3)
REPLACE, RETRY, RAISE = range(3)
TURN_UP = 5  # follows the four suits and no-trump

MAX_POINTS = 100
MAX_RETRIES = 100
HONOUR_RANKS = 4  # the jack to the ace


@dataclass(frozen=True)
class Rules:
    """One choice of every option, checked. `docs/environment.md` describes them."""

    episode: str = "deal"
    reward: str = "tricks"
    honours: bool = False
    points_to_win: int = 5
    trump: str | Sequence[str] = "turn_up"
    illegal_move: str = "replace"
    version: int = 0
    ranks: int = NUM_RANKS

    def __post_init__(self) -> None:
        one_of("episode", self.episode, EPISODES)
        one_of("reward", self.reward, REWARDS)
        one_of("honours", self.honours, (False, True))
        whole_number("points_to_win", self.points_to_win, 1, MAX_POINTS)
        one_of("illegal_move", self.illegal_move, ILLEGAL_MOVES)
        one_of("version", self.version, VERSIONS)
        object.__setattr__(self, "ranks", whole_number("ranks", self.ranks, MIN_RANKS, NUM_RANKS))
        if self.honours and self.ranks < HONOUR_RANKS:
            raise InvalidInputError(
                f"honours, the jack to the ace, need ranks={HONOUR_RANKS} or more, not {self.ranks}"
            )
        self.trump_rotation()
        if not isinstance(self.trump, str):
            object.__setattr__(self, "trump", tuple(self.trump))

    @classmethod
    def from_options(cls, **options: Any) -> "Rules":
        """Like the constructor, but a misspelt option gets a suggestion."""
        known = [field.name for field in fields(cls)]
        for name in options:
            if name not in known:
                raise InvalidInputError(f"unknown rule option {name!r}.{suggestion(name, known)}")
        return cls(**options)

    @property
    def deal_length(self) -> int:
        """The cards in the pack, and so the steps of a deal."""
        return 4 * self.ranks

    @property
    def most_points(self) -> int:
        """What no deal can score more than: every trick over half, and every honour."""
        return self.ranks - self.ranks // 2 + HONOUR_RANKS

    def trump_rotation(self) -> tuple[int, ...]:
        """The trump of each deal in turn: a suit, `NO_TRUMP` or `TURN_UP`."""
        names = [self.trump] if isinstance(self.trump, str) else self.trump
        try:
            if rotation := tuple(TURN_UP if name == "turn_up" else parse_trump(name) for name in names):
                return rotation
        except (InvalidInputError, TypeError):
            pass
        raise InvalidInputError(
            f"trump must be 'turn_up', 'C', 'D', 'H', 'S', 'NT' or a list of them, not {self.trump!r}"
        )
