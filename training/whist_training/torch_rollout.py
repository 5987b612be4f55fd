"""The source of minibatches that stays on the device: fixed shapes, and nothing read back to the host."""

import copy
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from whist_env._support.bundled import STAND_INS
from whist_env.agents.loading import LATEST, load_agent
from whist_env.agents.network import NetworkAgent
from whist_env.agents.uniform import RandomAgent
from whist_env.arrays.tables import TorchTables
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.record import Ints
from whist_env.networks.aims import LoveAll
from whist_env.networks.features import encode, encode_hands
from whist_env.networks.protocol import ObservedPositions, log_chances, run
from whist_training.config import Config
from whist_training.config_files import ConfigError
from whist_training.learner import Learner
from whist_training.loss import Deals, Minibatch
from whist_training.rollout import Rollouts
from whist_training.seating import LEARNER, guest_names, guest_tables, late_scores, load_guest, reward_scale

T = TypeVar("T")

_FORCED_PLIES = 4  # the last trick offers no choice
_WARM_UP_CALLS = 2


class HostGuestError(ConfigError):
    """A guest cannot play on the device."""


class _Guest(NamedTuple):
    network: nn.Module | None  # without one, every legal card scores alike
    temperature: float
    score: LoveAll | None = None


class _Turns(NamedTuple):
    """Each table's turns before the last trick: [tables, turns, ...]. Seats count from the one on play."""

    observation: Tensor
    legal: Tensor
    hands: Tensor
    guests: Tensor
    log_probabilities: Tensor
    card: Tensor
    sign: Tensor


