"""The track `conventions`: an agent's habits, what its signals are worth, and its agreement with records."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from whist_env.agents.equals import drawn_equals
from whist_env.agents.player import Player
from whist_env.cards import NUM_RANKS
from whist_env.engine.legal import legal_masks
from whist_env.engine.record import Ints, Records
from whist_env.evaluation.analysis import choices
from whist_env.evaluation.chunks import Chunk
from whist_env.evaluation.duplicate import ChunkResult, Duplicate
from whist_env.evaluation.intervals import ratio, share_of
from whist_env.evaluation.result import EDGE_BOUNDS, MatchResult
from whist_env.evaluation.runner import Job, Runner
from whist_env.evaluation.scorecard.habits import habits_in
from whist_env.evaluation.scorecard.matches import Matches
from whist_env.evaluation.scorecard.model import Agreement, Conventions, Entry, Share, Signals
from whist_env.pbn import Board

CONVENTION_DEALS = 20_000
KINDS = ("opening leads", "later leads", "following suit", "ruffs and discards")
_CHOICE = np.dtype([("kind", np.int8), ("same", np.bool_), ("equal", np.bool_), ("legal", np.int8)])


def measure_conventions(
    entries: dict[Player, Entry], matches: Matches, notes: list[str], boards: Sequence[Board]
) -> None:
    """Fill in each entry's `conventions`."""
    recorded = [board for board in boards if board.plays]
    for player, entry in entries.items():
        length = matches.length(player, fast=CONVENTION_DEALS)
        plain = matches.play((player, player), matches.anchor, length, keep_boards=True)
        entry.conventions = found = Conventions(deals=length, habits=habits_in(plain.boards()))
        if recorded:
            before = (seated := player.copy()).counters()
            found.agreement, found.boards = _agreement(seated, recorded, matches.runner), len(recorded)
            entry.counters = dict(seated.counters() - before)
        if player.sees_hidden_cards:
            notes.append(f"{player.label} has no use for signals, so their worth is left out.")
        else:
            muted = matches.play((player, player), matches.anchor, length, task=_play_without_signals)
            found.signals = _signals(plain, muted)


class _WithoutSignals(Duplicate):
    """Each of side A's cards is exchanged at random for one of its equals."""

    def cards(self) -> Ints:
        cards, rows = super().cards(), np.flatnonzero(self.tables.turn % 2 == self.swapped)
        cards[rows] = drawn_equals(self.tables.views(rows=rows), cards[rows], self.rng.random(len(rows)))
        return cards


def _play_without_signals(chunk: Chunk) -> ChunkResult:
    return _WithoutSignals(chunk).play()


def _signals(plain: MatchResult, muted: MatchResult) -> Signals:
    worth = ratio(plain.surplus - muted.surplus, 2, (2 * EDGE_BOUNDS[0], 2 * EDGE_BOUNDS[1]))
    return Signals(
        edge=plain.edge,
        edge_ci95=plain.edge_ci95,
        edge_at_random=muted.edge,
        edge_at_random_ci95=muted.edge_ci95,
        worth=worth.value,
        worth_ci95=worth.ci95,
    )


def _agreement(seated: Player, boards: Sequence[Board], runner: Runner) -> list[Agreement]:
    """In all, then by kind. The boards are the samples, since one deal's cards hang together."""
    tasks = [partial(_free_choices, seated, board) for board in boards]
    compared: dict[int, Records] = {}
    runner.run(Job(f"{seated.label} on the records", tasks, [1] * len(tasks), portable=False), compared)
    groups = {"all": list(compared.values())}
    groups |= {name: [one[one["kind"] == kind] for one in groups["all"]] for kind, name in enumerate(KINDS)}
    return [
        Agreement(
            cards=name,
            same=Share(**share_of([one["same"].sum() for one in group], sizes)),
            same_or_equal=Share(**share_of([one["equal"].sum() for one in group], sizes)),
            chance=np.mean(1 / np.concatenate(group)["legal"]),
        )
        for name, group in groups.items()
        if any(sizes := [len(one) for one in group])
    ]


def _free_choices(player: Player, board: Board) -> Records:
    """_CHOICE[n], for the board's cards that were not forced."""
    tables = board.positions()
    views = tables.views(rows=np.arange(len(board.plays)))
    recorded, chosen, lowest = np.array(board.plays), choices(tables, player), np.zeros(len(views))
    found = np.zeros(len(views), _CHOICE)
    is_lead, follows = views["ply"] % 4 == 0, recorded // NUM_RANKS == views["led"]
    found["kind"] = np.select([views["ply"] == 0, is_lead, follows], [0, 1, 2], 3)
    found["same"] = chosen == recorded
    found["equal"] = drawn_equals(views, chosen, lowest) == drawn_equals(views, recorded, lowest)
    found["legal"] = legal_masks(views).sum(axis=1)
    return np.asarray(found[found["legal"] > 1])
