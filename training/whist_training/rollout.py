"""Playing deals to learn from: what the two engines share, and the one that plays on Numba's `Tables`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from whist_env.agents.player import Player
from whist_env.agents.referee import Referee
from whist_env.cards import NUM_CARDS
from whist_env.engine.batch import hands_of_tables, recalled, view_tables
from whist_env.engine.record import TABLE, Flags, Floats, Ints, Records
from whist_env.engine.tables import Tables
from whist_env.networks.features import ViewPositions
from whist_env.networks.kernels import encode_view_hands, encode_views
from whist_env.networks.metadata import ZeroScore
from whist_env.networks.modules import log_chances, padded, run
from whist_training.config import Config
from whist_training.kernels import sample_cards, turns
from whist_training.learner import Learner
from whist_training.loss import CriticInputs, Deals, Minibatch, Plays, Targets, gradient_sizes, targets
from whist_training.seating import LEARNER, PAST_SELF, draw_seats, late_scores, reward_scale, table_rules

_ALWAYS_KEPT = 2.2  # times the mean size of a gradient; it keeps about two fifths of the choices
_ROLLOUT_ROWS, _MINIBATCH_ROWS = 32, 128  # with padding, the networks' batches come in multiples of these


class Batch(ABC):
    """What happened in some deals. It can be pickled, so that another process may learn from it."""

    def minibatches(self, steps: int) -> Iterator[Minibatch]:
        """The deals in `steps` equal parts, each of which is made when it is needed."""
        for step in range(steps):
            yield self._minibatch(len(self) * step // steps, len(self) * (step + 1) // steps)

    @abstractmethod
    def __len__(self) -> int:
        """The number of deals."""

    @abstractmethod
    def _minibatch(self, start: int, stop: int) -> Minibatch:
        """The deals from `start` to `stop`."""


class Rollouts(ABC):
    """Plays one deal at every table in each iteration. A game goes on from one iteration to the next.

    The deals and all sampling follow from the seed, the actor's `number` and the iteration. `players` are
    the fixed agents, in the order of `Seating.agents`. In single deals, the learner is shown `target` as the
    points that win a game.
    """

    def __init__(
        self, config: Config, learner: Learner, number: int, players: Sequence[Player], target: int
    ) -> None:
        self._config, self._learner, self._number, self._players = config, learner, number, players
        self._with_memory = [index for index, player in enumerate(players) if player.has_memory]
        self._length = config.rules.ranks * 4  # of a deal
        self._score = None
        if target and config.rules.episode == "deal":
            self._score = self._unless_true(ZeroScore(target, config.rules.honours))
        self._next: tuple[int, int] | None = None

    def play(self, iteration: int, deals: int) -> Batch:
        """Play `deals` deals with the learner's networks as they are now."""
        if self._next != (iteration, deals):
            seed = int(np.random.default_rng([self._config.seed, self._number]).integers(2**63))
            self._open_tables(seed, iteration + np.arange(deals))  # apart, so that a batch has every trump
        self._next = iteration + 1, deals
        rng = np.random.default_rng([self._config.seed, self._number, iteration, 1])
        if self._config.seating.late_share and self._config.rules.episode != "deal":
            self._draw_scores(rng)
        # An agent with memory keeps its seat for the whole of a game.
        redrawn = self._finished if self._with_memory else slice(None)
        self._seats[redrawn] = draw_seats(self._config.seating, deals, rng)[redrawn]
        self._referee.seat(np.where(self._seats == PAST_SELF, LEARNER, self._seats))
        for player in self._players:
            player.reseed(int(rng.integers(2**63)))
        self._learner.policy.eval()
        self._learner.critic.eval()
        with torch.no_grad():
            return self._play(rng)

    def _unless_true(self, score: ZeroScore | None) -> ZeroScore | None:
        """A score to show, or None if these tables always have it anyway."""
        rules = self._config.rules
        return None if rules.episode == "deal" and score == (rules.points_to_win, rules.honours) else score

    def _open_tables(self, seed: int, first_deals: Ints) -> None:
        size = len(first_deals)
        self._tables = Tables(size, seed, illegal_move="raise", **table_rules(self._config))
        self._tables.skip_to(first_deals)
        self._tables.reset()
        self._seats, self._finished = np.full((size, 4), LEARNER), np.ones(size, np.bool_)
        self._referee = Referee(
            self._tables, self._players, seating=self._seats, place="training table {}".format
        )

    def _draw_scores(self, rng: np.random.Generator) -> None:
        self._tables.records["score"] = late_scores(self._config, self._tables.score, rng)

    def _ask_fixed_agents(self, cards: Ints, on_play: Ints, has_choice: Flags) -> None:
        """Put in the cards of the agents in `on_play`. Only one with memory is asked for a forced card."""
        asked = (on_play >= 0) & (has_choice | np.isin(on_play, self._with_memory))
        if asked.any():
            cards[asked] = self._referee.cards(asked)

    @abstractmethod
    def _play(self, rng: np.random.Generator) -> Batch:
        """Play a deal at each table."""


