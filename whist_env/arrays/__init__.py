"""The game and the networks' features as branch-free array functions, written once for torch and JAX.

The Numba engine defines the game, and tests hold this form equal to it. Only `tables`, which holds
`TorchTables`, imports torch.
"""
