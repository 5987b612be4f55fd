"""The rules of Whist as Numba kernels on bitboards. `Tables` is their checked, batched face."""
