from pathlib import Path

import pytest

from whist_env.bundled import CONFIGS
from whist_training.config_files import ConfigError, load_config

TEXT = 'deals = 1000  # café\n\n[ppo]\nclip = 0.1\n\n[seating]\nopponents = ["random"]\n'


@pytest.mark.parametrize("name", [file.stem for file in CONFIGS.glob("*.toml")])
def test_the_shipped_configs_load(name):
    assert load_config(name).format_version == 1


def test_a_version_1_config_opens():
    config = load_config(Path(__file__).parents[1] / "fixtures" / "config-v1.toml")
    assert (config.deals, config.network.width, config.seating.strangers) == (64, 4, ["random"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_from_any_editor(tmp_path, encoding, newline):
    (tmp_path / "c.toml").write_text(TEXT, encoding=encoding, newline=newline)
    config = load_config(tmp_path / "c.toml")
    assert (config.deals, config.ppo.clip, config.seating.opponents) == (1000, 0.1, ["random"])


def test_settings_change_any_value_and_replace_the_budget():
    config = load_config(
        "quick", ["deals=5", "ppo.clip=1", "device=cpu", "overlap=true", "seating.opponents=club"]
    )
    assert (config.deals, config.minutes, config.ppo.clip) == (5, None, 1)
    assert (config.device, config.overlap, config.seating.opponents) == ("cpu", True, ["club"])
    assert load_config("quick", ["seating.opponents=[club, random]"]).seating.opponents == ["club", "random"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["ppo.clipp=0.1"], "unknown key 'ppo.clipp'. Did you mean 'ppo.clip'"),
        (["clip=0.1"], "Did you mean 'ppo.clip'"),
        (["optimizer.momentum=0.9"], "Did you mean 'optimiser'"),
        (["ppo.clip=high"], "ppo.clip: input should be a valid number, not 'high'"),
        (["minutes=nan"], "finite"),
        (["ppo.batch_deals=1000000000"], "ppo.batch_deals: input should be less"),
        (["deals=5", "minutes=1"], "exactly one budget"),
        (["ppo=3"], "ppo is a section"),
        (["seed=1", "seed.x=1"], "seed is not a section"),
        (["clip"], "KEY=VALUE"),
        (["seating.past_share=0.6", "seating.stranger_share=0.6"], "more than 1"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(ConfigError, match=words):
        load_config("quick", settings)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"deals = ", "not valid TOML"),
        (b"# caf\xe9", "not UTF-8"),
        (b"format_version = 2", "upgrade whist-env"),
    ],
)
def test_bad_files_are_named(tmp_path, data, words):
    (tmp_path / "c.toml").write_bytes(data)
    with pytest.raises(ConfigError, match=f"c.toml.*{words}"):
        load_config(tmp_path / "c.toml")


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(ConfigError, match="Did you mean 'quick'"):
        load_config("quik")
