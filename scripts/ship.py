"""Copy a run into checkpoints/ under a new fixed name: its policy, its critic and its end-of-game network.

python scripts/ship.py runs/champion-v4 champion-v4
"""

import sys
from pathlib import Path

from whist_env._support.bundled import CHECKPOINTS
from whist_env.errors import WhistError
from whist_env.networks.checkpoint import GAME_FOLDER, Checkpoint, read_checkpoint, write_checkpoint
from whist_env.networks.metadata import TRAINER, WEIGHTS


def ship(run: str, name: str) -> None:
    checkpoint = read_checkpoint(run)
    game = checkpoint.for_aim("game")
    write(checkpoint, CHECKPOINTS / name)
    if game is not checkpoint:
        write(game, CHECKPOINTS / name / GAME_FOLDER)


def write(checkpoint: Checkpoint, folder: Path) -> None:
    folder.mkdir()  # fails on a name that has shipped, since those never change
    critic = {TRAINER: checkpoint.critic} if checkpoint.critic else {}
    write_checkpoint(folder, checkpoint.metadata, {WEIGHTS: checkpoint.arrays, **critic})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        ship(*sys.argv[1:])
    except (WhistError, OSError) as error:
        sys.exit(f"error: {error}")
