"""How fast and how well `whist train` learns. Run it on a quiet machine.

    git worktree add ../before COMMIT
    python benchmarks/training.py cores --other ../before
    python benchmarks/training.py engines --config gpu

cores: a whole run on all cores, against one in a single process with one thread, and against another
    checkout's. "At first" is its first 30 seconds, and "at the end" its last 30. Beside a busy process there
    are two runs of 30 seconds, the second without the small batches of the warm-up. Cores that share
    hardware slow each other down, so it also times a separate run on each core: one run cannot do better.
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
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from whist_env import WhistError
from whist_env._support.worker import usable_cores
from whist_training import hardware
from whist_training.config_files import load_config
from whist_training.learner import Learner
from whist_training.processes import Actor
from whist_training.seating import fixed_players

HERE = Path(__file__).resolve().parents[1]
SECONDS = 30
# One match on the way, as early in `quick`.
BRIEF = [f"minutes={SECONDS / 60}", "reports.matches=2", "reports.final_deals=2"]
UNTIMED, TIMED = 3, 3  # iterations of an engine; the third captures the CUDA graph
CHILD = """import json, sys, whist_env
reports = []
whist_env.train(*sys.argv[1:3], settings=sys.argv[3:], callbacks=[reports.append], quiet=True)
print(json.dumps(reports))"""


class Run(NamedTuple):
    """The seconds and the deals at the start and at each of a run's matches, and its final edge."""

    seconds: list[float]
    deals: list[float]
    edge: float

    @property
    def rate(self) -> float:
        return self.deals[-1] / self.seconds[-1]

    @property
    def first_rate(self) -> float:
        return self._rate_between(0, SECONDS)

    @property
    def last_rate(self) -> float:
        return self._rate_between(self.seconds[-1] - SECONDS, self.seconds[-1])

    def _rate_between(self, *times: float) -> float:
        before, after = np.interp(times, self.seconds, self.deals)
        return float(after - before) / SECONDS


def train(checkout: Path, config: str, settings: Sequence[str], busy: bool, out: Path | None) -> Run:
    """Train in a new process, with that checkout's code. The run is kept only if `out` names a folder."""
    paths = os.pathsep.join(map(str, (checkout, checkout / "training")))
    environment = os.environ | {"PYTHONPATH": paths, "OMP_WAIT_POLICY": "passive"}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        if busy:
            neighbour = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(neighbour.kill)
        command = [sys.executable, "-c", CHILD, config, str(out or "run"), "device=cpu", *settings]
        reports = json.loads(subprocess.check_output(command, cwd=folder, env=environment))
    seconds, deals = ([0, *(report[key] for report in reports)] for key in ("seconds", "deals"))
    return Run(seconds, deals, reports[-1]["edge"])


def show(name: str, values: Sequence[float]) -> None:
    style = ",.0f" if name.startswith("deals") else ".3f"
    text = f"{np.mean(values):{style}}"
    if len(values) > 1:
        margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
        text += f" ± {margin:{style}}"
    print(f"{name:42}{text}  ({'; '.join(f'{value:{style}}' for value in values)})", flush=True)


def cores(options: argparse.Namespace) -> None:
    def run(seed: int, *settings: str, checkout: Path = HERE, busy: bool = False, keep: bool = False) -> Run:
        out = options.runs.resolve() / f"{options.config}-{seed}" if keep and options.runs else None
        settings = (f"seed={seed}", f"reports.final_deals={options.deals}", *settings, *options.set)
        return train(checkout, options.config, settings, busy, out)

    figures = defaultdict(list)
    for seed in range(options.seeds):
        one, every = run(seed, "threads=1"), run(seed, keep=True)
        busy_first = run(seed, *BRIEF, busy=True)
        busy_later = run(seed, *BRIEF, "ppo.warm_up_deals=0", busy=True)
        with ThreadPoolExecutor(usable_cores()) as threads:
            separate = [threads.submit(run, seed, *BRIEF, "threads=1") for _ in range(usable_cores())]
        separate_rate = sum(future.result().rate for future in separate)
        found = {
            "deals a second on one core, at first": one.first_rate,
            "deals a second on one core, at the end": one.last_rate,
            "all cores over one, in the whole run": every.rate / one.rate,
            "all cores over one, at first": every.first_rate / one.first_rate,
            "a run on each core over one, at first": separate_rate / one.first_rate,
            "beside a busy process, at first": busy_first.rate / one.first_rate,
            "beside a busy process, at full batches": busy_later.rate / one.last_rate,
            "edge on one core": one.edge,
            "edge on all cores": every.edge,
            "deals played on all cores": every.deals[-1],
        }
        if options.other:
            other = run(seed, checkout=options.other.resolve())
            found["edge of the other checkout"] = other.edge
            found["deals played by the other checkout"] = other.deals[-1]
            found["this edge less the other"] = every.edge - other.edge
        print(f"seed {seed}:", *(f"{value:.4g}" for value in found.values()), file=sys.stderr, flush=True)
        for name, value in found.items():
            figures[name].append(value)
    for name, values in figures.items():
        show(name, values)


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
    parts = {"cores": cores, "engines": engines}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts, help="what to measure")
    parser.add_argument("--config", default="quick", help="the name of a shipped config")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE", help="changes to the config")
    parser.add_argument("--seeds", type=int, default=3, help="runs for each figure")
    parser.add_argument("--other", type=Path, help="for cores: another checkout to compare with")
    parser.add_argument("--deals", type=int, default=20_000, help="for cores: deals that measure an edge")
    parser.add_argument("--runs", type=Path, help="for cores: a folder that keeps the runs on all cores")
    options = parser.parse_args()
    if options.other and not (options.other / "training" / "whist_training").is_dir():
        parser.error(f"{options.other} is not a checkout of whist-env")
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
