"""Each script and benchmark runs at a small size, in a copy, so that none rewrites the manual's figures."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# Arguments. A word such as ROUNDS=1 replaces the program's constant of that name instead.
SMALL = {
    "benchmarks/arrays.py": "--tables 8 ROUNDS=1",
    "benchmarks/beliefs.py": "DEALS=4",
    "benchmarks/checkouts.py": "--scale 0.002 --rounds 1",
    "benchmarks/decision_time.py": "ROUNDS=1",
    "benchmarks/explain_speed.py": "--deals 4",
    "benchmarks/footprint.py": "ROUNDS=1 SIZES=(10,100)",
    "benchmarks/heuristic_rules.py": "--deals 10",
    "benchmarks/interval_cover.py": "--trials 2 POPULATION=10",
    "benchmarks/jax_policy.py": "novice --tables 4",
    "benchmarks/llm_concurrency.py": "--deals 2 SECONDS_A_REPLY=0.001",
    "benchmarks/nash_conv.py": "OUTCOMES=[(0,1.0)] TOLERANCE=9",
    "benchmarks/nash_conv_curves.py": "figure",
    "benchmarks/pbn_scaling.py": "--boards 2 4",
    "benchmarks/planning.py": "--seconds 0 --deals 2",
    "benchmarks/recall.py": "--rounds 2",
    "benchmarks/search_time.py": "champion,budget=200 DEALS=1",
    "benchmarks/seed_cover.py": "--trials 2",
    "benchmarks/speed.py": "ROUNDS=1",
    "benchmarks/table_latency.py": "heuristic --deals 1",
    "benchmarks/training.py": (
        "engines cores --seeds 1 --deals 2 "
        "--set minutes=0.01 ppo.batch_deals=128 ppo.minibatch_deals=32 reports.matches=0"
    ),
    "benchmarks/vector.py": "--tables 4 --seconds 0.01",
    "scripts/animate.py": "heuristic",
    "scripts/baselines.py": "--seeds 1 --deals 16",
    "scripts/partners.py": "networks --only partner-suits-a-v1 --deals 16",
    "scripts/plot_ladder.py": "",
    "scripts/plot_libraries.py": "",
    "scripts/plot_training.py": "",
    "scripts/ship.py": "champion-v3 champion-v9 --into shipped",
}


def test_every_program_is_listed():
    found = (path for folder in ("benchmarks", "scripts") for path in (ROOT / folder).glob("*.py"))
    assert {path.relative_to(ROOT).as_posix() for path in found} == set(SMALL)


@pytest.mark.manual
@pytest.mark.parametrize("name", SMALL)
def test_a_program_runs(name, tmp_path):
    for folder in ("benchmarks", "configs", "docs", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    program, arguments = tmp_path / name, []
    for word in SMALL[name].split():
        if constant := re.match(r"([A-Z_]+)=", word):
            text, count = re.subn(rf"(?m)^{constant[1]} = .*", word, program.read_text(encoding="utf-8"))
            assert count == 1, f"{name} has no constant {constant[1]}"
            program.write_text(text, encoding="utf-8")
        else:
            arguments.append(word)
    done = subprocess.run(
        [sys.executable, program, *arguments],
        cwd=tmp_path,
        env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-4000:]
