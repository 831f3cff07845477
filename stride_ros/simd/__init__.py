"""SIMD types for the Numba kernels (sixteen numbers at a time, and vectors of them), and the kernel cache."""
