"""Record any agent's play as a Minari dataset, load it back, and train a network to imitate it."""

import os
import sys

import gymnasium
import numpy as np
import torch
from recipe_tools import command_line, finish, needs, start

import whist_env
from whist_env.learners import SuitNetwork

with needs("minari"):
    import h5py  # noqa: F401 (Minari imports these two only when it needs them)
    import jax  # noqa: F401
    import minari

DATASET = "whist/recorded-v0"


def record(name: str, steps: int, seed: int) -> None:
    """Let the agent play North and South for whole deals, of 26 steps each."""
    agent = whist_env.load_agent(name, seed=seed)
    env = minari.DataCollector(gymnasium.make("whist_env:Whist-v0", seat="NS"), record_infos=True)
    deals = -(-steps // 26)
    for deal in range(deals):
        observation, _ = env.reset(seed=seed * deals + deal)  # stored, so that the deal can be played again
        done = False
        while not done:
            observation, _, done, _, _ = env.step(agent.act(observation))
    env.create_dataset(DATASET, algorithm_name=name, description=f"{name} as North and South in Whist")
    env.close()


def imitate(dataset: "minari.MinariDataset", passes: int = 10) -> SuitNetwork:
    """Behaviour cloning. An episode has one observation more than it has actions."""
    episodes = list(dataset.iterate_episodes())
    observations, masks = (
        torch.from_numpy(np.concatenate([episode.observations[key][:-1] for episode in episodes]))
        for key in ("observation", "action_mask")
    )
    cards = torch.from_numpy(np.concatenate([episode.actions for episode in episodes]))
    network = SuitNetwork()
    optimizer = torch.optim.Adam(network.parameters(), lr=3e-3)
    for _ in range(passes):
        for rows in torch.randperm(len(cards)).split(256):
            logits, _ = network(observations[rows], masks[rows])
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, cards[rows]).backward()
            optimizer.step()
    return network


def main() -> None:
    parser = command_line(__doc__, steps=13_000)
    parser.add_argument("--agent", default="heuristic-v1", help="whose play to record")
    options = start(parser)
    os.environ["MINARI_DATASETS_PATH"] = str((options.out / "datasets").resolve())
    try:
        record(options.agent, options.steps, options.seed)
    except whist_env.WhistError as error:
        sys.exit(f"error: {error}")
    dataset = minari.load_dataset(DATASET)
    print(f"{DATASET}: {dataset.total_episodes:,} deals, {dataset.total_steps:,} cards")
    finish(imitate(dataset), options.out)


if __name__ == "__main__":
    main()
