"""Train both partnerships against each other with BenchMARL's MAPPO, whose critics see all four hands."""

from dataclasses import dataclass, replace
from typing import Any

from recipe_tools import command_line, finish, needs, start

from whist_env.learners import SuitNetwork

with needs("benchmarl"):
    from benchmarl.algorithms import MappoConfig
    from benchmarl.experiment import Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig, Model, ModelConfig
    from benchmarl_task import WhistTask
    from tensordict import TensorDictBase

TABLES = 64
BATCH = 52 * TABLES  # one deal at each table


class SuitModel(Model):
    """The actor of both partners."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.network = SuitNetwork()

    def _forward(self, data: TensorDictBase) -> TensorDictBase:
        return data.set(self.out_key, self.network(data[self.in_key])[0])


@dataclass
class SuitModelConfig(ModelConfig):
    @staticmethod
    def associated_class() -> type[Model]:
        return SuitModel


def main() -> None:
    options = start(command_line(__doc__, steps=120_000))
    config = replace(
        ExperimentConfig.get_from_yaml(),
        max_n_frames=None,
        max_n_iters=-(-options.steps // BATCH),
        on_policy_n_envs_per_worker=TABLES,
        on_policy_collected_frames_per_batch=BATCH,
        on_policy_minibatch_size=BATCH // 4,
        on_policy_n_minibatch_iters=1,
        lr=4e-3,
        gamma=1.0,
        evaluation=False,
        loggers=["csv"],  # the default also reports to Weights & Biases
        create_json=False,
        save_folder=str(options.out),
    )
    experiment = Experiment(
        task=WhistTask("deal", {"episode": "deal"}),
        algorithm_config=replace(MappoConfig.get_from_yaml(), lmbda=0.8, entropy_coef=0.01),
        model_config=SuitModelConfig(),
        critic_model_config=replace(MlpConfig.get_from_yaml(), num_cells=[64]),
        seed=options.seed,
        config=config,
    )
    experiment.run()
    actor = experiment.group_policies["north_south"]
    finish(next(part for part in actor.modules() if isinstance(part, SuitNetwork)), options.out)


if __name__ == "__main__":
    main()
