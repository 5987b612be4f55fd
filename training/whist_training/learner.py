"""The networks, their optimisers, and one pass over a batch."""

import copy
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from whist_env.cards import NUM_CARDS
from whist_env.engine.batch import recalled
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError
from whist_env.networks.checkpoint import DivergedError
from whist_env.networks.features import Positions, ViewPositions
from whist_env.networks.metadata import Arrays
from whist_env.networks.modules import build_network, run
from whist_env.networks.muon import Muon
from whist_env.networks.soap import Soap
from whist_env.networks.suits import Critic, seen_by_critic
from whist_training.config import NO_RECURRENCE, PPO, Config, Optimiser
from whist_training.extensions import ExtraLoss, OwnCritic
from whist_training.hardware import CPU, uses_bfloat16
from whist_training.loss import CriticInputs, Deals, Minibatch, Predictions, losses

_WARM_UP_ITERATIONS = 2
_LARGEST_OUTPUT = 1e4  # trained logits and values stay far below it, and squaring it overflows nothing


class Learner:
    """The state of training.

    Attributes:
        policy: The network that is being trained.
        critic: The value network.
        average: A running average of the policy's weights, which is what a checkpoint plays with.
        past: An earlier copy of `average`, for `seating.past_share`.
        pads_rows: Whether the Numba engine pads the networks' batches, so that they come in few shapes.
        actor_weights: The `acting_tensors` with which other processes are playing the next batch, if any are.
    """

    def __init__(self, config: Config, device: torch.device) -> None:
        self._config, self.device = config, device
        self.policy, self.critic = _new_networks(config)
        self._extra_loss = ExtraLoss(config.ppo.extra_loss) if config.ppo.extra_loss else None
        self._trained = nn.ModuleDict({"policy": self.policy, "critic": self.critic}).to(device)
        # Batch normalisation would take padding into its statistics.
        can_pad = not any(isinstance(module, _BatchNorm) for module in self._trained.modules())
        self.bfloat16 = uses_bfloat16(config, device, can_pad)
        self.pads_rows = self.bfloat16 and can_pad
        self.actor_weights: Arrays = {}
        self.average, self.past = (copy.deepcopy(self.policy).requires_grad_(False) for _ in range(2))
        momentum, decay = config.optimiser.momentum, config.optimiser.weight_decay
        method = Soap if config.optimiser.method == "soap" else Muon
        self._optimisers = [
            method(network, adam_ratio=1, momentum=momentum, weight_decay=decay)
            for network in (self.policy, self.critic)
        ]
        # One buffer holds every gradient, so that processes exchange them in one message.
        weights = [weight for weight in self._trained.parameters() if weight.requires_grad]
        sizes = [weight.numel() for weight in weights]
        self._gradients = torch.zeros(sum(sizes), device=device)
        for weight, gradient in zip(weights, self._gradients.split(sizes), strict=True):
            weight.grad = gradient.view_as(weight)
        self._latest: Minibatch | None = None
        self._bound: Tensor | None = None

    def acting_tensors(self) -> dict[str, Tensor]:
        """The weights that an actor plays with: those of the policy, the critic and `past`."""
        return self._trained.state_dict() | self.past.state_dict(prefix="past.")

    def tensors(self) -> dict[str, Tensor]:
        """All that a resumed run needs besides `average`. Random draws follow from the iteration's number."""
        states = {
            weight: optimiser.state_of(weight, group)
            for optimiser in self._optimisers
            for group in optimiser.param_groups
            for weight in group["params"]
        }
        return self.acting_tensors() | {
            f"optimiser.{name}.{key}": tensor
            for name, weight in self._trained.named_parameters()
            for key, tensor in states.get(weight, {}).items()
        }

    def autocast(self) -> AbstractContextManager[object]:
        """The precision that the networks run in. A cache of cast weights would go stale in a CUDA graph."""
        if not self.bfloat16:
            return nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)

    def predict(self, policy: nn.Module, batch: Minibatch, settings: PPO, in_game: bool) -> Predictions:
        """Run a policy and the critic. `in_game` says whether later deals belong to the episode."""
        logits, hidden = run(policy, batch.positions)
        belief_head = None if hidden is None else getattr(policy, "belief_logits", None)
        seen = hidden if settings.shared_trunk or hidden is None else hidden.detach()
        return Predictions(
            logits,
            belief_head(hidden) if belief_head else None,
            *self.values(batch.positions, seen, batch.critic_inputs),
            self.score_values(batch.deals) if in_game else None,
            hidden,
        )

    def values(
        self, positions: Positions, hidden: Tensor | None, critic_inputs: CriticInputs
    ) -> tuple[Tensor, Tensor]:
        """The critic's values of positions, [n], and of their cards, [n, 52]. `hidden` is the policy's."""
        hands, hand_features, fixed_seats = critic_inputs
        if self._config.ppo.blind_critic:
            hands, hand_features = nn.functional.pad(hands[:, :1], (0, 0, 0, 3)), 0 * hand_features
        if isinstance(self.critic, OwnCritic):
            values = self.critic(positions.observation, hands).float()
            return values, values.new_zeros(len(values), NUM_CARDS)
        features = positions.features
        values, card_values = self.critic(
            features, seen_by_critic(features, hidden), hand_features, fixed_seats
        )
        return values.float(), card_values.float()

    def score_values(self, deals: Deals) -> Tensor:
        """North-South's value at each of `deals.scores`, [d, 2]."""
        values: Tensor = self.critic.standing(deals.scores)
        return values[..., 0].float()

    def rehearse(self, batch: Minibatch) -> None:
        """Compute one gradient and change no weights, so that kernels compile and mistakes show early."""
        self._trained.eval()
        self._backward(self.policy, batch, self._config.ppo, 0.0, in_game=True)

    def learn(
        self,
        batch: Iterable[Minibatch],
        iteration: int,
        spent: float,
        critic_only: bool,
        average: Callable[[Tensor], None],
    ) -> dict[str, Tensor]:
        """Take a gradient step for each minibatch.

        Args:
            batch: The minibatches.
            iteration: The number of iterations before this one.
            spent: The fraction of the budget that is spent, which sets the schedules.
            critic_only: Whether the policy is frozen.
            average: Replaces a tensor with its mean over the processes.

        Returns:
            The mean of each part of the loss, as scalars on the device.
        """
        ppo, settings, all_rules = self._config.ppo, self._config.optimiser, self._config.all_rules
        episode = all_rules[iteration % len(all_rules)].episode
        if episode != self._config.rules.episode:  # a second kind of value would swamp the policy's gradient
            ppo = ppo.model_copy(update={"shared_trunk": False})
        entropy_weight = ppo.entropy + spent * (ppo.final_entropy - ppo.entropy)
        scale = min(1, (iteration + 1) / (_WARM_UP_ITERATIONS + 1), (1 - spent) / settings.decay_share)
        rates = Optimiser() if critic_only else settings  # a new critic needs the learning rates of a new run
        optimisers = self._optimisers[1:] if critic_only else self._optimisers
        groups = [group for optimiser in optimisers for group in optimiser.param_groups]
        for group in groups:
            group["lr"] = scale * (rates.muon_rate if group["muon"] else rates.adam_rate)

        self.policy.train(not critic_only)
        self.critic.train()
        policy = self.average if critic_only else self.policy  # the same weights, but frozen
        steps = []
        for minibatch in batch:
            self._latest = minibatch
            predicted, parts = self._backward(policy, minibatch, ppo, entropy_weight, episode != "deal")
            if self._bound is None:  # a diverged run's last checkpoint may be near the limit, and must resume
                self._bound = (10 * _largest_output(predicted, minibatch)).clamp(min=_LARGEST_OUTPUT)
            average(self._gradients)
            if settings.max_gradient:
                for group in groups:
                    nn.utils.clip_grad_norm_(group["params"], settings.max_gradient)
            with self.autocast():  # for Muon's products; the weights stay in float32
                for optimiser in optimisers:
                    optimiser.step()
            steps.append(parts)
        self._update_average(1 / (1 + settings.averaging * iteration))
        return {name: torch.stack([step[name] for step in steps]).mean() for name in steps[0]}

    @torch.no_grad()
    def check(self) -> None:
        """Raise `DivergedError` unless the networks give sane outputs on the latest minibatch."""
        if self._latest is None or self._bound is None:
            return
        self._trained.eval()
        for policy in (self.policy, self.average):
            predicted = self.predict(policy, self._latest, self._config.ppo, in_game=False)
            if not _largest_output(predicted, self._latest) < self._bound:
                raise DivergedError("the networks' outputs have grown without bound")
        if not all(tensor.isfinite().all() for tensor in self._trained.parameters()):
            raise DivergedError("a weight is not finite")

    def renew_past(self) -> None:
        """Copy the averaged policy into `past`."""
        self.past.load_state_dict(self.average.state_dict())

    def _backward(
        self, policy: nn.Module, batch: Minibatch, settings: PPO, entropy_weight: float, in_game: bool
    ) -> tuple[Predictions, dict[str, Tensor]]:
        self._gradients.zero_()
        with self.autocast():
            predicted = self.predict(policy, batch, settings, in_game)
        extra = partial(self._extra_loss, batch, policy, predicted.hidden) if self._extra_loss else None
        loss, parts = losses(predicted, batch, settings, entropy_weight, extra)
        loss.backward()
        return predicted, parts

    @torch.no_grad()
    def _update_average(self, weight: float) -> None:
        for average, current in zip(self.average.parameters(), self.policy.parameters(), strict=True):
            average.lerp_(current, weight)
        for kept, buffer in zip(self.average.buffers(), self.policy.buffers(), strict=True):
            kept.copy_(buffer)


