"""The CPU time of `whist explain heuristic --reference champion`, start-up included.

python benchmarks/explain_speed.py [--deals 2000]
"""

import argparse
import time

from whist_env.cli.output import print_report
from whist_env.evaluation import run_explanation

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--deals", type=int, default=2000)
    explanation = run_explanation("heuristic", "champion", parser.parse_args().deals, workers=1)
    print_report(explanation.report())
    print(f"{time.process_time():.1f} CPU-seconds for {explanation.deals:,} deals")
