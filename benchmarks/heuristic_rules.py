"""What each rule of `heuristic` is worth: the edge of the whole book over the book without that rule.

python benchmarks/heuristic_rules.py [--deals 30000]
"""

import argparse
import time

import numpy as np

from whist_env import Tables, load_agent
from whist_env.agents.base import ViewAgent
from whist_env.agents.heuristic import FOLLOWING, ON_LEAD, RULES, VOID, choose_cards


def edge(without: int, deals: int, trump: str) -> str:
    """The edge with its 95% interval, over duplicate deals."""
    tricks = np.zeros(deals)
    for side in range(2):
        tables = Tables(deals, seed=0, autoreset=False, trump=trump)
        for _ in range(52):
            views, ours = tables.views(), tables.turn % 2 == side
            tables.step(np.where(ours, choose_cards(views, 0), choose_cards(views, without)))
        tricks += tables.tricks[:, side] / 2
    return f"{tricks.mean() - 6.5:+.3f} ± {1.96 * tricks.std() / deals**0.5:.3f}"


def nanoseconds_a_card(name: str) -> float:
    agent, tables, seconds = load_agent(name), Tables(4096, seed=0), 0.0
    assert isinstance(agent, ViewAgent)
    agent.choose(tables.views())
    for _ in range(520):
        views, start = tables.views(), time.process_time()
        cards = agent.choose(views)
        seconds += time.process_time() - start
        tables.step(cards)
    return seconds / 520 / len(tables) * 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=30_000)
    deals = parser.parse_args().deals
    for name in ("heuristic", "random"):
        print(f"{name}: {nanoseconds_a_card(name):.0f} ns a card")
    print("\n| rule | with a turn-up | at no-trump |\n|---|---|---|")
    for rule in (*ON_LEAD[:-1], *FOLLOWING[:-1], *VOID[:-1]):
        edges = (edge(1 << RULES.index(rule), deals, trump) for trump in ("turn_up", "NT"))
        print(f"| `{rule.__name__}` | {' | '.join(edges)} |", flush=True)


if __name__ == "__main__":
    main()
