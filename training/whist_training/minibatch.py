"""Choices as tensors on the training device."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from whist_env.agents.network.features.actor import encode
from whist_env.agents.network.features.holders import possible_holders
from whist_env.agents.network.model import Inputs
from whist_env.engine.record import Records
from whist_training.hidden.features import hidden_features, true_holders


@dataclass(frozen=True)
class Minibatch:
    """The `n` choices of some whole deals. `rollout.CHOICE` describes the fields that it shares."""

    inputs: Inputs
    hidden: Tensor  # [n, 4, HIDDEN_SIZE]
    others: Tensor  # [n, 3]
    possible: Tensor  # [n, 3, 52]
    holders: Tensor  # [n, 3, 52]
    log_probabilities: Tensor  # [n, MOST_LEGAL]
    slot: Tensor  # [n, 1]
    sign: Tensor  # [n]
    reward: Tensor  # [n]: North-South's, until the deal's next choice or its end
    goes_on: Tensor  # [n]: 1 where the next choice is in the same deal
    place: Tensor  # [n]: 52 * the deal's number + the choice's number in it
    deals: int


def split_batch(choices: Records, deals: int, parts: int) -> list[Records]:
    """The choices of `deals` deals, in `parts` runs of whole deals."""
    return np.split(choices, np.searchsorted(choices["deal"], np.arange(1, parts) * deals // parts))


def make_minibatch(choices: Records, device: torch.device) -> Minibatch:
    """Encode the choices of some whole deals, CHOICE[n]."""

    def tensor(array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(device)

    views, hands = choices["view"].copy(), choices["hands"].copy()
    _, firsts, deal = np.unique(choices["deal"], return_index=True, return_inverse=True)
    goes_on = (deal == np.append(deal[1:], -1)).astype(np.float32)
    return Minibatch(
        inputs=Inputs.of(encode(views), device),
        hidden=tensor(hidden_features(views, hands)),
        others=tensor(choices["others"].copy()),
        possible=tensor(possible_holders(views)),
        holders=tensor(true_holders(hands)),
        log_probabilities=tensor(choices["log_probabilities"].copy()),
        slot=tensor(choices["slot"].copy())[:, None],
        sign=tensor(choices["sign"].copy()),
        reward=tensor(choices["to_come"] - goes_on * np.roll(choices["to_come"], -1)),
        goes_on=tensor(goes_on),
        place=tensor(52 * deal + np.arange(len(deal)) - firsts[deal]),
        deals=len(firsts),
    )
