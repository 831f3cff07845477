"""Optimise a long blend again only around the legs that have changed, so that its cost stays linear."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Bools, Floats
from stride_ros.planning.blending.costs import BlendProblem
from stride_ros.planning.blending.layout import Span
from stride_ros.planning.blending.legs import Leg

_STOPPING_TIMES = 2.0  # So long before and after a changed leg, the motion may adapt to it.


class BlendSpline(NamedTuple):
    """The optimiser's unknowns: (G + 4,) padded gaps and (G + 3, dof) control points; and the legs' spans."""

    gaps: Floats
    control: Floats
    spans: Sequence[Span]

    def take_leg(self, leg: int, other: BlendSpline) -> None:
        """Copy a leg from a spline that has as many knots for it."""
        to, source = self.spans[leg], other.spans[leg]
        self.gaps[to.first + 2 : to.last + 2] = other.gaps[source.first + 2 : source.last + 2]
        self.control[to.first + 1 : to.last + 2] = other.control[source.first + 1 : source.last + 2]


def windows(legs: Sequence[Leg], last: BlendSpline, changed: Bools) -> list[range]:
    """The runs of legs that are changed, or too near to a changed one for the arm to stop in between."""
    tables = [leg.cell.space.arm.joints for leg in legs]
    margin = _STOPPING_TIMES * max((each["velocity"] / each["acceleration"]).max() for each in tables)
    ends = last.gaps[2:].cumsum()[[span.last - 1 for span in last.spans]]
    begins, near = np.r_[0.0, ends[:-1]], np.zeros(len(legs) + 2, bool)
    for n in np.flatnonzero(changed):
        near[1 + ends.searchsorted(begins[n] - margin) : 1 + begins.searchsorted(ends[n] + margin)] = True
    return [range(*run) for run in np.flatnonzero(np.diff(near)).reshape(-1, 2)]


def within(problem: BlendProblem, first: int, last: int) -> BlendProblem:
    """The problem between two knots. The unknowns on which the spline outside them depends are fixed."""
    samples = problem.samples[(first <= problem.samples["gap"]) & (problem.samples["gap"] < last)]
    samples["gap"] -= first
    damping = problem.damping.reshape(len(problem.gaps), -1)[first : last + 4].copy()
    if first:
        damping[:3] = damping[3, 0] = np.inf
    if last < len(problem.rates):
        damping[-4:] = np.inf
    return problem._replace(
        gaps=problem.gaps[first : last + 4],
        ties=problem.ties[first : last - 1],
        rates=problem.rates[first:last],
        torques=problem.torques[first:last],
        samples=samples,
        damping=damping.reshape(-1),
    )
