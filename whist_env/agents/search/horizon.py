"""Stopping short of the deal's end, where the critic of the network's own run judges the guessed deals."""

from pathlib import Path

import numpy as np
import torch

from whist_env.agents.network import NetworkAgent
from whist_env.agents.search.kernels import play_each, views_on_play
from whist_env.engine.play import cards_left
from whist_env.engine.record import Floats, Ints, Records
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError
from whist_env.networks.checkpoint import TRAINER, Shape, read_metadata
from whist_env.networks.kernels import encode_view_hands
from whist_env.networks.protocol import log_chances, run
from whist_env.networks.suits import Critic, seen_by_critic
from whist_env.networks.weights import copy_arrays, read_arrays

_PLAYED_OUT = 8  # so few cards cost less to play than to judge


class Horizon:
    """Plays on for `tricks` tricks, and averages the critic's estimates at the lead that follows each."""

    def __init__(self, network: NetworkAgent, path: Path, tricks: int) -> None:
        self._network, self.tricks = network, tricks
        metadata = read_metadata(path)
        if TRAINER not in metadata.files:
            raise AgentError(f"horizon needs a critic, and {path.name} has none: leave horizon out")
        config = metadata.config
        trained = [config.get("rules", {}), *config.get("mix", ())]
        rewards = [
            rules.get("reward", "tricks") for rules in trained if rules.get("episode", "deal") == "deal"
        ]
        if rewards[:1] != ["tricks"] or config["ppo"].get("blind_critic"):
            raise AgentError(
                f"horizon needs a critic that saw the hands and learned the tricks of single deals, "
                f"which that of {path.name} did not: leave horizon out"
            )
        probe = network.positions(Tables(2, seed=0).views())
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            seen = seen_by_critic(probe.features, run(network.policy, probe)[1])
            self._critic = Critic(Shape(**config["critic"]), seen.shape[2])
        del self._critic.standing  # which is for games, and which version 1 lacks
        weights, arrays = self._critic.state_dict(prefix="critic."), read_arrays(path, TRAINER)[1]
        copy_arrays({name: arrays[name] for name in arrays.keys() & weights.keys()}, weights, path)

    def mean_tricks(self, worlds: Records, cards: Ints) -> Floats:
        """Play a card in each world and go on from there. Returns side 0's expected tricks, float[n]."""
        estimates: list[Floats] = []
        while len(estimates) < self.tricks:
            play_each(worlds, cards)
            if not (left := cards_left(worlds[0])):
                estimates += [worlds["tricks"][:, 0].astype(np.float32)] * (self.tricks - len(estimates))
            elif left % 4 == 0 and left > _PLAYED_OUT:
                tricks, cards = self._judge(worlds)
                estimates.append(tricks)
            else:
                cards = self._network.choose(views_on_play(worlds))
        return np.asarray(np.mean(estimates, axis=0))

    @torch.no_grad()
    def _judge(self, worlds: Records) -> tuple[Floats, Ints]:
        """Side 0's expected tricks, and the network's next card."""
        positions, turn = self._network.positions(views_on_play(worlds)), worlds["turn"].astype(np.int64)
        hands = np.take_along_axis(worlds["hands"], (turn[:, None] + np.arange(4)) % 4, 1)
        logits, hidden = run(self._network.policy, positions)
        surplus, _ = self._critic(  # the side on play's tricks to come, over half of those left
            positions.features,
            seen_by_critic(positions.features, hidden),
            torch.from_numpy(encode_view_hands(positions.views, hands)),
            torch.zeros(len(worlds), 3),
        )
        even = worlds["tricks"][:, 0] + cards_left(worlds[0]) / 8
        cards = log_chances(logits, positions.legal).argmax(1).numpy()
        return even + (1 - 2 * (turn % 2)) * surplus.float().numpy(), cards
