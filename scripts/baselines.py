"""Remake the baselines of docs/results.md: self-play PPO with a seeing and a blind critic, five seeds each.

python scripts/baselines.py    # the runs go to runs/baselines, and are resumed
"""

import sys
from pathlib import Path

import whist_env
from whist_env.cli.reports import print_report
from whist_env.evaluation import run_comparison
from whist_env.evaluation.charts import comparison_figure
from whist_env.evaluation.report.plots import save_figure
from whist_env.networks.checkpoint import Shape
from whist_training.config import PPO, Config, Network, Optimiser, Reports

DOCS, RUNS = Path(__file__).parents[1] / "docs", Path("runs/baselines")
CRITICS = {"seeing": "ppo.blind_critic=false", "blind": "ppo.blind_critic=true"}
SEEDS = range(1, 6)
# Not `quick`, so that a better recipe there leaves the baselines as they are.
CONFIG = Config(
    deals=25_600,
    processes=1,
    threads=1,
    network=Network(width=64, context=128, blocks=2),
    critic=Shape(width=64, context=128, blocks=1),
    ppo=PPO(batch_deals=128, minibatch_deals=32, sure_share=1),
    optimiser=Optimiser(muon_rate=0.01),
    reports=Reports(matches=10, match_deals=400, final_deals=400),
)


def main() -> None:
    for seed in SEEDS:
        for critic, setting in CRITICS.items():
            folder, settings = RUNS / f"{critic}-{seed}", [setting, f"seed={seed}"]
            if not whist_env.train(CONFIG, folder, settings=settings, resume="auto").finished:
                sys.exit("stopped: run the command again to carry on")
    comparison = run_comparison(
        {f"{critic} critic": f"{RUNS}/{critic}-*" for critic in CRITICS}, progress=True
    )
    print_report(comparison.report())
    (DOCS / "data" / "baselines.json").write_text(comparison.to_json() + "\n")
    save_figure(comparison_figure(comparison), DOCS / "images" / "baselines.svg")


if __name__ == "__main__":
    main()
