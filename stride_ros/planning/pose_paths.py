"""The geometry of Cartesian paths: lines and arcs as closely spaced poses.

A path is held as (N, 4, 4) poses, or as (N, 7) points: a position, and a quaternion that is scaled so that a
turn of 0.01 rad is about 1 mm long.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.errors import InvalidInput
from stride_ros.trajectory.constraint_checks import AXIS_LENGTH

SPACING = 0.003
"""The most that neighbouring poses are apart [m]."""
QUATERNION_SCALE = 8**0.5 * AXIS_LENGTH

MAX_POSES, _LONGEST = 100_000, 30.0  # m
_SAME = 1e-6  # m
_ARC_STEP = 0.1  # rad
_RADIUS_TOLERANCE = 0.01  # m, as in Pilz


def as_points(rows: Floats) -> Floats:
    """Map (N, 7) positions and unit quaternions to points, with each quaternion on its neighbour's side."""
    points = np.array(rows, float)
    flips = (points[1:, 3:] * points[:-1, 3:]).sum(axis=1) < 0
    points[1:, 3:] *= np.where(flips, -1, 1).cumprod()[:, None]
    points[:, 3:] *= QUATERNION_SCALE
    return points


def points_of(poses: Sequence[Floats] | Floats) -> Floats:
    """Map (N, 4, 4) poses to (N, 7) points."""
    return as_points(np.array([pin.SE3ToXYZQUAT(pin.SE3(pose)) for pose in poses]))


# The rotation matrix is quadratic in the quaternion: this takes its 16 products to the 16 entries of a pose.
def _rotation_terms() -> Floats:
    terms, eye = np.zeros((4, 4, 4, 4)), np.eye(3)
    terms[:3, :3, :3, :3] = 2 * np.einsum("ia,jb->ijab", eye, eye) - np.einsum("ij,ab->ijab", eye, eye)
    terms[3, :3, :3, :3] = [2 * pin.skew(axis) for axis in eye]
    terms[3, 3, :3, :3], terms[..., 3, 3] = eye, np.eye(4)
    return terms.reshape(16, 16)


_ROTATION_TERMS = _rotation_terms()


def poses_of(points: Floats) -> Floats:
    """Map (N, 7) points to (N, 4, 4) poses."""
    turns = points[:, 3:] / np.linalg.norm(points[:, 3:], axis=1, keepdims=True)
    poses: Floats = ((turns[:, :, None] * turns[:, None]).reshape(-1, 16) @ _ROTATION_TERMS).reshape(-1, 4, 4)
    poses[:, :3, 3] = points[:, :3]
    return poses


def rolled(points: Floats, angles: Floats) -> Floats:
    """(N, 7) points, each turned about its own z axis by its angle [rad]."""
    turned = points.copy()
    across = points[:, [4, 3, 6, 5]] * (1, -1, 1, -1)
    turned[:, 3:] = points[:, 3:] * np.cos(angles / 2)[:, None] + across * np.sin(angles / 2)[:, None]
    return turned


def without_roll(points: Floats) -> Floats:
    """The same positions and z axes, with the least turn from each point to the next."""
    before, after = points[:-1, 3:], points[1:, 3:]
    sines = (before[:, [1, 0, 3, 2]] * (1, -1, 1, -1) * after).sum(axis=1)
    twists = 2 * np.arctan2(sines, (before * after).sum(axis=1))
    return rolled(points, -np.concatenate([[0], twists.cumsum()]))


def lengths(points: Floats) -> Floats:
    """(N,) the length of the polyline through points, up to each of them."""
    return np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])


def densified(points: Floats, spacing: float = SPACING) -> tuple[Floats, Floats]:
    """Interpolate between points, linearly and by slerp, until neighbours are close. Repeats are dropped.

    Returns:
        The new points, and for each its place among the old, as a fractional index.
    """
    steps = np.diff(points, axis=0)
    half = 2 * np.arcsin(np.minimum(np.linalg.norm(steps[:, 3:], axis=1) / (2 * QUATERNION_SCALE), 1))
    length = np.hypot(np.linalg.norm(steps[:, :3], axis=1), QUATERNION_SCALE * half)
    if len(points) > MAX_POSES or not length.sum() <= _LONGEST:
        raise InvalidInput(f"a Cartesian path can be at most {_LONGEST:g} m long, with {MAX_POSES} poses")
    counts = np.where(length > _SAME, length // spacing + 1, 0).astype(int)
    index = np.arange(len(steps)).repeat(counts)
    share = ((np.arange(1, len(index) + 1) - (counts.cumsum() - counts)[index]) / counts[index])[:, None]
    dense, angle = points[index] + share * steps[index], half[index, None] + 1e-12
    early, late = np.sin((1 - share) * angle), np.sin(share * angle)
    dense[:, 3:] = (early * points[index, 3:] + late * points[index + 1, 3:]) / np.sin(angle)
    return np.concatenate([points[:1], dense]), np.concatenate([[0], index + share[:, 0]])


def interpolated(poses: Sequence[Floats] | Floats) -> Floats:
    """(N, 4, 4) closely spaced poses along the straight lines between poses."""
    return poses_of(densified(points_of(poses))[0])


def arc_poses(start: Floats, goal: Floats, via: Floats | None = None, center: Floats | None = None) -> Floats:
    """(N, 4, 4) closely spaced poses on a circular arc between two poses. The orientation turns evenly.

    Args:
        via: A point that the arc passes.
        center: Or the circle's centre, about which it goes the short way.

    Raises:
        InvalidInput: The three points lie on a line, or the centre is not equally far from both ends.
    """
    if (via is None) == (center is None):
        raise InvalidInput("an arc needs either a via point or a centre")
    first, chord = start[:3, 3], goal[:3, 3] - start[:3, 3]
    third = np.asarray(center if via is None else via, float) - first
    normal = np.cross(third, chord)
    if not np.linalg.norm(normal) > 1e-5 * np.linalg.norm(chord) + 1e-12:
        name = "centre" if via is None else "via point"
        raise InvalidInput(f"an arc's start, goal and {name} lie on one line, so they give it no plane")
    if via is None:
        radii = np.linalg.norm([third, third - chord], axis=1)
        if np.ptp(radii) > _RADIUS_TOLERANCE:
            raise InvalidInput(
                "an arc's centre is {:.4f} m from its start but {:.4f} m from its goal".format(*radii)
            )
        middle, normal = third - chord * (third @ chord / (chord @ chord) - 0.5), -normal
    else:
        middle = np.cross(third @ third * chord - chord @ chord * third, normal) / (2 * normal @ normal)
    across, radius = np.cross(normal / np.linalg.norm(normal), -middle), float(np.linalg.norm(middle))
    angle = np.arctan2((chord - middle) @ across, (chord - middle) @ -middle) % (2 * np.pi)
    # A straight line of the arc's length gives the orientations and the spacing.
    line = points_of([start, goal])
    line[:, :3] = (0, 0, 0), (radius * angle, 0, 0)
    points, shares = densified(line, min(0.99 * SPACING, _ARC_STEP * radius))
    turned = angle * shares[:, None]
    points[:, :3] = first + middle * (1 - np.cos(turned)) + across * np.sin(turned)
    return poses_of(points)
