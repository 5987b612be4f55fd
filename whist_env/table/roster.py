"""The agents that may sit at the table, and the questions that the table asks them."""

import hashlib
import importlib.util
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias, TypeVar

import numpy as np

from whist_env._support import worker
from whist_env.agents.player import Player
from whist_env.agents.referee import Referee
from whist_env.agents.solver import solver_available
from whist_env.agents.spec import BUILT_IN
from whist_env.cards import NUM_CARDS, SEAT_NAMES, Card, Seat, bitboard, card_name, parse_card
from whist_env.engine.game import legal_cards
from whist_env.engine.record import Records
from whist_env.engine.tables import Tables, tables_at
from whist_env.errors import AgentError
from whist_env.render.scene import sorted_names
from whist_env.table.solver import SolverQueue
from whist_env.view import SeatView

T = TypeVar("T")
Question: TypeAlias = Callable[[Referee, int], T]  # of a referee with one table and one player, and a seed

NUM_SEEDS = 8  # over which the probabilities of a randomised agent are averaged
_MENU = (
    "champion,aim=game",
    "champion",
    "search:champion,aim=game",
    "search:champion",
    "club",
    "novice",
    "heuristic",
    "random",
)


@dataclass(frozen=True)
class Opinion:
    """What an agent thinks of a position. Cards are names such as `HK`, with the best first."""

    choices: list[str]  # the cards that it likes best under some seed; empty if its reply was unusable
    probabilities: dict[str, float]  # of each legal card; empty if it states none
    searches: int = 1  # more than 1 if the probabilities are the mean of random searches that differed


@dataclass(frozen=True)
class Hint:
    """`beliefs` has, for each unseen card, the chance that the seat 1, 2 or 3 places clockwise holds it."""

    opinion: Opinion
    beliefs: dict[str, list[float]]
    counted: bool  # the agent has no beliefs, so every deal that fits the play so far is equally likely


class Roster:
    """The built-in agents and those in `names`, which are loaded at once. No other name is ever loaded."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        names = tuple(names)
        installed = {"pimc:20": solver_available(), "openspiel:ismcts": importlib.util.find_spec("pyspiel")}
        self.menu = list(dict.fromkeys((*names, *_MENU, *filter(installed.get, installed))))
        fair = [name for name in BUILT_IN if name != "oracle"]
        self._agents = {name: TableAgent(name) for name in (*self.menu, *fair)}
        self.seatable = list(self._agents)
        try:
            for name in names:
                self.agent(name).load()
        except BaseException:
            self.close()
            raise

    def agent(self, name: str) -> "TableAgent":
        """The agent of this name. Games, hints and reviews all get the same one."""
        if name not in self._agents:
            raise AgentError(
                f"{name!r} cannot be seated. Choose from {'; '.join(self.menu)}. "
                "To add another, run whist play --agent NAME"
            )
        return self._agents[name]

    def close(self) -> None:
        """Close every agent that has been loaded."""
        for agent in self._agents.values():
            agent.close()


class TableAgent:
    """An agent that any thread may ask about a position, and that always gives that position one answer.

    It is seeded from what the seat on play sees. Its answers are also kept, for the sake of agents that no
    seed fixes, such as language models. One copy of it plays and another advises, so that a card never waits
    for a hint.

    Each method takes a `history`, TABLE[n]: the position before each card of the episode, and last the
    position that is asked about.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._loading = threading.Lock()
        self._copies: dict[str, _Copy] = {}
        self._answers: dict[tuple[Question[Any], int], Any] = {}

    def load(self) -> Player:
        """Load and compile all that the agent needs, so that its first card is as quick as the rest."""
        with self._loading:
            if not self._copies:
                player = Player.of(self.name)
                player.check()
                self._copies = {role: _Copy(player.copy()) for role in ("plays", "advises")}
                if not player.concurrency:  # a server's answers may cost money
                    for question in (_card, _beliefs):
                        self._copies["plays"].ask(question, Tables(1, seed=0).records, seed=0)
        return self._copies["plays"].player

    def card(self, history: Records) -> Card:
        """The card that the agent plays."""
        card, _ = self._ask("plays", _card, history)
        return card

    def opinion(self, history: Records) -> Opinion:
        """The cards that the agent likes best, and its probabilities if it states any."""
        if self.load().has_probabilities:
            return self._ask("advises", _opinion, history)
        card, usable = self._ask("advises", _card, history)
        if not usable:  # the card is a random one, and asking again may get a real answer
            self._answers.pop((_card, self._digest(history)), None)
            return Opinion([], {})
        return Opinion([card_name(card)], {})

    def hint(self, history: Records) -> Hint:
        """The agent's opinion, and where the unseen cards are likely to be."""
        opinion = self.opinion(history)
        if not opinion.choices:
            raise AgentError(f"the agent {self.name} gave no usable reply. Ask again")
        player = self.load()
        counted = player.has_memory or not player.has_beliefs
        return Hint(opinion, self._ask("advises", _beliefs, history), counted)

    def warning(self) -> str | None:
        """Say so if some of the agent's cards were not its own choice, as may happen to a language model."""
        counters = self._copies["plays"].counters if self._copies else Counter()
        if not counters["unusable"]:
            return None
        return (
            f"{self.name} has given no usable reply in {counters['unusable']} of {counters['decisions']} "
            "decisions. A random legal card was chosen for each."
        )

    def close(self) -> None:
        """Close the agent's instances, and end its processes."""
        for copy in self._copies.values():
            copy.solver.close()
            copy.player.close()

    def _ask(self, role: str, question: Question[T], history: Records) -> T:
        digest = self._digest(history)
        with self._copies[role].lock:
            answer: T | None = self._answers.get((question, digest))
            if answer is None:
                answer = self._copies[role].ask(question, history, seed=digest % 2**31)
                self._answers[question, digest] = answer
            return answer

    def _digest(self, history: Records) -> int:
        """A number for all that the agent knows of the position. No hidden card affects it."""
        turns = history[-1:]
        if self.load().has_memory:
            turns = np.concatenate([_last_turns(history), turns])
        seen = tables_at(turns).observe()["observation"]
        return int.from_bytes(hashlib.sha256(self.name.encode(errors="replace") + seen.tobytes()).digest())


