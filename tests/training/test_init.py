"""Starting from a checkpoint."""

from pathlib import Path

import mine
import pytest
import torch
from playing import tables_after
from tiny_runs import tiny_config

from whist_env import load_agent, train
from whist_env._support.files import CHECKPOINTS
from whist_env.networks import Suits, Transformer, save_network
from whist_env.networks.checkpoint import read_checkpoint, read_metadata
from whist_training.config import ConfigError
from whist_training.config_files import load_config

FIXTURES = Path(__file__).parents[1] / "fixtures"
BRIEF = ["threads=1", "device=cpu", "deals=8", "reports.final_deals=2"]


def assert_same_play(one, other):
    seen = tables_after(18, n=64).observe()
    before, after = (load_agent(agent, trust=True).probabilities(seen) for agent in (one, other))
    assert after == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize(
    ("init", "sizes"),
    [
        ("champion-v2", []),
        ("champion-v2", ["network.width=112", "network.context=168", "network.blocks=4"]),
        (FIXTURES / "learners/suit-network-v1.safetensors", []),
    ],
)
def test_it_plays_as_it_did_while_a_critic_is_fitted(tmp_path, init, sizes):
    outcome = train(out=tmp_path, init=init, settings=[*BRIEF, *sizes], quiet=True)
    assert outcome.metadata.critic_share == 0.2 and outcome.learner.critic.value_head.weight.any()
    assert_same_play(init, tmp_path)


@pytest.mark.parametrize(
    ("make", "options", "sizes"),
    [
        (Transformer, {"width": 8, "context": 8, "blocks": 1}, ["network.width=16", "network.blocks=2"]),
        (mine.Mine, {"hidden": 8}, ["network.options.hidden=12"]),
    ],
)
def test_other_architectures_grow_too(tmp_path, make, options, sizes):
    network = make(**options)
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    save_network(network, tmp_path / "small", options)
    train(out=tmp_path / "large", init=tmp_path / "small", settings=[*BRIEF, *sizes], trust=True, quiet=True)
    assert_same_play(tmp_path / "small", tmp_path / "large")


@pytest.mark.parametrize("make", [Suits, Transformer])
@pytest.mark.parametrize("setting", ["rules.episode=game", "rules.honours=true"])
def test_a_network_that_knew_one_score_starts_by_playing_alike_at_all(tmp_path, make, setting):
    network = make(width=8, context=8, blocks=1)
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    save_network(network, tmp_path / "a", rules={"points_to_win": 100})
    train(out=tmp_path / "b", init=tmp_path / "a", settings=[*BRIEF, setting], quiet=True)
    seen = tables_after(122, n=64, episode="rubber", honours=True).observe()
    before, after = (load_agent(tmp_path / name, aim="game").probabilities(seen) for name in "ab")
    assert after == pytest.approx(before, abs=1e-4)


def test_the_new_units_learn(tmp_path):
    settings = [*BRIEF, "network.width=100", "network.blocks=4", "optimiser.critic_first=0"]
    policy = train(out=tmp_path, init="novice", settings=settings, quiet=True).learner.policy
    assert policy.card_head.weight[:, 96:].any() and policy.trunk.blocks[3].outer.weight.any()


def test_a_network_that_would_shrink_or_play_otherwise_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="grow but not shrink"):
        train(out=tmp_path / "run", init="club", settings=["network.blocks=2"])
    with pytest.raises(ConfigError, match="has the architecture suits-2"):
        train(out=tmp_path / "run", init="club", settings=["network.architecture=transformer"])
    save_network(mine.Normed(), tmp_path / "normed")
    with pytest.raises(ConfigError, match=r"would not play as it did.*grow_from"):
        train(
            out=tmp_path / "run", init=tmp_path / "normed", settings=["network.options.hidden=32"], trust=True
        )


@pytest.mark.parametrize(
    ("settings", "share"), [([], 0), (["rules.reward=win"], 0.2), (["critic.width=12"], 0.2)]
)
def test_a_runs_critic_is_kept_if_it_fits_and_values_the_same_thing(tmp_path, settings, share):
    first = train(tiny_config(), tmp_path / "a", quiet=True)
    still = ["optimiser.muon_rate=0", "optimiser.adam_rate=0"]
    second = train(out=tmp_path / "b", init=tmp_path / "a", settings=[*BRIEF, *still, *settings], quiet=True)
    assert second.metadata.critic_share == share
    assert share or torch.equal(
        first.learner.critic.value_head.weight, second.learner.critic.value_head.weight
    )


def test_setting_one_rule_keeps_the_others_and_the_history_goes_on(tmp_path):
    first = ["rules.ranks=4", "rules.honours=true", "seating.partners=partner-shy-v1", "deals=16"]
    train(tiny_config(*first), tmp_path / "a", quiet=True)
    tuned = train(out=tmp_path / "b", init=tmp_path / "a", settings=[*BRIEF, "rules.ranks=5"], quiet=True)
    assert (tuned.metadata.config["rules"]["honours"], tuned.metadata.play.ranks) == (True, 5)
    assert dict(read_metadata(tmp_path / "b").history) == {"ranks": (4, 5), "agents": ("partner-shy-v1",)}


def test_the_champions_mark_for_single_deals_is_not_inherited_as_a_rule():
    assert load_config(settings=["init=champion", "rules.episode=game"]).rules.points_to_win == 5


def test_a_copy_without_its_trainer_file_and_an_exported_file_serve_as_init(tmp_path):
    run = train(tiny_config(), tmp_path / "run", quiet=True).folder
    read_checkpoint(run).save(tmp_path / "one.safetensors")
    next(run.glob("trainer-*")).unlink()
    still = [*BRIEF, "optimiser.muon_rate=0", "optimiser.adam_rate=0"]
    for init, share in ((run, 0.2), (tmp_path / "one.safetensors", 0)):
        tuned = train(out=tmp_path / f"from-{init.stem}", init=init, settings=still, quiet=True)
        assert tuned.metadata.critic_share == share
        assert_same_play(run, tuned.folder)


@pytest.mark.parametrize(
    ("init", "folder", "episode"), [("champion", ".", "deal"), ("champion,aim=game", "game", "game")]
)
def test_the_champion_tunes_at_once_for_either_aim(tmp_path, init, folder, episode):
    still = ["optimiser.muon_rate=0", "optimiser.adam_rate=0"]
    tuned = train(out=tmp_path, init=init, settings=[*BRIEF, *still], quiet=True).metadata
    assert (tuned.critic_share, tuned.config["rules"]["episode"]) == (0, episode)
    assert_same_play(CHECKPOINTS / "champion-v3" / folder, tmp_path)


def test_it_takes_gentle_rates_unless_the_user_gives_others(tmp_path):
    config = load_config("quick", ["init=champion"])
    assert (config.optimiser.muon_rate, config.ppo.shared_trunk, config.network.width) == (0.001, False, 96)
    (tmp_path / "c.toml").write_text(
        'init = "club"\ndeals = 5\noptimiser.muon_rate = 0.002\nnetwork.width = 128'
    )
    config = load_config(tmp_path / "c.toml")
    assert (config.optimiser.muon_rate, config.optimiser.adam_rate, config.deals) == (0.002, 0.0005, 5)
    assert (config.network.width, config.network.context) == (128, 160)
