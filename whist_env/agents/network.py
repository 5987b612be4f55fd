"""The agents that play with a torch network."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import nn

from whist_env._support.checks import as_array, one_of
from whist_env.agents.base import Seen, for_views
from whist_env.agents.policy import Memory, PolicyAgent, RecurrentAgent
from whist_env.agents.sampling import holding_probabilities
from whist_env.cards import NUM_CARDS
from whist_env.engine.legal import recalled
from whist_env.engine.record import Floats, Ints, Masks, Records
from whist_env.errors import AgentError
from whist_env.networks.checkpoint import Checkpoint
from whist_env.networks.metadata import AIMS, NEAR_GAME
from whist_env.networks.protocol import (
    DivergedError,
    ViewPositions,
    device_of,
    float32_default,
    log_chances,
    padded,
    run,
)
from whist_env.networks.suits import Suits
from whist_env.networks.weights import playing_network
from whist_env.networks.wrappers import ByScore, Seated, play_of

_CHUNK = 512  # positions in one forward pass: enough to be efficient, and few enough to stay in the cache
_BALANCING_ROUNDS = 20


def network_agent(
    source: Checkpoint | nn.Module,
    seed: int | None = None,
    temperature: float = 0.0,
    trust: bool = False,
    aim: str | None = None,
) -> "NetworkAgent | RecurrentNetworkAgent":
    """Make an agent from a checkpoint, or from a network that you hold in memory.

    Args:
        source: A checkpoint, or a module, which is put in eval mode. A module that reads short observations
            says so with the attribute `recall = "last_trick"`.
        seed: The seed of the draws that a temperature above 0 needs.
        temperature: At 0 the agent plays the likeliest card. At 1 it samples from the policy as trained.
        trust: Allow a checkpoint of a user's own class to import that class, which runs its code.
        aim: `"tricks"` or `"game"`, for a checkpoint that was trained for both. By default, its own.

    Returns:
        An agent with memory if the network has `initial_memory`, and otherwise a `NetworkAgent`.
    """
    one_of("trust", trust, (False, True))
    one_of("aim", "tricks" if aim is None else aim, AIMS)
    if isinstance(source, nn.Module):
        network, checkpoint, aim = source, None, aim or "tricks"
    else:
        network, checkpoint, aim = (
            playing_network(source, aim, trust),
            source,
            aim or source.metadata.play.aim,
        )
    kind = RecurrentNetworkAgent if hasattr(network, "initial_memory") else NetworkAgent
    return kind(network, seed, temperature, checkpoint, aim)


class NetworkAgent(PolicyAgent):
    """Plays a network that has no memory. `network_agent` makes it, and describes the arguments.

    Attributes:
        checkpoint: The checkpoint that it was made from, or None for a module.
        aim: The aim that it plays for.
        policy: The network. If there are two, it is the one that plays the end of a game.
        score_shown: The score that `policy` is shown, or None for the true score.
    """

    def __init__(
        self,
        network: nn.Module,
        seed: int | None = None,
        temperature: float = 0.0,
        checkpoint: Checkpoint | None = None,
        aim: str = "tricks",
    ) -> None:
        name = checkpoint.name if checkpoint else type(network).__name__
        if hasattr(network, "initial_memory"):
            raise AgentError(f"{name} has memory: make its agent with network_agent or load_agent")
        self.checkpoint, self.aim, self._whole = checkpoint, aim, network.eval()
        self.policy = network.near if isinstance(network, ByScore) else network
        self._early = NetworkAgent(network.early) if isinstance(network, ByScore) else None
        play = play_of(self.policy)
        super().__init__(name, seed, temperature, play.recall)
        self.score_shown = play.score_shown()
        self._has_head = self.recall == "deal" and all(
            hasattr(self.policy, method) for method in ("belief_logits", "with_hidden")
        )
        # A subclass of Suits may read the observation in its own way, so it has to say so itself.
        is_symmetric = type(self.policy) is Suits or getattr(self.policy, "symmetric_suits", False)
        self.has_belief_head: bool = self._has_head and (not self._early or self._early.has_belief_head)
        self.symmetric_suits: bool = is_symmetric and (not self._early or self._early.symmetric_suits)

    def module(self) -> nn.Module:
        """The agent's whole play as one torch module. A checkpoint's module applies `score_shown` itself."""
        return self._whole

    def beliefs(self, observation: Seen) -> Floats:
        """Estimate where the unseen cards are.

        Args:
            observation: One observation of any seat, or a batch of n.

        Returns:
            The probability that the seat 1, 2 or 3 places to the left holds each card, as float32[3, 52] or
            [n, 3, 52]. Without a belief head, every deal that fits the play so far is equally likely.
        """
        return np.asarray(for_views(lambda views: self._by_score(NetworkAgent._beliefs, views), observation))

    def log_probabilities(self, views: Records) -> Floats:
        return self._by_score(NetworkAgent._log_probabilities, views)

    def positions(self, views: Records) -> ViewPositions:
        """Views as `policy` is to read them, with its recall and the score that it is shown."""
        shown = self.score_shown.in_views(views) if self.score_shown else views
        return ViewPositions(recalled(shown, self.recall), device_of(self.policy))

    def _by_score(self, ask: Callable[["NetworkAgent", Records], Floats], views: Records) -> Floats:
        """Put each view to the network that plays at its score."""
        with torch.no_grad(), float32_default():
            if self._early is None:
                return ask(self, views)
            near = views["points_to_win"] - views["score"].max(axis=1) <= NEAR_GAME
            late = ask(self, views[near])
            found = np.zeros((len(views), *late.shape[1:]), np.float32)
            found[near], found[~near] = late, ask(self._early, views[~near])
            return found

    def _log_probabilities(self, views: Records) -> Floats:
        parts = [np.zeros((0, NUM_CARDS), np.float32)]
        for positions in self._chunks(views):
            logits, legal = run(self.policy, positions)[0], positions.legal
            parts.append(torch.where(legal, logits.float(), -torch.inf).log_softmax(1).cpu().numpy())
        if np.isnan(found := np.concatenate(parts)[: len(views)]).any():
            raise DivergedError("the network gives a legal card no finite score: its training has diverged")
        return found

    def _beliefs(self, views: Records) -> Floats:
        if not self._has_head:
            return holding_probabilities(views)
        parts = [np.zeros((0, 3, NUM_CARDS), np.float32)]
        for positions in self._chunks(views):
            logits = self.policy.belief_logits(run(self.policy, positions)[1])  # type: ignore[operator]
            parts.append((log_chances(logits, positions.possible).exp() * positions.possible).cpu().numpy())
        hand_sizes = views["ranks"][:, None] - np.bitwise_count(views["played"][:, 1:])
        return _balance(np.concatenate(parts)[: len(views)], hand_sizes)

    def _chunks(self, views: Records) -> Iterator[ViewPositions]:
        if torch.is_autocast_enabled("cpu"):
            views = padded(views, _CHUNK // 16)
        return (self.positions(views[start : start + _CHUNK]) for start in range(0, len(views), _CHUNK))


class RecurrentNetworkAgent(RecurrentAgent):
    """Plays a network that has memory. `network_agent` makes it."""

    def __init__(
        self,
        network: nn.Module,
        seed: int | None,
        temperature: float,
        checkpoint: Checkpoint | None,
        aim: str,
    ) -> None:
        self.checkpoint, self.aim, self._whole = checkpoint, aim, network.eval()
        play, name = play_of(network), checkpoint.name if checkpoint else type(network).__name__
        super().__init__(
            _TorchPolicy(Seated(network, play.score_shown())), name, seed, temperature, play.recall
        )

    def module(self) -> nn.Module:
        """The network."""
        return self._whole


class _TorchPolicy:
    def __init__(self, seated: Seated) -> None:
        self._seated = seated

    def initial_memory(self, n: int) -> Memory:
        with torch.no_grad(), float32_default():
            return tuple(as_array(tensor).copy() for tensor in self._seated.initial_memory(n))

    def __call__(self, observation: Floats, mask: Masks, memory: Memory) -> tuple[Floats, Memory]:
        inputs = (torch.from_numpy(part).to(device_of(self._seated)) for part in (observation, mask, *memory))
        with torch.no_grad(), float32_default():
            logits, *changed = map(as_array, self._seated(*inputs))
        return logits, tuple(changed)


def _balance(beliefs: Floats, hand_sizes: Ints) -> Floats:
    """Rescale in turn, so that a seat's probabilities sum to its number of cards and a card's to 1."""
    for _ in range(_BALANCING_ROUNDS):
        beliefs *= (hand_sizes / np.maximum(beliefs.sum(axis=2), 1e-20))[:, :, None]
        beliefs /= np.maximum(beliefs.sum(axis=1, keepdims=True), 1e-20)
    return beliefs
