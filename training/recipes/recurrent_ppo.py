"""Self-play PPO for a recurrent policy that sees only the last trick, in one file. Copy it and change it.

Every seat plays once in each trick, so a deal is four sequences of 13 turns and needs no padding. The critic
sees all four hands. `--rung` trains the two baselines without memory in the same way: see docs/memory.md.
"""

import argparse
import json
import shlex
import sys
import time

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

import whist_env
from whist_env._support.files import user_path, write_whole
from whist_env.engine.legal import legal_masks, recalled
from whist_env.engine.record import TABLE
from whist_env.networks import Muon, Recurrent, Suits
from whist_env.networks.checkpoint import write_checkpoint
from whist_env.networks.features import Features
from whist_env.networks.kernels import encode_view_hands, encode_views
from whist_env.networks.metadata import WEIGHTS, Progress, Shape
from whist_env.networks.saving import checkpoint_of
from whist_env.networks.suits import Critic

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
    add("--out", type=user_path, default="runs/recurrent_ppo", help="a new folder")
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
    return args


class Networks(nn.Module):
    """The policy, and the parts that only training uses."""

    def __init__(self, rung: str) -> None:
        super().__init__()
        self.has_memory = rung == "recurrent"
        self.policy = Recurrent(width=64, context=64) if self.has_memory else Suits(width=64, context=64)
        self.policy.recall = RECALL[rung]
        self.critic = Critic(Shape(width=48, context=64, blocks=1), seen_size=64)
        if self.has_memory:  # for each suit: its 13 cards, then whether each other seat has run out of it
            self.memory_head = nn.Linear(self.policy.options["memory"], 13 + 3)

    def features(self, views: np.ndarray) -> Features:
        """What the policy is shown. The engine's views cover the whole deal, so they are cut first."""
        return Features(*map(torch.from_numpy, encode_views(recalled(views, self.policy.recall))))


def log_probabilities(logits: Tensor, views: np.ndarray) -> Tensor:
    return torch.where(torch.from_numpy(legal_masks(views)) > 0, logits, -1e8).log_softmax(1)


def bits(sets: np.ndarray, size: int) -> Tensor:
    """The engine's sets of cards or suits, int[...], as zeros and ones, float32[..., size]."""
    return torch.from_numpy(sets[..., None] >> np.arange(size) & 1).float()


