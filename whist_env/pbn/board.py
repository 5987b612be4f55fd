"""One recorded deal."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from whist_env._support.checks import whole_number
from whist_env.cards import NO_CARD, NUM_CARDS, NUM_RANKS, Card, Seat, as_card
from whist_env.deals import Deal
from whist_env.engine.inputs import why_illegal
from whist_env.engine.record import Table
from whist_env.engine.tables import Tables, positions, replay, target_for
from whist_env.errors import IllegalCardError, InvalidDealError, InvalidInputError
from whist_env.rules import Rules


@dataclass(frozen=True, slots=True, repr=False)
class Board:
    """One recorded deal: the four hands, and the cards that were played. The play is checked to be legal.

    Two boards are equal if they have the same deal, play and result. Pairs are (North-South, East-West).

    Args:
        deal: A `Deal` of the full pack with all four hands, and either a turn-up or a dealer and a trump.
        plays: The cards, from 0 to 51, in the order played. The play may be empty or stop early.
        result: The tricks that each side took in the whole deal, including any that were claimed rather than
            played. It is filled in when all 52 cards were played, and is otherwise `None` unless given.
        rules: The `Rules` that the deal was played under, or `None` if they are not known.
        games: In a rubber, the games (0 or 1) that each side had won before this deal. Otherwise `None`.
        number: The board's number, which is its `Board` tag in a file.
        players: The names of North, East, South and West.
        turn_up_drawn: Whether the turn-up was drawn at random, because the file named no trump.
        event: The name of the event, which is its `Event` tag.
        line: The line at which the board starts in its file.

    Attributes:
        tricks: The completed tricks of `plays` that each side has won.

    Raises:
        InvalidInputError: If the deal is incomplete, a card is illegal, or the result does not fit the play.
    """

    deal: Deal
    plays: tuple[Card, ...] = ()
    _: KW_ONLY
    tricks: tuple[int, int] = field(init=False)
    result: tuple[int, int] | None = None
    rules: Rules | None = field(default=None, compare=False)
    games: tuple[int, int] | None = field(default=None, compare=False)
    number: int | None = field(default=None, compare=False)
    players: tuple[str, ...] | None = field(default=None, compare=False)
    turn_up_drawn: bool = field(default=False, compare=False)
    event: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.event, str | None):
            raise InvalidInputError(f"event is a name, not {self.event!r}")
        deal = _whole(self.deal)
        cards = tuple(map(_checked_card, self.plays))
        tricks = _tricks(deal, cards)
        checked = {
            "deal": deal,
            "plays": cards,
            "tricks": tricks,
            "result": _checked_result(self.result, tricks),
            "rules": None if self.rules is None else _checked_rules(self.rules, deal),
            "games": None if self.games is None else _checked_games(self.games),
            "number": None if self.number is None else whole_number("a board's number", self.number, 0),
            "players": None if self.players is None else _checked_players(self.players),
            "turn_up_drawn": bool(self.turn_up_drawn) and deal.turn_up is not None,
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        facts = {
            "number": self.number,
            **self.deal.options(),
            "played": len(self.plays),
            "result": self.result,
        }
        known = [f"{name}={value!r}" for name, value in facts.items() if value is not None]
        return f"Board({', '.join(known)})"

    @property
    def seats(self) -> tuple[Seat, ...]:
        """The seat, from 0 (North) to 3 (West), that played each card of `plays`."""
        hands = self.deal.hands or ()
        return tuple(next(seat for seat in range(4) if hands[seat] >> card & 1) for card in self.plays)

    def rule_options(self, honours: bool = False, points_to_win: int = 5) -> dict[str, Any]:
        """Get the rule options under which this deal can be played again as its players saw it.

        Args:
            honours: Whether honours are scored, if the board has no `rules`.
            points_to_win: The points that win a game, if the board has no `rules`. It is raised if the
                recorded score has already reached it.

        Returns:
            A dict of `honours` and `points_to_win`, to pass to `Tables` or to an environment.
        """
        if self.rules is not None:
            honours, points_to_win = self.rules.honours, self.rules.points_to_win
        return {"honours": honours, "points_to_win": target_for(self.deal, points_to_win)}

    def positions(self, honours: bool = False, points_to_win: int = 5) -> Tables:
        """Get every position of the recorded play, for example to train on it.

        Args:
            honours: As for `rule_options`.
            points_to_win: As for `rule_options`.

        Returns:
            `len(plays) + 1` tables. Table `i` is the position after `i` cards, so row `i` of `observe()` is
            what the player of `plays[i]` saw.
        """
        tables = positions(self.deal, self.plays, **self.rule_options(honours, points_to_win))
        tables.records["games"] += self.games or (0, 0)
        return tables


def last_position(deal: Deal, cards: Sequence[Card], *, by_seat: bool = False) -> tuple[Table, Card]:
    """The last table of the engine's `replay`, and the first illegal card or `NO_CARD`."""
    unscored = replace(deal, score=(0, 0)) if any(deal.score) else deal  # a file's score may fit no game
    history, illegal = replay(unscored, cards, by_seat=by_seat)
    return history[-1], illegal


