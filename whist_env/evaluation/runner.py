"""The runner of every measurement: it shares tasks among processes, and keeps the work that finishes."""

import sys
import time
import warnings
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Generic, Self, TypeAlias, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from whist_env._support.checks import whole_number
from whist_env._support.worker import Worker, usable_cores
from whist_env.agents.base import Pace
from whist_env.agents.player import Player
from whist_env.agents.referee import described
from whist_env.errors import MatchError, WhistError
from whist_env.evaluation.duplicate import Match, Outcome, play_chunk
from whist_env.evaluation.match_result import MatchResult
from whist_env.evaluation.result import Result, facts_text

T = TypeVar("T")
R = TypeVar("R", bound=Result)
Task: TypeAlias = Callable[[Match], Outcome]

_MAX_WORKERS = 256
_SECONDS_A_WORKER = 4  # about what one takes to start; less work than that is not worth it
_ONE_WORKER = (
    "This match uses one worker, because an agent of your own has no reseed(seed) method. "
    "Add one to use more workers. It may do nothing if the agent draws no random numbers."
)


class Interrupted(KeyboardInterrupt, Generic[T]):
    """Raised for Ctrl-C once some deals have finished. Before that, it is a plain `KeyboardInterrupt`.

    Args:
        result: The result of what had finished, which is kept as the attribute `result`.
    """

    def __init__(self, result: T) -> None:
        super().__init__()
        self.result = result


