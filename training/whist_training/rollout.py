"""Playing deals to learn from: what the two engines share, and the one that plays on Numba's `Tables`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from whist_env.agents.player import SeatedPlayer
from whist_env.cards import NUM_CARDS
from whist_env.engine.batch import hands_of_tables, view_tables
from whist_env.engine.legal import recalled
from whist_env.engine.record import TABLE, Floats, Ints, Records
from whist_env.engine.tables import Tables
from whist_env.networks.kernels import encode_view_hands, encode_views
from whist_env.networks.metadata import ZeroScore
from whist_env.networks.protocol import ViewPositions, log_chances, padded, run
from whist_training.config import Config
from whist_training.fixed_agents import FixedAgents
from whist_training.kernels import sample_cards, turns
from whist_training.learner import Learner
from whist_training.loss import Deals, Minibatch
from whist_training.seating import LEARNER, PAST_SELF, draw_seats, late_scores, reward_scale, table_rules

_UNCERTAIN = 0.3  # a choice is always kept if two samples from the policy would differ this often
_ROLLOUT_ROWS, _MINIBATCH_ROWS = 32, 128  # in bfloat16, the networks' batches come in multiples of these


class Rollouts(ABC):
    """Plays one deal at every table in each iteration. A game goes on from one iteration to the next.

    The deals and all sampling follow from the seed, the process's `number` and the iteration. `players` are
    the fixed agents, in the order of `Seating.agents`. In single deals, the learner is shown `target` as the
    points that win a game.
    """

    def __init__(
        self,
        config: Config,
        learner: Learner,
        number: int,
        players: Sequence[SeatedPlayer],
        target: int | None,
    ) -> None:
        self._config, self._learner, self._number, self._players = config, learner, number, players
        rules = config.rules
        self._length = rules.ranks * 4  # of a deal
        shown = ZeroScore(target, rules.honours) if target and rules.episode == "deal" else None
        self._score = self._unless_true(shown)
        self._next: tuple[int, int] | None = None

    def play(self, iteration: int, deals: int, steps: int) -> Iterator[Minibatch]:
        """Play `deals` deals with the learner's policy now. They come as `steps` minibatches."""
        if self._next != (iteration, deals):
            seed = int(np.random.default_rng([self._config.seed, self._number]).integers(2**63))
            self._open_tables(seed, iteration + np.arange(deals))  # apart, so that a batch has every trump
        self._next = iteration + 1, deals
        rng = np.random.default_rng([self._config.seed, self._number, iteration, 1])
        if self._config.seating.late_share and self._config.rules.episode != "deal":
            self._draw_scores(rng)
        # An agent with memory keeps its seat for the whole of a game.
        redrawn = self._finished | (not self._fixed.have_memory)
        self._seats[redrawn] = draw_seats(self._config.seating, deals, rng)[redrawn]
        self._fixed.begin_deal(self._finished, rng)
        self._learner.policy.eval()
        with torch.no_grad():
            self._play(rng)
        return (self._minibatch(deals * step // steps, deals * (step + 1) // steps) for step in range(steps))

    def _unless_true(self, score: ZeroScore | None) -> ZeroScore | None:
        """A score to show, or None if these tables always have it anyway."""
        rules = self._config.rules
        return None if rules.episode == "deal" and score == (rules.points_to_win, rules.honours) else score

    def _open_tables(self, seed: int, first_deals: Ints) -> None:
        size = len(first_deals)
        self._tables = Tables(size, seed, illegal_move="raise", **table_rules(self._config))
        self._tables.skip_to(first_deals)
        self._tables.reset()
        self._seats, self._finished = np.zeros((size, 4), np.int64), np.ones(size, np.bool_)
        self._fixed = FixedAgents(self._tables, self._players)

    def _draw_scores(self, rng: np.random.Generator) -> None:
        self._tables.records["score"] = late_scores(self._config, self._tables.score, rng)

    @abstractmethod
    def _play(self, rng: np.random.Generator) -> None:
        """Play a deal at each table, and keep what happened."""

    @abstractmethod
    def _minibatch(self, start: int, stop: int) -> Minibatch:
        """What happened at these tables."""


class NumbaRollouts(Rollouts):
    """Runs the network only where the learner has a choice, since a forced card teaches nothing."""

    def _open_tables(self, seed: int, first_deals: Ints) -> None:
        super()._open_tables(seed, first_deals)
        # By table and ply. Only the learner's choices are written, and the rest just hold valid values.
        self._positions = np.repeat(self._tables.records[:, None], self._length, axis=1)
        self._log_probabilities = np.zeros((*self._positions.shape, NUM_CARDS), np.float32)

    def _play(self, rng: np.random.Generator) -> None:
        tables, seating, shape = self._tables, self._config.seating, self._positions.shape
        draws = rng.random(shape[::-1], np.float32)
        is_choice, rewards, before = np.zeros(shape, np.bool_), np.zeros(shape, np.float32), self._scores()
        self._cards = np.zeros(shape, np.int64)
        for ply in range(self._length):
            players, choosers, cards = turns(tables.records, self._seats)
            if self._players:
                cards = self._fixed.cards(players, choosers, cards)
            if seating.past_share and len(rows := np.flatnonzero(choosers == PAST_SELF)):
                logits, positions = self._run(self._learner.past, rows)
                cards[rows] = log_chances(logits, positions.legal).argmax(1).cpu().numpy()[: len(rows)]
            is_choice[:, ply] = chooses = choosers == LEARNER
            if len(rows := chooses.nonzero()[0]):
                scores = self._run(self._learner.policy, rows)[0].float().contiguous().cpu().numpy()
                cards[rows] = sample_cards(
                    tables.records, rows, scores, draws[ply], self._positions, self._log_probabilities
                )
            paid, self._finished = tables.step(cards)
            self._cards[:, ply], rewards[:, ply] = cards, paid[:, 0]

        self._keep(is_choice, rng)
        parts = is_choice, rewards * reward_scale(self._config.rules), np.stack([before, self._scores()], 1)
        self._deals = Deals(*map(self._tensor, (*parts, (~self._finished).astype(np.float32))))

    def _run(self, network: nn.Module, rows: Ints) -> tuple[Tensor, ViewPositions]:
        rows = padded(rows, _ROLLOUT_ROWS) if self._learner.bfloat16 else rows
        positions = ViewPositions(self._views(self._tables.records, rows), self._learner.device)
        with self._learner.autocast():
            return run(network, positions)[0], positions

    def _keep(self, is_choice: NDArray[np.bool_], rng: np.random.Generator) -> None:
        """Drop some near-deterministic choices from `is_choice`, and weight the rest to make up for them."""
        at = np.flatnonzero(is_choice)
        probabilities = torch.from_numpy(self._log_probabilities.reshape(-1, NUM_CARDS)[at]).softmax(1)
        # A choice's gradient is about as large as the root of the chance that two samples differ.
        differ = (1 - probabilities.square_().sum(1)).clamp(min=0).nan_to_num(1).numpy()
        self._weights = np.ones(is_choice.size, np.float32)
        self._weights[at] = 1 / np.clip(np.sqrt(differ / _UNCERTAIN), self._config.ppo.sure_share, 1)
        is_choice.flat[at] = rng.random(len(at)) * self._weights[at] < 1
        self._at = np.flatnonzero(is_choice)

    def _views(self, records: Records, rows: Ints, seats: Ints | None = None) -> Records:
        """What the learner is shown at these rows, by default in each seat on play."""
        views = np.zeros(len(rows), TABLE)
        view_tables(records, rows, records["turn"][rows].astype(np.int64) if seats is None else seats, views)
        views = recalled(views, self._config.rules.recall)
        return self._score.in_views(views) if self._score else views

    def _scores(self) -> Floats:
        rows = np.arange(len(self._tables))
        return encode_views(self._views(self._tables.records, rows, np.zeros_like(rows)))[1]

    def _minibatch(self, start: int, stop: int) -> Minibatch:
        at = self._at[slice(*np.searchsorted(self._at, [self._length * start, self._length * stop]))]
        # A deal's last card is never a choice, so it serves as padding.
        padding = -len(at) % (_MINIBATCH_ROWS if self._learner.bfloat16 else 1) if len(at) else 2
        at = np.append(at, np.full(padding, self._length * stop - 1))
        records = self._positions.reshape(-1)
        turn = records["turn"][at].astype(np.int64)
        clockwise = (turn[:, None] + np.arange(4)) % 4
        views, players = self._views(records, at, turn), self._seats[at[:, None] // self._length, clockwise]
        return Minibatch(
            deals=Deals(*(part[start:stop] for part in self._deals)),
            at=self._tensor(at - self._length * start),
            positions=ViewPositions(views, self._learner.device),
            hands=self._tensor(hands_of_tables(records, at, turn)),
            hand_features=self._tensor(encode_view_hands(views, records["hands"][at[:, None], clockwise])),
            fixed_seats=self._tensor((players[:, 1:] != LEARNER).astype(np.float32)),
            old_log_probabilities=self._tensor(self._log_probabilities.reshape(-1, NUM_CARDS)[at]),
            card=self._tensor(self._cards.reshape(-1, 1)[at]),
            sign=self._tensor((1 - 2 * (turn % 2)).astype(np.float32)),
            weight=self._tensor(self._weights[at]),
        )

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._learner.device)
