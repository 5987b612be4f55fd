"""Make the README's animation: one deal of an agent at all four seats, with the hands open.

python scripts/animate.py [AGENT] [--seed N] [--out FILE]
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import whist_env
from whist_env.cards import NUM_CARDS

CARD, TRICK, END = 450, 1100, 2500  # milliseconds on the screen
COLOURS = 96


def play(agent_name: str, seed: int) -> list[np.ndarray]:
    """The table before the lead and after each card."""
    agent, env = whist_env.load_agent(agent_name, seed), whist_env.env(render_mode="rgb_array")
    env.reset(seed=seed)
    frames = [env.render()]
    for _ in range(NUM_CARDS):
        env.step(agent.act(env.observe(env.agent_selection)))
        frames.append(env.render())
    return frames


def save(frames: list[np.ndarray], path: Path) -> None:
    """With one palette and no dithering, the GIF stores only what each card changes."""
    palette = Image.fromarray(np.vstack(frames[::13])).quantize(COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames
    )
    durations = [END if ply in (0, NUM_CARDS) else CARD if ply % 4 else TRICK for ply in range(len(frames))]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="champion")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs/images/champion.gif")
    arguments = parser.parse_args()
    save(play(arguments.agent, arguments.seed), arguments.out)
    print(f"{arguments.out}: {arguments.out.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
