"""Train a language model to choose cards, with TRL's stock GRPOTrainer.

Each example is one turn from a played deal. A reply earns the tricks that its card is worth on average, over
deals that fit what the player has seen. So every reply is judged at once, and by more than one deal's luck.
"""

import argparse
import json
import os
from typing import Any

import numpy as np
import scipy.stats
from recipe_tools import needs, start

import whist_env
from whist_env.planning import card_values
from whist_env.text import card_text, parse_reply, prompt

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # TRL would report each run to Hugging Face
with needs("trl"):
    import torch
    from datasets import Dataset
    from transformers import AutoModelForCausalLM, AutoTokenizer
    from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

PLAYER = "heuristic-v1"  # plays up to each position, and plays out the deals that give a card its value
PENALTY = 1.0  # an unusable reply earns this many tricks less than the worst card
BATCH = 8  # replies in an update
GROUP = 4  # replies to one prompt, which GRPO compares with each other


def positions(count: int, ranks: int, seed: int) -> Dataset:
    """Distinct turns at which the choice matters, each from a deal of its own, with every card's value."""
    rng = np.random.default_rng(seed)
    tables = whist_env.Tables(10 * count, seed=seed, ranks=ranks, autoreset=False)
    player = whist_env.load_agent(PLAYER)
    stops = rng.integers(4 * (ranks - 1), size=len(tables))  # the last trick has no choice in it
    for ply in range(stops.max()):
        rows = stops > ply
        tables.step(player.act(tables.observe(rows=rows)), rows=rows)

    observations = tables.observe()["observation"]
    values = card_values(observations, PLAYER, worlds=128, seed=seed)  # NaN for an illegal card
    matters = np.nanmax(values, axis=1) - np.nanmin(values, axis=1) > 0.05
    by_prompt = dict(zip(map(prompt, observations[matters]), values[matters].tolist(), strict=True))
    if len(by_prompt) < count:
        raise SystemExit(f"error: found only {len(by_prompt)} of {count} positions: choose more --ranks")
    examples = [
        {"prompt": [{"role": "user", "content": text}], "values": row} for text, row in by_prompt.items()
    ]
    return Dataset.from_list(examples[:count])


def reply_values(tokenizer: Any, replies: list[list[int]], values: Any) -> np.ndarray:
    """The value of the card in each reply, given as tokens. It is NaN if the reply is unusable."""
    found = []
    for tokens, row in zip(replies, values, strict=True):
        text = tokenizer.decode(tokens, skip_special_tokens=True)
        card = parse_reply(text, cut_off=tokens[-1] not in (tokenizer.eos_token_id, tokenizer.pad_token_id))
        found.append(np.nan if card is None else row[card])
    return np.array(found)


def with_random_reply(example: dict[str, Any], index: int) -> dict[str, Any]:
    """A well-formed reply with a random legal card, which teaches the format and nothing about good play."""
    card = np.random.default_rng(index).choice(np.flatnonzero(~np.isnan(example["values"])))
    return {"completion": [{"role": "assistant", "content": f"Card: {card_text(card)}"}]}


def measure(model: Any, tokenizer: Any, test: Dataset, max_tokens: int) -> dict[str, list[float]]:
    """Judge the model's most likely reply. An unusable one counts as a random legal card, as in a match."""
    replies = []
    model.eval()
    for batch in test.iter(BATCH):
        inputs = tokenizer.apply_chat_template(
            batch["prompt"], add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(model.device)
        with torch.autocast(model.device.type, torch.bfloat16):
            tokens = model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False, use_cache=True)
        replies += tokens[:, inputs["input_ids"].shape[1] :].tolist()

    values = np.array(test["values"])
    chosen = reply_values(tokenizer, replies, values)
    unusable = np.isnan(chosen)
    random_card = np.nanmean(values, axis=1)
    played = np.where(unusable, random_card, chosen)
    share = scipy.stats.binomtest(int(unusable.sum()), len(test))
    return {
        "unusable": [share.statistic, *share.proportion_ci()],
        "regret": mean_and_interval(np.nanmax(values, axis=1) - played),
        "regret_of_random": mean_and_interval(np.nanmax(values, axis=1) - random_card),
        "gain_over_random": mean_and_interval(played - random_card),
    }