class Runner:
    """Plays matches and runs other tasks, here or in worker processes, which it keeps until it is closed.

    When Ctrl-C or an agent's failure stops `play` or `map`, they return what had finished, so that the caller
    records it like any other result. The stop is raised at their next call, or as `measure` ends.

    Args:
        workers: The number of processes. With `None`, they are started once they would save time.
        progress: Whether to show a progress bar.

    Attributes:
        stop: The interruption or the failure that cut some work short, if there was one.
    """

    def __init__(self, workers: int | None = None, progress: bool = False) -> None:
        self._asked = None if workers is None else whole_number("workers", workers, 1, _MAX_WORKERS)
        self._progress = progress
        self._workers: list[Worker] = []
        self._threads = ThreadPoolExecutor(_MAX_WORKERS)
        self.stop: BaseException | None = None
        self._has_finished_work = False
        # By identity, since the two sides of a match may be equal players.
        self._players: dict[int, Player] = {}
        self._counters = defaultdict[int, Counter[str]](Counter)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as cleanup:  # in reverse order, and all of it even under a second Ctrl-C
            for worker in self._workers:
                cleanup.callback(worker.close)
            cleanup.callback(self._threads.shutdown)
            for worker in self._workers:
                cleanup.callback(worker.stop)

    def measure(self, work: Callable[[], object], summarise: Callable[[], R]) -> R:
        """Do the work, and return its summary. If it is stopped, the summary is attached to the exception."""
        try:
            work()
            self.raise_if_stopped()
        except (KeyboardInterrupt, MatchError) as stop:
            if not self._has_finished_work:
                for key, player in self._players.items():
                    if any(self._counters[key].values()):  # such as tokens that were paid for
                        stop.add_note(f"{player.label} had counted: {facts_text(self._counters[key])}.")
                raise
            result = summarise()
            result.complete = False
            result.notes.insert(0, "Stopped early: only what had finished is shown.")
            if isinstance(stop, KeyboardInterrupt):
                raise Interrupted(result) from None
            stop.result = result
            raise
        return summarise()

    def measure_matches(
        self, matches: Sequence[Match], summarise: Callable[[list[MatchResult]], R], task: Task = play_chunk
    ) -> R:
        """`measure` for a list of matches. After a stop, `summarise` gets the results of those that began."""
        results: list[MatchResult] = []

        def play_all() -> None:
            for match in matches:
                results.append(self.play(match, task))

        return self.measure(play_all, lambda: summarise(results))

    def play(self, match: Match, task: Task = play_chunk) -> MatchResult:
        """Play a match by calling `task`, which must be picklable, for each of its chunks."""
        seated = match.seated()
        chunks = list(seated.chunks())
        try:
            finished = self.map(
                f"{match.side_label(0)} against {match.side_label(1)}",
                [partial(_play_and_count, task, chunk) for chunk in chunks],
                sizes=[len(chunk.pairs) for chunk in chunks],
                portable=all(player.portable for player in match.players),
                slow=match.pace == Pace.SLOW,
                # Such an agent's draws run on from chunk to chunk, so sharing them out would change them.
                in_order=any(player.is_users and not player.can_reseed for player in match.players),
            )
        finally:
            self._count_seats(match, seated.new_counts())  # a chunk that broke off was paid for too
            self._close(seated.players)
        for _, counts in finished:
            self._count_seats(match, counts)
        outcome = Outcome.joined([outcome for outcome, _ in finished])
        for player, illegal in zip(match.players, outcome.totals["illegal"].sum(axis=0), strict=False):
            if illegal:
                self._count(player, Counter(illegal_cards=int(illegal)))
        return MatchResult.of(match, outcome, self.describe)

    @contextmanager
    def seated(self, player: Player, seed: int = 0) -> Iterator[Player]:
        """A copy of the player for questions outside a match. It is closed after, and its counts are kept."""
        copy = player.copy(seed)
        before = copy.counters()
        try:
            yield copy
        finally:
            counts = copy.counters()
            counts.subtract(before)
            self._count(player, counts)
            self._close([copy])

    def describe(self, player: Player) -> dict[str, Any]:
        """What a result records about a player, with all that it has counted under this runner."""
        return player.to_dict(self._counters[id(player)])

    def map(
        self,
        description: str,
        tasks: Sequence[Callable[[], T]],
        *,
        sizes: Sequence[int] | None = None,
        portable: bool = True,
        slow: bool = False,
        in_order: bool = False,
    ) -> list[T]:
        """Run the tasks, and return the results of those that finished, in order.

        Args:
            description: The title of the progress bar.
            tasks: Functions without arguments.
            sizes: Each task's share of the work. By default they are equal.
            portable: Whether the tasks can run in another process.
            slow: Whether each task is worth a worker of its own.
            in_order: Whether one process must run all the tasks.
        """
        self.raise_if_stopped()
        shares = sizes or [1] * len(tasks)
        finished: dict[int, T] = {}

        def finish(index: int, result: T) -> None:
            finished[index] = result
            self._has_finished_work = True
            advance(shares[index])

        with self._deferring_stops(), progress_bar(description, sum(shares), self._progress) as advance:
            seconds_left = 0.0
            for index, task in enumerate(tasks):
                left = len(tasks) - index
                if portable and (workers := self._start_workers(left, seconds_left, slow, in_order)):
                    self._run_in_workers(workers, description, deque(enumerate(tasks[index:], index)), finish)
                    break
                began = time.perf_counter()
                with one_torch_thread(portable):
                    finish(index, task())
                if index:  # the first task also loads compiled code, so it says little of the pace
                    seconds_left = (time.perf_counter() - began) / shares[index] * sum(shares[index + 1 :])
        if not finished:
            self.raise_if_stopped()
        return [finished[index] for index in sorted(finished)]

    def raise_if_stopped(self) -> None:
        """Raise `stop`, if there is one."""
        if self.stop:
            raise self.stop

    @contextmanager
    def _deferring_stops(self) -> Iterator[None]:
        """Keep an interruption or a failure for `raise_if_stopped`. Any failure becomes a `MatchError`."""
        try:
            yield
        except (KeyboardInterrupt, MatchError) as stop:
            self.stop = self.stop or stop
        except Exception as error:
            failure = MatchError(str(error) if isinstance(error, WhistError) else described(error))
            failure.__cause__ = error
            self.stop = self.stop or failure

    def _count(self, player: Player, counts: Counter[str]) -> None:
        self._players[id(player)] = player
        self._counters[id(player)].update(counts)

    def _close(self, players: Sequence[Player]) -> None:
        for player in players:
            with self._deferring_stops():
                player.close()

    def _count_seats(self, match: Match, counts: dict[int, Counter[str]]) -> None:
        for seat, counted in counts.items():
            self._count(match.players[seat], counted)

    def _start_workers(self, tasks: int, seconds: float, slow: bool, in_order: bool) -> list[Worker]:
        """Start the workers that the remaining tasks call for, and return those to use."""
        if self._asked == 1:
            return []
        if in_order:  # a worker only if the user asked for some, and so never after the first task
            if self._asked and not self._workers:
                warnings.warn(_ONE_WORKER, stacklevel=1)
                self._workers.append(Worker())
            return self._workers[:1] if self._asked else []
        wanted = self._asked or min(usable_cores(), tasks if slow else int(seconds / _SECONDS_A_WORKER))
        while (wanted > 1 or slow) and len(self._workers) < min(wanted, tasks):
            self._workers.append(Worker())
        return self._workers

    def _run_in_workers(
        self,
        workers: list[Worker],
        description: str,
        waiting: deque[tuple[int, Callable[[], T]]],
        finish: Callable[[int, T], None],
    ) -> None:
        idle = list(workers)
        running: dict[Future[T], tuple[int, Worker]] = {}
        while waiting or running:
            while waiting and idle:
                index, task = waiting.popleft()
                worker = idle.pop()
                running[self._threads.submit(worker.call, task, description)] = index, worker
            # The timeout lets Ctrl-C through on Windows.
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                index, worker = running.pop(future)
                finish(index, future.result())
                idle.append(worker)


def _play_and_count(task: Task, chunk: Match) -> tuple[Outcome, dict[int, Counter[str]]]:
    return task(chunk), chunk.new_counts()


@contextmanager
def progress_bar(description: str, total: int, wanted: bool) -> Iterator[Callable[[float], None]]:
    """A function that moves a bar on. The bar shows on stderr if that is a terminal, and leaves no trace."""
    if not wanted or not (console := Console(stderr=True)).is_terminal:
        yield lambda _: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(*columns, TimeRemainingColumn(), console=console, transient=True) as progress:
        task = progress.add_task(description, total=total)
        yield lambda steps: progress.advance(task, steps)


@contextmanager
def one_torch_thread(needed: bool = True) -> Iterator[None]:
    """As in a worker: the thread count changes a network's rounding, and now and then a card.

    It never imports torch. An agent that needs torch has imported it when it was loaded.
    """
    torch = sys.modules.get("torch")
    if not needed or torch is None:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
