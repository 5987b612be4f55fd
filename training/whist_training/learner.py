"""The networks, their optimisers, and one pass over a batch."""

import copy
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from whist_env.engine.tables import Tables
from whist_env.errors import AgentError
from whist_env.networks.muon import Muon
from whist_env.networks.protocol import DivergedError, ViewPositions, build_network, run
from whist_env.networks.suits import Critic, seen_by_critic
from whist_training.config import Config, Optimiser
from whist_training.hardware import uses_bfloat16
from whist_training.loss import Minibatch, Predictions, losses, predict

_WARM_UP_ITERATIONS = 2
_LARGEST_OUTPUT = 1e4  # trained logits and values stay far below it, and squaring it overflows nothing


def _largest_output(predicted: Predictions, batch: Minibatch) -> Tensor:
    outputs = predicted.logits.where(batch.positions.legal, 0), predicted.values, predicted.card_values
    return torch.cat([output.detach().float().flatten() for output in outputs]).abs().max()


class Learner:
    """`policy` is being trained, `average` is what a checkpoint plays with, and `past` is an older self."""

    def __init__(self, config: Config, device: torch.device) -> None:
        self._config, self.device = config, device
        self.bfloat16 = uses_bfloat16(config, device)
        self.policy = build_network(config.network.architecture, config.network.keywords())
        probe = ViewPositions(Tables(2, seed=0).views(), torch.device("cpu"))
        with torch.no_grad():  # which also gives lazy layers their sizes
            seen = seen_by_critic(probe.features, run(self.policy.eval(), probe)[1])
        if not any(weight.requires_grad for weight in self.policy.parameters()):
            raise AgentError(f"{config.network.architecture} has no weights to train")
        self.critic = Critic(config.critic, seen.shape[2])
        self._trained = nn.ModuleDict({"policy": self.policy, "critic": self.critic}).to(device)
        self.average, self.past = (copy.deepcopy(self.policy).requires_grad_(False) for _ in range(2))
        momentum, decay = config.optimiser.momentum, config.optimiser.weight_decay
        self._optimisers = [
            Muon(network, adam_ratio=1, momentum=momentum, weight_decay=decay)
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

    def tensors(self) -> dict[str, Tensor]:
        """All that a resumed run needs besides `average`. Random draws follow from the iteration's number."""
        states = {
            weight: state for optimiser in self._optimisers for weight, state in optimiser.state.items()
        }
        return {
            **self._trained.state_dict(),
            **self.past.state_dict(prefix="past."),
            **{
                f"optimiser.{name}.{key}": tensor
                for name, weight in self._trained.named_parameters()
                for key, tensor in states.get(weight, {}).items()
            },
        }

    def autocast(self) -> torch.autocast:
        """The precision that the networks run in. A cache of cast weights would go stale in a CUDA graph."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16, cache_enabled=False)

    def learn(
        self,
        batch: Iterable[Minibatch],
        iteration: int,
        spent: float,
        critic_only: bool,
        average: Callable[[Tensor], None],
    ) -> dict[str, Tensor]:
        """Take a step for each minibatch, with `spent` of the budget gone. Returns the mean losses.

        `average` replaces a tensor with its mean over the processes.
        """
        ppo, settings, turns = self._config.ppo, self._config.optimiser, self._config.turns()
        episode = turns[iteration % len(turns)].rules.episode
        if episode != self._config.rules.episode:  # a second kind of value would swamp the policy's gradient
            ppo = ppo.model_copy(update={"shared_trunk": False})
        entropy_weight = ppo.entropy + spent * (ppo.final_entropy - ppo.entropy)
        scale = min(1, (iteration + 1) / (_WARM_UP_ITERATIONS + 1), (1 - spent) / settings.decay_share)
        rates = Optimiser() if critic_only else settings  # a new critic needs the pace of a new run
        optimisers = self._optimisers[1:] if critic_only else self._optimisers
        groups = [group for optimiser in optimisers for group in optimiser.param_groups]
        for group in groups:
            group["lr"] = scale * (rates.muon_rate if group["muon"] else rates.adam_rate)

        self.policy.train(not critic_only)
        steps = []
        for self._latest in batch:
            self._gradients.zero_()
            with self.autocast():
                policy = self.average if critic_only else self.policy  # the same weights, but frozen
                predicted = predict(policy, self.critic, self._latest, ppo)
            if self._bound is None:  # a diverged run's last checkpoint may be near the limit, and must resume
                self._bound = (10 * _largest_output(predicted, self._latest)).clamp(min=_LARGEST_OUTPUT)
            loss, parts = losses(predicted, self._latest, ppo, entropy_weight, episode != "deal")
            loss.backward()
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
        """Raise unless the networks are fit to play and to train on, as tried on the latest minibatch."""
        if self._latest is None or self._bound is None:
            return
        for policy in (self.policy.eval(), self.average):
            predicted = predict(policy, self.critic, self._latest, self._config.ppo)
            if not _largest_output(predicted, self._latest) < self._bound:
                raise DivergedError("the networks' outputs have left all bounds")
        if not all(tensor.isfinite().all() for tensor in self._trained.parameters()):
            raise DivergedError("a weight is not finite")

    @torch.no_grad()
    def _update_average(self, weight: float) -> None:
        for average, current in zip(self.average.parameters(), self.policy.parameters(), strict=True):
            average.lerp_(current, weight)
        for kept, buffer in zip(self.average.buffers(), self.policy.buffers(), strict=True):
            kept.copy_(buffer)

    def renew_past(self) -> None:
        """Make today's player the past self."""
        self.past.load_state_dict(self.average.state_dict())
