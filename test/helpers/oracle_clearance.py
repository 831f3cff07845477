"""The clearance that a motion keeps at every millisecond, by the rules that the manual states."""

from functools import cache

import coal
import numpy as np
from oracle_boxes import relative
from oracle_motion import straight_run
from oracle_solids import distance, gap_between

PERIOD = 0.001  # s
NEAR_AN_END, END_SHARE = 0.25, 0.8
ROUND_EXCESS = 0.0005  # m by which the hull of a carried round shape may overstate it
DEEPEST, SINKING, RISE, SLIDE = 0.003, 0.00025, 0.02, 0.005  # m, of a load on what it stands on


class Sweep:
    """A problem's solids, at (N, dof) positions with their frames and times."""

    def __init__(self, problem, q, frames, times, clearance):
        self.problem, self.q, self.frames, self.times, self.clearance = problem, q, frames, times, clearance
        self.margins = {
            joint: item.margin_rate * (times + item.age)
            for joint, item in enumerate(problem.drifting, problem.model.njoints)
        }
        self.run = cache(lambda joint, end: straight_run(frames[:, joint], end))

    def faults(self):
        pairs = self.problem.pairs
        margins = [self.margins.get(first.joint, [0])[-1] for first, _ in pairs]
        near = self.problem.boxes.within(self.frames, np.add(margins, self.clearance + 2 * ROUND_EXCESS))
        found = (
            self._too_close(*pairs[n], np.flatnonzero(near[n])) for n in np.flatnonzero(near.any(axis=1))
        )
        return list(filter(None, found))

    def _too_close(self, first, second, samples):
        """Visit the `samples` in order, skipping only those that the last distance proves clear."""
        poses, travel = relative(self.frames, first, second, samples)
        required = self._required(first, second, samples, poses)
        most_ahead, i = np.maximum.accumulate(required[::-1])[::-1], 0
        while i < len(samples):
            gap = gap_between(first, second, poses[i], required[i])
            if gap < required[i] - 1e-5:
                time = self.times[samples[i]]
                return f"{first.name} and {second.name} are {1e3 * gap:.2f} mm apart at {time:.3f} s"
            i = max(i + 1, travel.searchsorted(travel[i] + gap - most_ahead[i]))
        return None

    def _required(self, first, second, samples, poses):
        """The gap to keep at each sample. It is less than the clearance only on account of a tight end."""
        arm, required = self.problem.arm, np.full(len(samples), self.clearance)
        if first.joint in self.margins:
            return required + self.margins[first.joint][samples]
        for end in [0] * (int(samples[0]) == 0) + [-1] * (int(samples[-1]) == len(self.q) - 1):
            outline = first.hull if first.joint else first.shape
            gap = distance(outline, second.hull, poses[end]) - first.padding
            if self._stands_on(first, second, gap):
                required[self._over_its_rest(second, samples, end)] = min(gap, 0) - SINKING
                continue
            gap -= ROUND_EXCESS * isinstance(second.shape, coal.Sphere | coal.Cylinder | coal.Cone)
            if gap < self.clearance + 5e-5:
                between = self.q[:, list(arm.movers[first.joint] ^ arm.movers[second.joint])]
                near = abs(between[samples] - between[end]).max(axis=1, initial=0) < NEAR_AN_END
                for hand in (arm.link(tool).parentJoint for tool in arm.tools):
                    if any(p.joint and arm.movers[p.joint] <= arm.movers[hand] for p in (first, second)):
                        near |= self.run(hand, end)[samples]
                required[near] = np.minimum(required[near], max(END_SHARE * gap, 2e-5))
        return required

    def _stands_on(self, first, second, gap):
        """Whether a load rests on a box of the scene."""
        robot = *self.problem.arm.solids, *self.problem.carried
        return (
            -DEEPEST < gap < SINKING
            and isinstance(first.shape, coal.Box)
            and all(first is not part for part in robot)
            and any(second is part for part in self.problem.carried)
        )

    def _over_its_rest(self, load, samples, end):
        centres = self.frames[:, load.joint, :3] @ np.append(load.box[:3, 3], 1)
        shifts = centres[samples] - centres[end]
        rise, slide = shifts[:, 2], np.hypot(shifts[:, 0], shifts[:, 1])
        return (rise < RISE) & (slide < SLIDE + 2 * np.maximum(rise, 0))
