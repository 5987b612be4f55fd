"""Train a partnership with RLlib's PPO, on a local Ray that stays on loopback."""

import argparse
import os
import site
import tempfile
from pathlib import Path
from typing import Any

from recipe_tools import Curve, command_line, finish, learning_rate, needs, start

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
    import torch
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
    from ray.rllib.core.columns import Columns
    from ray.rllib.core.rl_module.apis import ValueFunctionAPI
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.core.rl_module.torch import TorchRLModule
    from torch import Tensor, nn

    from whist_env.networks import ActorCritic, Muon

TABLES = 256
BATCH = 26 * TABLES  # one deal at each table


class WhistModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        self.network = ActorCritic()

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self.network(seen["observation"], seen["action_mask"])[0]}

    def _forward_train(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        """One pass serves both: the values reach `compute_values` as its embeddings."""
        seen = batch[Columns.OBS]
        logits, values = self.network(seen["observation"], seen["action_mask"], seen["state"])
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: values[..., 0]}

    def compute_values(self, batch: dict[str, Any], embeddings: Tensor | None = None) -> Tensor:
        if embeddings is not None:
            return embeddings
        with torch.no_grad():  # for the advantages
            return self._forward_train(batch)[Columns.EMBEDDINGS]


class MuonLearner(PPOTorchLearner):
    def configure_optimizers_for_module(self, module_id: str, config: PPOConfig) -> None:
        module = self.module[module_id]
        self.register_optimizer(
            module_id=module_id,
            optimizer=Muon(module),
            params=self.get_parameters(module),
            lr_or_lr_schedule=config.lr,
        )


def train(options: argparse.Namespace) -> nn.Module:
    batches, curve = -(-options.steps // BATCH), Curve(options)
    config = (
        PPOConfig()
        .environment("whist_env:Whist-v0", env_config={"seat": "NS", "state": True})
        .env_runners(
            num_env_runners=options.runners,
            num_envs_per_env_runner=TABLES // max(options.runners, 1),
            gym_env_vectorize_mode="vector_entry_point",
            sample_timeout_s=600,
        )
        .rl_module(rl_module_spec=RLModuleSpec(WhistModule))
        .learners(learner_class=MuonLearner)
        .training(
            train_batch_size_per_learner=BATCH,
            minibatch_size=BATCH // 8,
            num_epochs=1,
            lr=[[int(done * batches * BATCH), learning_rate(1 - done)] for done in (0, 0.3, 1)],
            gamma=1.0,
            lambda_=0.6,
            clip_param=0.2,
            use_kl_loss=False,
            vf_loss_coeff=0.5,
            vf_clip_param=float("inf"),
            entropy_coeff=0.03,
        )
        .debugging(seed=options.seed)
    )
    algorithm = config.build_algo()
    actor = algorithm.get_module().network.actor
    for number in range(1, batches + 1):
        sampled = algorithm.train()["env_runners"]
        print(f"{number * BATCH:,} steps: return {sampled['episode_return_mean']:+.2f}")
        curve.add(number * BATCH, actor)
    algorithm.stop()
    return actor


def main() -> None:
    parser = command_line(__doc__, steps=800_000)
    parser.add_argument(
        "--runners", type=int, default=0, choices=[0, 1, 2, 4, 8], help="remote env runners; 0 plays here"
    )
    options = start(parser)
    # "local" never joins a running cluster. Looking for a TPU's type would ask a metadata service too.
    cores = options.runners + 1
    with HOME, ray.init("local", num_cpus=cores, num_gpus=0, resources={"TPU": 0}, include_dashboard=False):
        actor = train(options)
    finish(actor, options.out)


if __name__ == "__main__":
    main()