def mean_and_interval(samples: np.ndarray) -> list[float]:
    """The mean, and the two ends of its 95% interval."""
    margin = scipy.stats.t.ppf(0.975, len(samples) - 1) * scipy.stats.sem(samples)
    return [samples.mean(), samples.mean() - margin, samples.mean() + margin]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name or a folder")
    parser.add_argument("--ranks", type=int, choices=range(3, 14), default=4, help="cards in each hand")
    parser.add_argument("--warm-start", type=int, default=48, help="examples of the reply's format, or 0")
    parser.add_argument("--steps", type=int, default=16, help=f"GRPO updates, of {BATCH} replies each")
    parser.add_argument("--test", type=int, default=96, help="unseen positions to measure on")
    parser.add_argument("--max-tokens", type=int, default=8, help="the longest reply")
    parser.add_argument("--seed", type=int, default=0, help="for the deals and the replies")
    parser.add_argument("--threads", type=int, default=1, help="PyTorch's threads")
    parser.add_argument("--out", default="runs/trl_grpo", help="a new folder")
    options = parser.parse_args()
    if options.test < 2 or options.warm_start < 0 or min(options.steps, options.max_tokens) < 1:
        parser.error("the least values are --test 2, --steps 1, --max-tokens 1 and --warm-start 0")
    options = start(parser)

    prompts = options.steps * BATCH // GROUP
    data = positions(options.test + options.warm_start + prompts, options.ranks, options.seed)
    test = data.take(options.test)
    warm_start = data.skip(options.test).take(options.warm_start)
    train = data.skip(options.test + options.warm_start)

    on_cpu = not torch.cuda.is_available()
    tokenizer = AutoTokenizer.from_pretrained(options.model, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)  # small updates need it
    model.to("cpu" if on_cpu else "cuda")
    results = {}

    def report(stage: str) -> None:
        results[stage] = measure(model, tokenizer, test, options.max_tokens)
        (options.out / "results.json").write_text(json.dumps(results, indent=2))
        for name, (mean, low, high) in results[stage].items():
            print(f"{stage}: {name} {mean:.3f} (95% interval {low:.3f} to {high:.3f})", flush=True)

    def tricks(completion_ids: list[list[int]], values: list[list[float]], **_: Any) -> list[float]:
        chosen = reply_values(tokenizer, completion_ids, values)
        return np.where(np.isnan(chosen), np.nanmin(values, axis=1) - PENALTY, chosen).tolist()

    shared = {
        "output_dir": str(options.out),
        "seed": options.seed,
        "use_cpu": on_cpu,
        "num_train_epochs": 1,
        "activation_checkpointing": False,  # it saves memory that a small model does not need
        "save_strategy": "no",
        "logging_steps": 4,
    }
    report("before")
    if options.warm_start:
        examples = warm_start.map(with_random_reply, with_indices=True)
        config = SFTConfig(per_device_train_batch_size=2, learning_rate=1e-4, max_length=None, **shared)
        SFTTrainer(model, config, train_dataset=examples, processing_class=tokenizer).train()
        report("after the warm start")

    config = GRPOConfig(
        per_device_train_batch_size=BATCH,
        num_generations=GROUP,
        max_completion_length=options.max_tokens,
        learning_rate=2e-5,
        scale_rewards="none",  # rewards are in tricks, so a larger mistake should count for more
        **shared,
    )
    trainer = GRPOTrainer(model, tricks, config, train_dataset=train, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()
    report("after GRPO")


if __name__ == "__main__":
    main()
