"""How a deal ended, in figures and in words."""

from dataclasses import dataclass

from whist_env.engine.record import Table
from whist_env.engine.scoring import BOOK
from whist_env.rules import DEAL, RUBBER

SIDES = ("North-South", "East-West")


@dataclass(frozen=True)
class Result:
    """A line of the score sheet. Pairs are North-South, then East-West."""

    tricks: tuple[int, int]
    points: tuple[int, int]
    score: tuple[int, int]
    winners: int  # of what the headline names
    headline: str
    details: tuple[str, ...]

    @classmethod
    def of(cls, ended: Table, following: Table) -> "Result":
        """From a table that rests on its last card, and the same table as its episode went on."""
        tricks, points, score = (tuple(ended[name].tolist()) for name in ("tricks", "points", "score"))
        winners, prize, consequences = _outcome(ended, following)
        details = (*_scoring(tricks, points), *consequences)
        return cls(tricks, points, score, winners, f"{SIDES[winners]} win the {prize}", details)


def _scoring(tricks: tuple[int, ...], points: tuple[int, ...]) -> list[str]:
    lines = []
    for side, taken, scored in zip(SIDES, tricks, points, strict=True):
        if odd := max(taken - BOOK, 0):
            lines.append(f"{side} take {taken} tricks and score {odd}.")
        if scored > odd:
            lines.append(f"{side} score {scored - odd} for honours.")
    return lines


def _outcome(ended: Table, following: Table) -> tuple[int, str, list[str]]:
    score = ended["score"].tolist()
    if following["episode"] == DEAL or max(score) < ended["points_to_win"]:
        return int(ended["tricks"].argmax()), "deal", []
    side = int(ended["score"].argmax())
    lines = [f"The game goes to {SIDES[side]}, {score[side]} to {score[1 - side]}."]
    if following["episode"] != RUBBER or not following["rubber_value"]:
        return side, "game", lines
    games = f"{ended['games'][side]} games to {ended['games'][1 - side]}"
    return side, "rubber", [*lines, f"The rubber, won by {games}, is worth {abs(following['rubber_value'])}."]
