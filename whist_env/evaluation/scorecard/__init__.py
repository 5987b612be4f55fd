"""The standard scorecard. Each track has a module that fills in the agents' entries."""

from collections.abc import Sequence

from whist_env._support.checks import one_of, whole_number
from whist_env._support.worker import usable_cores
from whist_env._version import __version__
from whist_env.errors import InvalidInputError
from whist_env.evaluation.entrants import Groups, players_of, training_of
from whist_env.evaluation.runner import Runner
from whist_env.evaluation.scorecard.card import Scorecard
from whist_env.evaluation.scorecard.conventions import measure_conventions
from whist_env.evaluation.scorecard.deal_set import DEAL_SET, DEAL_SET_SIZE, Matches
from whist_env.evaluation.scorecard.ladder import Ladder
from whist_env.evaluation.scorecard.model import TRACKS, Entry
from whist_env.evaluation.scorecard.teamwork import measure_teamwork
from whist_env.pbn import Board


def run_benchmark(
    *agents: Groups,
    track: str = "deal",
    full: bool = False,
    deals: int | None = None,
    boards: Sequence[Board] | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Scorecard:
    """Measure one track of the standard scorecard, on the fixed benchmark deals.

    Args:
        *agents: Agents, or groups of them as for `run_comparison`. On the track `deal`, several also get a
            cross-table with ratings.
        track: `deal`, `game`, `teamwork` or `conventions`.
        full: On the tracks `deal` and `game`, also play the slow opponents `pimc:20` and `oracle`.
        deals: The length of every match, in deals or games, in place of the standard lengths.
        boards: Recorded deals, as from `read_pbn`, for `conventions` to compare the agents' cards with.
        workers: Processes to play in; by default one for each core. Results do not depend on it.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The scorecard.

    Raises:
        MatchError: An agent failed. The error's `result` holds what had been measured.
        Interrupted: Ctrl-C was pressed. Its `result` holds what had been measured.
    """
    _check_track(track, full, boards)
    length = None if deals is None else whole_number("deals", deals, 1, DEAL_SET_SIZE)
    players = players_of(agents, fixed_names=True)
    card = Scorecard(
        package_version=__version__,
        deal_set=DEAL_SET,
        track=track,
        agents=[Entry(**player.to_dict(), curve=training_of(player).curve) for player in players],
    )
    entries = dict(zip(players, card.agents, strict=True))

    def fill_in() -> None:
        """Each track adds figure after figure, so that the card is sound at any moment."""
        if track == "deal":
            Ladder(card, matches, full).measure_deals(entries)
        elif track == "game":
            Ladder(card, matches, full).measure_games(entries)
        elif track == "teamwork":
            measure_teamwork(entries, matches, card.notes)
        else:
            measure_conventions(entries, matches, card.notes, boards or [])

    def finish() -> Scorecard:
        for player, entry in entries.items():
            entry.counters = runner.describe(player).get("counters", {})
        if length and length < matches.standard_length:
            card.notes.append(
                f"This is a short run, with matches of {length:,} where the standard length is "
                f"{matches.standard_length:,}. Its intervals are wider than those of a standard scorecard."
            )
        return card

    with Runner(usable_cores() if workers is None else workers, progress) as runner:
        matches = Matches(runner, length, card.rules)
        return runner.measure(fill_in, finish)


def _check_track(track: str, full: bool, boards: Sequence[Board] | None) -> None:
    one_of("track", track, tuple(TRACKS))
    if full and track not in ("deal", "game"):
        raise InvalidInputError(f"full adds slow opponents to the tracks deal and game, not to {track}")
    if boards is None:
        return
    if track != "conventions":
        raise InvalidInputError(f"recorded play is for the track conventions, not {track}")
    if not isinstance(boards, Sequence) or not all(isinstance(board, Board) for board in boards):
        raise InvalidInputError(f"boards is a list of Boards, as from read_pbn, not {type(boards).__name__}")
    if not any(board.plays for board in boards):
        raise InvalidInputError("none of the boards has any recorded play")
