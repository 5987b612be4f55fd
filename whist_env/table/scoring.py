"""How the table scores a deal, in figures and in words.

The engine scores every deal as part of a game. The table also has deals that are played on their own.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from whist_env.cards import NO_TRUMP, NUM_RANKS, RANKS, SIDE_NAMES, Seat, cards_in
from whist_env.engine.game import BOOK
from whist_env.engine.record import Table, in_play
from whist_env.engine.tables import positions
from whist_env.pbn import Board
from whist_env.render.scene import Scene
from whist_env.rules import MAX_POINTS, RUBBER, Rules

_JACK = RANKS.index("J")
_CUSTOMARY_TARGETS = (5, 7, 10, MAX_POINTS)  # short whist, American whist and long whist


@dataclass(frozen=True)
class Result:
    """A line of the score sheet. Pairs are North-South, then East-West."""

    tricks: tuple[int, int]
    points: tuple[int, int]
    score: tuple[int, int]
    winners: int  # of what the headline names
    prize: str  # deal, game or rubber
    headline: str
    details: tuple[str, ...]

    @classmethod
    def of(cls, ended: Table, following: Table) -> "Result":
        """From a table that rests on its last card, and the same table as its episode went on."""
        tricks, points, score = (tuple(ended[name].tolist()) for name in ("tricks", "points", "score"))
        winners, prize, consequences = _outcome(ended, following)
        details = (*_scoring(ended), *consequences)
        return cls(tricks, points, score, winners, prize, f"{SIDE_NAMES[winners]} win the {prize}", details)


def _scoring(ended: Table) -> Iterator[str]:
    """The tricks, and then the honours, as they are scored."""
    odd = [max(taken - BOOK, 0) for taken in ended["tricks"].tolist()]
    before = ended["score"] - ended["points"]
    takers = odd.index(max(odd))
    yield f"{SIDE_NAMES[takers]} take {ended['tricks'][takers]} tricks and score {odd[takers]}."
    for side, name in enumerate(SIDE_NAMES):
        held = {3: "three honours", 4: "all four honours"}.get(_honours(ended, side))
        if held is None:
            continue
        scored = ended["points"][side] - odd[side]
        if scored:
            yield f"{name} score {scored} for {held}."
        elif before[takers] + odd[takers] >= ended["points_to_win"]:
            yield f"{name} score nothing for {held}: tricks count first, and have ended the game."
        else:
            yield f"{name} score nothing for {held}: they began the deal one point short of game."


def _honours(ended: Table, side: int) -> int:
    if not ended["honours"] or ended["trump"] == NO_TRUMP:
        return 0
    held = cards_in(int(ended["played"][side] | ended["played"][side + 2]))
    return sum(card // NUM_RANKS == ended["trump"] and card % NUM_RANKS >= _JACK for card in held)


def _outcome(ended: Table, following: Table) -> tuple[int, str, list[str]]:
    score, points = ended["score"].tolist(), ended["points"].tolist()
    if max(score) < ended["points_to_win"]:
        if points[0] == points[1]:
            return int(ended["tricks"].argmax()), "deal", ["The points are level, so the tricks decide."]
        return int(ended["points"].argmax()), "deal", []
    side = int(ended["score"].argmax())
    lines = [f"The game goes to {SIDE_NAMES[side]}, {score[side]} to {score[1 - side]}."]
    if following["episode"] != RUBBER or not following["rubber_value"]:
        return side, "game", lines
    games = f"{ended['games'][side]} games to {ended['games'][1 - side]}"
    return side, "rubber", [*lines, f"The rubber, won by {games}, is worth {abs(following['rubber_value'])}."]


def target_of_file(boards: Iterable[Board]) -> int:
    """The points that win a game, for all the boards of a file that record no rules."""
    highest = max((max(board.deal.score) for board in boards if board.rules is None), default=0)
    return next(target for target in _CUSTOMARY_TARGETS if target > highest)


def with_rules(board: Board, table_rules: Rules) -> Board:
    """The board under its own rules, or under the table's if its record gives none."""
    if board.rules is not None:
        return board
    options = board.rule_options(table_rules.honours, table_rules.points_to_win)
    episode = "game" if any(board.deal.score) else table_rules.episode
    return replace(board, rules=replace(table_rules, episode=episode, **options))


def is_single(board: Board) -> bool:
    """Whether the deal is played on its own, and not towards a game."""
    return board.rules is not None and board.rules.episode == "deal" and not any(board.deal.score)


def scored_singly(board: Board) -> Table:
    """The end of a whole deal, scored with no game to reach, so that its honours always count."""
    honours = board.rule_options()["honours"]
    return positions(board.deal, board.plays, honours, MAX_POINTS).records[-1]


def scene_of(table: Table, board: Board, seat: Seat | None = None) -> Scene:
    """A position of this board, with only the parts of the score that apply to it."""
    single = is_single(board)
    scene = Scene.of(scored_singly(board) if single and not in_play(table) else table, seat)
    return replace(
        scene,
        points_to_win=None if single else scene.points_to_win,
        games=None if board.games is None else scene.games,
    )
