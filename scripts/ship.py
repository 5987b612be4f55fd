"""Copy a run into checkpoints/ under a new fixed name: its policy, and the critic that `--init` takes up.

python scripts/ship.py runs/champion-v3 champion-v3
python scripts/ship.py runs/champion-v3/game champion-v3/game
"""

import sys

from whist_env._support.bundled import CHECKPOINTS
from whist_env.errors import WhistError
from whist_env.networks.checkpoint import TRAINER, WEIGHTS, read_checkpoint, write_checkpoint


def ship(run: str, name: str) -> None:
    metadata, weights = read_checkpoint(run)
    parts = {WEIGHTS: weights}
    if TRAINER in metadata.files:
        trainer = read_checkpoint(run, TRAINER)[1]
        parts[TRAINER] = {key: array for key, array in trainer.items() if key.startswith("critic.")}
    (CHECKPOINTS / name).mkdir()  # fails on a name that has shipped, since those never change
    write_checkpoint(CHECKPOINTS / name, metadata, parts)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        ship(*sys.argv[1:])
    except (WhistError, OSError) as error:
        sys.exit(f"error: {error}")
