"""The built-in architecture `suits` and its critic as functions of their parameters, for NumPy and JAX.

The parameters are a flat dict, with the names of the torch module's `state_dict`. A matrix has the shape
[inputs, outputs], as Flax and Optax expect, which is the transpose of torch's.
"""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from whist_env.arrays.chance import Array
from whist_env.arrays.features import HANDS_SIZE, POOLS, SCORES, SUIT_SIZE, TABLE_SIZE, Features, namespace
from whist_env.cards import NUM_CARDS, NUM_RANKS

Params: TypeAlias = Mapping[str, Array]
Shapes: TypeAlias = dict[str, tuple[int, ...]]

_ZERO = np.zeros((), np.float32)  # converting a Python number would take longer than a small ReLU does


def policy(params: Params, features: Features) -> tuple[Array, Array]:
    """The logits, [n, 52], which are not masked, and each suit's hidden state, [n, 4, width]."""
    xp = namespace(features.suits)
    hidden, _ = _trunk(params, features)
    scores = _each_suit(params, "card_head", hidden)
    starts = xp.arange(0, scores.size, SCORES, dtype=features.picks.dtype).reshape(-1, 4, 1)
    picked = scores.take(starts + features.picks, mode="clip")  # by live rank, then by place in the hand
    logits = scores[..., :NUM_RANKS] + picked[..., :NUM_RANKS] + picked[..., NUM_RANKS:]
    return logits.reshape(-1, NUM_CARDS), hidden


def belief_logits(params: Params, hidden: Array) -> Array:
    """From the policy's hidden state, logits over the three seats that may hold each card, [n, 3, 52]."""
    logits = _each_suit(params, "belief_head", hidden).reshape(-1, 4, 3, NUM_RANKS)
    return logits.swapaxes(1, 2).reshape(-1, 3, NUM_CARDS)


def critic(params: Params, features: Features, hidden: Array | None, hands: Array) -> Array:
    """The tricks that the side on play will still win, less half of those that are left: [n].

    `hidden` is the policy's hidden state, and `hands` has the features of all four hands.
    """
    xp = namespace(features.suits)
    inputs = xp.concatenate([seen_by_critic(features, hidden), hands], 2)
    suits, context = _trunk(params, features._replace(suits=inputs))
    values = _linear(params, "value_head", xp.maximum(context, _ZERO))
    values += _each_suit(params, "suit_head", suits).sum(1)
    return values[:, 0]


def seen_by_critic(features: Features, hidden: Array | None) -> Array:
    """What the critic is told about each suit: the policy's state for that suit, or else its features."""
    if hidden is None:
        return features.suits
    if hidden.ndim == 3:
        return hidden
    xp = namespace(hidden)
    return xp.concatenate([features.suits, xp.stack([hidden] * 4, 1)], 2)


def policy_shapes(width: int, context: int, blocks: int) -> Shapes:
    """The name and the shape of each parameter that `policy` reads."""
    return _trunk_shapes(SUIT_SIZE, width, context, blocks) | _linear_shapes("card_head", width, SCORES)


def belief_shapes(width: int) -> Shapes:
    """The same for `belief_logits`."""
    return _linear_shapes("belief_head", width, 3 * NUM_RANKS)


def critic_shapes(seen_size: int, width: int, context: int, blocks: int) -> Shapes:
    """The same for `critic`, where `seen_by_critic` gives `seen_size` values for each suit."""
    heads = _linear_shapes("value_head", context, 1) | _linear_shapes("suit_head", width, 1)
    return _trunk_shapes(seen_size + HANDS_SIZE, width, context, blocks) | heads


def count_blocks(params: Params) -> int:
    """The number of residual blocks in a network."""
    blocks = 0
    while f"trunk.blocks.{blocks}.inner.weight" in params:
        blocks += 1
    return blocks


def _trunk(params: Params, features: Features) -> tuple[Array, Array]:
    """The hidden state of each suit, [n, 4, width], and the one that they share, [n, context]."""
    suits = _each_suit(params, "trunk.suit_in", features.suits)
    table, width = _linear(params, "trunk.table_in", features.table), suits.shape[2]
    suits += table[:, None, :width]
    maximum = namespace(suits).maximum
    suits, context = maximum(suits, _ZERO), table[:, width:]
    for index in range(count_blocks(params)):
        block = f"trunk.blocks.{index}"
        pooled = (features.pools @ suits).reshape(-1, POOLS * width)
        context = context + _linear(params, f"{block}.gather", pooled)
        mixed = _each_suit(params, f"{block}.inner", suits)
        mixed += _linear(params, f"{block}.spread", maximum(context, _ZERO))[:, None]
        suits += _each_suit(params, f"{block}.outer", maximum(mixed, _ZERO))
    return suits, context


def _linear(params: Params, layer: str, inputs: Array) -> Array:
    outputs = inputs.dot(params[f"{layer}.weight"])  # on small matrices, NumPy runs it faster than @
    if (bias := params.get(f"{layer}.bias")) is not None:
        outputs += bias[None]
    return outputs


def _each_suit(params: Params, layer: str, inputs: Array) -> Array:
    """A layer on [n, 4, k], as one large product. NumPy would make a small one for each position."""
    outputs = _linear(params, layer, inputs.reshape(-1, inputs.shape[2]))
    return outputs.reshape(-1, 4, outputs.shape[1])


def _trunk_shapes(suit_size: int, width: int, context: int, blocks: int) -> Shapes:
    shapes: Shapes = {"trunk.suit_in.weight": (suit_size, width)}
    shapes |= _linear_shapes("trunk.table_in", TABLE_SIZE, width + context)
    for index in range(blocks):
        block = f"trunk.blocks.{index}"
        shapes |= _linear_shapes(f"{block}.gather", POOLS * width, context)
        shapes |= _linear_shapes(f"{block}.spread", context, width)
        shapes |= {f"{block}.inner.weight": (width, width), f"{block}.outer.weight": (width, width)}
    return shapes


def _linear_shapes(layer: str, inputs: int, outputs: int) -> Shapes:
    return {f"{layer}.weight": (inputs, outputs), f"{layer}.bias": (outputs,)}
