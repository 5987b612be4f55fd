"""The built-in architecture `suits` and its critic, as pure JAX functions of their parameters.

A network's parameters are a flat dict, with the names of the torch module's `state_dict`. A matrix has the
shape [inputs, outputs], as Flax and Optax expect, which is the transpose of torch's.
"""

import math
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp

from whist_env.arrays.chance import Array
from whist_env.arrays.features import Backend, Encoder, Features
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.errors import InvalidInputError
from whist_env.networks.kernels import HANDS_SIZE, POOLS, SCORES, SUIT_SIZE, TABLE_SIZE
from whist_env.networks.metadata import Shape

Params: TypeAlias = Mapping[str, Array]
Shapes: TypeAlias = dict[str, tuple[int, ...]]

ILLEGAL = -1e30  # a logit whose probability is exactly 0, yet finite when multiplied by it

_CRITIC = Shape(width=48, context=64, blocks=1)
_TRICK = 2  # what winning a trick, and not losing it, adds to the return
_JAX = Backend(
    jnp,
    as_float=lambda values: jnp.asarray(values, jnp.float32),
    as_int=lambda values: values.astype(jnp.int32),
    arange=lambda size, _: jnp.arange(size, dtype=jnp.float32),
)


def init_actor_critic(key: Array, width: int = 64, context: int = 128, blocks: int = 2) -> dict[str, Params]:
    """Make the parameters of a new policy, and of a small critic that sees all four hands.

    Args:
        key: A JAX key.
        width: The policy's hidden units for each suit.
        context: Its hidden units that the four suits share.
        blocks: Its number of residual blocks.

    Returns:
        `{"actor": ..., "critic": ...}`, each a flat dict of float32 arrays. The new policy is uniform.
    """
    shape = Shape(width=width, context=context, blocks=blocks)
    critic = _trunk_shapes(width + HANDS_SIZE, _CRITIC)
    critic |= _linear_shapes("value_head", _CRITIC.context, 1) | _linear_shapes("suit_head", _CRITIC.width, 1)
    actor_key, critic_key = jax.random.split(key)
    return {"actor": _initial(actor_key, actor_shapes(shape)), "critic": _initial(critic_key, critic)}


def actor(params: Params, observation: Array, mask: Array) -> Array:
    """Run a policy.

    Args:
        params: The `"actor"` entry of `init_actor_critic`, or the `params` of a loaded `Policy`.
        observation: float32[..., 465], with any leading axes or none.
        mask: The legal cards, [..., 52].

    Returns:
        Logits, float32[..., 52], which are -1e30 for illegal cards.
    """
    return _actor(params, Encoder(_JAX, observation).features(), _legal(observation, mask))[0]


def actor_critic(
    params: Mapping[str, Params], observation: Array, mask: Array, hands: Array
) -> tuple[Array, Array]:
    """Run a policy and its critic. The critic reads the policy's hidden state, and never the reverse.

    Args:
        params: The result of `init_actor_critic`.
        observation: float32[..., 465], with any leading axes or none.
        mask: The legal cards, [..., 52].
        hands: All four hands, clockwise from the observer, [..., 4, 52] or [..., 208].

    Returns:
        Logits, float32[..., 52], as from `actor`, and values for the observer's side, float32[...].
    """
    encoder, critic = Encoder(_JAX, observation), params["critic"]
    features = encoder.features()
    logits, hidden = _actor(params["actor"], features, _legal(observation, mask))
    suits, context = _trunk(
        critic, features._replace(suits=jnp.concatenate([hidden, encoder.hands(hands)], 2))
    )
    values = _linear(critic, "value_head", jax.nn.relu(context)) + _linear(critic, "suit_head", suits).sum(1)
    return logits, _TRICK * values.reshape(logits.shape[:-1])


def actor_shapes(shape: Shape) -> Shapes:
    """The name and the shape of each parameter of a policy of this size."""
    return _trunk_shapes(SUIT_SIZE, shape) | _linear_shapes("card_head", shape.width, SCORES)


def count_blocks(params: Params) -> int:
    """The number of residual blocks in a network."""
    return sum(name.endswith("inner.weight") for name in params)


def _legal(observation: Array, mask: Array) -> Array:
    if mask.shape != (shape := (*observation.shape[:-1], NUM_CARDS)):
        raise InvalidInputError(
            f"the mask must have shape {shape}, one entry for each card, not {mask.shape}"
        )
    return jnp.asarray(mask, bool)


def _actor(params: Params, features: Features, legal: Array) -> tuple[Array, Array]:
    hidden, _ = _trunk(params, features)
    scores = _linear(params, "card_head", hidden)
    by_live_rank, by_place = jnp.split(jnp.take_along_axis(scores, features.picks, 2, mode="clip"), 2, 2)
    logits = scores[..., :NUM_RANKS] + by_live_rank + by_place
    return jnp.where(legal, logits.reshape(legal.shape), ILLEGAL), hidden


def _trunk(params: Params, features: Features) -> tuple[Array, Array]:
    """The hidden state of each suit, [n, 4, width], and the one that they share, [n, context]."""
    suits = _linear(params, "trunk.suit_in", features.suits)
    shared, context = jnp.split(_linear(params, "trunk.table_in", features.table), [suits.shape[2]], 1)
    suits = jax.nn.relu(suits + shared[:, None])
    for block in (f"trunk.blocks.{index}" for index in range(count_blocks(params))):
        pooled: Any = sum(features.pools[:, :, suit, None] * suits[:, None, suit] for suit in range(4))
        context += _linear(params, f"{block}.gather", jax.lax.collapse(pooled, 1))
        spread = _linear(params, f"{block}.spread", jax.nn.relu(context))
        mixed = jax.nn.relu(_linear(params, f"{block}.inner", suits) + spread[:, None])
        suits += _linear(params, f"{block}.outer", mixed)
    return suits, context


def _linear(params: Params, layer: str, inputs: Array) -> Array:
    outputs = jnp.matmul(inputs, params[f"{layer}.weight"])
    bias = params.get(f"{layer}.bias")
    return outputs if bias is None else outputs + jnp.broadcast_to(bias, outputs.shape)


def _trunk_shapes(suit_size: int, shape: Shape) -> Shapes:
    width, context = shape.width, shape.context
    shapes: Shapes = {"trunk.suit_in.weight": (suit_size, width)}
    shapes |= _linear_shapes("trunk.table_in", TABLE_SIZE, width + context)
    for block in (f"trunk.blocks.{index}" for index in range(shape.blocks)):
        shapes |= _linear_shapes(f"{block}.gather", POOLS * width, context)
        shapes |= _linear_shapes(f"{block}.spread", context, width)
        shapes |= {f"{block}.inner.weight": (width, width), f"{block}.outer.weight": (width, width)}
    return shapes


def _linear_shapes(layer: str, inputs: int, outputs: int) -> Shapes:
    return {f"{layer}.weight": (inputs, outputs), f"{layer}.bias": (outputs,)}


def _initial(key: Array, shapes: Shapes) -> Params:
    """The trunk's matrices are drawn as torch draws them. Biases and output layers start at 0."""
    sizes = [math.prod(shape) for shape in shapes.values()]
    # One draw for all of them, because XLA takes a while to compile each.
    draws = jnp.split(
        jax.random.uniform(key, (sum(sizes),), jnp.float32, -1, 1), list(accumulate(sizes[:-1]))
    )
    return {
        name: draw.reshape(shape) / math.sqrt(shape[0])
        if name.startswith("trunk") and len(shape) == 2
        else jnp.zeros(shape, jnp.float32)
        for (name, shape), draw in zip(shapes.items(), draws, strict=True)
    }
