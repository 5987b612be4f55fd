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
from whist_training.loss import Deals, Minibatch, Plays, Secrets, Targets, gradient_sizes, targets
from whist_training.seating import LEARNER, PAST_SELF, draw_seats, late_scores, reward_scale, table_rules

_ALWAYS_KEPT = 2.2  # times the mean size of a gradient; it keeps about two fifths of the choices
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
        self._learner.critic.eval()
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
    """Runs the network only where the learner has a choice, since a forced card teaches nothing.

    With `ppo.sure_share` below 1, the critic runs during play too, and the minibatches hold only a sample of
    the choices. That saves more than half of the backward passes, and adds little variance.
    """

    def _open_tables(self, seed: int, first_deals: Ints) -> None:
        super()._open_tables(seed, first_deals)
        # By table and ply. Only the learner's choices are written, and the rest just hold valid values.
        self._positions = np.repeat(self._tables.records[:, None], self._length, axis=1)
        self._log_probabilities = np.zeros((*self._positions.shape, NUM_CARDS), np.float32)
        self._values = np.zeros(self._positions.shape, np.float32)
        self._card_values = np.zeros_like(self._log_probabilities)
        self._targets: Targets | None = None

    def _play(self, rng: np.random.Generator) -> None:
        tables, seating, shape = self._tables, self._config.seating, self._positions.shape
        draws = rng.random(shape[::-1], np.float32)
        is_choice, rewards, before = np.zeros(shape, np.bool_), np.zeros(shape, np.float32), self._scores()
        self._cards, is_sampled = np.zeros(shape, np.int64), self._config.ppo.sure_share < 1
        for ply in range(self._length):
            players, choosers, cards = turns(tables.records, self._seats)
            if self._players:
                cards = self._fixed.cards(players, choosers, cards)
            if seating.past_share and len(rows := np.flatnonzero(choosers == PAST_SELF)):
                logits, _, positions = self._run(self._learner.past, rows)
                cards[rows] = log_chances(logits, positions.legal).argmax(1).cpu().numpy()[: len(rows)]
            is_choice[:, ply] = chooses = choosers == LEARNER
            if len(rows := chooses.nonzero()[0]):
                logits, hidden, positions = self._run(self._learner.policy, rows)
                if is_sampled:
                    self._run_critic(rows, ply, positions, hidden)
                scores = logits.float().contiguous().cpu().numpy()
                cards[rows] = sample_cards(
                    tables.records, rows, scores, draws[ply], self._positions, self._log_probabilities
                )
            paid, self._finished = tables.step(cards)
            self._cards[:, ply], rewards[:, ply] = cards, paid[:, 0]

        parts = is_choice, rewards * reward_scale(self._config.rules), np.stack([before, self._scores()], 1)
        self._deals = Deals(*map(self._tensor, (*parts, (~self._finished).astype(np.float32))))
        self._at, self._targets = np.flatnonzero(is_choice), None
        self._weights = torch.ones(len(self._at), device=self._learner.device)
        if is_sampled and len(self._at):
            self._sample(rng)

    def _run(self, network: nn.Module, rows: Ints) -> tuple[Tensor, Tensor | None, ViewPositions]:
        positions = ViewPositions(self._views(self._tables.records, self._padded(rows)), self._learner.device)
        with self._learner.autocast():
            return *run(network, positions), positions

    def _run_critic(self, rows: Ints, ply: int, positions: ViewPositions, hidden: Tensor | None) -> None:
        tables = self._padded(rows)
        secrets = self._secrets(self._tables.records, tables, tables, positions.views)
        with self._learner.autocast():
            outputs = self._learner.values(positions, hidden, secrets)
        self._values[rows, ply], self._card_values[rows, ply] = (
            output.cpu().numpy()[: len(rows)] for output in outputs
        )

    def _padded(self, rows: Ints) -> Ints:
        return padded(rows, _ROLLOUT_ROWS) if self._learner.bfloat16 else rows

    def _sample(self, rng: np.random.Generator) -> None:
        """Keep each choice with a probability in proportion to its gradient, and weight it by the inverse."""
        at, settings = self._at, self._config.ppo
        plays = self._plays(at, 0, len(self._tables))
        values, card_values = self._values.ravel()[at], self._card_values.reshape(-1, NUM_CARDS)[at]
        score_values = (
            None if self._config.rules.episode == "deal" else self._learner.score_values(self._deals)
        )
        wanted = targets(plays, self._tensor(values), self._tensor(card_values), score_values, settings)
        sizes = gradient_sizes(plays, wanted.card_gains)
        chances = (sizes / (_ALWAYS_KEPT * sizes.mean())).nan_to_num(1).clamp(settings.sure_share, 1)
        kept = np.flatnonzero(rng.random(len(at)) < chances.cpu().numpy())
        self._at, self._weights = at[kept], 1 / chances[kept]
        self._targets = Targets(*(part[kept] for part in wanted))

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
        rows = slice(*np.searchsorted(self._at, [self._length * start, self._length * stop]))
        at = self._at[rows]
        # A deal's last card is never a choice, so it serves as padding.
        padding = -len(at) % (_MINIBATCH_ROWS if self._learner.bfloat16 else 1) if len(at) else 2
        at = np.append(at, np.full(padding, self._length * stop - 1))

        def part_of(whole: Tensor) -> Tensor:
            return torch.cat([whole[rows], whole.new_zeros(padding, *whole.shape[1:])])

        records = self._positions.reshape(-1)
        views = self._views(records, at)
        return Minibatch(
            **vars(self._plays(at, start, stop)),
            positions=ViewPositions(views, self._learner.device),
            secrets=self._secrets(records, at, at // self._length, views),
            weight=part_of(self._weights),
            targets=self._targets and Targets(*map(part_of, self._targets)),
        )

    def _plays(self, at: Ints, start: int, stop: int) -> Plays:
        """The turns `at`, which lie in the deals from `start` to `stop`."""
        return Plays(
            deals=Deals(*(part[start:stop] for part in self._deals)),
            at=self._tensor(at - self._length * start),
            old_log_probabilities=self._tensor(self._log_probabilities.reshape(-1, NUM_CARDS)[at]),
            card=self._tensor(self._cards.reshape(-1, 1)[at]),
            sign=self._tensor(1 - 2 * (self._positions.reshape(-1)["turn"][at] % 2).astype(np.float32)),
        )

    def _secrets(self, records: Records, rows: Ints, tables: Ints, views: Records) -> Secrets:
        """For these rows of `records`, which arose at `tables`, and which the learner saw as `views`."""
        turn = records["turn"][rows].astype(np.int64)
        clockwise = (turn[:, None] + np.arange(4)) % 4
        return Secrets(
            self._tensor(hands_of_tables(records, rows, turn)),
            self._tensor(encode_view_hands(views, records["hands"][rows[:, None], clockwise])),
            self._tensor((self._seats[tables[:, None], clockwise[:, 1:]] != LEARNER).astype(np.float32)),
        )

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self._learner.device)
