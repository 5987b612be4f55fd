"""How fast and how well `whist train` learns. Run it on a quiet machine.

    git worktree add ../before COMMIT
    python benchmarks/training.py cores
    python benchmarks/training.py strength --other ../before
    python benchmarks/training.py engines --config gpu

cores: deals a second on all cores, alone and beside a busy process, over those of one process with one
    thread. It is measured at each of these stages: `start`, the first 30 seconds of a run; `full`, 30 seconds
    without the small batches of the warm-up; and `whole`, a run with the config's own budget.
strength: the edge against heuristic-v1 after a run on all cores, and its difference from another checkout's.
engines: deals a second in one process, on the torch engine and on the Numba one, once both are warm.

The runs that are compared take turns. Each figure is a mean over the seeds with its 95% interval. Every run's
clock starts at its first iteration, after the kernels have compiled.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from whist_env import WhistError
from whist_env._support.worker import usable_cores
from whist_training import hardware
from whist_training.config_files import load_config
from whist_training.learner import Learner
from whist_training.processes import Actor
from whist_training.seating import fixed_players

HERE = Path(__file__).resolve().parents[1]
BRIEF = ["minutes=0.5", "reports.matches=2"]  # one match on the way, as in the first 30 seconds of `quick`
STAGES = {"start": BRIEF, "full": [*BRIEF, "ppo.warm_up_deals=0"], "whole": []}
UNTIMED, TIMED = 3, 3  # iterations of an engine; the third captures the CUDA graph
CHILD = """import json, sys, whist_env
reports = []
whist_env.train(sys.argv[1], "run", settings=sys.argv[2:], callbacks=[reports.append], quiet=True)
print(json.dumps(reports[-1]))"""


def train(checkout: Path, config: str, settings: Sequence[str], busy: bool = False) -> dict[str, float]:
    """Train in a new process, with that checkout's code. Returns the figures of the final match."""
    paths = os.pathsep.join(map(str, (checkout, checkout / "training")))
    environment = os.environ | {"PYTHONPATH": paths, "OMP_WAIT_POLICY": "passive"}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        if busy:
            neighbour = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(neighbour.kill)
        command = [sys.executable, "-c", CHILD, config, "device=cpu", *settings]
        return dict(json.loads(subprocess.check_output(command, cwd=folder, env=environment)))


def show(name: str, values: NDArray[np.float64], style: str) -> None:
    text = f"{np.mean(values):{style}}"
    if len(values) > 1:
        margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
        text += f" ± {margin:{style.lstrip('+')}}"
    print(f"{name:56}{text}  ({'; '.join(f'{value:{style}}' for value in values)})", flush=True)


def cores(options: argparse.Namespace) -> None:
    def rate(stage: str, *settings: str, busy: bool = False) -> float:
        settings = (*STAGES[stage], "reports.final_deals=2", *options.set, *settings)
        figures = train(HERE, options.config, settings, busy)
        return figures["deals"] / figures["seconds"]

    for stage in options.stages:
        rates = [
            [rate(stage, seed, "threads=1"), rate(stage, seed), rate(stage, seed, busy=True)]
            for seed in (f"seed={number}" for number in range(options.seeds))
        ]
        one, quiet, busy = np.transpose(rates)
        show(f"{stage}: deals a second on one core", one, ",.0f")
        show(f"{stage}: all cores over one", quiet / one, ".2f")
        show(f"{stage}: the same beside a busy process", busy / one, ".2f")


def strength(options: argparse.Namespace) -> None:
    checkouts = {"this checkout": HERE}
    if options.other:
        checkouts["the other"] = options.other.resolve()
    settings = [f"reports.final_deals={options.deals}", *options.set]
    finals = [
        [train(checkout, options.config, [f"seed={seed}", *settings]) for checkout in checkouts.values()]
        for seed in range(options.seeds)
    ]
    edges, deals = (np.array([[run[key] for run in runs] for runs in finals]).T for key in ("edge", "deals"))
    for number, name in enumerate(checkouts):
        show(f"edge, {name}", edges[number], "+.3f")
        show(f"deals played, {name}", deals[number], ",.0f")
    if options.other:
        show("edge, this less the other", edges[0] - edges[1], "+.3f")


def engines(options: argparse.Namespace) -> None:
    def rate(engine: str) -> float:
        config = load_config(options.config, [*options.set, f"engine={engine}"])
        device, deals, times = hardware.choose_device(config), config.ppo.batch_deals, []
        steps = max(deals // config.ppo.minibatch_deals, 1)
        with hardware.configure_torch(config, device, usable_cores()):
            learner = Learner(config, device)
            with closing(Actor(config, learner, 0, fixed_players(config))) as actor:
                for iteration in range(UNTIMED + TIMED):
                    batch = actor.play(iteration, deals).minibatches(steps)
                    losses = learner.learn(batch, iteration, 0, False, lambda gradients: None)
                    losses["value"].item()  # waits for the device
                    times.append(time.perf_counter())
        return TIMED * deals / (times[-1] - times[UNTIMED - 1])

    try:
        numba, tensors = rate("numba"), rate("torch")
    except WhistError as error:
        sys.exit(f"error: {error}")
    print(f"numba {numba:,.0f} deals/s, torch {tensors:,.0f} deals/s: {tensors / numba:.2f}x")


def main() -> None:
    parts = {"cores": cores, "strength": strength, "engines": engines}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts, help="what to measure")
    parser.add_argument("--config", default="quick", help="the name of a shipped config")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE", help="changes to the config")
    parser.add_argument("--seeds", type=int, default=3, help="runs for each figure")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES, help="for cores")
    parser.add_argument("--other", type=Path, help="for strength: another checkout to compare with")
    parser.add_argument("--deals", type=int, default=30_000, help="for strength: deals that measure an edge")
    options = parser.parse_args()
    if options.other and not (options.other / "training" / "whist_training").is_dir():
        parser.error(f"{options.other} is not a checkout of whist-env")
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
