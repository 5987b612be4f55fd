"""Version 0's deals, observations and rewards, which must never change.

`python tests/aec/test_playthroughs.py` writes the files that do not exist yet.
"""

import hashlib
from pathlib import Path

import numpy as np
import pytest

import whist_env

FOLDER = Path(__file__).parents[1] / "fixtures" / "playthroughs-v0"
GAMES = {
    "deal": {},
    "game": {"episode": "game", "reward": "points", "honours": True},
    "rubber": {"episode": "rubber", "reward": "win", "points_to_win": 2, "trump": ["H", "NT"]},
}


def playthrough(options):
    """A line for each trick: its cards, North's reward, and a digest of all that was observed."""
    env, lines = whist_env.env(render_mode="ansi", **options), []
    env.reset(seed=2026)
    while not env.terminations["player_0"]:
        if not env.tables.plays(0):
            lines.append(env.render())
        cards, digest = [], hashlib.sha256()
        for _ in range(4):
            legal = np.flatnonzero(env.last()[0]["action_mask"])
            cards.append(legal[len(lines) % len(legal)])
            env.step(cards[-1])
            for array in (
                env.state(),
                *(part for agent in env.agents for part in env.observe(agent).values()),
            ):
                digest.update(array.tobytes())
        names = " ".join(map(whist_env.card_name, cards))
        lines.append(f"{names} {env.rewards['player_0']:+.0f} {digest.hexdigest()[:12]}")
    return "\n".join([*lines, env.render(), f"rubber value {env.infos['player_0']['rubber_value']}\n"])


@pytest.mark.parametrize("name", GAMES)
def test_golden_playthrough(name):
    assert playthrough(GAMES[name]) == (FOLDER / f"{name}.txt").read_text("utf-8")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, options in GAMES.items():
        if not (FOLDER / f"{name}.txt").exists():
            (FOLDER / f"{name}.txt").write_text(playthrough(options))