def _can_end_in(tricks: tuple[int, int], result: Sequence[int]) -> bool:
    """Whether a deal in which these tricks are already won can have this result."""
    return len(result) == 2 and sum(result) == NUM_RANKS and result[0] >= tricks[0] and result[1] >= tricks[1]


def check_full_pack(ranks: int | None) -> None:
    """Raise for a small pack."""
    if ranks != NUM_RANKS:
        raise InvalidDealError(f"PBN boards hold only deals of the full pack, not of ranks={ranks}")


def _whole(deal: Deal) -> Deal:
    """The deal with the dealer and trump that its turn-up implies."""
    if not isinstance(deal, Deal) or deal.hands is None or not deal.has_all_hands:
        raise InvalidDealError(f"a board needs a Deal with all four hands, not {deal!r}")
    check_full_pack(deal.ranks)
    if deal.dealer is not None and deal.trump is not None:
        return deal
    if deal.turn_up is None:
        raise InvalidDealError("a board's deal needs a turn-up, or else a dealer and a trump")
    dealer = next(seat for seat, hand in enumerate(deal.hands) if hand >> deal.turn_up & 1)
    return replace(deal, dealer=dealer, trump=deal.turn_up // NUM_RANKS)


def _checked_card(card: Card) -> Card:
    return card if type(card) is int and 0 <= card < NUM_CARDS else as_card(card)  # the first is far quicker


def _tricks(deal: Deal, cards: tuple[Card, ...]) -> tuple[int, int]:
    if len(cards) > NUM_CARDS:
        raise InvalidDealError(f"a deal has 52 cards, not {len(cards)}")
    table, illegal = last_position(deal, cards)
    if illegal != NO_CARD:
        raise IllegalCardError(f"trick {table['ply'] // 4 + 1}: {why_illegal(table, illegal)}")
    north_south, east_west = table["tricks"].tolist()
    return north_south, east_west


def _checked_result(result: tuple[int, int] | None, tricks: tuple[int, int]) -> tuple[int, int] | None:
    if result is None:
        return tricks if sum(tricks) == NUM_RANKS else None
    sides = [whole_number("each side's tricks", side, 0, NUM_RANKS) for side in result]
    if not _can_end_in(tricks, sides):
        raise InvalidInputError(f"the result {result} does not share out 13 tricks with {tricks} already won")
    return sides[0], sides[1]


def _checked_rules(rules: Rules, deal: Deal) -> Rules:
    if not isinstance(rules, Rules):
        raise InvalidInputError(f"rules are a Rules, such as tables.rules, not {rules!r}")
    check_full_pack(rules.ranks)
    if max(deal.score) >= rules.points_to_win:
        raise InvalidDealError(f"a game to {rules.points_to_win} is already over at the score {deal.score}")
    return rules


def _checked_games(games: tuple[int, int]) -> tuple[int, int]:
    if not isinstance(games, Sequence) or len(games) != 2:
        raise InvalidInputError(f"games is a pair, North-South then East-West, not {games!r}")
    ours, theirs = (whole_number("each side's games", won, 0, 1) for won in games)
    return ours, theirs


def _checked_players(players: Sequence[str]) -> tuple[str, ...]:
    if isinstance(players, str) or len(players) != 4 or not all(isinstance(name, str) for name in players):
        raise InvalidInputError(f"players are four names, from North, not {players!r}")
    return tuple(players)
