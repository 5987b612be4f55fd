"""Self-play PPO for a recurrent policy that sees only the last trick, in one file. Copy it and change it.

Every seat plays once in each trick, so a deal is four sequences of 13 turns and needs no padding. The critic
sees all four hands. `--rung` trains the two baselines without memory in the same way: see docs/memory.md.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import numpy as np

import whist_env

try:
    import safetensors.torch
    import torch
    from torch import Tensor, nn
    from torch.nn.functional import binary_cross_entropy_with_logits
except ModuleNotFoundError:
    sys.exit('error: torch is not installed. In the whist-env checkout, run: pip install ".[train]"')

from whist_env.networks import HandsCritic, Muon, Recurrent, Suits, encode_inputs, save_network

RECALL = {"recurrent": "last_trick", "forgetful": "last_trick", "whole_deal": "deal"}
TRICKS = 13
CRITIC_RATE = 0.3  # at the policy's full learning rate, the values swing up and down with every step
STATE_FILE, SAVE_EVERY = "resume.state", 50  # a safetensors file, written after so many iterations


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--rung", choices=RECALL, default="recurrent", help="what the policy sees and remembers")
    add("--steps", type=int, default=3_120_000, help="cards to play, 52 a deal, rounded up to a batch")
    add("--seed", type=int, default=0, help="for the weights and the deals")
    add("--threads", type=int, default=1, help="PyTorch's threads")
    add("--out", default="runs/recurrent_ppo", help="a new folder")
    add("--resume", action="store_true", help="continue the run in --out, which had the same options")
    add("--num-envs", type=int, default=128, help="deals in an iteration")
    add("--num-minibatches", type=int, default=4, help="gradient steps in an iteration")
    add("--learning-rate", type=float, default=0.01, help="Muon's; it falls to 0 over the last 70%%")
    add("--gae-lambda", type=float, default=0.7, help="from one choice to the next; there is no discount")
    add("--clip-coef", type=float, default=0.2, help="how far a card's probability ratio may move from 1")
    add("--ent-coef", type=float, default=0.015, help="of the entropy bonus; it falls to a quarter")
    add("--belief-coef", type=float, default=1.0, help="of the loss for guessing who holds each card")
    add("--memory-coef", type=float, default=2.0, help="of the loss for recalling played cards and voids")
    args = parser.parse_args()
    for name, least in {"steps": 1, "seed": 0, "threads": 1, "num_envs": 1, "num_minibatches": 1}.items():
        if (value := getattr(args, name)) < least:
            parser.error(f"--{name.replace('_', '-')}: {value} is not a whole number of {least} or more")
    args.out = Path(os.path.expanduser(args.out))
    return args


class Networks(nn.Module):
    """The policy, and the parts that only training uses."""

    def __init__(self, rung: str) -> None:
        super().__init__()
        self.has_memory = rung == "recurrent"
        self.policy = Recurrent(width=64, context=64) if self.has_memory else Suits(width=64, context=64)
        self.policy.recall = RECALL[rung]
        self.critic = HandsCritic(seen_size=64)
        if self.has_memory:  # for each suit: its 13 cards, then whether each other seat has run out of it
            self.memory_head = nn.Linear(self.policy.options["memory"], 13 + 3)


def log_probabilities(logits: Tensor, masks: Tensor) -> Tensor:
    return torch.where(masks > 0, logits, -1e8).log_softmax(1)


@torch.no_grad()
def rollout(tables: whist_env.Tables, networks: Networks) -> dict[str, Tensor]:
    """Play a deal at each table. Every tensor is indexed by [trick, table, seat]."""
    size, rows, policy = len(tables), torch.arange(len(tables)), networks.policy
    batch = {}
    if networks.has_memory:
        memory = policy.initial_memory(4 * size).unflatten(0, (size, 4))  # one for each table and seat
    for step in range(4 * TRICKS):
        seen, seats = tables.observe(), torch.from_numpy(tables.turn)
        observations, masks = torch.from_numpy(seen["observation"]), torch.from_numpy(seen["action_mask"])
        features, _ = encode_inputs(observations)
        if networks.has_memory:
            memory[rows, seats] = remembered = policy.remember(features.suits, memory[rows, seats])
            logits, _ = policy.read(features, remembered)
        else:
            logits, _ = policy.read(features)
        logprobs = log_probabilities(logits, masks)
        cards = torch.multinomial(logprobs.exp(), 1)[:, 0]
        turn = {
            "steps": torch.full((size,), step),
            "observations": observations,
            "masks": masks,
            "cards": cards,
            "logprobs": logprobs[rows, cards],
            # Only the critic and the auxiliary losses read these two.
            "whole_deal": torch.from_numpy(tables.observe(recall="deal")["observation"]),
            "hands": torch.from_numpy(tables.hands()),
        }
        rewards, _ = tables.step(cards.numpy())
        turn["rewards"] = torch.from_numpy(rewards[:, 0] / 2)  # North-South's, so that a trick is worth 1
        for key, values in turn.items():
            if step == 0:
                batch[key] = values.new_empty(TRICKS, size, 4, *values.shape[1:])
            batch[key][step // 4, rows, seats] = values
    return batch


def gae(batch: dict[str, Tensor], chose: np.ndarray, values: np.ndarray, gae_lambda: float) -> Tensor:
    """Each choice's advantage. The game is zero-sum, so signs turn either side's view into North-South's."""
    _, table, seat = np.indices(chose.shape)
    step, signs = batch["steps"].numpy(), 1 - 2 * (seat[chose] % 2)
    rewards, baselines, is_choice, advantages = np.zeros((4, 4 * TRICKS, chose.shape[1]), np.float32)
    choices = step[chose], table[chose]  # from [trick, table, seat] to the order of play
    rewards[step, table] = batch["rewards"].numpy()
    baselines[choices] = signs * values
    is_choice[choices] = 1
    lambda_return = 0
    for t in reversed(range(4 * TRICKS)):
        lambda_return = lambda_return + rewards[t]
        advantages[t] = lambda_return - baselines[t]
        lambda_return = np.where(is_choice[t], baselines[t] + gae_lambda * advantages[t], lambda_return)
    return torch.from_numpy(signs * advantages[choices]).float()


