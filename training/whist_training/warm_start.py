"""Starting a run from the networks of a checkpoint, for `init`."""

import torch
from torch import nn

from whist_env.engine.legal import recalled
from whist_env.engine.tables import Tables
from whist_env.errors import InvalidInputError
from whist_env.networks.checkpoint import Checkpoint
from whist_env.networks.growth import grow
from whist_env.networks.metadata import Metadata, ZeroScore
from whist_env.networks.protocol import ViewPositions, log_chances, run
from whist_env.networks.weights import copy_arrays, open_network
from whist_training.config import Config
from whist_training.config_files import make_config
from whist_training.learner import Learner
from whist_training.seating import rules_as_shown
from whist_training.settings import ConfigError

_CPU = torch.device("cpu")


def take_policy(learner: Learner, new: Metadata, source: Checkpoint, shown: ZeroScore | None) -> None:
    """Make the learner play as the checkpoint's policy does when it is shown this score."""
    old = source.metadata
    if old.architecture != new.architecture:
        raise ConfigError(f"{source.name} has the architecture {old.architecture}, not {new.architecture}")
    network = open_network(source, trust=True)  # the config has named the same class
    try:
        grow(network, learner.policy)
        _check_same_play(network, learner.policy, new.play.recall)
    except InvalidInputError as error:
        raise ConfigError(f"cannot take {source.name} from {old.options} to {new.options}: {error}") from None
    if shown and shown != new.play.score_shown("game") and hasattr(learner.policy, "fix_score"):
        at_zero = ViewPositions(shown.in_views(Tables(1, seed=0).views()), _CPU)
        learner.policy.fix_score(at_zero.observation)  # type: ignore[operator]
    for copy in (learner.average, learner.past):
        copy.load_state_dict(learner.policy.state_dict())


def take_critic(learner: Learner, config: Config, new: Metadata, source: Checkpoint) -> bool:
    """Give the learner the checkpoint's critic, if it fits. Returns whether it has learned the run's task."""
    old = source.metadata
    if not source.critic or old.options != new.options:
        return False
    before = make_config(old.config, source=f"the config of {source.name}")
    if before.critic != config.critic:
        return False
    weights = learner.critic.state_dict(prefix="critic.")
    if not any("standing" in name for name in source.critic):  # version 1 had no value for the score
        weights = {name: weight for name, weight in weights.items() if "standing" not in name}
    copy_arrays(source.critic, weights, source.name)
    known, wanted = (
        rules_as_shown(each, metadata.play.zero_score.points_to_win if metadata.play.zero_score else 0)
        for each, metadata in ((before, old), (config, new))
    )
    return all(rules in known for rules in wanted) and old.critic_share <= before.share_spent(old.progress)


@torch.no_grad()
def _check_same_play(source: nn.Module, grown: nn.Module, recall: str) -> None:
    tables = Tables(16, seed=0)
    for _ in range(24):
        positions = ViewPositions(recalled(tables.views(), recall), _CPU)
        before, after = (
            log_chances(run(one, positions)[0], positions.legal).exp() for one in (source, grown)
        )
        if not torch.allclose(before, after, atol=1e-3):
            raise InvalidInputError("it would not play as it did. Give its class a grow_from method")
        tables.step(before.argmax(1).numpy())