class _Inputs(NamedTuple):
    """Makes the networks' inputs from the records of tables."""

    recall: str
    score: ZeroScore | None  # what the learner is shown in place of the true score
    device: torch.device

    def views(self, records: Records, rows: Ints, seats: Ints) -> Records:
        """What the learner is shown in these seats at these rows."""
        views = np.zeros(len(rows), TABLE)
        view_tables(records, rows, seats, views)
        views = recalled(views, self.recall)
        return self.score.in_views(views) if self.score else views

    def for_policy(self, records: Records, rows: Ints) -> ViewPositions:
        """The positions of the seats on play."""
        return ViewPositions(self.views(records, rows, records["turn"][rows].astype(np.int64)), self.device)

    def for_critic(self, records: Records, rows: Ints, seats: Ints, seen: ViewPositions) -> CriticInputs:
        """What the positions `seen` hide. `seats`, int[len(rows), 4], says who sits at their tables."""
        turn = records["turn"][rows].astype(np.int64)
        clockwise = (turn[:, None] + np.arange(4)) % 4
        is_fixed = np.take_along_axis(seats, clockwise[:, 1:], axis=1) != LEARNER
        return CriticInputs(
            self.tensor(hands_of_tables(records, rows, turn)),
            self.tensor(encode_view_hands(seen.views, records["hands"][rows[:, None], clockwise])),
            self.tensor(is_fixed.astype(np.float32)),
        )

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)


