"""From a folder of hand-guided recordings to smooth routes, without their pauses and tremor."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.routes import Routes
from stride_ros.errors import InvalidInput
from stride_ros.formats.recordings.folder import read_recording, recording_paths
from stride_ros.planning.routes.matching import SHORTEST
from stride_ros.planning.routes.polylines import arc_lengths, resampled, tool_curves
from stride_ros.robot.robot import Robot

FEWEST, MOST = 20, 500

_WAYPOINTS = 128
_STEP, _BLUR = 0.01, 5  # rad between the points that are blurred; the blur's deviation, in those
_MOST_POINTS, _MOST_PASSES = 200_000, 30
_SETTLED = 0.98  # of its length, which a curve with no tremor left keeps in a pass
_PAST_BOUNDS = 0.1  # rad or m: a hand can push a joint past the bound that planning keeps


def load_routes(folder: Path, cell: Workcell) -> Routes:
    """Read and smooth every recording.

    Raises:
        InvalidInput: There are too few or too many, or one is not a motion of this arm.
    """
    paths, robot, routes = recording_paths(folder), cell.start.robot, []
    if not FEWEST <= len(paths) <= MOST:
        raise InvalidInput(
            f"{folder}: has {len(paths)} recordings, and training takes {FEWEST} to {MOST};"
            " each motion is a CSV file, a JointTrajectory as JSON or YAML, or a bag"
        )
    for path in paths:
        positions = read_recording(path, robot.joint_names)
        _check_bounds(path, robot, positions)
        positions[:, robot.continuous] = np.unwrap(positions[:, robot.continuous], axis=0)
        routes.append(resampled(smoothed(positions), _WAYPOINTS))
        [tool] = tool_curves(cell, routes[-1][None])
        if np.linalg.norm(np.ptp(tool, axis=0)) < SHORTEST:
            raise InvalidInput(f"{path}: shows no route, as the tool moves less than {SHORTEST} m; remove it")
    return Routes(tuple(str(path.relative_to(folder)) for path in paths), np.array(routes))


def smoothed(positions: Floats) -> Floats:
    """The path of (samples, dof) positions, blurred along its own length until that stops shrinking.

    Time plays no part, so neither do pauses, the rate of the samples or the speed of the hand.
    """
    for _ in range(_MOST_PASSES):
        length = arc_lengths(positions)[-1]
        even, pad = resampled(positions, min(2 + int(length / _STEP), _MOST_POINTS)), 4 * _BLUR
        mirrored = np.pad(even, ((pad, pad), (0, 0)), "reflect", reflect_type="odd")  # The ends stay.
        positions = gaussian_filter1d(mirrored, _BLUR, axis=0)[pad:-pad]
        if arc_lengths(positions)[-1] >= _SETTLED * length:
            break
    return positions


def _check_bounds(path: Path, robot: Robot, positions: Floats) -> None:
    lower, upper = robot.limits.lower, robot.limits.upper
    outside = (positions < lower - _PAST_BOUNDS) | (positions > upper + _PAST_BOUNDS)
    if len(faults := np.argwhere(outside & ~robot.continuous)):
        sample, joint = faults[0]
        raise InvalidInput(
            f"{path}: sample {sample + 1} has {robot.joint_names[joint]} at {positions[sample, joint]:g},"
            f" outside its range of {lower[joint]:g} to {upper[joint]:g}; positions are in radians and metres"
        )
