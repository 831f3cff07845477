"""Estimates with their 95% intervals, each as [estimate, low, high]."""

from __future__ import annotations

import numpy as np
from scipy import stats

from stride_ros.arrays import Bools, Floats

Interval = list[float] | None
"""None where there is too little to estimate from."""


def share(successes: Bools) -> Interval:
    """Wilson's interval."""
    if not len(successes):
        return None
    low, high = stats.binomtest(int(successes.sum()), len(successes)).proportion_ci(method="wilson")
    return [float(successes.mean()), float(low), float(high)]


def share_gained(first: Bools, second: Bools) -> Interval:
    """The first share less the second, on the same queries. Agresti and Min's interval never has no width."""
    wins, losses, count = (first & ~second).sum() + 0.5, (second & ~first).sum() + 0.5, len(first) + 2
    middle = (wins - losses) / count
    half = stats.norm.ppf(0.975) * np.sqrt(wins + losses - count * middle**2) / count
    return [
        float(first.mean() - second.mean()),
        max(-1.0, float(middle - half)),
        min(1.0, float(middle + half)),
    ]


def mean(values: Floats) -> Interval:
    """Student's interval, over the values that are not NaN."""
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return None
    half = stats.t.ppf(0.975, len(known) - 1) * known.std(ddof=1) / np.sqrt(len(known))
    return [float(known.mean() + side * half) for side in (0, -1, 1)]
