"""The JAX recipe, run as a user runs it."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from whist_env import load_agent
from whist_env.errors import CheckpointError
from whist_env.evaluation import play_match

pytestmark = pytest.mark.recipe

RECIPE = Path(__file__).parents[2] / "training/recipes/jax_ppo.py"


def run(*options):
    pytest.importorskip("pgx")
    return subprocess.run([sys.executable, RECIPE, *options], capture_output=True, text=True)


def test_it_learns_to_beat_random_and_keeps_its_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained = run("--out", "a b", "--steps", "1500000")
    assert trained.returncode == 0, trained.stderr
    path, whist, command, agent, opponent = shlex.split(trained.stdout.splitlines()[-1])
    assert (whist, command) == ("whist", "eval")
    monkeypatch.syspath_prepend(path.removeprefix("PYTHONPATH="))
    assert play_match(agent, opponent, deals=1000).edge_ci95[0] > 1.5

    assert "is not empty" in run("--out", "a b").stderr
    with pytest.raises(CheckpointError, match=r"cannot read missing\.safetensors"):
        load_agent("jax_ppo:Agent,weights=missing.safetensors")


def test_a_bad_option_is_named():
    assert run("--steps", "0").stderr.startswith("error: --steps must be a whole number")
