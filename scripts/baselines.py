"""Train self-play PPO with a critic that sees all hands and with one that does not, for docs/results.md.

python scripts/baselines.py                                     # run it again to resume
python scripts/baselines.py --deals 8 --seeds 1 --runs trial    # a quick trial

It writes baselines.json and baselines.svg beside the runs. docs/data has a copy of the first.
"""

import argparse
import sys
from pathlib import Path

import whist_env
from whist_env.cli.output import print_report
from whist_env.evaluation import run_comparison
from whist_env.evaluation.charts import comparison_figure, save_figure
from whist_training.config import PPO, Config, Critic, Network, Optimiser, Reports

CRITICS = {"seeing": "ppo.blind_critic=false", "blind": "ppo.blind_critic=true"}
# Not `quick`, so that a better recipe there leaves the baselines as they are.
CONFIG = Config(
    deals=25_600,
    processes=1,
    threads=1,
    network=Network(width=64, context=128, blocks=2),
    critic=Critic(width=64, context=128, blocks=1),
    ppo=PPO(batch_deals=128, minibatch_deals=32, sure_share=1),
    optimiser=Optimiser(muon_rate=0.01),
    reports=Reports(matches=10, match_deals=400, final_deals=400),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=Path, default=Path("runs/baselines"), help="the folder for the runs")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--deals", type=int, help="the length of every run and match, for a trial")
    arguments = parser.parse_args()
    runs, deals, seeds = arguments.runs, arguments.deals, range(1, arguments.seeds + 1)
    shortened = [f"deals={deals}", "reports.matches=0", "reports.final_deals=2"] if deals else []
    for seed in seeds:
        for critic, setting in CRITICS.items():
            folder, settings = runs / f"{critic}-{seed}", [setting, f"seed={seed}", *shortened]
            if not whist_env.train(CONFIG, folder, settings=settings, resume="auto").finished:
                sys.exit("stopped: run the command again to carry on")
    groups = {f"{critic} critic": [runs / f"{critic}-{seed}" for seed in seeds] for critic in CRITICS}
    comparison = run_comparison(groups, deals=deals or 4000, progress=True)
    print_report(comparison.report())
    (runs / "baselines.json").write_text(comparison.to_json(indent=1) + "\n")
    save_figure(comparison_figure(comparison), runs / "baselines.svg")


if __name__ == "__main__":
    main()
