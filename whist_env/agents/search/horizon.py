"""Stopping short of the deal's end, where the critic of the network's own run judges the guessed deals."""

import numpy as np
import torch

from whist_env.agents.network import NetworkAgent
from whist_env.agents.search.kernels import play_each, views_on_play
from whist_env.engine.play import cards_left
from whist_env.engine.record import Floats, Ints, Records
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError
from whist_env.networks.kernels import encode_view_hands
from whist_env.networks.protocol import float32_default, log_chances, run
from whist_env.networks.suits import Critic, seen_by_critic
from whist_env.networks.weights import building, copy_arrays

_PLAYED_OUT = 8  # so few cards cost less to play than to judge


class Horizon:
    """Plays on for `tricks` tricks, and averages the critic's estimates at the lead that follows each."""

    def __init__(self, network: NetworkAgent | None, name: str, tricks: int) -> None:
        if (
            not network
            or not (checkpoint := network.checkpoint)
            or not (shape := checkpoint.metadata.play.critic)
        ):
            raise AgentError(
                f"horizon needs a critic that saw the hands and learned the tricks of single deals, "
                f"and {name} has none: leave horizon out"
            )
        if not checkpoint.critic:
            raise AgentError(
                f"horizon needs a critic, and {name} lacks the trainer file that holds it: copy that too, "
                "share one file made by whist export, or set horizon=0"
            )
        self._network, self.tricks = network, tricks
        with torch.no_grad(), building():
            probe = network.positions(Tables(2, seed=0).views())
            self._critic = Critic(
                shape, seen_by_critic(probe.features, run(network.policy, probe)[1]).shape[2]
            )
        del self._critic.standing  # which is for games, and which version 1 lacks
        weights = self._critic.state_dict(prefix="critic.")
        copy_arrays(
            {key: checkpoint.critic[key] for key in checkpoint.critic.keys() & weights}, weights, name
        )

    def mean_tricks(self, deals: Records, cards: Ints) -> Floats:
        """Play a card in each deal and go on from there. Returns side 0's expected tricks, float[n]."""
        estimates: list[Floats] = []
        while len(estimates) < self.tricks:
            play_each(deals, cards)
            if not (left := cards_left(deals[0])):
                estimates += [deals["tricks"][:, 0].astype(np.float32)] * (self.tricks - len(estimates))
            elif left % 4 == 0 and left > _PLAYED_OUT:
                tricks, cards = self._judge(deals)
                estimates.append(tricks)
            else:
                cards = self._network.choose(views_on_play(deals))
        return np.asarray(np.mean(estimates, axis=0))

    @torch.no_grad()
    @float32_default()
    def _judge(self, deals: Records) -> tuple[Floats, Ints]:
        """Side 0's expected tricks, and the network's next card."""
        positions, turn = self._network.positions(views_on_play(deals)), deals["turn"].astype(np.int64)
        hands = np.take_along_axis(deals["hands"], (turn[:, None] + np.arange(4)) % 4, 1)
        logits, hidden = run(self._network.policy, positions)
        surplus, _ = self._critic(  # the side on play's tricks to come, over half of those left
            positions.features,
            seen_by_critic(positions.features, hidden),
            torch.from_numpy(encode_view_hands(positions.views, hands)),
            torch.zeros(len(deals), 3),
        )
        even = deals["tricks"][:, 0] + cards_left(deals[0]) / 8
        cards = log_chances(logits, positions.legal).argmax(1).numpy()
        return even + (1 - 2 * (turn % 2)) * surplus.float().numpy(), cards
