"""The two JAX recipes, run as a user runs them."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from whist_env.evaluation import play_match

pytestmark = pytest.mark.recipe

ROOT = Path(__file__).parents[2]


def run(recipe, *options):
    pytest.importorskip("pgx")
    python = ROOT / ".venv-jaxmarl/bin/python" if recipe == "jaxmarl_mappo" else Path(sys.executable)
    if not python.exists():
        pytest.skip("run .ci/recipes, which builds .venv-jaxmarl")
    command = [python, ROOT / f"training/recipes/{recipe}.py", *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("recipe", ["jax_ppo", "jaxmarl_mappo"])
def test_it_learns_to_beat_random_and_saves_one_file(recipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained = run(recipe, "--out", "a b", "--steps", "39000")
    assert trained.returncode == 0, trained.stderr
    assert trained.stdout.count("against club-v1") == 6
    whist, command, agent, opponent = shlex.split(trained.stdout.splitlines()[-1])
    assert (whist, command, opponent) == ("whist", "eval", "random")
    assert play_match(Path(agent).rename("moved.safetensors"), opponent, deals=300).edge_ci95[0] > 0


def test_bad_options_are_named(tmp_path):
    (tmp_path / "policy.safetensors").write_text("precious")
    assert "is not empty" in run("jax_ppo", "--out", tmp_path).stderr
    assert "--steps: 0 is not a whole number" in run("jax_ppo", "--steps", "0").stderr
