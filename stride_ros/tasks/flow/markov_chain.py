"""The Markov chain that carries noise, at time 0, to a plan, at time 1.

Given its clean value, a token at time t is that value with chance t, and otherwise noise: FREE in the mask
variant, and any of its stream's values in the uniform one.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.tasks.flow.network import FREE


@dataclass(frozen=True)
class MarkovChain:
    """The noising process and its reverse. Tokens have their streams on the last axis."""

    streams: tuple[int, ...]
    uniform: bool

    def noise(self, shape: tuple[int, ...], rng: Generator) -> Ints:
        return rng.integers(self.streams, size=shape) if self.uniform else np.full(shape, FREE)

    def corrupted(self, clean: Ints, time: Floats | float, rng: Generator) -> Ints:
        return np.where(rng.random(clean.shape) < time, clean, self.noise(clean.shape, rng))

    def confidence(self, tokens: Ints, pinned: Bools, time: Floats | float) -> Floats:
        """The chance that each token is not noise, as far as can be told without reading it."""
        return np.where(tokens == FREE, 0.0, np.where(pinned | (not self.uniform), 1.0, time))

    def rates(self, time: float, revision: float) -> tuple[Floats, float]:
        """The rate matrix's two entries: from any other value to the clean one, and from that to noise.

        The flows that `revision` adds are in detailed balance, so they leave every time's marginal as it is.
        """
        clean = time + (1 - time) * self.uniform / np.array(self.streams)
        return (1 + revision * clean) / (1 - time), revision

    def run(
        self,
        denoise: Callable[[Ints, Floats], Ints],
        pins: Ints,
        steps: int,
        revision: float,
        rng: Generator,
    ) -> Ints:
        """Fill in what is FREE in `pins`, by Euler steps.

        `denoise` draws clean tokens given noisy ones and their trust. Jumping at the rates for such a draw
        is jumping at their expectation, which is the chain's own rate matrix.
        """
        pinned = pins != FREE
        tokens = np.where(pinned, pins, self.noise(pins.shape, rng))
        for step in range(steps):
            time = step / steps
            clean = denoise(tokens, self.confidence(tokens, pinned, time))
            clean = np.where(pinned | ((tokens != FREE) & (not self.uniform)), tokens, clean)
            if step < steps - 1:
                towards, away = self.rates(time, revision)
                is_clean = tokens == clean
                jumps = ~pinned & (rng.random(pins.shape) * steps < np.where(is_clean, away, towards))
                tokens = np.where(jumps, np.where(is_clean, self.noise(pins.shape, rng), clean), tokens)
        return clean  # The last step's rate times its length is 1.