@torch.no_grad()
def _new_networks(config: Config) -> tuple[nn.Module, Critic | OwnCritic]:
    """The policy and the critic, on the CPU. Each runs once, which gives lazy layers their sizes."""
    name, recall = config.network.architecture, config.rules.recall
    policy = build_network(name, config.network.keywords()).eval()
    if hasattr(policy, "initial_memory"):
        raise AgentError(NO_RECURRENCE.format(name))
    if (stated := getattr(policy, "recall", recall)) != recall:
        raise AgentError(f"{name} has recall={stated!r}: train it with rules.recall={stated}")
    tables = Tables(2, seed=0)
    probe = ViewPositions(recalled(tables.views(), recall), CPU)
    seen = seen_by_critic(probe.features, run(policy, probe)[1])
    critic: Critic | OwnCritic
    if config.critic.shape:
        critic = Critic(config.critic.shape, seen.shape[2])
    else:
        critic = OwnCritic(config.critic.architecture, config.critic.options).eval()
        critic(probe.observation, torch.from_numpy(tables.hands()))

    if not any(weight.requires_grad for weight in policy.parameters()):
        raise AgentError(f"{name} has no weights to train")
    for owner, network in ((name, policy), (config.critic.architecture, critic)):
        kinds = {weight.dtype for weight in network.parameters() if weight.requires_grad}
        if others := kinds - {torch.float32}:
            raise AgentError(
                f"{owner} has {others.pop()} weights, but training keeps weights in float32. "
                "For bfloat16 arithmetic, set precision=bfloat16"
            )
    return policy, critic


def _largest_output(predicted: Predictions, batch: Minibatch) -> Tensor:
    outputs = predicted.logits.where(batch.positions.legal, 0), predicted.values, predicted.card_values
    return torch.cat([output.detach().float().flatten() for output in outputs]).abs().max()
