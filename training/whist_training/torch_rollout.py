"""The engine that plays on the device, in fixed shapes and with nothing copied back to the host."""

import copy
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np
import torch
from torch import Tensor, nn

from whist_env.agents.base import RandomAgent
from whist_env.agents.network import NetworkAgent
from whist_env.agents.player import Player
from whist_env.arrays.tables import TorchTables
from whist_env.cards import NUM_CARDS
from whist_env.engine.record import Ints
from whist_env.errors import AgentError
from whist_env.networks.features import ObservedPositions, encode, encode_hands
from whist_env.networks.metadata import ZeroScore
from whist_env.networks.modules import log_chances, run
from whist_training.config import Config
from whist_training.kernels import turns
from whist_training.learner import Learner
from whist_training.loss import CriticInputs, Deals, Minibatch
from whist_training.rollout import Batch, Rollouts
from whist_training.seating import LEARNER, PAST_SELF, late_scores, reward_scale, table_rules, tables_of

T = TypeVar("T")

_FORCED_PLIES = 4  # the last trick offers no choice


class _DevicePlayer(NamedTuple):
    network: nn.Module | None  # without one, every legal card is equally likely
    temperature: float
    recall: str
    score: ZeroScore | None  # what it is shown in place of the true score


class _Turns(NamedTuple):
    """Each table's turns before the last trick: [tables, turns, ...]. Seats count from the one on play."""

    observation: Tensor
    legal: Tensor
    hands: Tensor
    fixed_seats: Tensor
    log_probabilities: Tensor
    card: Tensor
    sign: Tensor


@dataclass(frozen=True)
class _TorchBatch(Batch):
    turns: _Turns
    deals: Deals

    def __len__(self) -> int:
        return len(self.deals.rewards)

    def _minibatch(self, start: int, stop: int) -> Minibatch:
        kept = _Turns(*(part[start:stop].flatten(0, 1) for part in self.turns))
        length = self.deals.rewards.shape[1]
        at = torch.arange(length * (stop - start), device=kept.card.device).view(-1, length)
        hand_features = encode_hands(kept.observation, kept.hands)
        return Minibatch(
            deals=Deals(*(part[start:stop] for part in self.deals)),
            at=at[:, :-_FORCED_PLIES].flatten(),
            positions=ObservedPositions(kept.observation, kept.legal),
            critic_inputs=CriticInputs(kept.hands, hand_features, kept.fixed_seats),
            old_log_probabilities=kept.log_probabilities,
            card=kept.card[:, None],
            sign=kept.sign,
            weight=torch.ones_like(kept.sign),
        )


