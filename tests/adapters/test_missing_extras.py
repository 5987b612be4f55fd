import importlib
import sys

import pytest

import whist_env
from whist_env.errors import MissingExtraError


def forget(monkeypatch, package):
    for name in [name for name in sys.modules if (name + ".").startswith(package + ".")]:
        monkeypatch.delitem(sys.modules, name)


def hide(monkeypatch, package):
    forget(monkeypatch, package)
    monkeypatch.setitem(sys.modules, package, None)


def test_the_vec_env_says_how_to_get_sb3(monkeypatch):
    hide(monkeypatch, "stable_baselines3")
    forget(monkeypatch, "whist_env.envs.sb3")
    with pytest.raises(MissingExtraError, match=r"^stable_baselines3 is not installed.*pip install.*\[sb3\]"):
        importlib.import_module("whist_env.envs.sb3")


def test_a_bot_says_how_to_get_openspiel(monkeypatch):
    hide(monkeypatch, "pyspiel")
    forget(monkeypatch, "whist_env.openspiel")
    with pytest.raises(MissingExtraError, match=r"pip install.*\[openspiel\]"):
        whist_env.load_agent("openspiel:ismcts")
