"""The built-in policy and the all-seeing critic as one module, for other libraries' algorithms."""

import torch
from torch import Tensor, nn

from whist_env.engine.decode import decode_views
from whist_env.engine.layout import OBSERVATION_SIZE
from whist_env.engine.record import Records
from whist_env.errors import InvalidInputError
from whist_env.networks.checkpoint import Shape
from whist_env.networks.features import Features, encode, encode_hands
from whist_env.networks.kernels import encode_view_hands, encode_views
from whist_env.networks.suits import Critic, Suits

_RULED_OUT = -1e8  # a logit whose probability is 0, and which libraries can still add to and multiply
_TRICK = 2  # what winning a trick, and not losing it, adds to the return; `Critic` counts in tricks


class ActorCritic(nn.Module):
    """`actor`, a `Suits` of this size, and `critic`, which reads the actor's hidden state and the four hands.

    Nothing flows from the hands to the logits. `Muon(network)` finds the matrices that it should take, and
    `save_network(network.actor, folder)` makes the actor an agent.
    """

    def __init__(self, width: int = 64, context: int = 128, blocks: int = 2) -> None:
        super().__init__()
        self.actor = Suits(width, context, blocks)
        self.critic = Critic(Shape(width=width, context=context, blocks=1), seen_size=width)
        for weight in self.actor.belief_head.parameters():  # nothing here trains it, so let it favour no seat
            nn.init.zeros_(weight)

    def forward(
        self, observation: Tensor, mask: Tensor | None = None, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits, [..., 52], and values, [..., 1], from the entries of an observation with `state=True`.

        They are [..., 465], [..., 52] and [..., 208]. Cards outside `mask` are never drawn. Without `state`
        the critic does not run, and the values are 0.
        """
        batch = observation.shape[:-1]
        if state is not None and state.shape != (*batch, 4 * 52):
            raise InvalidInputError(
                f"state has shape {tuple(state.shape)}, not {(*batch, 4 * 52)}: "
                "give the observation's entry 'state', which the option state=True adds"
            )
        views = _views(observation)
        features = (
            encode(observation) if views is None else Features(*map(torch.from_numpy, encode_views(views)))
        )
        logits, hidden = self.actor.read(features)
        logits = logits.reshape(*batch, 52)
        if mask is not None:
            logits = torch.where(mask.bool(), logits, _RULED_OUT)
        if state is None:
            return logits, logits.new_zeros(*batch, 1)
        hands = _hands(observation, views, state.reshape(-1, 4, 52))
        values, _ = self.critic(features, hidden, hands, hidden.new_zeros(hidden.shape[0], 3))
        return logits, _TRICK * values.reshape(*batch, 1)


def _views(observation: Tensor) -> Records | None:
    """What the kernels read, where they can stand in for torch, which is several times slower on a CPU."""
    is_traced = torch.jit.is_tracing() or torch.compiler.is_compiling()  # type: ignore[attr-defined]
    if is_traced or not observation.is_cpu or observation.shape[-1:] != (OBSERVATION_SIZE,):
        return None
    try:
        return decode_views(observation.reshape(-1, OBSERVATION_SIZE).numpy())
    except (InvalidInputError, RuntimeError, TypeError):  # a library's dummy input, or under vmap or autograd
        return None


def _hands(observation: Tensor, views: Records | None, held: Tensor) -> Tensor:
    if views is None:
        return encode_hands(observation, held)
    bitboards = ((held > 0.5) * (1 << torch.arange(52))).sum(2)
    return torch.from_numpy(encode_view_hands(views, bitboards.numpy()))
