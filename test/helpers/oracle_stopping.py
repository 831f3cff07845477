"""Whether a contact could have been avoided, going only by the measured motion and the maker's limits."""

import numpy as np


def last_chance(problem, times, positions, velocities):
    """The last time at which braking would have kept the arm clear of what it touches; None if it does not.

    No brake along the path is shorter than one that takes each joint's whole acceleration at once. So this
    errs late, and never takes a contact for unavoidable that was not.
    """
    touching = next((n for n, q in enumerate(positions) if problem.gap(q, 0.01) <= 0), None)
    if touching is None:
        return None
    speeds = abs(velocities[: touching + 1])
    stopping = (speeds / problem.arm.acceleration).max(axis=1)
    steps = np.linalg.norm(np.diff(positions[: touching + 1], axis=0), axis=1)
    ahead = np.r_[steps[::-1].cumsum()[::-1], 0]
    in_time = np.flatnonzero(np.linalg.norm(speeds, axis=1) * stopping / 2 < ahead)
    return times[in_time[-1] + 1] if len(in_time) else -np.inf