@torch.no_grad()
def rollout(tables: whist_env.Tables, networks: Networks) -> dict[str, np.ndarray]:
    """Play a deal at each table. Every array is indexed by [trick, table, seat]."""
    size, rows, policy = len(tables), np.arange(len(tables)), networks.policy
    kinds = {"views": TABLE, "hands": "4i8", "cards": "i8", "logprobs": "f4", "rewards": "f4"}
    batch = {key: np.zeros((TRICKS, size, 4), kind) for key, kind in kinds.items()}
    if networks.has_memory:
        memory = policy.initial_memory(4 * size).unflatten(0, (size, 4))  # one for each table and seat
    for step in range(4 * TRICKS):
        views, seats = tables.views(), tables.turn
        features = networks.features(views)
        if networks.has_memory:
            memory[rows, seats] = remembered = policy.remember(features.suits, memory[rows, seats])
            logits, _ = policy.read(features, remembered)
        else:
            logits, _ = policy.read(features)
        logprobs = log_probabilities(logits, views)
        cards = torch.multinomial(logprobs.exp(), 1)[:, 0].numpy()
        hands = tables.records["hands"][rows[:, None], (seats[:, None] + np.arange(4)) % 4]
        rewards = tables.step(cards)[0][:, 0] / 2  # North-South's, so that a trick is worth 1
        for key, values in zip(
            kinds, (views, hands, cards, logprobs.numpy()[rows, cards], rewards), strict=True
        ):
            batch[key][step // 4, rows, seats] = values
    return batch


def gae(batch: dict[str, np.ndarray], chose: np.ndarray, values: np.ndarray, gae_lambda: float) -> Tensor:
    """Each choice's advantage. The game is zero-sum, so signs turn either side's view into North-South's."""
    _, table, seat = np.indices(chose.shape)
    step, signs = batch["views"]["ply"], 1 - 2 * (seat[chose] % 2)
    rewards, baselines, is_choice, advantages = np.zeros((4, 4 * TRICKS, chose.shape[1]), np.float32)
    choices = step[chose], table[chose]  # from [trick, table, seat] to the order of play
    rewards[step, table], baselines[choices], is_choice[choices] = batch["rewards"], signs * values, 1
    lambda_return = 0
    for t in reversed(range(4 * TRICKS)):
        lambda_return = lambda_return + rewards[t]
        advantages[t] = lambda_return - baselines[t]
        lambda_return = np.where(is_choice[t], baselines[t] + gae_lambda * advantages[t], lambda_return)
    return torch.from_numpy(signs * advantages[choices]).float()


def losses(networks: Networks, batch: dict[str, np.ndarray], args: argparse.Namespace) -> dict[str, Tensor]:
    """The parts of the loss for some whole deals. Only the turns that offered a choice count."""
    policy, all_views, parts = networks.policy, batch["views"].ravel(), {}
    chose = (legal_masks(all_views).sum(1) > 1).reshape(batch["views"].shape)
    views, hands = batch["views"][chose], batch["hands"][chose]
    features = networks.features(views)
    if networks.has_memory:  # backpropagation through time, over all 13 turns of each seat
        memories = [policy.initial_memory(len(all_views) // TRICKS)]
        for suits in networks.features(all_views).suits.chunk(TRICKS):
            memories.append(policy.remember(suits, memories[-1]))
        memory = torch.cat(memories[1:]).index_select(0, torch.from_numpy(np.flatnonzero(chose)))
        logits, hidden = policy.read(features, memory)
        played = bits(views["played"].sum(1), 52).view(-1, 4, 13)
        voids = bits(views["voids"][:, 1:], 4).transpose(1, 2)
        targets = torch.cat([played, voids], 2)
        parts["memory"] = binary_cross_entropy_with_logits(networks.memory_head(memory), targets)
    else:
        logits, hidden = policy.read(features)

    all_hands = torch.from_numpy(encode_view_hands(views, hands))
    values, _ = networks.critic(features, hidden, all_hands, torch.zeros(len(views), 3))
    advantages = gae(batch, chose, values.detach().numpy(), args.gae_lambda)
    parts["value"] = (values - (values.detach() + advantages)).square().mean()

    advantages = advantages - advantages.mean()
    logprobs = log_probabilities(logits, views)
    played_logprobs = logprobs.gather(1, torch.from_numpy(batch["cards"][chose])[:, None])[:, 0]
    ratio = (played_logprobs - torch.from_numpy(batch["logprobs"][chose])).exp()
    clipped = ratio.clamp(1 - args.clip_coef, 1 + args.clip_coef)
    parts["policy"] = -torch.min(ratio * advantages, clipped * advantages).mean()
    parts["entropy"] = -(logprobs.exp() * logprobs).sum(1).mean()

    holders = bits(hands[:, 1:], 52).view(-1, 3, 4, 13).transpose(1, 2)  # [choice, suit, other seat, rank]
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
        parts = losses(networks, {key: values[:, tables.numpy()] for key, values in batch.items()}, args)
        networks.zero_grad()
        sum(weights[name] * part for name, part in parts.items()).backward()
        for optimizer in optimizers.values():
            optimizer.step()
    return {name: part.item() for name, part in parts.items()}


def training_state(networks: Networks, optimizers: dict) -> dict[str, Tensor]:
    """The weights and the optimiser's moments, by name. These are the live tensors, not copies."""
    names = {weight: name for name, weight in networks.named_parameters()}
    return networks.state_dict() | {
        f"{names[weight]}.{key}": moment
        for optimizer in optimizers.values()
        for group in optimizer.param_groups
        for weight in group["params"]
        for key, moment in optimizer.state_of(weight, group).items()
    }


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


def save_agent(policy: nn.Module, args: argparse.Namespace, run: dict) -> None:
    """Do what `save_network` does, and record the run's options and cost too."""
    checkpoint = checkpoint_of(policy, rules={"recall": policy.recall})
    deals = run["iterations"] * args.num_envs
    facts = {
        "seed": args.seed,
        "config": checkpoint.metadata.config | {"recurrent_ppo": run["settings"]},
        "progress": Progress(iterations=run["iterations"], deals=deals, cpu_seconds=run["cpu_seconds"]),
    }
    write_checkpoint(args.out, checkpoint.metadata.model_copy(update=facts), {WEIGHTS: checkpoint.arrays})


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
            state = safetensors.torch.save(training_state(networks, optimizers), {"run": json.dumps(run)})
            write_whole(args.out / STATE_FILE, state)
            report = ", ".join(f"{name} {value:.3f}" for name, value in parts.items())
            deals = run["iterations"] * args.num_envs
            print(f"{deals:,} deals, {run['cpu_seconds']:.0f} CPU-seconds: {report}", flush=True)

    save_agent(networks.policy, args, run)
    print("Measure it with:")
    for opponent in ("heuristic", "random"):
        print(shlex.join(["whist", "eval", str(args.out), opponent]))


if __name__ == "__main__":
    main()