def what_to_remember(whole_deal: Tensor) -> Tensor:
    """For each suit, which cards have been played and which other seats are out of it, float32[n, 4, 16]."""
    played = whole_deal[:, whist_env.OBSERVATION_SLICES["played"]].view(-1, 4, 4, 13).sum(1)
    voids = whole_deal[:, whist_env.OBSERVATION_SLICES["voids"]].view(-1, 4, 4)[:, 1:]
    return torch.cat([played, voids.transpose(1, 2)], 2)


def losses(networks: Networks, batch: dict[str, Tensor], args: argparse.Namespace) -> dict[str, Tensor]:
    """The parts of the loss for some whole deals. Only the turns that offered a choice count."""
    policy, parts = networks.policy, {}
    chose = batch["masks"].sum(3) > 1
    choices = {key: values[chose] for key, values in batch.items()}
    features, _ = encode_inputs(choices["observations"])
    if networks.has_memory:  # backpropagation through time, over all 13 turns of each seat
        memories = [policy.initial_memory(chose[0].numel())]
        for suits in encode_inputs(batch["observations"])[0].suits.chunk(TRICKS):
            memories.append(policy.remember(suits, memories[-1]))
        memory = torch.cat(memories[1:]).index_select(0, chose.flatten().nonzero()[:, 0])
        logits, hidden = policy.read(features, memory)
        targets = what_to_remember(choices["whole_deal"])
        parts["memory"] = binary_cross_entropy_with_logits(networks.memory_head(memory), targets)
    else:
        logits, hidden = policy.read(features)

    _, hands = encode_inputs(choices["whole_deal"], choices["hands"].flatten(1))
    values = networks.critic.read(features, hidden, hands)[:, 0] / 2  # in tricks, like the rewards
    advantages = gae(batch, chose.numpy(), values.detach().numpy(), args.gae_lambda)
    parts["value"] = (values - (values.detach() + advantages)).square().mean()

    advantages = advantages - advantages.mean()
    logprobs = log_probabilities(logits, choices["masks"])
    played_logprobs = logprobs.gather(1, choices["cards"][:, None])[:, 0]
    ratio = (played_logprobs - choices["logprobs"]).exp()
    clipped = ratio.clamp(1 - args.clip_coef, 1 + args.clip_coef)
    parts["policy"] = -torch.min(ratio * advantages, clipped * advantages).mean()
    parts["entropy"] = -(logprobs.exp() * logprobs).sum(1).mean()

    holders = choices["hands"][:, 1:].view(-1, 3, 4, 13).transpose(1, 2)  # [choice, suit, other seat, rank]
    beliefs = policy.belief_head(hidden).view(-1, 4, 3, 13).log_softmax(2)
    parts["belief"] = -(beliefs * holders).sum() / holders.sum()
    return parts


