"""The game as branch-free array functions, written once for torch and JAX. `TorchTables` is their torch face.

The Numba engine defines the game, and tests hold this form equal to it. Only `tables` imports torch.
"""
