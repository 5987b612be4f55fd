"""From a checkpoint to a pure JAX function, and from JAX parameters to a file that plays as an agent."""

import os
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from pydantic import ValidationError

from whist_env._support.files import user_path
from whist_env._support.settings import split_settings
from whist_env.arrays.chance import Array
from whist_env.arrays.features import split_fields
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.layout import OBSERVATION_SLICES
from whist_env.errors import AgentError, CheckpointError, InvalidInputError
from whist_env.jax.suits import Params, actor, actor_shapes, count_blocks
from whist_env.networks.checkpoint import Checkpoint, read_checkpoint
from whist_env.networks.metadata import NEAR_GAME, Metadata, Shape, ZeroScore
from whist_env.networks.names import LATEST
from whist_env.rules import MAX_POINTS, Rules, is_short

_SUITS = "suits-2"
_BELIEFS = "belief_head"  # a part of the torch network that play does not use


class Policy:
    """A saved network as a pure function, `policy(observation, mask)`. `load_policy` makes one.

    Attributes:
        name: The name or the path that it was loaded from.
        recall: The kind of observation that it reads, `"deal"` or `"last_trick"`.
        params: Its parameters, which `actor` and `save_policy` take, so that training can start from them.
    """

    def __init__(self, checkpoint: Checkpoint, aim: str | None = None) -> None:
        play, end_game = checkpoint.metadata.play, checkpoint.for_aim(aim)
        self.name, self.recall, self.params = checkpoint.name, play.recall, _params_of(checkpoint)
        # The first network plays until a side is near game, and the last one from there on.
        self._networks = [self.params] if end_game is checkpoint else [self.params, _params_of(end_game)]
        self._scores: tuple[ZeroScore | None, ...] = (play.score_shown(aim),)
        if end_game is not checkpoint:
            self._scores = play.score_shown("tricks"), end_game.metadata.play.score_shown("game")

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
                observation. Compiled code cannot raise, so there the logits are NaN.
        """
        logits, has_gaps = _play(self._networks, self._scores, self.recall, observation, mask)
        if not isinstance(has_gaps, jax.core.Tracer) and has_gaps.any():
            raise InvalidInputError(
                f"{self.name} needs the whole deal, but older tricks are missing from the observation. "
                'Show it env.observe(state, recall="deal")'
            )
        return logits


def load_policy(name: str | os.PathLike[str]) -> Policy:
    """Load a network of the architecture `suits` as a pure function, for `jit`, `vmap` and `scan`.

    Args:
        name: A shipped network such as `"champion"`, a run folder, a `.safetensors` file or an `hf://`
            address. It may end in `,aim=game`, as an agent's name may.

    Returns:
        `policy(observation, mask)`, which gives masked logits. It needs neither torch nor a callback.

    Raises:
        AgentError: If the name stands for a player that is not such a network.
    """
    source, settings = split_settings(name) if isinstance(name, str) else (name, {})
    if unknown := settings.keys() - {"aim"}:
        raise AgentError(
            f"a JAX policy returns logits, and takes no setting but aim: leave out {min(unknown)}"
        )
    try:
        checkpoint = read_checkpoint(source)
    except CheckpointError as error:
        if user_path(source).exists():
            raise
        raise AgentError(
            f"only networks can be loaded into JAX: {', '.join(LATEST)}, or a checkpoint of your own. {error}"
        ) from None
    return Policy(checkpoint, settings.get("aim"))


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
    shape = Shape(width=width, context=context, blocks=count_blocks(params))
    arrays = {key: np.asarray(array, np.float32).T for key, array in params.items()}
    arrays[f"{_BELIEFS}.weight"] = np.zeros((3 * NUM_RANKS, width), np.float32)
    arrays[f"{_BELIEFS}.bias"] = np.zeros(3 * NUM_RANKS, np.float32)
    metadata = Metadata(architecture=_SUITS, options=shape.model_dump()).trained_under([rules])
    checkpoint, path = Checkpoint.of(metadata, arrays, "the policy"), user_path(file)
    _params_of(checkpoint)  # refuses what could not be loaded again
    if path.exists():
        raise CheckpointError(f"{path} already exists: choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    checkpoint.save(path)


def _params_of(checkpoint: Checkpoint) -> Params:
    name, metadata = checkpoint.name, checkpoint.metadata
    if metadata.architecture != _SUITS:
        raise AgentError(
            f"{name} has the architecture {metadata.architecture}, and only suits runs in JAX. "
            "whist_env.load_agent plays it outside compiled code"
        )
    try:
        shapes = actor_shapes(Shape.model_validate(metadata.options))
    except ValidationError:
        raise CheckpointError(f"{name} is damaged: suits has no size {metadata.options}") from None
    params = {key: array.T for key, array in checkpoint.arrays.items() if not key.startswith(_BELIEFS)}
    for key in sorted(params.keys() | shapes.keys()):
        if key not in params or params[key].shape != shapes.get(key):
            raise CheckpointError(f"{name} does not fit the architecture suits: see the array {key}")
        if not np.isfinite(params[key]).all():
            raise CheckpointError(f"{name} is damaged or has diverged: the array {key} is not finite")
    with jax.ensure_compile_time_eval():  # a policy that is loaded inside jit may outlive it
        return {key: jnp.asarray(array, jnp.float32) for key, array in params.items()}


@partial(jax.jit, static_argnames=("scores", "recall"))
def _play(
    networks: list[Params], scores: tuple[ZeroScore | None, ...], recall: str, observation: Array, mask: Array
) -> tuple[Array, Array]:
    """The logits, and which observations lack cards that the network needs."""
    observation = observation.astype(jnp.float32)
    field, batch = split_fields(observation), observation.shape[:-1]
    finished = 4 * (field["tricks"].sum(1, keepdims=True) * NUM_RANKS).round()  # cards in finished tricks
    has_gaps = field["played"].sum(1, keepdims=True) < finished
    if is_short(recall):
        observation, has_gaps = _forget(field, finished).reshape(observation.shape), jnp.zeros_like(has_gaps)
    with jax.default_matmul_precision("float32"):  # a GPU's default is coarser, and would change some cards
        each = [
            actor(net, _with_score(observation, score), mask)
            for net, score in zip(networks, scores, strict=True)
        ]
    needed = (1 - field["score"].max(1, keepdims=True)) * field["points_to_win"] * MAX_POINTS
    logits = jnp.where(needed.reshape(*batch, 1) < NEAR_GAME + 0.5, each[-1], each[0])
    return jnp.where(has_gaps.reshape(*batch, 1), jnp.nan, logits), has_gaps


def _forget(field: dict[str, Array], finished: Array) -> Array:
    """Observations as short recall shows them, whichever kind they were."""
    kept = (field["order"] * NUM_CARDS).round() > finished - 4
    changes = {
        "played": jnp.where(jnp.tile(kept, 4), field["played"], 0),
        "order": jnp.where(kept, field["order"], 0),
        "turn_up": jnp.where(finished == 0, field["turn_up"], 0),
        "voids": jnp.zeros_like(field["voids"]),
    }
    return jnp.concatenate(list((field | changes).values()), 1)


def _with_score(observation: Array, score: ZeroScore | None) -> Array:
    if score is None:
        return observation
    return observation.at[..., OBSERVATION_SLICES["score"].start :].set(jnp.array(score.values, jnp.float32))
