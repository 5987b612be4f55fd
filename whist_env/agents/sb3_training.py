"""What an SB3 model was shown in training, read from the attributes that SB3 saves with it.

There are two sources. Our environments put their options on their action space, which no observation wrapper
replaces. And SB3 keeps the last batch of observations, just as the policy received it.
"""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.decode import decode_views
from whist_env.engine.layout import OBSERVATION_SIZE
from whist_env.engine.legal import observations
from whist_env.engine.record import Records
from whist_env.errors import CheckpointError, InvalidInputError
from whist_env.networks.metadata import ZeroScore
from whist_env.rules import Rules

ENTRY_SIZES = {"observation": OBSERVATION_SIZE, "action_mask": NUM_CARDS, "state": 4 * NUM_CARDS}


class UnfitError(CheckpointError):
    """A sound model that cannot take a seat."""


class Training(NamedTuple):
    """How to show a model what it was shown in training."""

    entries: tuple[str, ...]  # of the observation's dict, in the order in which they were flattened
    recall: str
    ranks: int
    score: ZeroScore | None


def read_training(
    model: Mapping[str, Any], is_recurrent: bool, recall: str | None = None, episode: str | None = None
) -> Training:
    """Work out a model's inputs from its attributes, or raise `UnfitError`. The keywords override them."""
    if model["action_space"] != spaces.Discrete(NUM_CARDS):
        raise UnfitError(f"its actions are {model['action_space']}, not the 52 cards")
    stated = getattr(model["action_space"], "rules", {})
    if is_recurrent and str(stated.get("seat")).strip().upper() in ("NS", "EW"):
        raise UnfitError(
            f"it was trained with seat={stated['seat']!r}, so its one memory saw both partners' hands. "
            "Train a recurrent model in one seat"
        )
    entries, views = _entries(model, stated)
    rules = {key: stated.get(key, getattr(Rules(), key)) for key in ("points_to_win", "honours", "ranks")}
    if views is not None:
        rules = {key: views[key][0].item() for key in rules}
        recall = recall or ("last_trick" if views["forgotten"].any() else None)
    is_single = episode == "deal" if episode else _trained_on_single_deals(model, stated, views)
    score = ZeroScore(rules["points_to_win"], bool(rules["honours"])) if is_single else None
    return Training(entries, recall or stated.get("recall", "deal"), rules["ranks"], score)


def _entries(model: Mapping[str, Any], stated: Mapping[str, Any]) -> tuple[tuple[str, ...], Records | None]:
    """The entries that the policy reads, and the views of its last observations, if it has any."""
    space, last = model["observation_space"], model.get("_last_obs")
    orders = _possible_orders(space)
    if last is not None:
        for order in orders:
            if (views := _views(last, order)) is not None:
                return order, views
    boxes = space.values() if isinstance(space, spaces.Dict) else [space]
    is_rescaled = any(
        isinstance(box, spaces.Box) and (box.low.any() or (box.high != 1).any()) for box in boxes
    )
    if last is not None or is_rescaled or model.get("_last_original_obs") is not None:
        raise UnfitError(
            "its observations were changed by VecNormalize or another wrapper, which the zip does not hold. "
            "They already lie between 0 and 1, so train without it (for VecNormalize, pass norm_obs=False). "
            "Or write an agent that applies it and calls predict, and name that as module:factory"
        )
    # FlattenObservation keeps the environment's order, but FilterObservation before it may change that.
    offered = len(ENTRY_SIZES) - (stated.get("state") is False)
    if len(orders) > 1 and len(orders[0]) < offered:
        raise UnfitError(
            "it reads a flattened observation, perhaps behind FilterObservation, and has not taken a step, "
            "so the order of the entries is unknown. Save it after model.learn"
        )
    return orders[0], None


def _possible_orders(space: spaces.Space[Any]) -> list[tuple[str, ...]]:
    if isinstance(space, spaces.Dict):
        shapes: Any = {key: part.shape for key, part in space.items()}
        fits = all(shape == (ENTRY_SIZES.get(key),) for key, shape in shapes.items())
        orders = [tuple(shapes)] if fits else []
    else:
        shapes = space.shape
        every = (order for count in (1, 2, 3) for order in itertools.permutations(ENTRY_SIZES, count))
        orders = [order for order in every if shapes == (sum(ENTRY_SIZES[key] for key in order),)]
    if not orders or "observation" not in orders[0]:
        raise UnfitError(f"it observes {shapes}, not entries of sizes {ENTRY_SIZES}, as a dict or flattened")
    return orders


def _views(batch: Any, order: tuple[str, ...]) -> Records | None:
    """The views of a batch, if with its entries in this order it is just what an environment gives."""
    if not isinstance(batch, Mapping):
        ends = np.cumsum([ENTRY_SIZES[key] for key in order])
        batch = dict(zip(order, np.split(batch, ends[:-1], axis=1), strict=True))
    try:
        views = decode_views(batch["observation"], None)
    except InvalidInputError:
        return None
    fits = all(np.allclose(batch[key], true) for key, true in observations(views).items() if key in batch)
    return views if fits else None


def _trained_on_single_deals(
    model: Mapping[str, Any], stated: Mapping[str, Any], views: Records | None
) -> bool:
    if views is not None and (views["score"].any() or views["games"].any()):
        return False
    if stated:
        return bool(stated["episode"] == "deal")
    lengths = {episode["l"] for episode in model.get("ep_info_buffer") or ()}
    return views is not None and len(lengths) <= 1 and max(lengths, default=0) <= 2 * NUM_RANKS
