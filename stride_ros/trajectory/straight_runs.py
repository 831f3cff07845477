"""Find how long the tool runs straight, without turning, at either end of a trajectory.

A load that is lowered beside its neighbour stays as close to it all the way down as it is at the goal. The
certificate allows that on a straight run, and finds the run from the trajectory alone.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from stride_ros.arrays import Records
from stride_ros.collision.exact import distance
from stride_ros.collision.space import CollisionSpace
from stride_ros.robot.kinematics import base_frame, forward
from stride_ros.simd.frames import Frame, frame_lane, read_frame, relative, vector_lane
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import WIDTH, bits, first_bit, lane, lane_numbers, spread, sqrt, stack
from stride_ros.simd.vectors import Vector, dot, vector
from stride_ros.trajectory.quintics import Quintics, quintic

_AIM, _SHORTEST = 0.02, 0.04  # m: where a run's direction is taken, and how long it has to be
_WIDTH, _SPREAD, _TURN = 0.002, 0.02, 0.02  # m off the line; m more for each m along it; rad
_LEAST_GAP = 0.001  # m


class StraightRun(NamedTuple):
    """The times between which the tool runs straight, and the first 2 cm of its way from the end."""

    begin: float
    end: float
    step: Vector


@inner
def straight_run(joints: Records, curve: Quintics, frame: int, at_the_end: bool) -> StraightRun:
    """The run of an arm's last frame from the start, or into the end. If there is none, it is empty."""
    dof, segments = len(joints), len(curve.bounds)
    q, frames = stack(spread(0.0), dof), stack(base_frame(), dof + 1)
    u = 1.0 - lane_numbers() / (WIDTH - 1) if at_the_end else lane_numbers() / (WIDTH - 1)
    home, way, length, time = frame_lane(base_frame(), 0), vector(0, 0, 0), 0.0, 0.0
    for count in range(segments):
        n = segments - 1 - count if at_the_end else count
        for j in range(dof):
            q[j] = quintic(curve.coefficients[n, j], u)[0]
        forward(joints, q, frames)
        pose = frames[frame]
        if not count:
            home = frame_lane(pose, 0)
        x, y, z, shift = pose[0] - home[0], pose[1] - home[1], pose[2] - home[2], pose[3] - home[3]
        far = sqrt(dot(shift, shift))
        if dot(way, way) == 0 and bits(far > _AIM):
            way = vector_lane(shift * (1.0 / far), first_bit(bits(far > _AIM)))
        off = shift - way * far
        on_line = bits(far <= _AIM) | bits(sqrt(dot(off, off)) < far * _SPREAD + _WIDTH)
        kept = first_bit(~(on_line & bits(dot(x, x) + dot(y, y) + dot(z, z) < 2 * _TURN**2)))
        if kept:
            length = max(length, float(lane(far, kept - 1)))
            time = curve.times[n] + lane(u, kept - 1) * (curve.times[n + 1] - curve.times[n])
        if kept < WIDTH:
            break
    step = way * _AIM
    if length < _SHORTEST:
        return StraightRun(0.0, 0.0, step)
    return StraightRun(time, curve.times[-1] + 1.0, step) if at_the_end else StraightRun(-1.0, time, step)


@inner
def gap_beside(space: CollisionSpace, part: Any, pose: Frame, run: StraightRun, clearance: float) -> float:
    """The gap from a part, at the run's end, to the nearest obstacle that it slides past; or the clearance.

    The boxes stacked on that neighbour are separate obstacles, but leave the same gap.
    """
    least, later = clearance, (pose[0], pose[1], pose[2], pose[3] + run.step)
    for other in range(len(space.world.shapes)):
        checked = space.checked_pairs[part.body, other // WIDTH] >> other % WIDTH & 1
        if checked and not space.world.shapes[other].moving:
            frame = read_frame(space.world.shapes[other].frame)
            here, there = relative(frame, pose), relative(frame, later)
            gap = distance(space, other, part, here, here, 0.0, clearance)
            if _LEAST_GAP <= gap < least:
                least = min(least, max(gap, distance(space, other, part, there, there, 0.0, clearance)))
    return least
