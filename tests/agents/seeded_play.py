"""Seeded play with agents that sample. The order in which agents are asked decides their cards."""

import gymnasium
import numpy as np

import whist_env


class Drawing:
    """It has no `reseed`, so its cards follow from the seed that it is loaded with."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observation):
        masks = observation["action_mask"]
        return (masks * (1 + self.rng.random(masks.shape))).argmax(axis=1)


DRAWING = "agents.seeded_play:Drawing"
MATCHES = {
    "random": ("random", "random", {}),
    "mixed partners": (["random", "club-v1,temperature=1"], ["heuristic-v1", "random"], {}),
    "memory in games": ("recurrent-v1,temperature=1", "random", {"episode": "game", "points_to_win": 3}),
    "no reseed": (DRAWING, "random", {}),
}
ENVIRONMENTS = {
    "pools": {"partner": ["random", "heuristic-v1"], "opponents": ["random", DRAWING], "seat": "random"},
    "memory": {"partner": "recurrent-v1,temperature=1", "opponents": "random", "episode": "game"},
}


def match_cards(name):
    a, b, rules = MATCHES[name]
    boards = whist_env.play_match(a, b, 6, seed=5, workers=1, keep_boards=True, **rules).boards()
    return ["".join(map(whist_env.card_name, board.plays)) for board in (boards[0], boards[-1])]


def environment_rewards(name):
    envs = gymnasium.make_vec("whist_env:Whist-v0", 4, **ENVIRONMENTS[name])
    seen, _ = envs.reset(seed=5)
    rewards = []
    for _ in range(30):
        seen, reward, *_ = envs.step(seen["action_mask"].argmax(axis=1))
        rewards.append(reward)
    return ["".join("-0+"[int(np.sign(one)) + 1] for one in table) for table in np.transpose(rewards)]
