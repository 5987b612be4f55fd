"""Train one network at all four seats with BenchMARL's MAPPO, whose critic sees all four hands."""

import argparse
from dataclasses import dataclass, replace
from typing import Any

from recipe_tools import Curve, command_line, finish, learning_rate, needs, start

from whist_env import OBSERVATION_SIZE

with needs("benchmarl"):
    import torch
    from benchmarl.algorithms import MappoConfig
    from benchmarl.experiment import Experiment, ExperimentConfig
    from benchmarl.experiment.callback import Callback
    from benchmarl.models import Model, ModelConfig
    from benchmarl_task import SelfPlayTask
    from tensordict import TensorDictBase

    from whist_env.networks import HandsCritic, MaskedActor, Muon

TABLES = 128
BATCH = 52 * TABLES  # one deal at each table


class WhistModel(Model):
    """The actor of every seat, or the critic."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.network = (HandsCritic() if self.is_critic else MaskedActor()).to(self.device)

    def _forward(self, data: TensorDictBase) -> TensorDictBase:
        return data.set(self.out_key, self._values(data) if self.is_critic else self._logits(data))

    def _logits(self, data: TensorDictBase) -> torch.Tensor:
        """The network runs only for seats with a choice, which are about one in six."""
        masks = data[self.agent_group, "action_mask"]
        logits, has_choice = torch.zeros_like(masks, dtype=torch.float32), masks.sum(-1) > 1
        logits[has_choice] = self.network(data[self.in_key][has_choice])
        return logits

    def _values(self, data: TensorDictBase) -> torch.Tensor:
        """The value for the side on play, and minus that for the other."""
        observation, hands, is_east_west = data[self.in_key].split([OBSERVATION_SIZE, 4 * 52, 1], -1)
        north = self.network(observation, hands) * (1 - 2 * is_east_west)
        return torch.stack([north, -north] * 2, -2)


@dataclass
class WhistModelConfig(ModelConfig):
    @staticmethod
    def associated_class() -> type[Model]:
        return WhistModel


class WithMuon(Callback):
    """Puts Muon, with a falling learning rate, where BenchMARL has Adam."""

    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__()
        self.curve = Curve(options)

    def on_setup(self) -> None:
        loss = self.experiment.losses["players"]
        self.actor = next(part for part in loss.actor_network.modules() if type(part) is MaskedActor).actor
        self.optimizers = {"loss_objective": Muon(self.actor), "loss_critic": Muon(loss.critic_network)}
        self.experiment.optimizers["players"] = self.optimizers
        loss.value_estimator.deactivate_vmap = True  # under vmap the critic could not use its kernels

    def on_train_end(self, *_: Any) -> None:
        left = 1 - (self.experiment.n_iters_performed + 1) / self.experiment.config.max_n_iters
        for optimizer in self.optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(left)
        self.curve.add(self.experiment.total_frames, self.actor)


def main() -> None:
    options = start(command_line(__doc__, steps=1_500_000))
    config = replace(
        ExperimentConfig.get_from_yaml(),
        max_n_frames=None,
        max_n_iters=-(-options.steps // BATCH),
        on_policy_n_envs_per_worker=TABLES,
        on_policy_collected_frames_per_batch=BATCH,
        on_policy_minibatch_size=BATCH // 8,
        on_policy_n_minibatch_iters=1,
        gamma=1.0,
        clip_grad_val=None,
        evaluation=False,
        loggers=["csv"],  # the default also reports to Weights & Biases
        create_json=False,
        save_folder=str(options.out),
    )
    # The partnerships' values differ in sign, so the critic gives each seat its own.
    mappo = replace(MappoConfig.get_from_yaml(), share_param_critic=False, lmbda=0.75, entropy_coef=0.03)
    with_muon = WithMuon(options)
    Experiment(
        task=SelfPlayTask("deal", {"episode": "deal"}),
        algorithm_config=mappo,
        model_config=WhistModelConfig(),
        critic_model_config=WhistModelConfig(),
        seed=options.seed,
        config=config,
        callbacks=[with_muon],
    ).run()
    finish(with_muon.actor, options.out)


if __name__ == "__main__":
    main()
