"""Train again the networks of the suite whist-partners-v1. Run it again to resume.

python scripts/partners.py networks     # the network partners; scripts/ship.py RUN partners/NAME ships one
python scripts/partners.py responses    # tunes a network to each partner, which sets the teamwork scale
python scripts/partners.py responses --deals 8 --only partner-shy-v1 --runs trial     # a quick trial

`responses` writes responses.json beside the runs. Copy it to checkpoints/partners to change the scale.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import whist_env
from whist_env.agents.partners import PARTNERS, SUITE
from whist_env.evaluation.entrants import ANCHOR
from whist_env.evaluation.intervals import EDGE_BOUNDS, ONE_TRICK, mean_of
from whist_env.evaluation.scorecard.deal_set import benchmark_deal
from whist_env.evaluation.scorecard.teamwork import RESPONSES_FILE
from whist_training.config import PPO, Config, Critic, Network, Optimiser, Reports

# Not `quick` and `tune`, so that a better recipe there changes nothing here.
SELF_PLAY = Config(
    deals=1,
    critic=Critic(width=64, context=128, blocks=1),
    ppo=PPO(batch_deals=128, minibatch_deals=32, sure_share=1),
    optimiser=Optimiser(muon_rate=0.01),
    reports=Reports(matches=4, final_deals=1000),
)
TUNING = Config(
    deals=1,
    network=Network(width=96, context=160, blocks=3),
    critic=Critic(width=64, context=96, blocks=2),
    ppo=PPO(
        batch_deals=384,
        minibatch_deals=96,
        sure_share=0.1,
        gae_lambda=0.75,
        shared_trunk=False,
        entropy=0.005,
        final_entropy=0.003,
    ),
    optimiser=Optimiser(muon_rate=0.001, adam_rate=0.0005),
    reports=Reports(matches=0, final_deals=200),
)
NETWORKS = {
    "partner-suits-a-v1": ["seed=101", "deals=40000"],
    "partner-suits-b-v1": [
        "seed=202",
        "deals=30000",
        "network.width=48",
        "network.context=96",
        "network.blocks=3",
    ],
    "partner-transformer-v1": [
        "seed=303",
        "deals=12000",
        "network.architecture=transformer",
        "network.width=32",
        "network.context=64",
        "ppo.batch_deals=64",
        "ppo.minibatch_deals=16",
    ],
}
INIT, TUNING_DEALS, MATCH_DEALS = "champion-v2", 48_000, 20_000


def train(folder: Path, settings: list[str], init: str | None = None) -> float:
    """Returns the run's CPU-minutes."""
    config, settings = TUNING if init else SELF_PLAY, [*settings, "processes=1", "threads=1"]
    outcome = whist_env.train(config, folder, settings=settings, init=init, resume="auto")
    if not outcome.finished:
        sys.exit("stopped: run the command again to carry on")
    return round(outcome.metadata.progress.cpu_seconds / 60, 2)


def networks(runs: Path, names: list[str], deals: int | None) -> None:
    for name, settings in NETWORKS.items():
        if name in names:
            train(runs / name, settings + shortened(deals))


def shortened(deals: int | None) -> list[str]:
    return [f"deals={deals}", "reports.matches=0", "reports.final_deals=2"] if deals else []


def responses(runs: Path, names: list[str], deals: int | None) -> None:
    """One run beside all the partners fits the critic, so that each response can start learning at once."""

    def tune(folder: Path, init: str, partners: list[str], seed: int) -> float:
        seating = [f"seating.partners={','.join(partners)}", f"seating.opponents={ANCHOR}"]
        return train(folder, [*seating, f"deals={TUNING_DEALS}", f"seed={seed}", *shortened(deals)], init)

    shared, found = tune(runs / "shared", INIT, names, 400), {}
    for name in names:
        folder = runs / f"response-to-{name}"
        cost = tune(folder, str(runs / "shared"), [name], 401 + PARTNERS.index(name))
        found[name] = measure(folder, name, cost, deals or MATCH_DEALS)
        print(name, found[name], flush=True)
    stored = {
        "suite": SUITE,
        "init": INIT,
        "shared_training_deals": deals or TUNING_DEALS,
        "shared_cpu_minutes": shared,
        "training_deals": deals or TUNING_DEALS,
        "match_deals": deals or MATCH_DEALS,
        "responses": found,
    }
    (runs / RESPONSES_FILE.name).write_text(json.dumps(stored, indent=1) + "\n")


def measure(response: Path, partner: str, cpu_minutes: float, deals: int) -> dict[str, Any]:
    standard = [benchmark_deal(number) for number in range(deals)]
    tuned, anchored, untuned = (
        whist_env.play_match((player, partner), ANCHOR, standard).edges for player in (response, ANCHOR, INIT)
    )
    figures: dict[str, Any] = {"cpu_minutes": cpu_minutes}
    for name, samples in {"edge": tuned, "gain": tuned - anchored, "gain_over_init": tuned - untuned}.items():
        value, interval = mean_of(samples, ONE_TRICK, EDGE_BOUNDS)
        figures |= {name: round(value, 4), f"{name}_ci95": [round(end, 4) for end in interval]}
    return figures


if __name__ == "__main__":
    steps = {"networks": networks, "responses": responses}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=steps)
    parser.add_argument("--runs", type=Path, default=Path("runs/partners"), help="the folder for the runs")
    parser.add_argument("--only", nargs="+", choices=PARTNERS, default=list(PARTNERS), metavar="PARTNER")
    parser.add_argument("--deals", type=int, help="the length of every run and match, for a trial")
    arguments = parser.parse_args()
    steps[arguments.step](arguments.runs, arguments.only, arguments.deals)
