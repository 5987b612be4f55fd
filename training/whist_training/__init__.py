"""Self-play training for whist-env. `loop.train` runs it from a `config.Config`."""

from whist_env._support.extras import require

require("torch", "train")
require("tensorboard", "train")
