"""The cosine noise schedule with v-prediction, for NumPy, torch or a kernel.

At the noise level t in [0, 1], `signal` is cos(pi t / 2) and `noise` is sin(pi t / 2).
"""

from __future__ import annotations

from typing import Any

from stride_ros.simd.jit import shared


@shared
def add_noise(clean: Any, random: Any, signal: Any, noise: Any) -> Any:
    return signal * clean + noise * random


def velocity_target(clean: Any, random: Any, signal: Any, noise: Any) -> Any:
    """What the network learns to predict: v in v-prediction."""
    return signal * random - noise * clean


@shared
def split_prediction(noisy: Any, predicted: Any, signal: Any, noise: Any) -> tuple[Any, Any]:
    """The clean vector and the random one that a predicted velocity implies."""
    return signal * noisy - noise * predicted, noise * noisy + signal * predicted
