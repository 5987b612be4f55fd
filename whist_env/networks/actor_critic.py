"""The built-in policy and the all-seeing critic as plain modules, for other libraries' algorithms."""

import torch
from torch import Tensor, nn

from whist_env.arrays.features import ILLEGAL_LOGIT, SUIT_SIZE
from whist_env.cards import NUM_CARDS
from whist_env.engine.observation import OBSERVATION_SIZE, decode_views
from whist_env.engine.record import Records
from whist_env.errors import InvalidInputError
from whist_env.networks.features import Features, encode, encode_hands
from whist_env.networks.kernels import encode_view_hands, encode_views
from whist_env.networks.metadata import SMALL_CRITIC, TRICK_RETURN, Shape
from whist_env.networks.suits import Critic, Suits


class ActorCritic(nn.Module):
    """A `Suits` policy, `actor`, and a `critic` that reads the actor's hidden state and all four hands.

    The logits never depend on the hidden hands. `Muon(network)` is a good optimiser for it, and
    `save_network(network.actor, folder)` saves the actor as an agent.

    Args:
        width: Hidden units for each suit in the actor.
        context: Hidden units that the four suits share.
        blocks: Number of residual blocks.
    """

    def __init__(self, width: int = 64, context: int = 128, blocks: int = 2) -> None:
        super().__init__()
        self.actor = _new_actor(width, context, blocks)
        self.critic = Critic(SMALL_CRITIC, seen_size=width)

    def forward(
        self, observation: Tensor, mask: Tensor | None = None, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Run both networks on the entries of an observation from an environment with `state=True`.

        Args:
            observation: float32[..., 465].
            mask: The legal cards, [..., 52]. Other cards get logits so low that they are never sampled.
            state: The four hands, [..., 208]. Without it the critic does not run, and the values are 0.

        Returns:
            Logits, float32[..., 52], and values for the side on play, float32[..., 1].
        """
        features, hands = encode_inputs(observation, state)
        logits, hidden = self.actor.read(features)
        values = critic_values(self.critic, features, hidden, hands)
        return _masked(logits, observation, mask), values.reshape(*observation.shape[:-1], 1)


class MaskedActor(nn.Module):
    """The actor of `ActorCritic` alone, for libraries that keep it apart from the critic.

    Args:
        width: Hidden units for each suit.
        context: Hidden units that the four suits share.
        blocks: Number of residual blocks.
    """

    def __init__(self, width: int = 64, context: int = 128, blocks: int = 2) -> None:
        super().__init__()
        self.actor = _new_actor(width, context, blocks)

    def forward(self, observation: Tensor, mask: Tensor | None = None) -> Tensor:
        """Score the cards.

        Args:
            observation: float32[..., 465].
            mask: The legal cards, [..., 52]. Other cards get logits so low that they are never sampled.

        Returns:
            Logits, float32[..., 52].
        """
        features, _ = encode_inputs(observation)
        logits, _ = self.actor.read(features)
        return _masked(logits, observation, mask)


class HandsCritic(nn.Module):
    """A critic that sees all four hands, for libraries that keep it apart from the actor.

    Args:
        width: Hidden units for each suit.
        context: Hidden units that the four suits share.
        blocks: Number of residual blocks.
        seen_size: For `read` alone, the size of a policy's hidden state for each suit.
    """

    def __init__(
        self,
        width: int = SMALL_CRITIC.width,
        context: int = SMALL_CRITIC.context,
        blocks: int = SMALL_CRITIC.blocks,
        seen_size: int = SUIT_SIZE,
    ) -> None:
        super().__init__()
        self.critic = Critic(Shape(width=width, context=context, blocks=blocks), seen_size)

    def forward(self, observation: Tensor, state: Tensor) -> Tensor:
        """Estimate the return.

        Args:
            observation: float32[..., 465].
            state: The four hands, [..., 208], from an environment with `state=True`.

        Returns:
            Values for the side on play, float32[..., 1].
        """
        features, hands = encode_inputs(observation, state)
        return self.read(features, features.suits, hands).reshape(*observation.shape[:-1], 1)

    def read(self, features: Features, seen: Tensor, hands: Tensor | None) -> Tensor:
        """Estimate the return of positions that are already encoded.

        Args:
            features: The first result of `encode_inputs`.
            seen: A policy's hidden state for each suit, float32[n, 4, seen_size].
            hands: The second result of `encode_inputs`.

        Returns:
            Values for the side on play, float32[n, 1].
        """
        return critic_values(self.critic, features, seen, hands)


def _new_actor(width: int, context: int, blocks: int) -> Suits:
    actor = Suits(width, context, blocks)
    for weight in actor.belief_head.parameters():  # nothing here trains it, so let it favour no seat
        nn.init.zeros_(weight)
    return actor


def _masked(logits: Tensor, observation: Tensor, mask: Tensor | None) -> Tensor:
    logits = logits.reshape(*observation.shape[:-1], NUM_CARDS)
    return logits if mask is None else torch.where(mask.bool(), logits, ILLEGAL_LOGIT)


def critic_values(critic: Critic, features: Features, seen: Tensor, hands: Tensor | None) -> Tensor:
    """The returns that a critic expects, float32[n, 1]. Without the hands it does not run, and they are 0."""
    if hands is None:
        return seen.new_zeros(seen.shape[0], 1)
    values: Tensor = critic(features, seen, hands, seen.new_zeros(seen.shape[0], 3))[0]
    return TRICK_RETURN * values[:, None]


def encode_inputs(observation: Tensor, state: Tensor | None = None) -> tuple[Features, Tensor | None]:
    """Compute what the built-in networks read, once for a policy and its critic.

    Args:
        observation: float32[..., 465], whose leading axes are flattened.
        state: The four hands, [..., 208], from an environment with `state=True`.

    Returns:
        The features that a network's `read` takes, and those of the hands, which are None without `state`.
    """
    if state is not None and state.shape != (shape := (*observation.shape[:-1], 4 * NUM_CARDS)):
        raise InvalidInputError(
            f"state has shape {tuple(state.shape)}, not {shape}: "
            "give the observation's entry 'state', which the option state=True adds"
        )
    held = None if state is None else state.reshape(-1, 4, NUM_CARDS)
    if (views := _views(observation)) is None:
        return encode(observation), None if held is None else encode_hands(observation, held)
    features = Features(*map(torch.from_numpy, encode_views(views)))
    if held is None:
        return features, None
    bitboards = ((held > 0.5) * (1 << torch.arange(NUM_CARDS))).sum(2)
    return features, torch.from_numpy(encode_view_hands(views, bitboards.numpy()))


def _views(observation: Tensor) -> Records | None:
    """What the kernels read, where they can stand in for torch, which is several times slower on a CPU."""
    is_traced = torch.jit.is_tracing() or torch.compiler.is_compiling()  # type: ignore[attr-defined, no-untyped-call]
    if is_traced or not observation.is_cpu or observation.shape[-1:] != (OBSERVATION_SIZE,):
        return None
    try:
        return decode_views(observation.reshape(-1, OBSERVATION_SIZE).numpy(), None)
    except (InvalidInputError, RuntimeError, TypeError):  # a library's dummy input, or under vmap or autograd
        return None
