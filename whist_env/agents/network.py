"""The agent that plays any network: in NumPy, torch or ONNX Runtime, and with or without memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from pydantic import ValidationError
from threadpoolctl import ThreadpoolController

from whist_env._compat import jax_recipe
from whist_env._compat.checkpoints import JAX_RECIPE
from whist_env._support.checks import as_array, one_of, real_number
from whist_env._support.extras import require
from whist_env.agents.base import Pace, SamplingAgent, Seen, for_views, is_single, views_of
from whist_env.agents.sampling import holding_probabilities
from whist_env.arrays import suits
from whist_env.arrays.features import ILLEGAL_LOGIT, TABLE_SIZE, Features, is_near_game
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.batch import ON_PLAY, observations, recalled, view_tables
from whist_env.engine.record import Floats, Ints, Records, in_play
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError, CheckpointError, InvalidInputError
from whist_env.networks.checkpoint import Checkpoint, DivergedError, check_arrays
from whist_env.networks.kernels import (
    encode_view_hands,
    encode_views,
    forced_cards,
    mask_logits,
    possible_holders,
)
from whist_env.networks.metadata import AIMS, SUITS, MemoryArrays, Shape, ZeroScore

if TYPE_CHECKING:
    from torch import nn

_SMALL_BATCH = 4  # BLAS starts no threads for so few positions, so the cost of limiting them is spared
_BALANCING_ROUNDS = 20
_ROUNDING = 2e-5  # by which two libraries, or two builds of one, may differ in a logit


class Policy(ABC):
    """One network on NumPy arrays, whichever library computes it.

    Attributes:
        recall: The kind of observation that it reads.
        score_shown: The score that it is to be shown, or None for the true score.
        has_memory: Whether it has memory. Without any, its memory is an empty tuple.
        has_belief_head: Whether it has `belief_logits`.
        symmetric_suits: Whether it treats all suits alike.
        batch_size: The positions in one forward pass: enough to be efficient, and few enough for the cache.
    """

    recall: str
    score_shown: ZeroScore | None = None
    has_memory: bool = False
    has_belief_head: bool = False
    symmetric_suits: bool = False
    batch_size: int = 512

    @abstractmethod
    def __call__(self, views: Records, memory: MemoryArrays) -> tuple[Floats, Any, MemoryArrays]:
        """Logits, float32[n, 52], a hidden state or None, and the next memory, for views, TABLE[n]."""

    def initial_memory(self, n: int) -> MemoryArrays:
        """The memory of `n` seats at the start of an episode."""
        return ()

    def belief_logits(self, hidden: Any) -> Floats:
        """From the hidden state, logits over the three seats that may hold each card, float32[n, 3, 52]."""
        raise AgentError("this network has no belief head")


Source: TypeAlias = "Checkpoint | nn.Module | Policy"


def network_agent(
    source: Source,
    seed: int | None = None,
    temperature: float = 0.0,
    trust: bool = False,
    aim: str | None = None,
) -> "NetworkAgent":
    """Make an agent from a checkpoint, or from a network that you hold in memory.

    Args:
        source: A checkpoint, or a module, which is put in eval mode. A module that reads short observations
            says so with the attribute `recall = "last_trick"`.
        seed: The seed of the draws that a temperature above 0 needs.
        temperature: At 0 the agent plays the likeliest card. At 1 it samples from the policy as trained.
        trust: Allow a checkpoint of a user's own class to import that class, which runs its code.
        aim: `"tricks"` or `"game"`, for a checkpoint that was trained for both. By default, its own.

    Returns:
        The agent. It has `initial_memory` if the network does. A checkpoint of the architecture `suits`
        plays in NumPy, and the other architectures need torch.
    """
    return NetworkAgent(source, seed, temperature, trust, aim)


class NetworkAgent(SamplingAgent):
    """Plays a network's likeliest card, or draws one at a temperature. `network_agent` has its arguments.

    Attributes:
        checkpoint: The checkpoint that it was made from, if any.
        aim: The aim that it plays for.
        policies: Its network, and then the one that plays the end of a game, if there is a second.
        score_shown: The score that the last of them is shown, or None for the true score.
        initial_memory: Only if the network has memory, the function that makes the memory of `n` seats.
    """

    pace = Pace.FAST
    stateless = True

    def __init__(
        self,
        source: Source,
        seed: int | None = None,
        temperature: float = 0.0,
        trust: bool = False,
        aim: str | None = None,
    ) -> None:
        self.checkpoint = source if isinstance(source, Checkpoint) else None
        if aim is None:
            aim = self.checkpoint.metadata.play.aim if self.checkpoint else "tricks"
        one_of("aim", aim, AIMS)
        one_of("trust", trust, (False, True))
        self.aim, self.temperature = aim, real_number("temperature", temperature, 0, 100)
        self._name = getattr(source, "name", type(source).__name__)
        self._trust = trust
        self._module: nn.Module | None = None
        self.policies = self._open(source)
        self.recall, self.score_shown = self.policies[0].recall, self.policies[-1].score_shown
        self.has_belief_head = all(policy.has_belief_head for policy in self.policies)
        self.symmetric_suits = all(policy.symmetric_suits for policy in self.policies)
        if self.policies[0].has_memory:
            self.initial_memory = self.policies[0].initial_memory
        self.reseed(seed)

    def module(self) -> "nn.Module | None":
        """The agent's whole play as one torch module, or None if it has no such form, as in ONNX."""
        if self._module is None and self.checkpoint and self.checkpoint.metadata.architecture != JAX_RECIPE:
            self._module = _torch_modules().playing_network(self.checkpoint, self.aim, self._trust)
        return self._module

    def act(self, observation: Mapping[str, Any], memory: MemoryArrays | None = None) -> Any:
        """Choose cards. With memory, call this once at every turn of a seat, even if one card is legal.

        Args:
            observation: One observation, or a batch of n.
            memory: For a network with memory, what `initial_memory` or the previous call returned.

        Returns:
            A card, or cards as int[n]. With memory, the pair of those and the next memory.
        """
        if memory is None:
            self._check_no_memory()
            return super().act(observation)
        scores, memory = self._take_turn(observation, memory)
        cards = self._pick(scores)
        return (int(cards[0]) if is_single(observation) else cards), memory

    def probabilities(self, observation: Seen, memory: MemoryArrays | None = None) -> Any:
        """Like `act`, but gives the policy as trained, float32[52] or [n, 52], whatever the temperature."""
        if memory is None:
            self._check_no_memory()
            return super().probabilities(observation)
        scores, memory = self._take_turn(observation, memory)
        probabilities = _softmax(scores)
        return (probabilities[0] if is_single(observation) else probabilities), memory

    def choose(self, views: Records) -> Ints:
        cards, free = forced_cards(views)
        if len(free):
            cards[free] = self._pick(self._scores(views.take(free)))  # `take` copies records the fastest
        return cards

    def _probabilities(self, views: Records) -> Floats:
        return _softmax(self._scores(views))

    def beliefs(self, observation: Seen) -> Floats:
        """Estimate where the unseen cards are.

        Args:
            observation: One observation of any seat, or a batch of n.

        Returns:
            The probability that the seat 1, 2 or 3 places to the left holds each card, as float32[3, 52] or
            [n, 3, 52]. Without a belief head, every deal that fits the play so far is equally likely.
        """
        return np.asarray(for_views(self._beliefs, observation))

    def expected_tricks(self, deals: Records) -> Floats:
        """Ask the checkpoint's critic how many tricks North-South will have when each deal ends.

        Args:
            deals: The records of whole deals, TABLE[n], at any point of play.

        Returns:
            float32[n]. It is exact for a finished deal.
        """
        self.check_critic()
        tricks, playing = deals["tricks"][:, 0].astype(np.float32), in_play(deals)
        if playing.any():
            tricks[playing] = self.judge(deals[playing])[0]
        return tricks

    def judge(self, deals: Records) -> tuple[Floats, Ints]:
        """For unfinished deals, `expected_tricks` and the likeliest next cards, from one forward pass."""
        views, turn = np.zeros_like(deals), deals["turn"].astype(np.int64)
        view_tables(deals, np.arange(len(deals)), np.full(len(deals), ON_PLAY), views)
        hands = np.take_along_axis(deals["hands"], (turn[:, None] + np.arange(4)) % 4, 1)
        surplus, logits = np.empty(len(deals), np.float32), np.empty((len(deals), NUM_CARDS), np.float32)
        critic, score = self._critic
        for rows in _batches(len(deals), self.policies[0]):
            shown = recalled(score.in_views(views[rows]), self.recall)
            logits[rows], features, hidden = self._for_critic(shown)
            with _one_thread(len(shown)):
                surplus[rows] = suits.critic(critic, features, hidden, encode_view_hands(shown, hands[rows]))
        even = deals["tricks"][:, 0] + (deals["ranks"] - deals["ply"] // 4) / 2
        tricks = even + np.where(turn % 2, -surplus, surplus)
        return tricks.astype(np.float32), _masked(logits, views).argmax(axis=1)

    def check_critic(self) -> None:
        """Raise `AgentError`, with the reason, unless `expected_tricks` and `judge` can work."""
        _ = self._critic

    def __repr__(self) -> str:
        temperature = f", temperature={self.temperature:g}" if self.temperature else ""
        return f"NetworkAgent({self._name!r}{temperature})"

    def _open(self, source: Source) -> list[Policy]:
        if isinstance(source, Checkpoint):
            stages = source.stages(self.aim)
            if all(stage.metadata.architecture == SUITS for stage, _ in stages):
                return [_SuitsPolicy(stage, score) for stage, score in stages]
            if source.metadata.architecture == JAX_RECIPE:
                return [_JaxRecipePolicy(source)]
        elif isinstance(source, Policy):
            return [source]
        else:
            self._module = source
        return list(_torch_modules().torch_policies(self.module()))

    def _check_no_memory(self) -> None:
        if self.policies[0].has_memory:
            raise InvalidInputError(
                f"{self._name} has memory: call act(observation, memory), starting from initial_memory(n)"
            )

    def _ask(self, question: Callable[[Policy, Records], Floats], views: Records, *shape: int) -> Floats:
        """Put each view to the network that plays at its score. The answers are float32[n, *shape]."""
        answers = np.empty((len(views), *shape), np.float32)
        if len(self.policies) == 1:
            for rows in _batches(len(views), self.policies[0]):
                answers[rows] = question(self.policies[0], _as_trained(views[rows], self.policies[0]))
            return answers
        is_near = is_near_game(observations(views)["observation"])
        for policy, own in zip(self.policies, map(np.flatnonzero, (~is_near, is_near)), strict=True):
            for rows in _batches(len(own), policy):
                answers[own[rows]] = question(policy, _as_trained(views.take(own[rows]), policy))
        return answers

    def _scores(self, views: Records) -> Floats:
        return _masked(self._ask(lambda policy, shown: policy(shown, ())[0], views, NUM_CARDS), views)

    def _beliefs(self, views: Records) -> Floats:
        if self.recall != "deal":  # the belief head would have forgotten what the caller knows
            return holding_probabilities(views)
        return self._ask(_policy_beliefs, views, 3, NUM_CARDS)

    def _take_turn(self, observation: Seen, memory: MemoryArrays) -> tuple[Floats, MemoryArrays]:
        """The masked logits and the next memory. A seat that is not on play keeps its memory."""
        policy, views = self.policies[0], views_of(observation, self.recall)
        if not policy.has_memory:
            raise InvalidInputError(f"{self._name} has no memory: call act(observation)")
        if not isinstance(memory, tuple) or any(np.shape(part)[:1] != (len(views),) for part in memory):
            raise InvalidInputError(
                f"{self._name} has memory: call act(observation, memory) with the memory of these "
                f"{len(views)} seats, starting from initial_memory({len(views)})"
            )
        scores, memory = np.full((len(views), NUM_CARDS), -np.inf, np.float32), tuple(map(np.array, memory))
        on_play = (views["turn"] == 0) & in_play(views)
        if not on_play.all():  # parallel environments ask idle seats too, and mark one card for them
            marked = as_array(observation["action_mask"]).reshape(-1, NUM_CARDS).argmax(axis=1)
            scores[np.arange(len(views)), marked] = 0
        if on_play.any():
            shown = _as_trained(views[on_play], policy)
            logits, _, changed = policy(shown, tuple(part[on_play] for part in memory))
            scores[on_play] = _masked(logits.copy(), shown)
            for part, new in zip(memory, changed, strict=True):
                part[on_play] = new
        return scores, memory

    def _pick(self, scores: Floats) -> Ints:
        if self.temperature:  # a draw for each legal card, in rising order
            draws = self.rng.gumbel(size=(len(scores), NUM_RANKS)).astype(np.float32)
            noise = np.take_along_axis(draws, np.isfinite(scores).cumsum(axis=1) - 1, axis=1)
            scores = scores + self.temperature * noise
        elif self.recall != "deal":
            # With tricks forgotten, two suits often look alike. Rounding must not choose between them.
            return np.asarray((scores >= -_ROUNDING).argmax(axis=1))
        return np.asarray(scores.argmax(axis=1))

    def _for_critic(self, views: Records) -> tuple[Floats, Features, Floats | None]:
        """The logits, the features and the hidden state of the network that the critic was trained with."""
        logits, hidden, _ = self.policies[0](views, ())
        return logits, Features(*encode_views(views)), None if hidden is None else as_array(hidden)

    @cached_property
    def _critic(self) -> tuple[suits.Params, ZeroScore]:
        """The critic's parameters, and the score of the single deals on which it learned the tricks."""
        play = self.checkpoint and self.checkpoint.metadata.play
        if not self.checkpoint or not play or not play.critic or not play.zero_score:
            raise AgentError(
                "this needs a critic that saw the hands and learned the tricks of single deals, "
                f"and {self._name} has none. For search, leave horizon out"
            )
        if not self.checkpoint.critic:
            raise AgentError(
                f"this needs a critic, and {self._name} lacks the trainer file that holds it: copy that too, "
                "or share one file made by whist export. For search, you can also set horizon=0"
            )
        _, features, hidden = self._for_critic(Tables(1, seed=0).views())
        seen_size = suits.seen_by_critic(features, hidden).shape[2]
        return _critic_params(self.checkpoint, play.critic, seen_size), play.zero_score


class _SuitsPolicy(Policy):
    """The architecture `suits` in NumPy."""

    symmetric_suits = True
    batch_size = 128

    def __init__(self, checkpoint: Checkpoint, score_shown: ZeroScore | None) -> None:
        self._params, self.score_shown = suits_params(checkpoint), score_shown
        self.recall = checkpoint.metadata.play.recall
        self.has_belief_head = self.recall == "deal"

    def __call__(self, views: Records, memory: MemoryArrays) -> tuple[Floats, Any, MemoryArrays]:
        with _one_thread(len(views)), np.errstate(all="ignore"):  # the agent reports logits that overflow
            return *suits.policy(self._params, Features(*encode_views(views))), ()

    def belief_logits(self, hidden: Any) -> Floats:
        with _one_thread(len(hidden)):
            return np.asarray(suits.belief_logits(self._params, hidden))


class _JaxRecipePolicy(Policy):
    def __init__(self, checkpoint: Checkpoint) -> None:
        check_arrays(checkpoint.arrays, jax_recipe.SHAPES, checkpoint.name)
        self._weights, self.recall = checkpoint.arrays, "deal"

    def __call__(self, views: Records, memory: MemoryArrays) -> tuple[Floats, Any, MemoryArrays]:
        return jax_recipe.logits(self._weights, observations(views)["observation"]), None, ()


def suits_params(checkpoint: Checkpoint) -> suits.Params:
    """The parameters of a `suits` checkpoint's policy and belief head, as `arrays.suits` takes them."""
    try:
        shape = Shape.model_validate(checkpoint.metadata.options)
    except ValidationError:
        options = checkpoint.metadata.options
        raise CheckpointError(f"{checkpoint.name} is damaged: suits has no size {options}") from None
    shapes = suits.policy_shapes(**shape.model_dump()) | suits.belief_shapes(shape.width)
    params = {name: np.array(array.T, np.float32, order="C") for name, array in checkpoint.arrays.items()}
    check_arrays(params, shapes, checkpoint.name)
    return params


def _critic_params(checkpoint: Checkpoint, shape: Shape, seen_size: int) -> suits.Params:
    """The trainer's critic, less its values of cards and scores, and its inputs that mark fixed agents."""
    shapes, params = suits.critic_shapes(seen_size, **shape.model_dump()), {}
    for name, array in checkpoint.critic.items():
        name = name.removeprefix("critic.")
        if name.startswith("card_head"):
            name, array = name.replace("card_head", "suit_head"), array[-1:]
        elif name == "trunk.table_in.weight":
            array = array[..., :TABLE_SIZE]
        if name in shapes:
            params[name] = np.array(array.T, np.float32, order="C")
    check_arrays(params, shapes, f"the critic of {checkpoint.name}")
    return params


def _torch_modules() -> Any:
    require("torch", "train")
    from whist_env.networks import modules

    return modules


def _one_thread(positions: int) -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, since matches and vector environments have a process on each core."""
    return nullcontext() if positions <= _SMALL_BATCH else _blas().limit(limits=1)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _batches(size: int, policy: Policy) -> Iterator[slice]:
    return (slice(start, start + policy.batch_size) for start in range(0, size, policy.batch_size))


def _as_trained(views: Records, policy: Policy) -> Records:
    """Views with the score and the recall that the policy was trained with."""
    shown = policy.score_shown.in_views(views) if policy.score_shown else np.ascontiguousarray(views)
    return recalled(shown, policy.recall)


def _masked(logits: Floats, views: Records) -> Floats:
    """The logits, changed in place so that the best legal one is 0 and illegal ones are minus infinity."""
    if not mask_logits(views, logits):
        raise DivergedError("the network gives a legal card no finite score: its training has diverged")
    return logits


def _softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _policy_beliefs(policy: Policy, views: Records) -> Floats:
    if not policy.has_belief_head:
        return holding_probabilities(views)
    possible, logits = possible_holders(views), policy.belief_logits(policy(views, ())[1])
    beliefs = _softmax(np.where(possible, logits, ILLEGAL_LOGIT)) * possible
    hand_sizes = views["ranks"][:, None] - np.bitwise_count(views["played"][:, 1:])
    # Rescale in turn, so that a seat's probabilities sum to its number of cards and a card's to 1.
    for _ in range(_BALANCING_ROUNDS):
        beliefs *= (hand_sizes / np.maximum(beliefs.sum(axis=2), 1e-20))[:, :, None]
        beliefs /= np.maximum(beliefs.sum(axis=1, keepdims=True), 1e-20)
    return beliefs
