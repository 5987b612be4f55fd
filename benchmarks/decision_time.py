"""The time that `champion` takes over a card, as a share of `pimc:20`'s. It needs the `solver` extra.

python benchmarks/decision_time.py
"""

from whist_env.agents.player import Player
from whist_env.evaluation.scorecard.ladder import measure_decision_time
from whist_env.evaluation.scorecard.model import BATCH

ROUNDS = 3

if __name__ == "__main__":
    for _ in range(ROUNDS):
        champion, pimc = (measure_decision_time(Player.of(name), BATCH) for name in ("champion", "pimc:20"))
        print(f"pimc:20 {pimc.single * 1e3:.0f} ms", end="")
        for label, seconds in (("alone", champion.single), ("batched", champion.batched)):
            if seconds:
                print(f"; champion {label} {seconds * 1e6:.0f} us, 1/{pimc.single / seconds:.0f}", end="")
        print()
