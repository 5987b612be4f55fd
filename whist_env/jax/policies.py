"""The architecture `suits` as pure JAX functions: to load from a checkpoint, to train, and to save."""

import math
import os
from collections.abc import Mapping
from functools import partial
from itertools import accumulate
from typing import NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from whist_env._support.files import user_path
from whist_env.agents.network import suits_params
from whist_env.arrays import suits
from whist_env.arrays.chance import Array
from whist_env.arrays.features import (
    ILLEGAL_LOGIT,
    Backend,
    Encoder,
    is_near_game,
    lacks_tricks,
    with_short_recall,
)
from whist_env.arrays.suits import Params, Shapes
from whist_env.cards import NUM_CARDS
from whist_env.errors import AgentError, CheckpointError, InvalidInputError
from whist_env.networks.checkpoint import Checkpoint, read_checkpoint
from whist_env.networks.metadata import SMALL_CRITIC, SUITS, TRICK_RETURN, Metadata, Shape, ZeroScore
from whist_env.networks.names import LATEST, parse_name
from whist_env.rules import Rules

_JAX = Backend(
    jnp,
    as_float=lambda values: jnp.asarray(values, jnp.float32),
    as_int=lambda values: values.astype(jnp.int32),
    arange=lambda size, _: jnp.arange(size, dtype=jnp.float32),
)


class Policy:
    """A saved network as a pure function, `policy(observation, mask)`. `load_policy` makes one.

    Attributes:
        name: The name or the path that it was loaded from.
        recall: The kind of observation that it reads, `"deal"` or `"last_trick"`.
        params: Its parameters, which `actor` and `save_policy` take, so that training can start from them.
    """

    def __init__(self, checkpoint: Checkpoint, aim: str | None = None, check_recall: bool = True) -> None:
        stages = checkpoint.stages(aim)
        self._networks = [_params_of(stage) for stage, _ in stages]
        self._scores = tuple(score for _, score in stages)
        self.name, self.recall = checkpoint.name, checkpoint.metadata.play.recall
        self._checks_recall = check_recall and self.recall == "deal"
        self.params = self._networks[0]

    def __repr__(self) -> str:
        return f"Policy({self.name!r}, recall={self.recall!r})"

    def __call__(self, observation: Array, mask: Array) -> Array:
        """Score each card. The agent of the same name plays the card with the largest logit.

        Args:
            observation: float32[..., 465], with any leading axes or none.
            mask: The legal cards, [..., 52].

        Returns:
            Logits, float32[..., 52], which are -1e30 for illegal cards.

        Raises:
            InvalidInputError: If the network needs the whole deal, and older tricks are missing from the
                observation. Compiled code raises JAX's own error, with the same message.
        """
        logits, has_gaps = _play(self._networks, self._scores, self.recall, observation, mask)
        if not self._checks_recall:
            return logits
        if not isinstance(has_gaps, jax.core.Tracer):
            return self._refuse() if has_gaps.any() else logits
        # The host is called only on a fault. The logits depend on the call, so the compiler has to keep it.
        refuse = partial(jax.pure_callback, self._refuse, np.zeros((), np.float32))
        return logits + jax.lax.cond(_any_in_batch(has_gaps), refuse, lambda: jnp.float32(0))

    def _refuse(self) -> NoReturn:
        raise InvalidInputError(
            f"{self.name} needs the whole deal, but older tricks are missing from the observation. "
            'Show it env.observe(state, recall="deal")'
        )


def load_policy(name: str | os.PathLike[str], check_recall: bool = True) -> Policy:
    """Load a network of the architecture `suits` as a pure function, for `jit`, `vmap` and `scan`.

    Args:
        name: A shipped network such as `"champion"`, a run folder, a `.safetensors` file or an `hf://`
            address. It may end in `,aim=game`, as an agent's name may.
        check_recall: Raise an error if the network needs the whole deal and is given short recall. Compiled
            code then holds a callback, which runs only on that fault. Turn the check off for `jax.export`
            or the persistent compilation cache, which take no callback. The logits are then NaN instead.

    Returns:
        `policy(observation, mask)`, which gives masked logits. It does not need torch.

    Raises:
        AgentError: If the name stands for a player that is not such a network.
    """
    source, settings = parse_name(name, allowed=("aim",))
    try:
        checkpoint = read_checkpoint(source)
    except CheckpointError as error:
        if user_path(source).exists():
            raise
        raise AgentError(
            f"only networks can be loaded into JAX: {', '.join(LATEST)}, or a checkpoint of your own. {error}"
        ) from None
    return Policy(checkpoint, settings.get("aim"), check_recall)


