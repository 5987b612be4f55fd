"""Charging tricks to an agent's decisions, in one chunk of a match against the reference.

Call the *value* of a position the tricks that the agent's side takes when the reference plays on in all four
seats. It changes only where the agent plays another card than the reference would, and that change is the
charge. So the value after the agent's card is also the value before its next different card, or the deal's
real result if there is none, and each difference needs one play-out, not two. The charges at a table add up
to its result minus the value of the deal, and the two tables' values add up to all the tricks.
"""

from dataclasses import dataclass

import numpy as np

from whist_env.agents.referee import Referee
from whist_env.cards import SEAT_NAMES, card_name
from whist_env.engine.legal import legal_masks
from whist_env.engine.record import Ints, Records
from whist_env.evaluation.chunks import Chunk
from whist_env.evaluation.duplicate import ChunkResult, Duplicate
from whist_env.evaluation.explain.patterns import classify
from whist_env.evaluation.explain.result import Example

EXAMPLES = 3  # of each pattern
_SMALL_FIELDS = ("swapped", "ply", "seat", "kind", "pattern", "card", "reference_card", "tricks")
DECISION = np.dtype([("pair", np.int32), *((name, np.int8) for name in _SMALL_FIELDS)])


@dataclass(frozen=True)
class ExplainedChunk:
    """The match's result, DECISION[n] in the order of play at each table, and examples by pattern."""

    result: ChunkResult
    decisions: Records
    examples: dict[int, list[Example]]


def explain_chunk(chunk: Chunk) -> ExplainedChunk:
    """Play the chunk. Its fifth player is the reference again, so asking it does not disturb the match."""
    return _Watched(chunk).explain()


class _Watched(Duplicate):
    """A chunk in which the reference is asked for its own card at each of side A's decisions."""

    def __init__(self, chunk: Chunk) -> None:
        super().__init__(chunk)
        self._reference = chunk.players()[4]
        self._watcher = Referee(self.tables, self._reference, place=self.referee.place, evaluation=True)
        self._decisions, self._positions = [np.zeros(0, DECISION)], [self.tables.records[:0]]

    def cards(self) -> Ints:
        cards, records = super().cards(), self.tables.records
        rows = np.flatnonzero((self.tables.turn % 2 == self.swapped) & (legal_masks(records).sum(axis=1) > 1))
        if len(rows):
            ours, theirs, found = cards[rows], self._watcher.cards(rows), np.zeros(len(rows), DECISION)
            found["pair"], found["swapped"] = self.chunk.pairs.start + rows % self.size, self.swapped[rows]
            found["ply"], found["seat"] = records["ply"][rows], records["turn"][rows]
            found["card"], found["reference_card"] = ours, theirs
            found["kind"], found["pattern"] = classify(self.tables.views(rows=rows), ours, theirs)
            self._decisions.append(found)
            self._positions.append(records[rows])
        return cards

    def explain(self) -> ExplainedChunk:
        with self._watcher:
            result = self.play()
        decisions = np.concatenate(self._decisions)
        order = np.lexsort((decisions["ply"], decisions["swapped"], decisions["pair"]))
        decisions, positions = decisions[order], np.concatenate(self._positions)[order]
        if len(differ := np.flatnonzero(decisions["pattern"] >= 0)):
            decisions["tricks"][differ] = self._charges(decisions[differ], positions[differ])
        return ExplainedChunk(result, decisions, self._examples(decisions, positions))

    def _charges(self, decisions: Records, positions: Records) -> Ints:
        side = decisions["swapped"].astype(np.int64)
        rows = decisions["pair"] - self.chunk.pairs.start + self.size * side
        branches = self.tables.at(positions)
        branches.step(decisions["reference_card"])
        referee = Referee(
            branches,
            self._reference,
            place=lambda branch: f"a play-out of {self.referee.place(rows[branch])}",
            evaluation=True,
        )
        with referee:
            referee.advance()
        before = branches.tricks[np.arange(len(side)), side]
        is_last = np.append(rows[1:] != rows[:-1], True)
        return np.asarray(np.where(is_last, self.tables.tricks[rows, side], np.roll(before, -1)) - before)

    def _examples(self, decisions: Records, positions: Records) -> dict[int, list[Example]]:
        tables, examples = self.tables.at(positions), dict[int, list[Example]]()
        for row in np.flatnonzero(decisions["tricks"] < 0).tolist():
            one = decisions[row]
            if len(found := examples.setdefault(int(one["pattern"]), [])) < EXAMPLES:
                example = Example(
                    deal=tables.deal(row).options(),
                    plays=list(map(card_name, tables.plays(row))),
                    seat=SEAT_NAMES[one["seat"]],
                    card=card_name(one["card"]),
                    reference_card=card_name(one["reference_card"]),
                    cost=-int(one["tricks"]),
                )
                found.append(example)
        return examples
