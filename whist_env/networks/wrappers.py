"""Modules that make a network play as its checkpoint says: at the right score, and with its memory.

The observation does not say whether an episode is one deal or a game. A network that was trained on single
deals has only seen a score of 0-0 and a memory of one deal, so it is given those in a game too.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from whist_env.engine.layout import OBSERVATION_SLICES
from whist_env.networks.metadata import NEAR_GAME, Play, ZeroScore
from whist_env.networks.protocol import IMPOSSIBLE, blaming, check_logits
from whist_env.rules import MAX_POINTS, Rules


def play_of(network: nn.Module, rules: Rules | Mapping[str, Any] | None = None) -> Play:
    """How a module plays, by the `rules` that it was trained under, or else by its own attributes."""
    stated = {key: getattr(network, key) for key in ("recall", "ranks") if hasattr(network, key)}
    stated = {key: value for key, value in stated.items() if isinstance(value, str | int)}  # and not a layer
    play = Play.of([rules if isinstance(rules, Rules) else Rules.from_options(**{**stated, **(rules or {})})])
    # A loaded network that was trained further has gone on seeing its `score_shown`, whatever the rules.
    if (score := getattr(network, "score_shown", None)) or rules is None:
        return play.model_copy(update={"zero_score": score, "knows_scores": score is None})
    return play


def set_play(network: Any, play: Play, aim: str | None) -> None:
    """Give a module the attributes that `play_of` reads, and have its `forward` apply `score_shown`."""
    for key in ("recall", "ranks"):
        if not hasattr(network, key) or getattr(play_of(network), key) != getattr(play, key):
            vars(network)[key] = getattr(play, key)
    network.score_shown = play.score_shown(aim)
    if network.score_shown:
        network.register_forward_pre_hook(_show_score, with_kwargs=True)


def _show_score(network: Any, inputs: tuple[Any, ...], named: dict[str, Any]) -> Any:
    if (score := network.score_shown) is None:
        return None
    if inputs:
        return (score.in_observation(inputs[0]), *inputs[1:]), named
    return inputs, named | {"observation": score.in_observation(named["observation"])}


class ByScore(nn.Module):
    """Two networks as one: `near` plays once a side is within `NEAR_GAME` points of game, `early` before."""

    def __init__(self, near: nn.Module, early: nn.Module) -> None:
        super().__init__()
        self.near, self.early = near, early
        self.recall, self.ranks = early.recall, early.ranks

    def forward(self, observation: Tensor, mask: Tensor) -> Tensor:
        """Logits, float[n, 52], for observations, float[n, 465]."""
        shares, target = (observation[..., OBSERVATION_SLICES[name]] for name in ("score", "points_to_win"))
        needed = (1 - shares.amax(-1, keepdim=True)) * target * MAX_POINTS
        is_near = needed < NEAR_GAME + 0.5
        return torch.where(is_near, self.near(observation, mask), self.early(observation, mask))


class Seated(nn.Module):
    """Any network, with or without memory, behind one flat signature that ONNX can express.

    `forward(observation, action_mask, *memory)` gives `(logits, *memory)`, where `memory` is the tensors of
    the network's own memory in order, and an illegal card's logit is `IMPOSSIBLE`.
    """

    def __init__(self, network: nn.Module, score: ZeroScore | None) -> None:
        super().__init__()
        self.network: Any = network
        self.score, self.has_memory = score, hasattr(network, "initial_memory")

    def initial_memory(self, n: int) -> tuple[Tensor, ...]:
        """The tensors of the memory of `n` seats. There are none for a network without memory."""
        with blaming(self.network):
            tensors = tuple(_leaves(self.network.initial_memory(n))) if self.has_memory else ()
            if not all(isinstance(tensor, Tensor) and tensor.shape[:1] == (n,) for tensor in tensors):
                raise TypeError("initial_memory(n) must give tensors whose first axis has length n")
        return tensors

    def forward(self, observation: Tensor, action_mask: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        mask = action_mask.float()
        if self.score:
            observation = self.score.in_observation(observation)
        with blaming(self.network):
            if self.has_memory:
                logits, memory = self._remember(observation, mask, memory)
            else:
                logits = self.network(observation, mask)
        check_logits(self.network, logits, mask)
        return torch.where(mask > 0, logits.float(), IMPOSSIBLE), *memory

    def _remember(self, observation: Tensor, mask: Tensor, memory: tuple[Tensor, ...]) -> tuple[Any, Any]:
        fresh = self.network.initial_memory(observation.shape[0])
        is_new_deal = observation[:, OBSERVATION_SLICES["tricks"]].sum(1) == 0
        tensors = []
        for start, tensor in zip(_leaves(fresh), memory, strict=True):
            rows = is_new_deal.reshape(-1, *[1] * (start.ndim - 1))
            tensors.append((torch.where(rows, start, tensor) if self.score else tensor).to(start.dtype))
        answer = self.network(observation, mask, _rebuilt(fresh, iter(tensors)))
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise TypeError("a network with initial_memory must return (logits, memory)")
        return answer[0], tuple(_leaves(answer[1]))


def _leaves(memory: Any) -> Iterator[Any]:
    if isinstance(memory, Mapping):
        memory = [memory[key] for key in sorted(memory)]
    if isinstance(memory, tuple | list):
        for part in memory:
            yield from _leaves(part)
    else:
        yield memory


def _rebuilt(like: Any, leaves: Iterator[Tensor]) -> Any:
    if isinstance(like, Mapping):
        return {key: _rebuilt(like[key], leaves) for key in sorted(like)}
    if isinstance(like, tuple | list):
        make = getattr(like, "_make", type(like))  # a named tuple has its own
        return make([_rebuilt(part, leaves) for part in like])
    return next(leaves)
