"""The fields of the observation and of the state. Offsets and the tables in the docs come from here."""

from collections import namedtuple
from itertools import accumulate
from typing import Any, NamedTuple

from whist_env.cards import NUM_CARDS


class Field(NamedTuple):
    """A named stretch of a vector."""

    name: str
    size: int
    meaning: str


OBSERVATION_FIELDS = (
    Field("hand", NUM_CARDS, "1 for each card held"),
    Field("played", 4 * NUM_CARDS, "for each seat, 1 for each card that it has played"),
    Field("order", NUM_CARDS, "for each played card, its place in the deal (1 to 52) / 52"),
    Field("trick", NUM_CARDS, "1 for each card in the unfinished trick"),
    Field("turn_up", NUM_CARDS, "1 for the card that the dealer showed, if any"),
    Field("trump", 5, "one-hot: C, D, H, S, no-trump"),
    Field("led", 4, "one-hot: the suit led to the unfinished trick"),
    Field("position", 4, "one-hot: the number of cards in the unfinished trick"),
    Field("winning", 4, "one-hot: the seat that is winning the unfinished trick"),
    Field("turn", 4, "one-hot: the seat on play; all 0 once the episode is over"),
    Field("dealer", 4, "one-hot: the dealer's seat"),
    Field("voids", 4 * 4, "for each seat, 1 for each suit that it has failed to follow"),
    Field("tricks", 2, "each side's tricks in this deal / 13"),
    Field("score", 2, "each side's points / `points_to_win`, at most 1"),
    Field("games", 2, "each side's games won / 2"),
    Field("points_to_win", 1, "`points_to_win` / 100"),
    Field("honours", 1, "1 if honours count"),
)
OBSERVATION_SIZE = sum(field.size for field in OBSERVATION_FIELDS)

STATE_FIELDS = (
    Field("north", OBSERVATION_SIZE, "North's observation"),
    Field("other_hands", 3 * NUM_CARDS, "for East, South and West, 1 for each card held"),
)
STATE_SIZE = sum(field.size for field in STATE_FIELDS)


def slices(fields: tuple[Field, ...]) -> dict[str, slice]:
    """Where each field lies in its vector."""
    ends = accumulate(field.size for field in fields)
    return {field.name: slice(end - field.size, end) for field, end in zip(fields, ends, strict=True)}


OBSERVATION_SLICES = slices(OBSERVATION_FIELDS)
STATE_SLICES = slices(STATE_FIELDS)


def offsets(name: str, module: str, fields: tuple[Field, ...]) -> Any:
    """Each field's first index, as a named tuple, which Numba compiles to constants."""
    starts = {field: span.start for field, span in slices(fields).items()}
    return namedtuple(name, starts, module=module)(**starts)


AT = offsets("At", __name__, OBSERVATION_FIELDS)
