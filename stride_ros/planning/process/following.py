"""Follow a list of poses: fit a smooth path, choose the joints' route, time it, and say what stops it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed, DeadlineExceeded, LineBlocked
from stride_ros.planning.cartesian import TOLERANCE, CartesianPath
from stride_ros.planning.clock import Clock
from stride_ros.planning.pose_paths import as_points, lengths, poses_of, without_roll
from stride_ros.planning.process.fitting import Fit, fit_smooth_path
from stride_ros.planning.process.redundancy import RedundancySearch
from stride_ros.planning.process.steady import SpeedNotHeld, SteadyTiming
from stride_ros.scene.pose import IDENTITY, Pose
from stride_ros.trajectory.certify import certify
from stride_ros.trajectory.trajectory import Trajectory

_MARGINS = 0.1, 0.015  # rad inside the joint limits
_CAP_SHARE = 0.993


@dataclass(frozen=True)
class Blockage:
    """Where a path ends early, and why. As a string, it is a sentence for a person.

    Attributes:
        reason: What stops the arm, such as a joint's bound, a singularity, an obstacle or a limit.
        waypoint: The index of the first waypoint that is not reached.
        distance: How far the link gets along the path [m].
        pair: The two links or objects that come too close, if that is the reason.
        max_speed: About the highest speed that the arm's limits allow on this path [m/s], if the set speed
            breaks them.
    """

    reason: str
    waypoint: int
    distance: float
    pair: tuple[str, str] | None = None
    max_speed: float | None = None

    def __str__(self) -> str:
        advice = f"; the limits allow about {self.max_speed:.2g} m/s" if self.max_speed else ""
        return f"after {1e3 * self.distance:.0f} mm, before waypoint {self.waypoint}, {self.reason}{advice}"


class _Pair(NamedTuple):
    trajectory: Trajectory
    fraction: float


class FollowedPath(_Pair):
    """What `Planner.follow` returns. It unpacks as `trajectory, fraction`.

    Attributes:
        trajectory: The certified motion, from rest to rest.
        fraction: How much of the path it covers, from 0 to 1.
        blockage: Why that is less than 1, or None.
    """

    blockage: Blockage | None = None


@dataclass(frozen=True)
class PathFollower:
    """Moves a link through poses, from a cell's start. The last three fields are `Planner.follow`'s."""

    cell: Workcell
    link: str
    clearance: float
    clock: Clock
    speed: float | None = None
    tolerance: float = TOLERANCE
    free_roll: bool = False

    def follow(self, waypoints: Sequence[Pose], frame: str = "") -> FollowedPath:
        """Go from where the link is through poses, which are given in a frame."""
        cell = self.cell
        base = cell.start.frame(cell.scene, frame)
        placed = waypoints if base == IDENTITY else [base * pose for pose in waypoints]
        here = pin.SE3ToXYZQUAT(pin.SE3(cell.link_pose(self.link, np.array(cell.start.q))))
        points = as_points(np.array([here, *(pose.position + pose.quat_xyzw for pose in placed)]))
        points = without_roll(points) if self.free_roll else points
        if self.speed is None and (cap := self._own_cap()):
            # A steady speed just under the cap also takes corners without a stop, if the arm can hold it.
            steady = replace(self, speed=_CAP_SHARE * cap)._follow(points)
            if not steady.blockage:
                return steady
        return self._follow(points)

    def _own_cap(self) -> float | None:
        """The top speed that the cell gives to the link itself, if any."""
        (frame, placement), joints = self.cell.mount(self.link), self.cell.space.arm.joints
        speed, point = float(joints["link_speed"][frame - 1]), joints["link"][frame - 1]
        return speed if speed < np.inf and np.allclose(point, placement[:3, 3], atol=1e-6) else None

    def _follow(self, points: Floats) -> FollowedPath:
        fit = fit_smooth_path(points, self.tolerance, self.speed is None, self.clock)
        best: tuple[int, Trajectory, CartesianPath, CertificationFailed | None] | None = None
        try:
            for path in self._routes(fit):
                if best and len(path.q) <= best[0]:
                    continue
                timing = SteadyTiming(path, self.speed) if self.speed else path
                trajectory, count = timing.timed()
                if not best or count > best[0]:
                    best = count, trajectory, path, timing.failure
                if not timing.failure:
                    break
        except DeadlineExceeded:
            if not best:
                raise
        assert best
        count, trajectory, path, failure = best
        if not self.speed or count == 1:  # Its pieces were certified one by one.
            try:
                certify(self.cell, trajectory, self.clearance)
            except CertificationFailed as error:
                raise LineBlocked(str(error), error.pair, str(error)) from None
        result = FollowedPath(trajectory, path.fraction(count))
        result.blockage = self._blockage(fit, count, failure) if failure else None
        return result

    def _routes(self, fit: Fit) -> Iterator[CartesianPath]:
        """Joint paths in the order of their cost to find. The first moves the joints least at each step."""

        def route(start: Floats, poses: Floats, swing: bool = False) -> CartesianPath:
            slack = self.tolerance - fit.error
            return CartesianPath(self.cell, self.link, start, poses, self.clearance, self.clock, slack, swing)

        start, poses = np.array([self.cell.start.q]), poses_of(fit.points)
        plain = path = route(start, poses)
        yield plain
        spare = path.frame + self.free_roll > 6
        if not spare or (path.failure and path.blocks_the_link(path.failure) and not self.free_roll):
            return
        avoiding = False
        for margin in _MARGINS:
            for _ in range(2 - avoiding):
                avoiding |= bool(path.failure and path.failure.pair)
                clearance = self.clearance if avoiding else None
                search = RedundancySearch(
                    self.cell,
                    self.link,
                    fit.points,
                    self.free_roll,
                    self.speed,
                    margin,
                    clearance,
                    self.clock,
                )
                yield (path := route(*search.solve()))
                if avoiding or not (path.failure and path.failure.pair):
                    break
            if not path.failure:  # The joints get through, so more room for them would gain little.
                break
        if plain.failure:
            yield route(start, poses, swing=True)

    def _blockage(self, fit: Fit, count: int, failure: CertificationFailed) -> Blockage:
        reason, allowed = str(failure), None
        if isinstance(failure, SpeedNotHeld):
            reason, allowed = f"{self.speed:g} m/s cannot be held: {reason}", failure.speed
            if fit.rough:
                reason += f", as the poses are too rough for a tolerance of {1e3 * self.tolerance:g} mm"
        distance = float(lengths(fit.points[:count, :3])[-1])
        return Blockage(reason, int(fit.places[count - 1] + 1e-6), distance, failure.pair, allowed)
