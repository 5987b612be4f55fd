"""Train a partnership with RLlib's PPO, with remote env runners on a local Ray that stays on loopback."""

import os
import site
import tempfile
from pathlib import Path
from typing import Any

from recipe_tools import command_line, finish, needs, start
from torch import Tensor

from whist_env.learners import SuitNetwork

# These keep Ray on this machine, and it reads them as it is imported.
# It would find its own address by a socket to a public DNS server. Despite the name, this holds on Linux too.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Even with statistics off it would ask the clouds' metadata services where it runs, unless a file in the
# home folder says. So it gets a home of its own.
HOME = tempfile.TemporaryDirectory()
Path(HOME.name, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=HOME.name, USERPROFILE=HOME.name)

with needs("rllib"):
    import ray
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.columns import Columns
    from ray.rllib.core.rl_module.apis import ValueFunctionAPI
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.core.rl_module.torch import TorchRLModule

RUNNERS, TABLES = 2, 32
BATCH = 26 * RUNNERS * TABLES  # one deal at each table


class SuitModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        self.network, self.critic = SuitNetwork(), SuitNetwork()

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self.network(seen["observation"], seen["action_mask"])[0]}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        return self.critic.value(batch[Columns.OBS]["observation"])[..., 0]


def train(steps: int, seed: int) -> SuitNetwork:
    config = (
        PPOConfig()
        .environment("whist_env:Whist-v0", env_config={"seat": "NS"})
        .env_runners(
            num_env_runners=RUNNERS,
            num_envs_per_env_runner=TABLES,
            gym_env_vectorize_mode="vector_entry_point",
            sample_timeout_s=600,
        )
        .rl_module(rl_module_spec=RLModuleSpec(SuitModule))
        .training(
            train_batch_size_per_learner=BATCH,
            minibatch_size=BATCH // 4,
            num_epochs=1,
            lr=[[0, 3e-3], [steps, 1e-4]],
            gamma=1.0,
            lambda_=0.8,
            clip_param=0.2,
            use_kl_loss=False,
            vf_loss_coeff=0.5,
            entropy_coeff=0.01,
            grad_clip=0.5,
        )
        .debugging(seed=seed)
    )
    algorithm = config.build_algo()
    for number in range(1, -(-steps // BATCH) + 1):
        sampled = algorithm.train()["env_runners"]
        print(f"{number * BATCH:,} steps: return {sampled['episode_return_mean']:+.2f}")
    network = algorithm.get_module().network
    algorithm.stop()
    return network


def main() -> None:
    options = start(command_line(__doc__, steps=150_000))
    # "local" never joins a running cluster. Looking for a TPU's type would ask a metadata service too.
    with (
        HOME,
        ray.init("local", num_cpus=RUNNERS + 1, num_gpus=0, resources={"TPU": 0}, include_dashboard=False),
    ):
        network = train(options.steps, options.seed)
    finish(network, options.out)


if __name__ == "__main__":
    main()
