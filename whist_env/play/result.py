"""How a deal ended, in figures and in words."""

from collections.abc import Iterator
from dataclasses import dataclass

from whist_env.cards import NO_TRUMP, NUM_RANKS, RANKS, cards_in
from whist_env.engine.record import Table
from whist_env.engine.scoring import BOOK
from whist_env.rules import RUBBER

SIDES = ("North-South", "East-West")
_JACK = RANKS.index("J")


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
        return cls(tricks, points, score, winners, prize, f"{SIDES[winners]} win the {prize}", details)


def _scoring(ended: Table) -> Iterator[str]:
    """The tricks, and then the honours, as they are scored."""
    odd = [max(taken - BOOK, 0) for taken in ended["tricks"].tolist()]
    before = ended["score"] - ended["points"]
    takers = odd.index(max(odd))
    yield f"{SIDES[takers]} take {ended['tricks'][takers]} tricks and score {odd[takers]}."
    for side, name in enumerate(SIDES):
        held = {3: "three honours", 4: "all four honours"}.get(_honours(ended, side))
        if held is None:
            continue
        if scored := ended["points"][side] - odd[side]:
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
    lines = [f"The game goes to {SIDES[side]}, {score[side]} to {score[1 - side]}."]
    if following["episode"] != RUBBER or not following["rubber_value"]:
        return side, "game", lines
    games = f"{ended['games'][side]} games to {ended['games'][1 - side]}"
    return side, "rubber", [*lines, f"The rubber, won by {games}, is worth {abs(following['rubber_value'])}."]