class _Copy:
    """A player with a referee of its own. One that `calls_solver` answers in a worker process."""

    def __init__(self, player: Player) -> None:
        self.player = player
        self.lock = threading.Lock()
        self.solver = SolverQueue()
        self.counters = Counter[str]()  # as of the last answer, so that reading them waits for nothing
        self._referee = Referee(Tables(1, seed=0), player)
        self._histories: dict[Seat, Records] = {}  # what each seat was last asked about

    def ask(self, question: Question[T], history: Records, seed: int) -> T:
        answer: T
        if self.player.calls_solver:
            answer, self.counters = self.solver.call(_in_worker, self.player, question, history, seed)
        else:
            answer, self.counters = self.answer(question, history, seed)
        return answer

    def answer(self, question: Question[T], history: Records, seed: int) -> tuple[T, Counter[str]]:
        seat = int(history[-1]["turn"])
        try:
            self.player.reseed(seed)
            if self.player.has_memory:
                self._finish_earlier_deals(seat, history)
            self._referee.tables = tables_at(history[-1:])
            return question(self._referee, seed), self.player.counters()
        except AgentError as error:
            cause = str(error).splitlines()[0]  # the other lines give the position, with every hand
            raise AgentError(f"{SEAT_NAMES[seat]}'s agent {cause}") from None

    def _finish_earlier_deals(self, seat: Seat, history: Records) -> None:
        """Ask for the seat's last card in each deal that it missed. The referee replays the other turns."""
        known = self._histories.pop(seat, history[:1])
        start = len(known) - 1 if np.array_equal(known, history[: len(known)]) else 0
        for turn in _last_turns(history[start:]):
            self._referee.tables = tables_at(turn[None])
            self._referee.cards()
        self._histories[seat] = history


@cache
def _copy_in_worker(player: Player) -> _Copy:
    worker.CLEANUP.callback(player.close)
    return _Copy(player)


def _in_worker(player: Player, question: Question[T], history: Records, seed: int) -> tuple[T, Counter[str]]:
    return _copy_in_worker(player).answer(question, history, seed)


def _card(referee: Referee, seed: int) -> tuple[Card, bool]:
    """The agent's card, and whether it is its own choice."""
    player = referee.players[0]
    unusable = player.counters()["unusable"]
    card = int(referee.cards()[0])
    return card, player.counters()["unusable"] == unusable


def _opinion(referee: Referee, seed: int) -> Opinion:
    """One random search can look certain by luck, so this averages several. It plays by the first."""
    player = referee.players[0]
    is_costly = player.calls_solver or player.concurrency  # so it is asked once, and never shown as certain
    answers = []
    for offset in range(NUM_SEEDS if player.can_reseed and not is_costly else 1):
        player.reseed(seed + offset)
        answers.append(referee.probabilities()[0])
    stated = np.array(answers, float)
    mean = stated.mean(axis=0).round(4)
    comes_first = (stated == stated.max(axis=1, keepdims=True)).any(axis=0)

    legal = sorted_names(legal_cards(referee.tables.records[0]))
    ranked = sorted(map(parse_card, legal), key=lambda card: -mean[card])
    choices = [card_name(card) for card in ranked if comes_first[card]]
    if is_costly and mean.max() == 1:
        return Opinion(choices, {})
    searches = 1 if (stated == stated[0]).all() else len(stated)
    return Opinion(choices, {card_name(card): float(mean[card]) for card in ranked}, searches)


def _beliefs(referee: Referee, seed: int) -> dict[str, list[float]]:
    chances = referee.beliefs()[0].astype(float).round(4)
    unseen = SeatView.from_record(referee.tables.views()[0]).unseen
    return {name: chances[:, parse_card(name)].tolist() for name in sorted_names(bitboard(unseen))}


def _last_turns(history: Records) -> Records:
    """The position at which the seat that is now on play played its last card, in each earlier deal."""
    earlier = history[:-1]
    in_last_trick = earlier["ply"] >= NUM_CARDS - 4
    return np.compress(in_last_trick & (earlier["turn"] == history[-1]["turn"]), earlier)
