"""What every recipe shares: its command line, and its first and last words."""

import argparse
import contextlib
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import torch

from whist_env.errors import MissingExtraError
from whist_env.learners import SuitNetwork, save_weights


@contextlib.contextmanager
def needs(extra: str) -> Iterator[None]:
    """Turn a failed import into one line that says what to install."""
    try:
        yield
    except MissingExtraError as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(
            f"error: {error.name} is not installed. In the whist-env checkout, run: pip install '.[{extra}]'"
        )


def command_line(description: str | None, steps: int) -> argparse.ArgumentParser:
    """The options of every recipe. `--out` is a new folder, so that no run overwrites another."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--steps", type=_positive, default=steps, help="cards to play, rounded up to a batch")
    parser.add_argument("--seed", type=_seed, default=0, help="for the weights and the deals")
    parser.add_argument("--threads", type=_positive, default=1, help="PyTorch's threads")
    parser.add_argument("--out", type=Path, default=Path("runs", Path(parser.prog).stem), help="a new folder")
    return parser


def start(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Read the options, make the folder and set up PyTorch."""
    options = parser.parse_args()
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"error: cannot make the folder {options.out}: {error.strerror}")
    if any(options.out.iterdir()):
        sys.exit(f"error: {options.out} is not empty: choose another folder with --out")
    torch.set_num_threads(options.threads)
    torch.manual_seed(options.seed)
    return options


def finish(network: SuitNetwork, out: Path) -> None:
    """Save a trained network, and say how to measure it."""
    save_weights(network, weights := out / "weights.safetensors")
    announce(f"whist_env.learners:SuitAgent,weights={weights}")


def announce(agent: str | Path) -> None:
    """Print the command that measures an agent."""
    print("Measure it with:", shlex.join(["whist", "eval", str(agent), "random"]), sep="\n")


def _positive(text: str) -> int:
    if not text.replace("_", "").isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**31 - 1}")
    return int(text)
