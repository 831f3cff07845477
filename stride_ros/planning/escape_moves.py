"""Short certified moves that join a tight start or goal to open space.

The optimiser's spheres cannot steer through a gap of a millimetre or two, but a straight move can pass it.
Each function gives a move out of `q`, or `into` it, or None if none is needed or found.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.hulls import have_clearance, hull_clearances
from stride_ros.collision.one_arm import one_arm
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import LineBlocked
from stride_ros.planning.cartesian import straight_move
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import TOOL, Line
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.trajectory.certify import colliding_pair
from stride_ros.trajectory.splines import straight_path
from stride_ros.trajectory.trajectory import Trajectory

_SHORT_LENGTHS = 0.04, 0.08, 0.12  # m
_LONG_LENGTHS = 0.16, 0.2, 0.25, 0.3, 0.37, 0.45, 0.55, 0.7  # m: only out of a slot
_EXIT_LENGTHS = 0.02, 0.05, 0.1, 0.15, 0.25  # m
_RANDOM_STEPS = np.geomspace(0.02, 0.4, 512)[:, None]  # rad
_MAX_CHECKED = 24
_OPEN = 0.008  # m beyond the clearance: more than the spheres are ever out by


def lifting_move(cell: Workcell, q: Floats, into: bool, clearance: float, clock: Clock) -> Trajectory | None:
    """If a held object rests on something at `q`, a straight move that lifts it off or sets it down."""
    supports = one_arm(cell).supports_at(q)
    if not len(supports):
        return None
    axes = cell.space.world.shapes["frame"][supports["shape"], :3]
    normals = np.unique(np.einsum("ni,nij->nj", supports["normal"], axes).round(2), axis=0)
    return exit_move(cell, cell, q, into, clearance, clock, [normals.sum(axis=0)])


def exit_move(
    cell: Workcell,
    free: Workcell,
    q: Floats,
    into: bool,
    clearance: float,
    clock: Clock,
    directions: Sequence[Floats] = (),
) -> Trajectory | None:
    """A straight move in `cell` that joins `q` to a state at which nothing touches in the cell `free`.

    It goes up, along one of the `directions` in the base frame, or back along the tool's axis: as far as open
    space if it can, and otherwise no further than it has to.
    """
    shortest, free = None, one_arm(free)
    ways = np.array([(0, 0, 1), *directions, -cell.link_pose("", q)[:3, 2]], float)
    ways /= np.linalg.norm(ways, axis=1, keepdims=True) + 1e-12
    for n, way in enumerate(ways):
        if (ways[:n] @ way > 0.9999).any():
            continue
        for length in _EXIT_LENGTHS:
            try:
                motion = straight_move(
                    cell, q, Line(way * (-length if into else length)), into, clearance, clock
                )
            except LineBlocked:
                break
            outer = np.array(motion.positions[0 if into else -1])
            if not (colliding_pair(free, outer) or len(free.supports_at(outer))):
                if clearances(free.space, outer[None], 2 * clearance)[0] > clearance:
                    return motion
                shortest = shortest or motion
    return shortest


def longer_move(
    cell: Workcell,
    q: Floats,
    into: bool,
    clearance: float,
    clock: Clock,
    lines: tuple[Trajectory | None, Trajectory | None],
) -> Trajectory | None:
    """If the retreat or the approach in `lines` leaves `q` in a slot, more of it; else `tool_axis_move`."""
    if (line := lines[into]) and _is_tight(cell, q, clearance):
        begin, end = (cell.link_pose("", np.array(line.positions[n]))[:3, 3] for n in (0, -1))
        way = Line((end - begin) / (np.linalg.norm(end - begin) + 1e-12))
        if motion := _move_until_clear(cell, q, way, into, clearance, clock):
            return motion
    return tool_axis_move(cell, q, into, clearance, clock)


def tool_axis_move(
    cell: Workcell, q: Floats, into: bool, clearance: float, clock: Clock
) -> Trajectory | None:
    """If `q` is tight, as a grasp is, a move along the tool's axis; or out of a deep slot, upwards."""
    if clearances(one_arm(cell).space, q[None].copy(), 2 * clearance)[0] > clearance:
        return None
    sign = 1 if into else -1
    motion = _move_until_clear(cell, q, Line((0, 0, sign), TOOL), into, clearance, clock)
    if not motion and cell.held and cell.link_pose("", q)[2, 2] > -0.9999 and _is_tight(cell, q, clearance):
        return _move_until_clear(cell, q, Line((0, 0, -sign)), into, clearance, clock)
    return motion


def _is_tight(cell: Workcell, q: Floats, clearance: float) -> bool:
    return bool(hull_clearances(one_arm(cell).space, q[None].copy(), 2 * clearance)[0] <= clearance)


def _move_until_clear(
    cell: Workcell, q: Floats, way: Line, into: bool, clearance: float, clock: Clock
) -> Trajectory | None:
    """The shortest move along a unit line whose outer end has the clearance."""
    # Coarse spheres make every state seem tight. The hulls then tell whether a move gains anything.
    fallback, tight = None, _is_tight(cell, q, clearance)
    for length in _SHORT_LENGTHS + _LONG_LENGTHS * tight:
        if fallback and length in _LONG_LENGTHS:
            break
        try:
            line = Line(length * np.array(way.shift), way.frame)
            motion = straight_move(cell, q, line, into, clearance, clock)
        except LineBlocked:
            break
        outer = motion.positions[[0 if into else -1]]
        if clearances(one_arm(cell).space, outer, 2 * clearance)[0] > clearance:
            return motion
        if tight and not fallback and not _is_tight(cell, outer[0], clearance):
            fallback = motion
    return fallback


def random_escape_move(
    cell: Workcell, q: Floats, into: bool, clearance: float, clock: Clock, random: np.random.Generator
) -> Trajectory | None:
    """As `tool_axis_move`, or failing that a short straight move of the joints, found at random."""
    if motion := tool_axis_move(cell, q, into, clearance, clock):
        return motion
    space, wanted = one_arm(cell).space, clearance + _OPEN
    if clearances(space, q[None].copy(), 2 * wanted)[0] > wanted:
        return None
    if hull_clearances(space, q[None].copy(), 2 * wanted)[0] > wanted + _OPEN:
        return None
    joints, steps = space.arm.joints, _RANDOM_STEPS * random.standard_normal((len(_RANDOM_STEPS), len(q)))
    poses = np.where(joints["idle"], q, np.clip(q + steps, joints["lower"], joints["upper"]))
    for pose in poses[have_clearance(space, poses, clearance, _OPEN)][:_MAX_CHECKED]:
        start, goal = (pose, q) if into else (q, pose)
        line = straight_path(start, goal, CONTROL_POINTS)
        if motion := Refiner(cell, start, goal, clock, clearance).certified(line):
            return motion
    return None