def save_policy(params: Params, file: str | os.PathLike[str], rules: Rules) -> None:
    """Write a policy that was trained in JAX as one file, which `whist eval` and `load_agent` take.

    Args:
        params: The `"actor"` entry of `init_actor_critic`, after training.
        file: A new file, such as `"policy.safetensors"`. An existing one is never replaced.
        rules: The rules that it was trained under, `env.rules`. The file records them, so that the agent is
            shown the same recall and scores as in training.
    """
    try:
        context, width = params["trunk.blocks.0.spread.weight"].shape
    except (KeyError, TypeError, ValueError):
        raise InvalidInputError(
            'save_policy takes the parameters of one built-in policy: the entry "actor" of init_actor_critic'
        ) from None
    if not isinstance(rules, Rules):
        raise InvalidInputError(f"rules must be a Rules, such as env.rules, not {type(rules).__name__}")
    shape = Shape(width=width, context=context, blocks=suits.count_blocks(params))
    arrays = {key: np.asarray(array, np.float32).T for key, array in params.items()}
    arrays |= {key: np.zeros(size, np.float32).T for key, size in suits.belief_shapes(width).items()}
    metadata = Metadata(architecture=SUITS, options=shape.model_dump()).trained_under([rules])
    checkpoint, path = Checkpoint.of(metadata, arrays, "the policy"), user_path(file)
    suits_params(checkpoint)  # refuses what could not be loaded again
    if path.exists():
        raise CheckpointError(f"{path} already exists: choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    checkpoint.save(path)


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
    actor_key, critic_key = jax.random.split(key)
    return {
        "actor": _initial(actor_key, suits.policy_shapes(**shape.model_dump())),
        "critic": _initial(critic_key, suits.critic_shapes(width, **SMALL_CRITIC.model_dump())),
    }


def actor(params: Params, observation: Array, mask: Array) -> Array:
    """Run a policy.

    Args:
        params: The `"actor"` entry of `init_actor_critic`, or the `params` of a loaded `Policy`.
        observation: float32[..., 465], with any leading axes or none.
        mask: The legal cards, [..., 52].

    Returns:
        Logits, float32[..., 52], which are -1e30 for illegal cards.
    """
    logits, _ = suits.policy(params, Encoder(_JAX, observation).features())
    return _masked(logits, observation, mask)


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
    encoder = Encoder(_JAX, observation)
    features = encoder.features()
    logits, hidden = suits.policy(params["actor"], features)
    values = suits.critic(params["critic"], features, hidden, encoder.hands(hands))
    return _masked(logits, observation, mask), TRICK_RETURN * values.reshape(observation.shape[:-1])


def _masked(logits: Array, observation: Array, mask: Array) -> Array:
    if mask.shape != (shape := (*observation.shape[:-1], NUM_CARDS)):
        raise InvalidInputError(
            f"the mask must have shape {shape}, one entry for each card, not {mask.shape}"
        )
    return jnp.where(jnp.asarray(mask, bool), logits.reshape(shape), ILLEGAL_LOGIT)


def _params_of(checkpoint: Checkpoint) -> Params:
    name, metadata = checkpoint.name, checkpoint.metadata
    if metadata.architecture != SUITS:
        raise AgentError(
            f"{name} has the architecture {metadata.architecture}, and only suits runs in JAX. "
            "whist_env.load_agent plays it outside compiled code"
        )
    params = {key: array for key, array in suits_params(checkpoint).items() if "belief_head" not in key}
    with jax.ensure_compile_time_eval():  # a policy that is loaded inside jit may outlive it
        return {key: jnp.asarray(array, jnp.float32) for key, array in params.items()}


@partial(jax.jit, static_argnames=("scores", "recall"))
def _play(
    networks: list[Params], scores: tuple[ZeroScore | None, ...], recall: str, observation: Array, mask: Array
) -> tuple[Array, Array]:
    """The logits, and which observations lack tricks that the networks need."""
    observation = observation.astype(jnp.float32)
    if recall == "last_trick":
        observation = with_short_recall(observation)
    shown = [score.in_observation(observation) if score else observation for score in scores]
    with jax.default_matmul_precision("float32"):  # a GPU's default is coarser, and would change some cards
        each = [actor(params, seen, mask) for params, seen in zip(networks, shown, strict=True)]
    logits = jnp.where(is_near_game(observation)[..., None], each[-1], each[0])
    has_gaps = lacks_tricks(observation).reshape(*observation.shape[:-1], 1) & (recall == "deal")
    return jnp.where(has_gaps, jnp.nan, logits), has_gaps


@jax.custom_batching.custom_vmap
def _any_in_batch(flags: Array) -> Array:
    """Like `any`, but it also spans a `vmap`, under which a `cond` would otherwise run both branches."""
    return flags.any()


_any_in_batch.def_vmap(lambda _size, _is_batched, flags: (_any_in_batch(flags), False))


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