class TorchRollouts(Rollouts):
    """At every card, each network runs on all the tables where it may sit, and the needless part is masked.

    Feed-forward networks and `random` play on the device. Any other fixed agent plays on the host, at Numba
    tables that mirror the device's. That takes a round trip for each card, and so rules out a CUDA graph.
    """

    def __init__(
        self, config: Config, learner: Learner, number: int, players: Sequence[Player], target: int
    ) -> None:
        super().__init__(config, learner, number, players, target)
        self._device, self._generator = learner.device, torch.Generator(learner.device)
        self._on_device = {PAST_SELF: _DevicePlayer(learner.past, 0, config.rules.recall, self._score)}
        for player, agent in enumerate(seated.agent() for seated in players):
            if type(agent) is RandomAgent:
                self._on_device[player] = _DevicePlayer(None, 1, config.rules.recall, self._score)
            elif type(agent) is NetworkAgent and player not in self._with_memory:
                if (module := agent.module()) is None:
                    continue
                # A pair of networks, one for the end of a game, sets each one's score by itself.
                score = self._unless_true(agent.score_shown) if len(agent.policies) == 1 else None
                network = copy.deepcopy(module).to(self._device)
                self._on_device[player] = _DevicePlayer(network, agent.temperature, agent.recall, score)
        self._on_host = [player for player in range(len(players)) if player not in self._on_device]
        if self._on_host and self._device.type == "cuda":
            warnings.warn(
                f"{players[self._on_host[0]].label} plays on the CPU, which slows training on a GPU. "
                "A network that imitates it, as heuristic-imitation-v1 does the heuristic, would not",
                stacklevel=2,
            )

    def _open_tables(self, seed: int, first_deals: Ints) -> None:
        super()._open_tables(seed, first_deals)
        size, seating = len(first_deals), self._config.seating
        self._device_tables = TorchTables(size, seed, device=self._device, **table_rules(self._config))
        self._device_tables.skip_to(first_deals)
        self._device_tables.reset()
        self._rows = {
            player: torch.tensor(rows, device=self._device)
            for player in self._on_device
            if len(rows := np.flatnonzero(tables_of(seating, player, size)))
        }
        # A graph reads and writes the same memory at every replay, so its inputs are filled in place.
        self._device_seats = torch.zeros((size, 4), dtype=torch.int64, device=self._device)
        self._draws = torch.zeros((self._length, size, NUM_CARDS), device=self._device)
        self._graphed: Graphed[Batch] | None = None
        if self._device.type == "cuda" and not self._on_host:
            self._graphed = Graphed()

    def _draw_scores(self, rng: np.random.Generator) -> None:
        scores = late_scores(self._config, self._device_tables.score.cpu().numpy(), rng)
        self._device_tables.table.score.copy_(torch.from_numpy(scores))
        self._tables.records["score"] = scores

    def _play(self, rng: np.random.Generator) -> Batch:
        self._device_seats.copy_(torch.from_numpy(self._seats))
        self._draws.uniform_(generator=self._generator.manual_seed(int(rng.integers(2**63))))
        return self._graphed(self._deal) if self._graphed else self._deal()

    def _deal(self) -> Batch:
        tables, clockwise = self._device_tables, torch.arange(4, device=self._device)
        before, kept, is_choice, rewards = self._scores(), [], [], []
        for ply in range(self._length):
            positions, turn = self._shown(self._score), tables.turn
            players = self._device_seats.gather(1, (turn[:, None] + clockwise) % 4)
            is_choice.append((players[:, 0] == LEARNER) & (positions.legal.sum(1) > 1))
            if has_choices := ply < self._length - _FORCED_PLIES:
                cards, log_probabilities = self._cards(positions, players[:, 0], self._draws[ply])
            else:
                cards = positions.legal.float().argmax(1)
            if self._on_host:
                cards.copy_(torch.from_numpy(self._play_on_host(cards.cpu().numpy())))
            if has_choices:
                fixed, sign = (players[:, 1:] != LEARNER).float(), 1.0 - 2 * (turn % 2)
                seen = positions.observation, positions.legal, tables.hands()
                kept.append(_Turns(*seen, fixed, log_probabilities, cards, sign))
            paid, done = tables.step(cards, can_end=ply == self._length - 1)
            rewards.append(paid[:, 0] * reward_scale(self._config.rules))
        scores = torch.stack([before, self._scores()], 1)
        deals = Deals(torch.stack(is_choice, 1), torch.stack(rewards, 1), scores, (~done).float())
        return _TorchBatch(_Turns(*(torch.stack(parts, 1) for parts in zip(*kept, strict=True))), deals)

    def _cards(self, positions: ObservedPositions, on_play: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
        """Each table's card, and the learner's log-probabilities. Gumbel noise makes an argmax a sample."""
        noise = -(-draws.clamp(min=1e-20).log()).log()
        with self._learner.autocast():
            log_probabilities = log_chances(run(self._learner.policy, positions)[0], positions.legal)
        cards = (log_probabilities + noise).argmax(1)
        for player, rows in self._rows.items():
            network, temperature, recall, score = self._on_device[player]
            is_shown_alike = (recall, score) == (self._config.rules.recall, self._score)
            theirs = (
                positions.select(rows) if is_shown_alike else self._shown(score, rows=rows, recall=recall)
            )
            logits = 0 * noise[rows] if network is None else run(network, theirs)[0]
            chosen = (log_chances(logits, theirs.legal) + temperature * noise[rows]).argmax(1)
            cards = cards.index_copy(0, rows, torch.where(on_play[rows] == player, chosen, cards[rows]))
        return cards, log_probabilities

    def _play_on_host(self, cards: Ints) -> Ints:
        """Put in the cards of the agents on the host, and play them all at the mirrored tables."""
        on_play, has_choice, _ = turns(self._tables.records, self._seats)
        self._ask_fixed_agents(cards, np.where(np.isin(on_play, self._on_host), on_play, LEARNER), has_choice)
        self._finished = self._tables.step(cards)[1]
        return cards

    def _shown(self, score: ZeroScore | None, **where: Any) -> ObservedPositions:
        seen = self._device_tables.observe(**where)
        observation = score.in_observation(seen["observation"]) if score else seen["observation"]
        return ObservedPositions(observation, seen["action_mask"])

    def _scores(self) -> Tensor:
        shown = self._shown(self._score, seat=self._device_seats.new_zeros(()))
        return cast(Tensor, encode(shown.observation).table)


class Graphed(Generic[T]):
    """Runs a function twice as usual, and then replays it as a CUDA graph if it can be captured.

    A deal is thousands of small kernels, which take longer to launch than to run. The function is passed to
    each call and never stored: a reference cycle would let the garbage collector free a graph at any moment,
    and freeing one during another's capture breaks that capture.
    """

    def __init__(self) -> None:
        self._calls, self._stream = 0, torch.cuda.Stream()
        self._graph: torch.cuda.CUDAGraph | None = None
        self._waits_for_device = False

    def __call__(self, work: Callable[[], T]) -> T:
        self._calls += 1
        if self._calls <= 2:
            return self._warm_up(work)
        if self._calls == 3:
            fault = "a network waits for the device" if self._waits_for_device else self._capture(work)
            if fault:
                warnings.warn(
                    f"training goes on without a CUDA graph, which is slower: {fault}", stacklevel=2
                )
        if self._graph is None:
            return work()
        self._graph.replay()
        return self._result

    def _warm_up(self, work: Callable[[], T]) -> T:
        """Run on the capture's stream, and note any wait for the device, which would make a capture fail."""
        self._stream.wait_stream(torch.cuda.current_stream())
        mode = torch.cuda.get_sync_debug_mode()
        with torch.cuda.stream(self._stream), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                result = work()
            finally:
                torch.cuda.set_sync_debug_mode(mode)
        torch.cuda.current_stream().wait_stream(self._stream)
        # The second call's answer counts, since a first call may copy constants to the device.
        self._waits_for_device = any("called a synchronizing" in str(one.message) for one in caught)
        return result

    def _capture(self, work: Callable[[], T]) -> str | None:
        """Returns why it failed, if it did. A capture runs no kernels, so the tables stay as they were."""
        graph = torch.cuda.CUDAGraph()
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        state = generator.clone_state()
        try:
            # The outer context restores the stream, which `graph` fails to do after an error. The mode is
            # thread-local because NCCL's watchdog thread makes CUDA calls of its own meanwhile.
            with (
                torch.cuda.stream(self._stream),
                torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"),
            ):
                self._result = work()
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, AgentError) as error:  # a real fault in the network is raised again by `work`
            generator.graphsafe_set_state(state)  # torch 2.8 and 2.9 leave the old state in capture mode
            return str(error.__context__ or error).partition("\n")[0]
        self._graph = graph
        return None
