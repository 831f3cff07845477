"""Estimates with their 95% confidence intervals, each as [estimate, low, high]."""

from __future__ import annotations

import numpy as np
from scipy import stats

from stride_ros.arrays import Bools, Floats

Interval = list[float] | None
"""None where there is too little to estimate from."""


def proportion(successes: Bools) -> Interval:
    """The success rate, with its Wilson score interval."""
    if not len(successes):
        return None
    low, high = stats.binomtest(int(successes.sum()), len(successes)).proportion_ci(method="wilson")
    return [float(successes.mean()), float(low), float(high)]


def paired_difference(first: Bools, second: Bools) -> Interval:
    """The first success rate minus the second on the same queries, with Agresti and Min's interval."""
    wins, losses, count = (first & ~second).sum() + 0.5, (second & ~first).sum() + 0.5, len(first) + 2
    middle = (wins - losses) / count
    half = stats.norm.ppf(0.975) * np.sqrt(wins + losses - count * middle**2) / count
    return [
        float(first.mean() - second.mean()),
        max(-1.0, float(middle - half)),
        min(1.0, float(middle + half)),
    ]


def mean(values: Floats) -> Interval:
    """The mean of the values that are not NaN, with Student's t interval."""
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return None
    half = stats.t.ppf(0.975, len(known) - 1) * known.std(ddof=1) / np.sqrt(len(known))
    return [float(known.mean() + side * half) for side in (0, -1, 1)]


def format_interval(interval: Interval, scale: float, form: str) -> str:
    """Format an interval. `form` receives the estimate, low, high and half width, each times `scale`."""
    if interval is None:
        return "-"
    value, low, high = (scale * number for number in interval)
    return form.format(value, low, high, (high - low) / 2)