@dataclass(frozen=True)
class _NumbaBatch(Batch):
    """The turns to learn from, and after them one that is no choice and serves as padding.

    It holds the tables' records, which are several times smaller than the networks' inputs.
    """

    plays: Plays
    records: Records  # the table at each of those turns
    weights: Tensor
    targets: Targets | None
    seats: Ints  # int[deals, 4]
    inputs: _Inputs
    multiple: int  # each minibatch is padded to a multiple of this many rows

    def __len__(self) -> int:
        return len(self.seats)

    def _minibatch(self, start: int, stop: int) -> Minibatch:
        plays, length = self.plays, self.plays.deals.rewards.shape[1]
        all_at = plays.at.cpu().numpy()
        rows = np.arange(*np.searchsorted(all_at[:-1], [length * start, length * stop]))
        padding = -len(rows) % self.multiple if len(rows) else 2
        rows = np.append(rows, np.full(padding, len(all_at) - 1))
        at = np.minimum(all_at[rows], length * stop - 1)  # the padding stands for these deals' last card
        positions, index = self.inputs.for_policy(self.records, rows), self.inputs.tensor(rows)
        return Minibatch(
            deals=Deals(*(part[start:stop] for part in plays.deals)),
            at=self.inputs.tensor(at - length * start),
            old_log_probabilities=plays.old_log_probabilities.index_select(0, index),
            card=plays.card[index],
            sign=plays.sign[index],
            positions=positions,
            critic_inputs=self.inputs.for_critic(self.records, rows, self.seats[at // length], positions),
            weight=self.weights[index],
            targets=self.targets and Targets(*(part.index_select(0, index) for part in self.targets)),
        )


class NumbaRollouts(Rollouts):
    """Runs the network only where the learner has a choice, since a forced card teaches nothing.

    With `ppo.sure_share` below 1, the critic runs during play too, and the batch holds only a sample of the
    choices. That saves more than half of the backward passes, and adds little variance.
    """

    def _open_tables(self, seed: int, first_deals: Ints) -> None:
        super()._open_tables(seed, first_deals)
        self._inputs = _Inputs(self._config.rules.recall, self._score, self._learner.device)
        # By table and ply. Only the learner's choices are written, and the rest just hold valid values.
        self._records = np.repeat(self._tables.records[:, None], self._length, axis=1)
        self._cards = np.zeros(self._records.shape, np.int64)
        self._log_probabilities = np.zeros((*self._records.shape, NUM_CARDS), np.float32)
        self._values = np.zeros(self._records.shape, np.float32)
        self._card_values = np.zeros_like(self._log_probabilities)

    def _play(self, rng: np.random.Generator) -> Batch:
        tables, shape = self._tables, self._records.shape
        draws, scores_before = rng.random(shape[::-1], np.float32), self._scores()
        is_choice, rewards = np.zeros(shape, np.bool_), np.zeros(shape, np.float32)
        self._records[-1, -1] = tables.records[-1]  # the padding, which must not depend on earlier deals
        for ply in range(self._length):
            on_play, has_choice, cards = turns(tables.records, self._seats)
            if self._players:
                self._ask_fixed_agents(cards, on_play, has_choice)
            if len(rows := np.flatnonzero(has_choice & (on_play == PAST_SELF))):
                logits, _, positions = self._run(self._learner.past, rows)
                cards[rows] = log_chances(logits, positions.legal).argmax(1).cpu().numpy()[: len(rows)]
            is_choice[:, ply] = has_choice & (on_play == LEARNER)
            if len(rows := np.flatnonzero(is_choice[:, ply])):
                cards[rows] = self._learners_cards(rows, ply, draws[ply])
            paid, self._finished = tables.step(cards)
            self._cards[:, ply], rewards[:, ply] = cards, paid[:, 0]

        rewards *= reward_scale(self._config.rules)
        scores = np.stack([scores_before, self._scores()], 1)
        unfinished = (~self._finished).astype(np.float32)
        deals = Deals(*map(self._inputs.tensor, (is_choice, rewards, scores, unfinished)))
        return self._batch(deals, np.flatnonzero(is_choice), rng)

    def _learners_cards(self, rows: Ints, ply: int, draws: Floats) -> Ints:
        """Sample the learner's cards at these tables, and note what the networks said."""
        records = self._tables.records
        logits, hidden, positions = self._run(self._learner.policy, rows)
        if self._config.ppo.sure_share < 1:
            all_rows = self._padded(rows)
            critic_inputs = self._inputs.for_critic(records, all_rows, self._seats[all_rows], positions)
            with self._learner.autocast():
                values, card_values = self._learner.values(positions, hidden, critic_inputs)
            self._values[rows, ply] = values.cpu().numpy()[: len(rows)]
            self._card_values[rows, ply] = card_values.cpu().numpy()[: len(rows)]
        scores = logits.float().contiguous().cpu().numpy()
        return sample_cards(records, rows, scores, draws, self._records, self._log_probabilities)

    def _run(self, network: nn.Module, rows: Ints) -> tuple[Tensor, Tensor | None, ViewPositions]:
        positions = self._inputs.for_policy(self._tables.records, self._padded(rows))
        with self._learner.autocast():
            return *run(network, positions), positions

    def _padded(self, rows: Ints) -> Ints:
        return padded(rows, _ROLLOUT_ROWS) if self._learner.pads_rows else rows

    def _scores(self) -> Floats:
        """North's features of each table."""
        rows = np.arange(len(self._tables))
        return encode_views(self._inputs.views(self._tables.records, rows, np.zeros_like(rows)))[1]

    def _batch(self, deals: Deals, at: Ints, rng: np.random.Generator) -> Batch:
        """The choices `at`, or a sample of them."""
        weights, wanted = torch.ones(len(at), device=self._learner.device), None
        if self._config.ppo.sure_share < 1 and len(at):
            at, weights, wanted = self._sample(deals, at, rng)
        at = np.append(at, self._records.size - 1)  # a deal's last card is never a choice

        def with_padding(rows: Tensor) -> Tensor:
            return torch.cat([rows, rows.new_zeros(1, *rows.shape[1:])])

        return _NumbaBatch(
            plays=self._plays(deals, at),
            records=self._records.reshape(-1)[at],
            weights=with_padding(weights),
            targets=wanted and Targets(*map(with_padding, wanted)),
            seats=self._seats.copy(),
            inputs=self._inputs,
            multiple=_MINIBATCH_ROWS if self._learner.pads_rows else 1,
        )

    def _sample(self, deals: Deals, at: Ints, rng: np.random.Generator) -> tuple[Ints, Tensor, Targets]:
        """Keep each choice with a probability in proportion to its gradient, and weight it by the inverse."""
        plays, settings = self._plays(deals, at), self._config.ppo
        values = self._inputs.tensor(self._values.ravel()[at])
        card_values = self._inputs.tensor(self._card_values.reshape(-1, NUM_CARDS)[at])
        score_values = None if self._config.rules.episode == "deal" else self._learner.score_values(deals)
        wanted = targets(plays, values, card_values, score_values, settings)
        sizes = gradient_sizes(plays, wanted.card_gains)
        chances = (sizes / (_ALWAYS_KEPT * sizes.mean())).nan_to_num(1).clamp(settings.sure_share, 1)
        kept = np.flatnonzero(rng.random(len(at)) < chances.cpu().numpy())
        return at[kept], 1 / chances[kept], Targets(*(part[kept] for part in wanted))

    def _plays(self, deals: Deals, at: Ints) -> Plays:
        tensor, turn = self._inputs.tensor, self._records.reshape(-1)["turn"][at]
        return Plays(
            deals=deals,
            at=tensor(at),
            old_log_probabilities=tensor(self._log_probabilities.reshape(-1, NUM_CARDS)[at]),
            card=tensor(self._cards.reshape(-1, 1)[at]),
            sign=tensor(1 - 2 * (turn % 2).astype(np.float32)),
        )
