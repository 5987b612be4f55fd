import re
from dataclasses import asdict
from operator import attrgetter
from pathlib import Path

import pytest

from whist_env import Rules
from whist_env._support.files import CONFIGS
from whist_training.config import ConfigError
from whist_training.config_files import load_config

TEXT = 'deals = 1000  # café\n\n[ppo]\nclip = 0.1\n\n[seating]\nopponents = ["random"]\n'


@pytest.mark.parametrize("name", [file.stem for file in CONFIGS.glob("*.toml")])
def test_the_shipped_configs_load(name):
    assert load_config(name).format_version == 1


def test_strong_leaves_nothing_that_changes_the_algorithm_to_the_machine():
    config = load_config("strong")
    assert config.deals and (config.processes, config.threads, config.device) == (1, 1, "cpu")


def test_a_version_1_config_opens():
    config = load_config(Path(__file__).parents[1] / "fixtures" / "config-v1.toml")
    assert (config.deals, config.network.width, config.seating.strangers) == (64, 4, ["random"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_from_any_editor(tmp_path, encoding, newline):
    (tmp_path / "c.toml").write_text(TEXT, encoding=encoding, newline=newline)
    config = load_config(tmp_path / "c.toml")
    assert (config.deals, config.ppo.clip, config.seating.opponents) == (1000, 0.1, ["random"])


def test_a_config_with_settings_that_are_gone_opens(tmp_path):
    gone = 'deals = 5\ncuda_graphs = false\nrules.illegal_move = "raise"\n'
    gone += 'mix = [{illegal_move = "retry", ranks = 4}]'
    (tmp_path / "c.toml").write_text(gone)
    assert load_config(tmp_path / "c.toml").mix[0].ranks == 4


def test_settings_change_any_value_and_replace_the_budget():
    config = load_config("quick", ["deals=5", "ppo.clip=1", "device=cpu", "seating.opponents=club"])
    assert (config.deals, config.minutes, config.ppo.clip) == (5, None, 1)
    assert (config.device, config.seating.opponents) == ("cpu", ["club"])
    assert load_config("quick", ["seating.opponents=[club, random]"]).seating.opponents == ["club", "random"]


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("optimiser.adam_rate=.001", 0.001),
        ("optimiser.adam_rate = 1E-3", 0.001),
        ("minutes=5.", 5.0),
        ("deals=1e6", 10**6),
        ("deals=1,000,000", 10**6),
        ("deals=1_000", 1000),
        ("seed=007", 7),
        ("ppo.card_values=False", False),
        ("rules.honours=YES", True),
        ("rules.honours=1", True),
        ("device=CPU", "cpu"),
        ("device='cpu'", "cpu"),
        ("rules.episode=Game", "game"),
        ("rules.trump=H, S", ["H", "S"]),
        ("rules.trump=NT", "NT"),
        ("network.width=016", 16),
        ("seating.partners=club,temperature=1,novice", ["club,temperature=1", "novice"]),
        ("seating.partners=['club', 'novice']", ["club", "novice"]),
        ("seating.partners=[]", []),
        ("network.architecture=transformer", "transformer-1"),
        ("network.options={bias = false, sizes = [3, 4]}", {"bias": False, "sizes": [3, 4]}),
        ("optimiser.max_gradient=None", None),
    ],
)
def test_settings_are_taken_as_people_type_them(setting, value):
    found = attrgetter(setting.partition("=")[0].strip())(load_config("quick", [setting]))
    assert found == value and type(found) is type(value)


def test_options_for_a_users_class_are_taken_as_typed_too():
    typed = {"a": "False", "b": ".5", "c": "None", "d": "relu", "e": "3", "f": "'3'", "g": "1e-3"}
    options = load_config(
        "quick", [f"network.options.{key}={text}" for key, text in typed.items()]
    ).network.options
    assert options == {"a": False, "b": 0.5, "c": None, "d": "relu", "e": 3, "f": "3", "g": 0.001}


def test_a_file_in_the_home_folder_is_taken_as_typed_too(home):
    (home / "c.toml").write_text('deals = 1e6\ndevice = "CPU"\nseating.partners = "club"')
    config = load_config("~/c.toml")
    assert (config.deals, config.device, config.seating.partners) == (10**6, "cpu", ["club"])


def test_every_rule_option_is_a_setting():
    assert load_config("quick").rules.model_dump() | {"illegal_move": "replace"} == asdict(Rules())


def test_a_size_that_a_users_network_would_ignore_draws_a_warning():
    with pytest.warns(UserWarning, match="network.width sizes only the built-in"):
        load_config("quick", ["network.architecture=mine:Mine", "network.width=8"])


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
        (["seed=1", "seed.x=1"], "seed: input should be a valid integer, not {.x.: 1}"),
        (["clip"], "KEY=VALUE"),
        (["deals=1.5"], "deals: input should be a valid integer"),
        (["deals=True"], "deals: input should be a valid number, not True"),
        (["rules.trump=X"], "trump must be"),
        (["init=heuristic"], "init needs a shipped network"),
        ("deals=5", "settings are a list"),
        (["overlap=true"], "unknown key 'overlap'"),
        (["network.options.sizes=(3, 4)"], "network.options.sizes is not valid TOML"),
        (["network.architecture=recurrent"], "feed-forward.*training/recipes/recurrent_ppo.py"),
        (["init=recurrent-v1"], "^whist train trains only .* recurrent-v1 is recurrent.*recurrent_ppo.py$"),
        pytest.param(["mix=" + "[" * 5000], "the setting mix is nested more than 16", id="open brackets"),
        pytest.param(["mix=" + "[" * 20 + "]" * 20], "the setting mix is nested more than 16", id="nested"),
        pytest.param(["a." * 5000 + "a=1"], "the setting a.a.* exceeds the limit", id="long key"),
        pytest.param(
            ["init=" + "x" * 10**6], "the setting init exceeds the limit of 100,000", id="long value"
        ),
        pytest.param(["seed=" + "9" * 5000], "seed: .{1,400}$", id="long number"),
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
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "not valid TOML"),
        (b"format_version = 2", "upgrade whist-env"),
        pytest.param(b"# comment\n" * 20_000, "larger than 100,000 bytes", id="large"),
        pytest.param(b"mix = " + b"[" * 5000 + b"]" * 5000, "nested more than 16", id="brackets"),
        pytest.param(b"mix = " + b"{a = " * 5000, "nested more than 16", id="braces"),
        pytest.param(b"a.'b'." * 15_000 + b"a = 1", "nested more than 16", id="dotted key"),
        pytest.param(b"seed = " + b"9" * 5000, "not valid TOML", id="long number"),
    ],
)
def test_bad_files_are_named(tmp_path, data, words):
    (tmp_path / "c.toml").write_bytes(data)
    with pytest.raises(ConfigError, match=f"c.toml.*{words}"):
        load_config(tmp_path / "c.toml")


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(ConfigError, match="Did you mean 'quick'"):
        load_config("quik")


def test_the_manual_gives_the_values_that_quick_uses():
    page = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")
    table = page.partition("| setting | in `quick` |")[2].partition("\n\n")[0]
    shown = {}
    for keys, values in re.findall(r"\| (`.*) \| (`.*) \|", table):
        shown |= zip(re.findall(r"`(.*?)`", keys), re.findall(r"`(.*?)`", values), strict=False)
    quick = load_config("quick")
    assert len(shown) == 13 and shown == {key: str(attrgetter(key)(quick)) for key in shown}
