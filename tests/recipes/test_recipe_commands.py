"""Each recipe as a user runs it, for a few updates, and then the command that it prints."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.recipe

ROOT = Path(__file__).parents[2]
STEPS = {
    "sb3_maskable_ppo": 13_000,
    "sb3_self_play": 33_000,
    "sb3_ppo": 13_000,
    "sb3_dqn": 5_000,
    "torchrl_ppo": 13_000,
    "tianshou_ppo": 13_000,
    "minari_dataset": 500,
    "cleanrl_ppo": 13_000,
    "deep_monte_carlo": 13_000,
    "rllib_ppo": 6_000,
    "benchmarl_mappo": 9_500,
}


def interpreter(recipe):
    library = recipe.partition("_")[0]
    if library not in ("rllib", "benchmarl"):
        return sys.executable
    if not (python := ROOT / f".venv-{library}/bin/python").exists():
        pytest.skip(f"run .ci/recipes, which builds .venv-{library}")
    return python


def run(command, folder, **variables):
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_no_recipe_is_left_out():
    scripts = {
        path.stem
        for path in (ROOT / "training/recipes").glob("*.py")
        if "__main__" in path.read_text("utf-8")
    }
    # These have test files of their own.
    assert scripts - set(STEPS) <= {
        "jax_ppo",
        "jaxmarl_mappo",
        "recurrent_ppo",
        "sb3_recurrent_ppo",
        "trl_grpo",
    }


@pytest.mark.parametrize("recipe", STEPS)
def test_a_recipe_ends_in_an_agent_that_whist_eval_accepts(recipe, tmp_path):
    outside = tmp_path / "outside.log"
    options = ["--steps", str(STEPS[recipe]), *(["--runners", "1"] if recipe == "rllib_ppo" else [])]
    trained = run(
        [interpreter(recipe), ROOT / f"training/recipes/{recipe}.py", *options],
        tmp_path,
        PYTHONPATH=str(Path(__file__).parent / "loopback_guard"),
        LOOPBACK_GUARD_LOG=str(outside),
    )
    assert not outside.exists(), outside.read_text("utf-8")
    assert "IllegalCardWarning" not in trained.stdout + trained.stderr

    program, *words = shlex.split(trained.stdout.splitlines()[-1])
    assert (program, words[0]) == ("whist", "eval")
    measured = run([sys.executable, "-m", "whist_env", *words, "--deals", "50", "--json"], tmp_path)
    result = json.loads(measured.stdout)
    assert result["edge_ci95"][0] < result["edge"] < result["edge_ci95"][1]
