"""Kernels that read hidden cards. Only the critic and the belief head's targets use them."""
