"""Self-play training for whist-env. `loop.train` runs it from a `config.Config`."""
