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
RECALLS = ("deal", "last_trick")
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
    """The rule options, which every environment takes as keyword arguments.

    Attributes:
        episode: What one episode is: a `"deal"`, a `"game"` to `points_to_win`, or a `"rubber"`, which is the
            best of three games.
        reward: `"tricks"` pays 1 for each trick won and -1 for each trick lost. `"points"` pays the
            difference in points after each deal. `"win"` pays 1 or -1 at the end of the episode.
        honours: Whether a side scores for holding three or four of the ace, king, queen and jack of trumps.
        points_to_win: The points that win a game, from 1 to 100.
        trump: `"turn_up"` takes the trump suit from a card that the dealer shows. `"C"`, `"D"`, `"H"`, `"S"`
            or `"NT"` (no trump) fixes it, and a list of these is used in rotation.
        illegal_move: `"replace"` plays the lowest legal card in place of an illegal one, `"retry"` asks the
            same seat again, and `"raise"` raises `IllegalCardError`.
        version: The version of the environment. There is only 0.
        ranks: The number of ranks in the pack, counted down from the ace. The full pack has 13.
        recall: `"deal"` shows every card played in this deal. `"last_trick"` shows only the last finished
            trick and the current one, so that the agent has to remember the rest.
    """

    episode: str = "deal"
    reward: str = "tricks"
    honours: bool = False
    points_to_win: int = 5
    trump: str | Sequence[str] = "turn_up"
    illegal_move: str = "replace"
    version: int = 0
    ranks: int = NUM_RANKS
    recall: str = "deal"

    def __post_init__(self) -> None:
        one_of("episode", self.episode, EPISODES)
        one_of("reward", self.reward, REWARDS)
        one_of("honours", self.honours, (False, True))
        whole_number("points_to_win", self.points_to_win, 1, MAX_POINTS)
        one_of("illegal_move", self.illegal_move, ILLEGAL_MOVES)
        one_of("version", self.version, VERSIONS)
        one_of("recall", self.recall, RECALLS)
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
        """Make rules from keyword arguments, with a suggestion in the error for a misspelt one.

        Args:
            **options: Any of the attributes above.

        Returns:
            The checked rules.
        """
        known = [field.name for field in fields(cls)]
        for name in options:
            if name not in known:
                raise InvalidInputError(f"unknown rule option {name!r}.{suggestion(name, known)}")
        return cls(**options)

    @property
    def deal_length(self) -> int:
        """The number of cards in the pack, which is also the number of steps in a deal."""
        return 4 * self.ranks

    @property
    def most_points(self) -> int:
        """An upper bound on the points of one deal: every trick over half, and every honour."""
        return self.ranks - self.ranks // 2 + HONOUR_RANKS

    @property
    def most_scoring_deals(self) -> int:
        """An upper bound on the deals of an episode that score points. A rubber has at most three games."""
        game = 2 * self.points_to_win - 1
        return {"deal": 1, "game": game, "rubber": 3 * game}[self.episode]

    @property
    def most_deals(self) -> int:
        """A limit on an episode's deals. With even `ranks` a deal can tie, so it then leaves ample room."""
        can_drag_on = self.ranks % 2 == 0 and self.episode != "deal"
        return 4 * self.most_scoring_deals + 100 if can_drag_on else self.most_scoring_deals

    def trump_rotation(self) -> tuple[int, ...]:
        """The trump of each deal in turn: a suit, `NO_TRUMP` or `TURN_UP`."""
        names = [self.trump] if isinstance(self.trump, str) else self.trump
        try:
            rotation = tuple(TURN_UP if name == "turn_up" else parse_trump(name) for name in names)
        except (InvalidInputError, TypeError):
            rotation = ()
        if not rotation:
            raise InvalidInputError(
                f"trump must be 'turn_up', 'C', 'D', 'H', 'S', 'NT' or a list of them, not {self.trump!r}"
            )
        return rotation


def is_short(recall: str) -> bool:
    """Whether `recall` hides the older tricks. It raises `InvalidInputError` for an unknown value."""
    one_of("recall", recall, RECALLS)
    return recall == "last_trick"
