"""Train a network that imitates an agent. Unlike the agent, it can play on a GPU during training.

python -m whist_training.imitation AGENT FOLDER [DEALS]
"""

import sys

import numpy as np
import torch

from whist_env._support.checks import whole_number
from whist_env._support.files import user_path
from whist_env.agents.network import NetworkAgent
from whist_env.agents.referee import Referee
from whist_env.cards import NUM_CARDS
from whist_env.engine.batch import legal_masks
from whist_env.engine.record import Ints, Records
from whist_env.engine.tables import Tables
from whist_env.errors import WhistError
from whist_env.networks import Muon, Suits, save_network
from whist_env.networks.features import ViewPositions
from whist_env.networks.modules import log_chances, run
from whist_training.hardware import CPU
from whist_training.run_folder import holds_run

_TABLES, _STEP = 256, 1024  # deals in a batch, and positions in a gradient step
_TRUMPS = ["turn_up"] * 8 + ["H", "NT"]


def imitate(name: str, deals: int = 200_000, seed: int = 0) -> tuple[Suits, float]:
    """The network, and the share of the agent's free choices that it matches on 2,560 new deals.

    The agent plays two seats of each table, and the network draws the other two seats' cards, so that it also
    meets positions that the agent's own play would not lead to.
    """
    torch.manual_seed(seed)
    network, rng = Suits(), np.random.default_rng(seed)
    optimiser, student = Muon(network), NetworkAgent(network, seed, temperature=1)
    tables = Tables(_TABLES, seed, trump=_TRUMPS, illegal_move="raise")
    tables.skip_to(np.arange(_TABLES))
    tables.reset()
    referee = Referee(tables, name, seed)
    batches = -(-whole_number("deals", deals, 1) // _TABLES)
    for batch in range(batches):
        for group in optimiser.param_groups:
            group["lr"] = optimiser.defaults["lr"] * min(1, (1 - batch / batches) / 0.7)
        views, cards = _choices(referee, student, rng)
        for rows in np.array_split(rng.permutation(len(views)), len(views) // _STEP):
            positions = ViewPositions(views[rows], CPU)
            log_probabilities = log_chances(run(network, positions)[0], positions.legal)
            optimiser.zero_grad()
            torch.nn.functional.nll_loss(log_probabilities, torch.from_numpy(cards[rows])).backward()
            optimiser.step()
    trials = [_choices(referee, student, rng) for _ in range(10)]
    referee.close()
    agreements = [np.mean(NetworkAgent(network).choose(views) == cards) for views, cards in trials]
    return network, float(np.mean(agreements))


def _choices(referee: Referee, student: NetworkAgent, rng: np.random.Generator) -> tuple[Records, Ints]:
    """Play a deal at each table. Returns the views with a choice, and the agent's card for each."""
    tables, views, answers = referee.tables, [], []
    is_student = rng.permuted(np.tile([True, True, False, False], (len(tables), 1)), axis=1)
    for _ in range(NUM_CARDS):
        seen, cards = tables.views(), referee.cards()
        is_free = legal_masks(seen).sum(axis=1) > 1
        own = is_student[np.arange(len(tables)), tables.turn]
        views.append(seen[is_free])
        answers.append(cards[is_free])
        cards[own] = student.choose(seen[own])
        tables.step(cards)
    return np.concatenate(views, dtype=views[0].dtype), np.concatenate(answers)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or not all(map(str.isdecimal, sys.argv[3:])):
        sys.exit(__doc__)
    if holds_run(user_path(sys.argv[2])):
        sys.exit(f"error: {sys.argv[2]} already holds a checkpoint: choose another folder")
    try:
        imitation, agreement = imitate(sys.argv[1], *map(int, sys.argv[3:]))
        save_network(imitation, sys.argv[2], rules={})
    except (WhistError, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"Wrote {sys.argv[2]}, which matches {agreement:.1%} of the choices of {sys.argv[1]}.")
