"""The policy network: its inputs, its layers, its checkpoints, and the agent that plays with it."""
