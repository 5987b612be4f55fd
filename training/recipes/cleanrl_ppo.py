"""PPO on `whist_env.Tables` in one file, in the style of CleanRL. Copy it and change it.

Each iteration plays one deal at every table, and then learns from the turns that offered a choice.
To change what the learner is paid for, edit the function `reward`.
"""

import argparse
import itertools
import os
import sys
import time
from pathlib import Path

import numpy as np

import whist_env

try:
    import torch
    from torch.distributions import Categorical
except ModuleNotFoundError:
    sys.exit('error: torch is not installed. In the whist-env checkout, run: pip install ".[train]"')

from whist_env.agents.network import network_agent
from whist_env.networks import ActorCritic, Muon, save_network


def reward(seen: dict, cards: np.ndarray, seats: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """YOUR REWARD GOES HERE. It gives North-South's reward for one card at each table, float[n].

    The `seats` on play, int[n], observed `seen` and played `cards`. `rewards` holds the game's own for the
    four seats, float32[n, 4]. East and West get the opposite of what this returns.
    """
    return rewards[:, 0]


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--steps", type=int, default=3_200_000, help="cards to play at all four seats, rounded up to a batch")
    add("--seed", type=int, default=0, help="for the weights and the deals")
    add("--threads", type=int, default=1, help="PyTorch's threads")
    add("--out", default="runs/cleanrl_ppo", help="a new folder")
    add("--curve", action="store_true", help="play ten matches on the way, for curve.csv")
    add("--opponents", default="self", help="an agent for East and West, or self to learn at all four seats")
    add("--num-envs", type=int, default=192, help="tables")
    add("--num-minibatches", type=int, default=6, help="gradient steps in an epoch")
    add("--update-epochs", type=int, default=1, help="passes over an iteration's turns")
    add("--learning-rate", type=float, default=0.01, help="Muon's; it falls to 0 over the last 70%%")
    add("--gamma", type=float, default=1.0, help="the discount from one card to the next, at any seat")
    add("--gae-lambda", type=float, default=0.7, help="from one choice to the next")
    add("--clip-coef", type=float, default=0.2, help="how far a card's probability ratio may move from 1")
    add("--ent-coef", type=float, default=0.03, help="the weight of the entropy bonus")
    add("--vf-coef", type=float, default=0.5, help="the weight of the critic's loss")
    args = parser.parse_args()
    for name in ("steps", "seed", "threads", "num_envs", "num_minibatches", "update_epochs"):
        least = 0 if name == "seed" else 1
        if (value := getattr(args, name)) < least:
            parser.error(f"--{name.replace('_', '-')}: {value} is not a whole number of {least} or more")
    if not 0 <= args.gamma <= 1:
        parser.error(f"--gamma: {args.gamma} is not a number from 0 to 1")
    args.out = Path(os.path.expanduser(args.out))
    return args


@torch.no_grad()
def rollout(tables: whist_env.Tables, referee: whist_env.Referee, network: ActorCritic) -> dict:
    """Play a deal at each table. `chose` and `rewards` are [52, tables]; the rest have a row a choice."""
    steps = []
    for _ in range(tables.rules.deal_length):
        seen = tables.observe()
        cards = seen["action_mask"].argmax(1)  # right wherever only one card is legal
        seats = tables.turn
        chose = referee.waiting & (seen["action_mask"].sum(1) > 1)
        obs, masks = (torch.from_numpy(seen[key][chose]) for key in ("observation", "action_mask"))
        states = torch.from_numpy(tables.hands(rows=chose)).flatten(1)  # only the critic reads them
        logits, values = network(obs, masks, states)
        policy = Categorical(logits=logits, validate_args=False)
        actions = policy.sample()
        cards[chose] = actions.numpy()
        others = np.flatnonzero(~referee.waiting)
        cards[others] = referee.cards(others)
        rewards, _ = tables.step(cards)  # a finished table deals again by itself
        steps.append(
            {
                "chose": torch.from_numpy(chose)[None],
                "rewards": torch.tensor(reward(seen, cards, seats, rewards), dtype=torch.float32)[None],
                "signs": torch.from_numpy(np.where(seats[chose] % 2 == 0, 1, -1)),
                "obs": obs,
                "masks": masks,
                "states": states,
                "actions": actions,
                "logprobs": policy.log_prob(actions),
                "values": values[:, 0],
            }
        )
    return {key: torch.cat([step[key] for step in steps]) for key in steps[0]}


def gae(batch: dict, gamma: float, gae_lambda: float) -> torch.Tensor:
    """Each choice's advantage. The game is zero-sum, so signs turn either side's view into North-South's."""
    chose, rewards, signs = batch["chose"], batch["rewards"], batch["signs"]
    values = torch.zeros_like(rewards).masked_scatter(chose, signs * batch["values"])
    advantages = torch.zeros_like(rewards)
    lambda_return = torch.zeros(rewards.shape[1])
    for t in reversed(range(len(rewards))):
        lambda_return = rewards[t] + gamma * lambda_return
        advantages[t] = lambda_return - values[t]
        lambda_return = torch.where(chose[t], values[t] + gae_lambda * advantages[t], lambda_return)
    return signs * advantages[chose]


def update(network: ActorCritic, optimizer: Muon, batch: dict, args: argparse.Namespace) -> dict:
    """Minimise PPO's clipped loss. Returns the last minibatch's parts of it."""
    advantages = gae(batch, args.gamma, args.gae_lambda)
    returns = batch["values"] + advantages
    epochs = [torch.randperm(len(advantages)).chunk(args.num_minibatches) for _ in range(args.update_epochs)]
    for rows in itertools.chain(*epochs):
        logits, values = network(batch["obs"][rows], batch["masks"][rows], batch["states"][rows])
        policy = Categorical(logits=logits, validate_args=False)
        ratio = (policy.log_prob(batch["actions"][rows]) - batch["logprobs"][rows]).exp()
        clipped = ratio.clamp(1 - args.clip_coef, 1 + args.clip_coef)
        centred = advantages[rows] - advantages[rows].mean()
        normalized = centred / (advantages[rows].std(correction=0) + 1e-8)
        pg_loss = -torch.min(ratio * normalized, clipped * normalized).mean()
        v_loss = (values[:, 0] - returns[rows]).square().mean()
        entropy = policy.entropy().mean()

        optimizer.zero_grad()
        (pg_loss + args.vf_coef * v_loss - args.ent_coef * entropy).backward()
        optimizer.step()
    return {"policy loss": pg_loss.item(), "value loss": v_loss.item(), "entropy": entropy.item()}


def main() -> None:
    args = parse_args()
    try:
        tables = whist_env.Tables(args.num_envs, seed=args.seed)
        opponent = None if args.opponents == "self" else args.opponents
        referee = whist_env.Referee(tables, [None, opponent, None, opponent], seed=args.seed)
        args.out.mkdir(parents=True, exist_ok=True)
    except (OSError, whist_env.WhistError) as error:
        sys.exit(f"error: {error}")
    if any(args.out.iterdir()):
        sys.exit(f"error: {args.out} is not empty: choose another folder with --out")
    torch.set_flush_denormal(True)  # a sharp policy's tiny gradients slow Intel CPUs severalfold
    torch.set_num_threads(args.threads)
    torch.manual_seed(args.seed)

    network = ActorCritic()
    optimizer = Muon(network)
    batch_size = tables.rules.deal_length * args.num_envs
    num_iterations = -(-args.steps // batch_size)
    curve, seconds_in_matches = ["steps,cpu_seconds,edge,low,high\n"], 0.0

    for iteration in range(1, num_iterations + 1):
        left = 1 - (iteration - 1) / num_iterations
        for group in optimizer.param_groups:
            group["lr"] = args.learning_rate * min(left / 0.7, 1)
        losses = update(network, optimizer, rollout(tables, referee, network), args)

        if 10 * iteration % num_iterations >= 10:  # report after each tenth of the run
            continue
        steps, began = iteration * batch_size, time.process_time()
        print(f"{steps:,} steps:", ", ".join(f"{name} {value:.3f}" for name, value in losses.items()))
        if args.curve:
            agent = network_agent(network.actor)
            match = whist_env.play_match(agent, "heuristic-v1", deals=1000, seed=1, workers=1)
            edges = ",".join(f"{edge:.3f}" for edge in (match.edge, *match.edge_ci95))
            curve.append(f"{steps},{began - seconds_in_matches:.0f},{edges}\n")
            (args.out / "curve.csv").write_text("".join(curve))
            seconds_in_matches += time.process_time() - began

    referee.close()
    save_network(network.actor, args.out, rules={"episode": "deal"})
    print("Measure it with:")
    for opponent in ("heuristic", "random"):
        print(f'whist eval "{args.out.as_posix()}" {opponent}')


if __name__ == "__main__":
    main()
