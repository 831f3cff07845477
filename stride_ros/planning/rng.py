"""The generator that `numpy.random.default_rng` gives, without hashing the same seed for every plan."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence


@lru_cache(maxsize=64)
class _Seed(ISeedSequence):
    def __init__(self, seed: int) -> None:
        self._words = np.random.SeedSequence(seed).generate_state(4, np.uint64)

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return self._words.view(dtype)[:n_words]


def seeded_generator(seed: int) -> np.random.Generator:
    """The same generator as `numpy.random.default_rng(seed)`."""
    return np.random.Generator(np.random.PCG64(_Seed(seed)))  # type: ignore[arg-type]
