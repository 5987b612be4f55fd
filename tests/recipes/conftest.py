import numpy as np
import pytest

import whist_env


@pytest.fixture(scope="session")
def positions():
    """104 tables, two at each ply of a deal, with and without a trump."""
    tables = whist_env.Tables(104, seed=0, trump=["turn_up", "NT"])
    tables.reset(rows=np.arange(0, 104, 2))
    agent = whist_env.load_agent("random")
    for ply in range(1, 52):
        rows = np.arange(2 * ply, 104)
        tables.step(agent.act(tables.observe(rows=rows)), rows=rows)
    return tables
