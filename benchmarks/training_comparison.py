"""How well and how fast `whist train` learns, beside another checkout of this project if one is given.

    git worktree add ../before COMMIT
    python benchmarks/training_comparison.py ../before --seeds 3 --minutes 3.5

strength: the edge against heuristic-v1 of each checkout's `quick` config, after --minutes on all cores.
first: the same for this checkout with no compiled kernels, as after installing, less that of a later run.
speed: deals a CPU-second on one thread, with the networks and batches of this checkout's `quick`.
cores: deals a second on all cores against one thread, on a quiet machine and beside a busy process.

The last two time full-size batches, without the smaller ones of `ppo.warm_up_deals`.
Each figure is a mean over the seeds with its 95% interval. Only `speed` can be trusted on a busy machine.
"""

import argparse
import functools
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import stats

HERE = Path(__file__).resolve().parents[1]
PARTS = ("strength", "first", "speed", "cores")
WARM_UP = "ppo.warm_up_deals"
CHILD = """import json, sys, whist_env
reports = []
whist_env.train("quick", "run", settings=sys.argv[1:], callbacks=[reports.append], quiet=True)
print(json.dumps(reports))"""


@functools.cache
def train(checkout: Path, *settings: str, cold: bool = False, busy: bool = False) -> list[dict[str, float]]:
    """Train in a new process, with that checkout's code. Returns the figures of each evaluation match."""
    paths = os.pathsep.join(map(str, (checkout, checkout / "training")))
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": paths, "OMP_WAIT_POLICY": "passive"}
        environment |= {"NUMBA_CACHE_DIR": folder} if cold else {}
        with subprocess.Popen([sys.executable, "-c", f"while {busy}: pass"]) as neighbour:
            try:
                command = [sys.executable, "-c", CHILD, "device=cpu", *settings]
                return list(json.loads(subprocess.check_output(command, cwd=folder, env=environment)))
            finally:
                neighbour.kill()


def rate(checkout: Path, clock: str, *settings: str, busy: bool = False) -> float:
    """Deals a second of this clock, after the first eighth of a run, which may include start-up."""
    brief = ["reports.matches=8", "reports.match_deals=2", "reports.final_deals=2"]
    brief += [f"{WARM_UP}=0"] * (WARM_UP in settings_of_quick(checkout))
    first, *_, last = train(checkout, *brief, *settings, busy=busy)
    return (last["deals"] - first["deals"]) / (last[clock] - first[clock])


def settings_of_quick(checkout: Path) -> dict[str, object]:
    """The networks, batches and learning rates of a checkout's `quick`."""
    quick = tomllib.loads((checkout / "configs" / "quick.toml").read_text(encoding="utf-8"))
    sections = {name: section for name, section in quick.items() if isinstance(section, dict)}
    return {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}


def show(name: str, values: NDArray[np.float64], style: str) -> None:
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else None
    interval = "" if margin is None else f" ± {margin:{style.lstrip('+')}}"
    each = ", ".join(f"{value:{style}}" for value in values)
    print(f"{name:58}{np.mean(values):{style}}{interval}  ({each})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", nargs="?", type=Path, help="another checkout to compare with")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure")
    parser.add_argument("--seeds", type=int, default=3, help="runs for each figure")
    parser.add_argument("--minutes", type=float, default=3.5, help="the budget for strength and first")
    parser.add_argument("--deals", type=int, default=30_000, help="duplicate deals that measure an edge")
    parser.add_argument("--timed-deals", type=int, default=32_768, help="the budget for speed and cores")
    options = parser.parse_args()
    other = options.other and options.other.resolve()
    if other and not (other / "training" / "whist_training").is_dir():
        parser.error(f"{other} is not a checkout of whist-env")
    checkouts = {"this checkout": HERE} | ({"the other": other} if other else {})
    seeds, timed = [f"seed={seed}" for seed in range(options.seeds)], f"deals={options.timed_deals}"
    for checkout in checkouts.values():  # which compiles its kernels
        train(checkout, "deals=16", "threads=1", "reports.final_deals=2")

    budget = f"minutes={options.minutes}", f"reports.final_deals={options.deals}"

    def final(checkout: Path, key: str, cold: bool = False) -> NDArray[np.float64]:
        return np.array([train(checkout, seed, *budget, cold=cold)[-1][key] for seed in seeds])

    if "strength" in options.parts:
        for seed in seeds:  # the checkouts take turns, since a shared machine's speed drifts
            for checkout in checkouts.values():
                train(checkout, seed, *budget, cold=False)
        for name, checkout in checkouts.items():
            show(f"edge, {name}", final(checkout, "edge"), "+.3f")
            show(f"deals played, {name}", final(checkout, "deals"), ".0f")
        if other:
            show("edge, this less the other", final(HERE, "edge") - final(other, "edge"), "+.3f")
    if "first" in options.parts:
        show("edge, first run less a later one", final(HERE, "edge", True) - final(HERE, "edge"), "+.3f")
        show("deals, first run over a later one", final(HERE, "deals", True) / final(HERE, "deals"), ".2f")
    if "speed" in options.parts:
        sizes = [f"{key}={value}" for key, value in settings_of_quick(HERE).items() if key != WARM_UP]
        for precision in ("precision=auto", "precision=float32"):
            equal = [timed, "threads=1", precision, *sizes]
            rates = np.array(
                [[rate(each, "cpu_seconds", seed, *equal) for each in checkouts.values()] for seed in seeds]
            )
            show(f"deals a CPU-second, {precision}", rates[:, 0], ".0f")
            if other:
                show("the same, this over the other", rates[:, 0] / rates[:, 1], ".2f")
    if "cores" in options.parts:
        for name, checkout in checkouts.items():
            timing = functools.partial(rate, checkout, "seconds", timed)
            one, quiet, busy = np.transpose(
                [[timing(seed, "threads=1"), timing(seed), timing(seed, busy=True)] for seed in seeds]
            )
            show(f"all cores over one, quiet, {name}", quiet / one, ".2f")
            show(f"all cores over one, beside a busy process, {name}", busy / one, ".2f")


if __name__ == "__main__":
    main()
