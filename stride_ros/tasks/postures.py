"""Choose the arm's posture at every grasp and release of a task together, by dynamic programming."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.batch_ik import BatchIK, behind_the_hand, crowding, travel_times
from stride_ros.planning.constraints import Line
from stride_ros.planning.sequences.steps import MoveTo, SequenceStep

_SEEDS, _KEPT = 256, 64
_ROOM = 0.01  # m that the arm keeps from obstacles, so that no posture needs careful steering


@dataclass
class StopPostures:
    """The postures in which a reach may end.

    Attributes:
        q: (N, dof) at the reach's goal.
        entries: (N, dof) where its approach begins.
        exits: (N, dof) where the straight moves after it end.
        seconds: (N,) the estimated time from an entry to its exit. Infinity rules a posture out.
    """

    q: Floats
    entries: Floats
    exits: Floats
    seconds: Floats

    @classmethod
    def find(
        cls, cell: Workcell, known: Floats, steps: Sequence[SequenceStep], random: np.random.Generator
    ) -> StopPostures:
        """For a reach and the steps that follow it, given one posture that is `known` to work."""
        reach, *lines = [step for step in steps if isinstance(step, MoveTo)]
        assert reach.approach
        ik, pose = BatchIK(cell, random), cell.link_pose("", known)
        found, solved = ik.solutions(pose[None], known[None], _SEEDS)
        q = np.vstack([known, found[solved]])
        poses = np.tile(pose, (len(q), 1, 1))

        def along(start: Floats, shift: Floats, step: MoveTo) -> tuple[Floats, Floats]:
            joints = cell.slowed(step.velocity_scale, step.acceleration_scale).space.arm.joints
            return ik.along(poses, start, shift, joints)

        way_in, seconds = along(q, -np.array(reach.approach.shift), reach)
        exits = q
        for line in lines:
            assert isinstance(line.goal, Line)
            way, more = along(exits, np.array(line.goal.shift), line)
            exits, seconds = way[-1], seconds + more
            poses[:, :3, 3] += line.goal.shift
        seconds += crowding(cell, q) + crowding(cell, way_in[-1])
        seconds[0] = min(seconds[0], 1e6)
        kept = np.union1d([0], seconds.argsort()[: min(_KEPT, np.isfinite(seconds).sum())])
        clear = hull_clearances(behind_the_hand(cell).space, q[kept], 2 * _ROOM) > _ROOM
        kept = kept[clear | (kept == 0)]
        return cls(q[kept], way_in[-1, kept], exits[kept], seconds[kept])


def quickest_postures(cell: Workcell, stops: Sequence[StopPostures]) -> list[int]:
    """The number of each stop's posture on the quickest way through them all, from the cell's start."""
    totals, exits, parents = np.zeros(1), np.array([cell.start.q]), []
    for stop in stops:
        times = totals[:, None] + travel_times(cell.space.arm.joints, stop.entries - exits[:, None])
        parents.append(times.argmin(axis=0))
        totals, exits = times.min(axis=0) + stop.seconds, stop.exits
    chosen = [int(totals.argmin())]
    for parent in parents[:0:-1]:
        chosen.append(int(parent[chosen[-1]]))
    return chosen[::-1]
