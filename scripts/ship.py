"""Copy a run's policy into checkpoints/ under a new fixed name, without what only training needs.

python scripts/ship.py runs/champion champion-v2
"""

import sys

from whist_env.bundled import CHECKPOINTS
from whist_env.errors import WhistError
from whist_env.networks.checkpoint import WEIGHTS, read_checkpoint, write_checkpoint


def ship(run: str, name: str) -> None:
    metadata, weights = read_checkpoint(run)
    (CHECKPOINTS / name).mkdir()  # fails on a name that has shipped, since those never change
    write_checkpoint(CHECKPOINTS / name, metadata, {WEIGHTS: weights})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        ship(*sys.argv[1:])
    except (WhistError, OSError) as error:
        sys.exit(f"error: {error}")