class TorchRollouts(Rollouts):
    """At every card, each network judges all the tables where it may sit. The needless part is masked."""

    def __init__(self, config: Config, learner: Learner, number: int) -> None:
        super().__init__(config, learner, number)
        self._device = learner.device
        self._guests = [_Guest(learner.past, 0), *map(self._on_device, guest_names(config.seating))]
        self._generator = torch.Generator(self._device)

    def _on_device(self, name: str) -> _Guest:
        stand_in = STAND_INS / LATEST.get(name, name)
        rules = self._config.rules
        stands_in = rules.ranks == NUM_RANKS and stand_in.parent == STAND_INS and stand_in.is_dir()
        agent = load_agent(stand_in) if stands_in else load_guest(name, rules.episode, rules.ranks)
        if type(agent) is RandomAgent:
            return _Guest(None, 1)
        if type(agent) is not NetworkAgent:
            raise HostGuestError(
                "the torch engine seats only networks, random and, with the full pack, heuristic, "
                f"not {name}: set engine=numba, or seat a network that imitates it, "
                "from python -m whist_training.imitation"
            )
        score = agent.score_shown
        is_true = rules.episode == "deal" and score == (rules.points_to_win, rules.honours)
        network = copy.deepcopy(agent.module()).to(self._device)
        return _Guest(network, agent.temperature, None if is_true else score)

    def _open_tables(self, size: int, seed: int, rules: dict[str, Any]) -> TorchTables:
        self._tables = TorchTables(size, seed, device=self._device, **rules)
        allowed = [np.flatnonzero(tables) for tables in guest_tables(self._config.seating, size)]
        self._guest_rows = [torch.tensor(rows, device=self._device) for rows in allowed]
        # A graph reads and writes the same memory at every replay, so its inputs are filled in place.
        self._seats = torch.zeros((size, 4), dtype=torch.int64, device=self._device)
        self._draws = torch.zeros((self._length, size, NUM_CARDS), device=self._device)
        is_graphed = self._device.type == "cuda" and self._config.cuda_graphs
        self._play_deal = _Graphed(self._deal) if is_graphed else self._deal
        return self._tables

    def _draw_scores(self, rng: np.random.Generator) -> None:
        scores = late_scores(self._config, self._tables.score.cpu().numpy(), rng)
        self._tables.table.score.copy_(torch.from_numpy(scores))

    def _play(self, seats: Ints, rng: np.random.Generator) -> None:
        self._seats.copy_(torch.from_numpy(seats))
        self._draws.uniform_(generator=self._generator.manual_seed(int(rng.integers(2**63))))
        self._turns, self._deals = self._play_deal()

    def _deal(self) -> tuple[_Turns, Deals]:
        tables, clockwise = self._tables, torch.arange(4, device=self._device)
        before, turns, is_choice, rewards = self._standings(), [], [], []
        for ply in range(self._length):
            seen, turn = tables.observe(), tables.turn
            positions = ObservedPositions(seen["observation"], seen["action_mask"])
            players = self._seats.gather(1, (turn[:, None] + clockwise) % 4)
            is_choice.append((players[:, 0] == LEARNER) & (positions.legal.sum(1) > 1))
            if ply < self._length - _FORCED_PLIES:
                cards, log_probabilities = self._cards(positions, players[:, 0], self._draws[ply])
                guests, sign = (players[:, 1:] != LEARNER).float(), 1.0 - 2 * (turn % 2)
                hands = tables.hands()
                turns.append(
                    _Turns(
                        positions.observation, positions.legal, hands, guests, log_probabilities, cards, sign
                    )
                )
            else:
                cards = seen["action_mask"].argmax(1)
            paid, done = tables.step(cards, can_end=ply == self._length - 1)
            rewards.append(paid[:, 0] * reward_scale(self._config.rules))
        standings = torch.stack([before, self._standings()], 1)
        deals = Deals(torch.stack(is_choice, 1), torch.stack(rewards, 1), standings, (~done).float())
        return _Turns(*(torch.stack(parts, 1) for parts in zip(*turns, strict=True))), deals

    def _cards(self, positions: ObservedPositions, on_play: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
        """Each table's card, and the learner's log-probabilities. Gumbel noise makes an argmax a draw."""
        noise = -(-draws.clamp(min=1e-20).log()).log()
        log_probabilities = log_chances(run(self._learner.policy, positions)[0], positions.legal)
        cards = (log_probabilities + noise).argmax(1)
        for number, (guest, rows) in enumerate(zip(self._guests, self._guest_rows, strict=True)):
            if len(rows):
                theirs = positions.select(rows)
                if guest.score:
                    theirs = ObservedPositions(guest.score.in_observation(theirs.observation), theirs.legal)
                logits = run(guest.network, theirs)[0] if guest.network is not None else 0 * noise[rows]
                chosen = (log_chances(logits, theirs.legal) + guest.temperature * noise[rows]).argmax(1)
                cards = cards.index_copy(0, rows, torch.where(on_play[rows] == number, chosen, cards[rows]))
        return cards, log_probabilities

    def _standings(self) -> Tensor:
        north = self._seats.new_zeros(())
        return encode(self._tables.observe(north)["observation"]).table

    def _minibatch(self, start: int, stop: int) -> Minibatch:
        turns = _Turns(*(part[start:stop].flatten(0, 1) for part in self._turns))
        at = torch.arange(self._length * (stop - start), device=self._device).view(-1, self._length)
        return Minibatch(
            deals=Deals(*(part[start:stop] for part in self._deals)),
            at=at[:, :-_FORCED_PLIES].flatten(),
            positions=ObservedPositions(turns.observation, turns.legal),
            hands=encode_hands(turns.observation, turns.hands),
            holders=turns.hands[:, 1:],
            guests=turns.guests,
            old_log_probabilities=turns.log_probabilities,
            card=turns.card[:, None],
            sign=turns.sign,
        )


class _Graphed(Generic[T]):
    """Runs `work` twice as usual, and from then on replays it as a CUDA graph.

    A deal is thousands of small kernels, which take longer to launch than to run. A gradient step has few and
    large ones, so it is not captured.
    """

    def __init__(self, work: Callable[[], T]) -> None:
        self._work, self._calls = work, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self) -> T:
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = self._work()
            torch.cuda.current_stream().wait_stream(self._stream)
            return result
        if self._calls == _WARM_UP_CALLS + 1:
            # NCCL's watchdog thread makes CUDA calls of its own meanwhile.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._result = self._work()
        self._graph.replay()
        return self._result
