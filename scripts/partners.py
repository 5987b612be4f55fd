"""Remake what was trained for the suite whist-partners-v1. The runs go to runs/partners, and are resumed.

python scripts/partners.py networks     # the network partners; scripts/ship.py RUN partners/NAME ships one
python scripts/partners.py responses    # tunes a response to each partner, and rewrites responses.json
"""

import sys
from pathlib import Path
from typing import Any

import whist_env
from whist_env.agents.partners import PARTNERS, SUITE
from whist_env.agents.player import Player
from whist_env.evaluation.intervals import mean_of
from whist_env.evaluation.result import EDGE_BOUNDS
from whist_env.evaluation.runner import Runner
from whist_env.evaluation.scorecard.matches import Matches
from whist_env.evaluation.scorecard.model import ANCHOR
from whist_env.evaluation.scorecard.teamwork import RESPONSES_FILE, Response, Responses, edges_beside
from whist_env.networks.checkpoint import Shape
from whist_training.config import PPO, Config, Network, Optimiser, Reports

RUNS = Path("runs/partners")
# Not `quick` and `tune`, so that a better recipe there changes nothing here.
SELF_PLAY = Config(
    deals=1,
    critic=Shape(width=64, context=128, blocks=1),
    ppo=PPO(batch_deals=128, minibatch_deals=32, sure_share=1),
    optimiser=Optimiser(muon_rate=0.01),
    reports=Reports(matches=4, final_deals=1000),
)
TUNING = Config(
    deals=1,
    network=Network(width=96, context=160, blocks=3),
    critic=Shape(width=64, context=96, blocks=2),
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
INIT, SHARED_DEALS, OWN_DEALS, MATCH_DEALS = "champion-v2", 48_000, 48_000, 20_000


def train(name: str, settings: list[str], init: str | None = None) -> float:
    """Returns the run's CPU-minutes."""
    config, settings = TUNING if init else SELF_PLAY, [*settings, "processes=1", "threads=1"]
    outcome = whist_env.train(config, RUNS / name, settings=settings, init=init, resume="auto")
    if not outcome.finished:
        sys.exit("stopped: run the command again to carry on")
    return round(outcome.metadata.progress.cpu_seconds / 60, 2)


def networks() -> None:
    for name, settings in NETWORKS.items():
        train(name, settings)


def tune(name: str, init: str, partners: list[str], deals: int, seed: int) -> float:
    seating = [f"seating.partners={','.join(partners)}", f"seating.opponents={ANCHOR}"]
    return train(name, [*seating, f"deals={deals}", f"seed={seed}"], init)


def responses() -> None:
    """One run beside all the partners fits the critic, so that each response can start learning at once."""
    shared = tune("shared", INIT, list(PARTNERS), SHARED_DEALS, 400)
    found = {}
    for seed, name in enumerate(PARTNERS, 401):
        cost = tune(f"response-to-{name}", str(RUNS / "shared"), [name], OWN_DEALS, seed)
        found[name] = measure(Player.of(RUNS / f"response-to-{name}"), Player.of(name), cost)
        print(name, found[name], flush=True)
    stored = Responses(
        suite=SUITE,
        init=INIT,
        shared_training_deals=SHARED_DEALS,
        shared_cpu_minutes=shared,
        training_deals=OWN_DEALS,
        match_deals=MATCH_DEALS,
        responses=found,
    )
    RESPONSES_FILE.write_text(stored.model_dump_json(indent=1) + "\n")


def measure(response: Player, partner: Player, cpu_minutes: float) -> Response:
    with Runner(1) as runner:
        matches = Matches(runner, MATCH_DEALS)
        tuned, anchored, untuned = (
            edges_beside(player, partner, MATCH_DEALS, matches)
            for player in (response, matches.anchor, Player.of(INIT))
        )
    figures: dict[str, Any] = {}
    for name, samples in {"edge": tuned, "gain": tuned - anchored, "gain_over_init": tuned - untuned}.items():
        value, interval = mean_of(samples, 0.5, EDGE_BOUNDS)
        figures |= {name: round(value, 4), f"{name}_ci95": [round(end, 4) for end in interval]}
    return Response(cpu_minutes=cpu_minutes, **figures)


if __name__ == "__main__":
    steps = {"networks": networks, "responses": responses}
    if len(sys.argv) != 2 or sys.argv[1] not in steps:
        sys.exit(__doc__)
    steps[sys.argv[1]]()
