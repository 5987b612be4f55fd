"""What the PyTorch recipes share: the command line, the learning rate, the learning curve and saving."""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import whist_env
from whist_env.errors import MissingExtraError


@contextlib.contextmanager
def needs(extra: str) -> Iterator[None]:
    """Turn a failed import into one line that says what to install."""
    try:
        yield
    except MissingExtraError as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        command = f'pip install ".[{extra}]"'
        sys.exit(f"error: {error.name} is not installed. In the whist-env checkout, run: {command}")


with needs("train"):
    import torch

    from whist_env.agents.network import network_agent
    from whist_env.networks import save_network


def command_line(description: str | None, steps: int) -> argparse.ArgumentParser:
    """The options of every recipe. `--out` is a new folder, so that no run overwrites another."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--steps", type=_positive, default=steps, help="cards to play, rounded up to a batch")
    parser.add_argument("--seed", type=_seed, default=0, help="for the weights and the deals")
    parser.add_argument("--threads", type=_positive, default=1, help="PyTorch's threads")
    parser.add_argument("--out", default=f"runs/{Path(parser.prog).stem}", help="a new folder")
    parser.add_argument("--curve", action="store_true", help="play ten matches on the way, for curve.csv")
    return parser


def start(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Read the options, make the folder and set up PyTorch."""
    options = parser.parse_args()
    options.out = Path(os.path.expanduser(options.out))
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"error: cannot make the folder {options.out}: {error.strerror}")
    if any(options.out.iterdir()):
        sys.exit(f"error: {options.out} is not empty: choose another folder with --out")
    torch.set_flush_denormal(True)  # a sharp policy's tiny gradients slow Intel CPUs severalfold
    torch.set_num_threads(options.threads)
    torch.manual_seed(options.seed)
    return options


def learning_rate(left: float) -> float:
    """Muon's learning rate when this fraction of the run is left. It falls to 0 over the last 70%."""
    return 0.01 * min(max(left / 0.7, 0), 1)


class Curve:
    """With `--curve`, the edge against `heuristic-v1` after each tenth of a run. It changes no training."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._file, self._steps = options.out / "curve.csv", options.steps
        self._tenths = 0 if options.curve else 10  # how many are done
        self._seconds_in_matches = 0.0
        if options.curve:
            self._file.write_text("steps,cpu_seconds,edge,low,high\n")

    def is_due(self, steps: int) -> bool:
        return self._tenths < min(10 * steps // self._steps, 10)

    def add(self, steps: int, actor: torch.nn.Module | Path) -> None:
        """Measure a network or a saved agent, if a point is due."""
        if not self.is_due(steps):
            return
        self._tenths, began = 10 * steps // self._steps, time.process_time()
        agent = actor if isinstance(actor, Path) else network_agent(actor)
        match = whist_env.play_match(agent, "heuristic-v1", deals=1000, seed=1, workers=1)
        edges = ",".join(f"{edge:.3f}" for edge in (match.edge, *match.edge_ci95))
        with self._file.open("a") as file:
            print(f"{steps},{began - self._seconds_in_matches:.0f},{edges}", file=file)
        self._seconds_in_matches += time.process_time() - began

    def sb3_callback(self) -> Any:
        """`add`, for a model's `learn`."""
        from stable_baselines3.common.callbacks import ConvertCallback

        def on_step(variables: dict[str, Any], _: object) -> bool:
            model = variables["self"]
            if self.is_due(model.num_timesteps):
                with tempfile.TemporaryDirectory() as folder:
                    file = Path(folder, "model.zip")
                    model.save(file)
                    self.add(model.num_timesteps, file)
            return True

        return ConvertCallback(on_step)


def finish(actor: torch.nn.Module, out: Path) -> None:
    """Save an actor that was trained on single deals, and say how to measure it."""
    save_network(actor, out, rules={"episode": "deal"})
    announce(out)


def announce(agent: Path) -> None:
    """Print the commands that measure an agent."""
    print("Measure it with:")
    for opponent in ("heuristic", "random"):
        print(f'whist eval "{agent.as_posix()}" {opponent}')


def _positive(text: str) -> int:
    if not text.replace("_", "").isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**31 - 1}")
    return int(text)
