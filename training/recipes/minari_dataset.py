"""Record any agent's play as a Minari dataset, load it back, and train a network to imitate it."""

import os
import sys
from typing import Any

import gymnasium
import numpy as np
from recipe_tools import Curve, command_line, finish, learning_rate, needs, start

import whist_env

with needs("minari"):
    import h5py  # noqa: F401 (Minari imports it only when it needs it)
    import minari
    import torch
    from minari.data_collector import EpisodeBuffer

    from whist_env.networks import MaskedActor, Muon

DATASET = "whist/recorded-v0"
TABLES, PASSES, MINIBATCH = 512, 8, 512


def play(agent: whist_env.Agent, seeds: range) -> list[EpisodeBuffer]:
    """A deal for each seed, with the agent as North and South. `DataCollector` would play them one by one."""
    env = gymnasium.make_vec("whist_env:Whist-v0", len(seeds), seat="NS")
    observation, info = env.reset(seed=seeds)  # each table deals what a single environment would
    observations, infos, steps = [observation], [info], []
    # The referee keeps the agent's memory, if it has one.
    referee = whist_env.Referee(env.unwrapped.tables, agent, seed=seeds[0])
    for _ in range(26):
        cards = referee.cards(np.arange(len(seeds)))
        observation, rewards, ends, cuts, info = env.step(cards)
        observations.append(observation)
        infos.append(info)
        steps.append({"actions": cards, "rewards": rewards, "terminations": ends, "truncations": cuts})
    return [
        EpisodeBuffer(seed=seed, observations=seen, infos=told, **played)
        for seed, seen, told, played in zip(seeds, *map(by_table, (observations, infos, steps)), strict=True)
    ]


def by_table(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """From a batch for each step to a history for each table, without the vector's `_key` flags."""
    histories = {key: np.stack([step[key] for step in steps], 1) for key in steps[0] if key[0] != "_"}
    return [dict(zip(histories, table, strict=True)) for table in zip(*histories.values(), strict=True)]


def record(name: str, steps: int, seed: int) -> None:
    """Write whole deals, of 26 steps each. Their seeds are stored, so that they can be played again."""
    agent = whist_env.load_agent(name, seed=seed)
    deals = -(-steps // 26)
    seeds = range(seed * deals, (seed + 1) * deals)
    minari.create_dataset_from_buffers(
        DATASET,
        [episode for first in range(0, deals, TABLES) for episode in play(agent, seeds[first:][:TABLES])],
        env=gymnasium.make("whist_env:Whist-v0", seat="NS"),
        algorithm_name=name,
        description=f"{name} as North and South in Whist",
    )


def imitate(dataset: "minari.MinariDataset", curve: Curve) -> torch.nn.Module:
    """Behaviour cloning, on the turns that offered a choice."""
    choices = []
    for episode in dataset.iterate_episodes():
        seen = episode.observations
        turns = np.flatnonzero(seen["action_mask"][:-1].sum(1) > 1)  # the last observation has no action
        choices.append((seen["observation"][turns], seen["action_mask"][turns], episode.actions[turns]))
    observations, masks, cards = (
        torch.from_numpy(np.concatenate(part)) for part in zip(*choices, strict=True)
    )

    network = MaskedActor()
    optimizer = Muon(network)
    minibatches = [rows for _ in range(PASSES) for rows in torch.randperm(len(cards)).split(MINIBATCH)]
    for number, rows in enumerate(minibatches):
        for group in optimizer.param_groups:
            group["lr"] = learning_rate(1 - number / len(minibatches))
        logits = network(observations[rows], masks[rows])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, cards[rows]).backward()
        optimizer.step()
        curve.add(dataset.total_steps * (number + 1) // len(minibatches), network.actor)
    return network.actor


def main() -> None:
    parser = command_line(__doc__, steps=130_000)
    parser.add_argument("--agent", default="champion-v2", help="whose play to record")
    options = start(parser)
    os.environ["MINARI_DATASETS_PATH"] = str((options.out / "datasets").resolve())
    try:
        record(options.agent, options.steps, options.seed)
    except whist_env.WhistError as error:
        sys.exit(f"error: {error}")
    dataset = minari.load_dataset(DATASET)
    print(f"{DATASET}: {dataset.total_episodes:,} deals, {dataset.total_steps:,} cards")
    finish(imitate(dataset, Curve(options)), options.out)


if __name__ == "__main__":
    main()
