"""Deep Monte Carlo, the method of DouZero, on `whist_env.Tables` in one file. Copy it and change it.

One network plays whole deals at all four seats. The value of each card that it chose is then regressed on the
return that followed, with no bootstrapping, target network or policy gradient.

Most of a return in Whist is the luck of the deal, so two things differ from DouZero. A card's value is the
sum of a baseline, which sees all four hands, and an advantage, which sees only the seat's observation. The
baseline is the same for every card, so play needs only the advantages. And exploration is by a softmax over
them, which tries the close alternatives far more often than epsilon-greedy play does.
"""

import argparse
import os
import sys
import time
from pathlib import Path

import whist_env

try:
    import torch
except ModuleNotFoundError:
    sys.exit('error: torch is not installed. In the whist-env checkout, run: pip install ".[train]"')

from whist_env.agents.network import network_agent
from whist_env.networks import ActorCritic, Muon, save_network

TABLES, MINIBATCHES = 192, 6  # the deals of an iteration, and the gradient steps taken on them
LEARNING_RATE = 0.01  # Muon's; it falls to 0 over the run
FIRST_TEMPERATURE, LAST_TEMPERATURE = 1.0, 0.3  # of the softmax over the network's outputs
ADVANTAGE_SCALE = 0.1  # from the network's outputs to rewards, since cards differ by a fraction of a trick
BASELINE_WEIGHT = 0.03  # the baseline reads the same hidden layers, and its gradient would swamp the cards'


@torch.no_grad()
def play(tables: whist_env.Tables, network: ActorCritic, temperature: float) -> dict[str, torch.Tensor]:
    """Play a deal at each table. The result has a row for each turn that offered a choice."""
    turns = []
    so_far = torch.zeros(len(tables), 4)  # each seat's rewards
    for _ in range(tables.rules.deal_length):
        seen = tables.observe()
        cards = seen["action_mask"].argmax(1)  # right wherever only one card is legal
        chose = seen["action_mask"].sum(1) > 1
        observations = torch.from_numpy(seen["observation"][chose])
        masks = torch.from_numpy(seen["action_mask"][chose])
        outputs, _ = network(observations, masks)
        chances = (outputs / temperature).softmax(1)
        chosen = torch.multinomial(chances, 1)[:, 0]
        cards[chose] = chosen.numpy()
        table, seat = torch.from_numpy(chose).nonzero()[:, 0], torch.from_numpy(tables.turn[chose])
        turns.append(
            {
                "observations": observations,
                "hands": torch.from_numpy(tables.hands(rows=chose)).flatten(1),
                "chances": chances,
                "cards": chosen,
                "table": table,
                "seat": seat,
                "earlier_rewards": so_far[table, seat],
            }
        )
        rewards, _ = tables.step(cards)  # a finished table deals again by itself
        so_far += torch.from_numpy(rewards)
    batch = {key: torch.cat([turn[key] for turn in turns]) for key in turns[0]}
    batch["returns"] = so_far[batch["table"], batch["seat"]] - batch["earlier_rewards"]
    return batch


def learn(network: ActorCritic, optimizer: Muon, batch: dict[str, torch.Tensor]) -> float:
    """One pass of regression on the returns. Returns the last minibatch's mean squared error."""
    for rows in torch.randperm(len(batch["cards"])).chunk(MINIBATCHES):
        outputs, baselines = network(batch["observations"][rows], None, batch["hands"][rows])
        # Centring leaves the value of the position to the baseline alone.
        centred = outputs - (batch["chances"][rows] * outputs).sum(1, keepdim=True)
        advantages = ADVANTAGE_SCALE * centred.gather(1, batch["cards"][rows, None])
        returns = batch["returns"][rows, None]
        error = (baselines.detach() + advantages - returns).square().mean()
        baseline_error = (baselines + advantages.detach() - returns).square().mean()
        optimizer.zero_grad()
        (error + BASELINE_WEIGHT * baseline_error).backward()
        optimizer.step()
    return error.item()


def parse_args() -> argparse.Namespace:
    """Read the options, and make the run's folder."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--steps", type=int, default=20_000_000, help="cards to play at all seats, rounded up to a batch")
    add("--seed", type=int, default=0, help="for the weights and the deals")
    add("--threads", type=int, default=1, help="PyTorch's threads")
    add("--out", default="runs/deep_monte_carlo", help="a new folder")
    add("--curve", action="store_true", help="play ten matches on the way, for curve.csv")
    args = parser.parse_args()
    for name, least in {"steps": 1, "seed": 0, "threads": 1}.items():
        if (value := getattr(args, name)) < least:
            parser.error(f"--{name}: {value} is not a whole number of {least} or more")
    args.out = Path(os.path.expanduser(args.out))
    try:
        args.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"error: cannot make the folder {args.out}: {error.strerror}")
    if any(args.out.iterdir()):
        sys.exit(f"error: {args.out} is not empty: choose another folder with --out")
    return args


def main() -> None:
    args = parse_args()
    torch.set_flush_denormal(True)  # tiny gradients slow Intel CPUs severalfold
    torch.set_num_threads(args.threads)
    torch.manual_seed(args.seed)

    tables = whist_env.Tables(TABLES, seed=args.seed)
    network = ActorCritic()
    optimizer = Muon(network)
    batch_size = tables.rules.deal_length * TABLES
    iterations = -(-args.steps // batch_size)
    curve, seconds_in_matches = ["steps,cpu_seconds,edge,low,high\n"], 0.0

    for iteration in range(1, iterations + 1):
        left = 1 - (iteration - 1) / iterations
        for group in optimizer.param_groups:
            group["lr"] = LEARNING_RATE * left
        temperature = LAST_TEMPERATURE + (FIRST_TEMPERATURE - LAST_TEMPERATURE) * left
        error = learn(network, optimizer, play(tables, network, temperature))

        if 10 * iteration % iterations >= 10:  # report after each tenth of the run
            continue
        steps, began = iteration * batch_size, time.process_time()
        print(f"{steps:,} steps: mean squared error {error:.3f}", flush=True)
        if args.curve:
            agent = network_agent(network.actor)
            match = whist_env.play_match(agent, "heuristic-v1", deals=1000, seed=1, workers=1)
            edges = ",".join(f"{edge:.3f}" for edge in (match.edge, *match.edge_ci95))
            curve.append(f"{steps},{began - seconds_in_matches:.0f},{edges}\n")
            (args.out / "curve.csv").write_text("".join(curve))
            seconds_in_matches += time.process_time() - began

    save_network(network.actor, args.out, rules={"episode": "deal"})
    print("Measure it with:")
    for opponent in ("heuristic", "random"):
        print(f'whist eval "{args.out.as_posix()}" {opponent}')


if __name__ == "__main__":
    main()
