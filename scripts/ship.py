"""Copy a run into checkpoints/ under a new fixed name: its policy, its critic and its end-of-game network.

python scripts/ship.py runs/champion-v4 champion-v4 [--into FOLDER]
"""

import argparse
import sys
from pathlib import Path

from whist_env._support.files import CHECKPOINTS
from whist_env.errors import WhistError
from whist_env.networks.checkpoint import GAME_FOLDER, Checkpoint, read_checkpoint, write_checkpoint
from whist_env.networks.metadata import TRAINER, WEIGHTS


def ship(run: str, folder: Path) -> None:
    checkpoint = read_checkpoint(run)
    game = checkpoint.for_aim("game")
    write(checkpoint, folder)
    if game is not checkpoint:
        write(game, folder / GAME_FOLDER)


def write(checkpoint: Checkpoint, folder: Path) -> None:
    folder.mkdir(parents=True)  # fails on a name that has shipped, since those never change
    critic = {TRAINER: checkpoint.critic} if checkpoint.critic else {}
    write_checkpoint(folder, checkpoint.metadata, {WEIGHTS: checkpoint.arrays, **critic})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("name")
    parser.add_argument("--into", type=Path, default=CHECKPOINTS)
    arguments = parser.parse_args()
    try:
        ship(arguments.run, arguments.into / arguments.name)
    except (WhistError, OSError) as error:
        sys.exit(f"error: {error}")
