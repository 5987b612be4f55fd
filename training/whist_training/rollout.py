"""Where minibatches come from, and the source that plays on the Numba engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from whist_env.agents.base import Agent
from whist_env.agents.network import NetworkAgent
from whist_env.agents.referee import Referee
from whist_env.cards import NUM_CARDS
from whist_env.engine.legal import legal_masks
from whist_env.engine.record import TABLE, Floats, Ints, Records
from whist_env.engine.tables import Tables
from whist_env.networks.kernels import encode_view_hands, encode_views
from whist_env.networks.protocol import IMPOSSIBLE, ViewPositions, padded
from whist_training.config import Config
from whist_training.learner import Learner
from whist_training.loss import Deals, Minibatch
from whist_training.seating import (
    LEARNER,
    draw_seats,
    guest_names,
    late_scores,
    load_guest,
    reward_scale,
    table_rules,
)

_UNSURE = 0.3  # a choice is always learned from if two draws from the policy would differ this often
_ROWS = 128  # in bfloat16, minibatches come in multiples of this

# A turn on which the learner had more than one legal card. Seats count from the one on play.
CHOICE = np.dtype(
    [
        ("view", TABLE),
        ("hands", np.int64, 4),
        ("at", np.int64),
        ("card", np.int64),
        ("log_probabilities", np.float32, NUM_CARDS),
        ("guests", np.float32, 3),
        ("sign", np.float32),
        ("weight", np.float32),
    ],
    align=True,
)


class Rollouts(ABC):
    """Plays one deal at every table for each iteration. A game goes on from one iteration to the next.

    Deals and draws follow from the seed, the process's `number` and the iteration.
    """

    def __init__(self, config: Config, learner: Learner, number: int) -> None:
        self._config, self._learner, self._number = config, learner, number
        self._length = config.rules.ranks * 4  # of a deal
        self._next: tuple[int, int] | None = None

    def play(self, iteration: int, deals: int, steps: int) -> Iterator[Minibatch]:
        """Play `deals` deals with the learner's policy now. They come as `steps` minibatches."""
        if self._next != (iteration, deals):
            seed = np.random.default_rng([self._config.seed, self._number]).integers(2**63)
            tables = self._open_tables(deals, int(seed), table_rules(self._config))
            tables.skip_to(iteration + np.arange(deals))  # apart, so that a batch has every trump
            tables.reset()
        self._next = iteration + 1, deals
        rng = np.random.default_rng([self._config.seed, self._number, iteration, 1])
        if self._config.seating.late_share and self._config.rules.episode != "deal":
            self._draw_scores(rng)
        self._learner.policy.eval()
        with torch.no_grad(), self._learner.autocast():
            self._play(draw_seats(self._config.seating, deals, rng), rng)
        return (self._minibatch(deals * step // steps, deals * (step + 1) // steps) for step in range(steps))

    @abstractmethod
    def _open_tables(self, size: int, seed: int, rules: dict[str, Any]) -> Any:
        """Make the tables, keep them and return them."""

    @abstractmethod
    def _draw_scores(self, rng: np.random.Generator) -> None:
        """Give the tables `late_scores`."""

    @abstractmethod
    def _play(self, seats: Ints, rng: np.random.Generator) -> None:
        """Play a deal at each table, with `draw_seats`' players, and keep what happened."""

    @abstractmethod
    def _minibatch(self, start: int, stop: int) -> Minibatch:
        """What happened at these tables."""


class NumbaRollouts(Rollouts):
    """Any agent may be a guest, and the network is asked only where the learner has a choice."""

    def __init__(self, config: Config, learner: Learner, number: int) -> None:
        super().__init__(config, learner, number)
        self._player = NetworkAgent(learner.policy)
        self._guests: list[tuple[str, Agent]] = [("the past self", NetworkAgent(learner.past))]
        self._guests += [
            (name, load_guest(name, config.rules.episode, config.rules.ranks))
            for name in guest_names(config.seating)
        ]

    def _open_tables(self, size: int, seed: int, rules: dict[str, Any]) -> Tables:
        self._tables = Tables(size, seed, illegal_move="raise", **rules)
        return self._tables

    def _draw_scores(self, rng: np.random.Generator) -> None:
        self._tables.records["score"] = late_scores(self._config, self._tables.score, rng)

    def _play(self, seats: Ints, rng: np.random.Generator) -> None:
        tables, size = self._tables, len(seats)
        referee = Referee(tables, self._guests, "training table {}".format)
        for _, guest in self._guests:
            if hasattr(guest, "reseed"):
                guest.reseed(int(rng.integers(2**63)))

        rewards, before, plies = np.zeros((size, self._length), np.float32), self._standings(), []
        for ply in range(self._length):
            legal, on_play = legal_masks(tables.records), seats[np.arange(size), tables.turn]
            is_free = legal.sum(axis=1) > 1  # a forced card teaches nothing, so nobody is asked for it
            cards = np.where(
                is_free, referee.cards(np.where(is_free, on_play, LEARNER)), legal.argmax(axis=1)
            )
            rows = np.flatnonzero(is_free & (on_play == LEARNER))
            plies.append(self._choose(seats, rows, ply, rng))
            cards[rows] = plies[-1]["card"]
            paid, done = tables.step(cards)
            rewards[:, ply] = paid[:, 0] * reward_scale(self._config.rules)

        choices = np.concatenate(plies, dtype=CHOICE)
        kept = np.flatnonzero(rng.random(len(choices)) * choices["weight"] < 1)  # the rest pass as forced
        self._choices = choices[kept[np.argsort(choices["at"][kept])]]
        is_choice = np.isin(np.arange(size * self._length), self._choices["at"]).reshape(size, -1)
        standings = np.stack([before, self._standings()], 1)
        self._deals = Deals(*map(self._tensor, (is_choice, rewards, standings, (~done).astype(np.float32))))

    def _choose(self, seats: Ints, rows: Ints, ply: int, rng: np.random.Generator) -> Records:
        tables, choices = self._tables, np.zeros(len(rows), CHOICE)
        views, turn = tables.views(rows=rows), tables.turn[rows]
        log_probabilities = self._player.log_probabilities(views)
        probabilities = np.exp(log_probabilities)
        sums = probabilities.cumsum(axis=1, dtype=np.float64)
        clockwise = rows[:, None], (turn[:, None] + np.arange(4)) % 4
        choices["view"], choices["hands"] = views, tables.records["hands"][clockwise]
        choices["at"], choices["sign"] = self._length * rows + ply, 1 - 2 * (turn % 2)
        choices["card"] = (sums > sums[:, -1:] * rng.random((len(rows), 1))).argmax(axis=1)
        choices["log_probabilities"] = np.maximum(log_probabilities, IMPOSSIBLE)
        choices["guests"] = seats[clockwise][:, 1:] != LEARNER
        # A choice's gradient is about as large as the root of the policy's doubt.
        doubt = np.maximum(1 - np.square(probabilities).sum(axis=1), 0)
        choices["weight"] = 1 / np.clip(np.sqrt(doubt / _UNSURE), self._config.ppo.sure_share, 1)
        return choices

    def _standings(self) -> Floats:
        return encode_views(self._tables.views(0))[1]

    def _minibatch(self, start: int, stop: int) -> Minibatch:
        first, last = np.searchsorted(self._choices["at"], [self._length * start, self._length * stop])
        choices = self._choices[first:last]
        if self._learner.bfloat16:
            choices = padded(choices, _ROWS)
            choices["at"][last - first :] = self._length * stop - 1  # a last card, so it counts for nothing
        positions, hands = ViewPositions(choices["view"], self._learner.device), choices["hands"].copy()
        return Minibatch(
            deals=Deals(*(part[start:stop] for part in self._deals)),
            at=self._tensor(choices["at"] - self._length * start),
            positions=positions,
            hands=self._tensor(encode_view_hands(positions.views, hands)),
            holders=self._tensor(hands[:, 1:, None] & 1 << np.arange(NUM_CARDS) != 0),
            guests=self._tensor(choices["guests"]),
            old_log_probabilities=self._tensor(choices["log_probabilities"]),
            card=self._tensor(choices["card"])[:, None],
            sign=self._tensor(choices["sign"]),
            weight=self._tensor(choices["weight"]),
        )

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array.copy()).to(self._learner.device)
