"""What the Numba kernels are written in: sixteen numbers at a time, and vectors of them."""