def update(networks: Networks, optimizers: dict, batch: dict, args: argparse.Namespace, left: float) -> dict:
    """One pass over the batch, with a fraction `left` of the run to go. Returns the last losses."""
    for name, optimizer in optimizers.items():
        for group in optimizer.param_groups:
            group["lr"] = args.learning_rate * min(left / 0.7, 1) * (CRITIC_RATE if name == "critic" else 1)
    weights = {"policy": 1, "value": 1, "belief": args.belief_coef, "memory": args.memory_coef}
    weights["entropy"] = -args.ent_coef * (0.25 + 0.75 * left)
    for tables in torch.arange(args.num_envs).chunk(args.num_minibatches):
        parts = losses(networks, {key: values[:, tables] for key, values in batch.items()}, args)
        networks.zero_grad()
        sum(weights[name] * part for name, part in parts.items()).backward()
        for optimizer in optimizers.values():
            optimizer.step()
    return {name: part.item() for name, part in parts.items()}


def training_state(networks: Networks, optimizers: dict) -> dict[str, Tensor]:
    """The weights and the optimiser's moments, by name. These are the live tensors, not copies."""
    names = {weight: name for name, weight in networks.named_parameters()}
    state = networks.state_dict() | {
        f"{names[weight]}.{key}": moment
        for optimizer in optimizers.values()
        for group in optimizer.param_groups
        for weight in group["params"]
        for key, moment in optimizer.state_of(weight, group).items()
    }
    return {name.replace("critic.critic.", "critic."): tensor for name, tensor in state.items()}  # as stored


def resume(args: argparse.Namespace, state: dict[str, Tensor], settings: dict) -> dict:
    """Fill `state` from the run's folder, and return how far the run had got."""
    try:
        with safetensors.safe_open(args.out / STATE_FILE, "pt") as file:
            saved = json.loads(file.metadata()["run"])
            for name, value in saved["settings"].items():
                if settings[name] != value:
                    sys.exit(f"error: the run in {args.out} had --{name.replace('_', '-')} {value}")
            for name, tensor in state.items():
                tensor.copy_(file.get_tensor(name))
    except (OSError, safetensors.SafetensorError) as error:
        sys.exit(f"error: cannot resume from {args.out / STATE_FILE}: {error}")
    return saved


def save_state(folder: Path, state: dict[str, Tensor], run: dict) -> None:
    """Write a draft and rename it, so that a run that is killed keeps its previous state."""
    draft = folder / f"{STATE_FILE}.partial"
    draft.write_bytes(safetensors.torch.save(state, {"run": json.dumps(run)}))
    draft.replace(folder / STATE_FILE)


def main() -> None:
    args = parse_args()
    try:
        tables = whist_env.Tables(args.num_envs, seed=args.seed, recall=RECALL[args.rung])
        args.out.mkdir(parents=True, exist_ok=True)
    except (OSError, whist_env.WhistError) as error:
        sys.exit(f"error: {error}")
    if any(args.out.iterdir()) and not args.resume:
        sys.exit(f"error: {args.out} is not empty: choose another folder with --out, or pass --resume")
    torch.set_flush_denormal(True)  # a sharp policy's tiny gradients slow Intel CPUs severalfold
    torch.set_num_threads(args.threads)
    torch.manual_seed(args.seed)

    networks = Networks(args.rung)
    optimizers = {name: Muon(part) for name, part in networks.named_children()}
    settings = {name: value for name, value in vars(args).items() if name not in ("out", "resume", "threads")}
    run = {"settings": settings, "iterations": 0, "cpu_seconds": 0.0}
    if args.resume:
        run = resume(args, training_state(networks, optimizers), settings)
    num_iterations = -(-args.steps // (4 * TRICKS * args.num_envs))
    began = time.process_time() - run["cpu_seconds"]
    tables.skip_to(run["iterations"])
    tables.reset()

    for iteration in range(run["iterations"], num_iterations):
        torch.manual_seed(args.seed * 1_000_003 + iteration)  # so that a resumed run repeats an unbroken one
        parts = update(networks, optimizers, rollout(tables, networks), args, 1 - iteration / num_iterations)
        run |= {"iterations": iteration + 1, "cpu_seconds": time.process_time() - began}
        if run["iterations"] % SAVE_EVERY == 0 or run["iterations"] == num_iterations:
            save_state(args.out, training_state(networks, optimizers), run)
            report = ", ".join(f"{name} {value:.3f}" for name, value in parts.items())
            deals = run["iterations"] * args.num_envs
            print(f"{deals:,} deals, {run['cpu_seconds']:.0f} CPU-seconds: {report}", flush=True)

    save_network(networks.policy, args.out, rules={"recall": RECALL[args.rung]}, overwrite=True)
    print("Measure it with:")
    for opponent in ("heuristic", "random"):
        print(f'whist eval "{args.out.as_posix()}" {opponent}')


if __name__ == "__main__":
    main()
