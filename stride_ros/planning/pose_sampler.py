"""Sample joint positions that meet a pose goal, and check whether given ones do."""

from __future__ import annotations

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats, Records
from stride_ros.collision.orientation import EULER, FREE, TILT, error_frames
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.clock import Clock
from stride_ros.planning.goals import PoseGoal
from stride_ros.planning.hopeless import NO_CORES, hand_cores, is_ruled_out, load_kernel
from stride_ros.planning.ik import TARGET, TURN_WEIGHT, solve_ik, solve_shifted_ik
from stride_ros.planning.reach import Reach
from stride_ros.planning.states import sampling_box
from stride_ros.robot.kinematics import moving_joints
from stride_ros.scene.pose import Pose
from stride_ros.simd.frames import frame_rows
from stride_ros.simd.lanes import WIDTH
from stride_ros.trajectory.limits import minimum_durations

SOLVED = 2e-4
"""Inverse kinematics has converged once it is this near its target [m]."""

_SEEDS = 64
_SPREADS = np.minimum(np.arange(_SEEDS) / 16, 1)[:, None]
_INSIDE = 0.001  # m or rad from the edge of a region
_NUDGE = 0.1  # of the way to a random place
_LOOSE = 0.3  # rad: a tolerance this wide is a freedom to use, not an error to put up with
_AMPLE_CLEARANCE = 0.015  # m of clearance, past which one IK solution is as good as another
_SECONDS_PER_METRE = 30.0  # what a lack of that clearance is worth
_SECONDS_PER_RADIAN = 0.1  # so that the elbow does not swing out to save a few milliseconds


def ranking_scores(joints: Records, start: Floats, solutions: Floats, clearances: Floats) -> Floats:
    """Roughly what each of (N, dof) solutions costs to reach [s]."""
    scores = minimum_durations(joints, start, solutions)
    scores += _SECONDS_PER_METRE * np.maximum(_AMPLE_CLEARANCE - clearances, 0)
    scores += _SECONDS_PER_RADIAN * np.linalg.norm(solutions - start, axis=1)
    return scores


class PoseSampler:
    """A pose goal, resolved into the base frame, with its inverse kinematics."""

    def __init__(self, cell: Workcell, goal: PoseGoal, start: Floats | None = None) -> None:
        self._start = np.array(cell.start.q) if start is None else start
        self._cell, self._goal = cell, goal
        state, (carrier, placement) = cell.start, cell.mount(goal.link)
        self.link, self._point = goal.link or cell.tool, Pose(goal.offset).matrix()
        frame = state.frame(cell.scene, goal.frame)
        self._region = (frame * Pose(goal.position or (0, 0, 0), goal.region_quat_xyzw)).matrix()
        if goal.orientation_frame is not None:
            frame = state.frame(cell.scene, goal.orientation_frame)
        wanted = Pose(quat_xyzw=goal.quat_xyzw or (0, 0, 0, 1)).matrix()
        self._point, self._orientation = error_frames(self._point, frame.matrix(), wanted, goal.euler)
        link, region, axes = frame_rows(np.array([placement @ self._point, self._region, self._orientation]))
        self._fixed = carrier, link, region, axes
        self._clearest: tuple[float, Floats | None] = -np.inf, None
        self._targets: dict[bool, Records] = {}
        self.miss = np.inf
        """The least distance from the goal that any attempt has left [m, with 0.3 m to the radian]."""

    def solve(
        self, joints: Records, random: np.random.Generator, relaxed: bool, stuck: bool = False
    ) -> tuple[Floats, Floats]:
        """One batch of (N, dof) IK solutions within the limits of `joints`, and their spheres' clearances.

        Args:
            relaxed: Use the goal's tolerances, rather than aim at their centre.
            stuck: Seed near a random configuration or the clearest solution so far, rather than near the
                start.
        """
        if relaxed not in self._targets:
            self._targets[relaxed] = self.target(relaxed)
        start, target = self._start, self._targets[relaxed]
        low, high = sampling_box(joints, start[None])
        anchor, clearest = start, self._clearest[1]
        if stuck:
            anchor = low + (high - low) * random.random(len(start))
            if clearest is not None and random.random() < 0.5:
                anchor = clearest + _NUDGE * (anchor - clearest)
        # From the anchor itself out to anywhere, so that the nearest solutions are among those found.
        places = low + (high - low) * random.random((_SEEDS, len(start)))
        seeds = np.where(moving_joints(joints, self._fixed[0]), anchor + _SPREADS * (places - anchor), start)
        errors, clearances = solve_ik(self._cell.space, joints, target, anchor, seeds)
        self.miss = min(self.miss, float(errors.min()))
        found = errors < SOLVED
        solutions, clearances = self._cell.start.robot.nearest_turns(seeds[found], start), clearances[found]
        if clearances.max(initial=-np.inf) > self._clearest[0]:
            self._clearest = float(clearances.max()), solutions[clearances.argmax()]
        return solutions, clearances

    def is_hopeless(self, cell: Workcell, clock: Clock, collides: bool) -> bool:
        """Whether it is proven that every pose that meets the goal is out of reach.

        Args:
            collides: Whether it also counts that the hand is in one of the cell's obstacles.
        """
        goal, (carrier, link, region, axes) = self._goal, self._fixed
        if goal.position is None or not carrier:
            return False
        reach = Reach(cell.space.arm.joints, carrier, link)
        slack = float(np.linalg.norm(goal.position_tolerance))
        if reach.shortfall(region[3]) > slack + SOLVED:
            return True
        is_free, pose = goal.quat_xyzw is None, np.vstack([axes[:3], region[3]])
        tolerance = np.full(3, np.pi) if is_free else np.array(goal.orientation_tolerance)
        with clock.paused():  # Few plans get here, so a brief warm-up leaves it out.
            load_kernel(cell)
        clock.enter("checking")
        cores = hand_cores(cell, carrier, link) if collides else NO_CORES
        return is_ruled_out(cell, reach, cores, pose, tolerance, goal.euler and not is_free, slack)

    @property
    def extent(self) -> Floats:
        """The half sides of the goal region's bounding box; zero if the position is free."""
        return np.ones(3) * self._goal.position_tolerance * (self._goal.position is not None)

    @property
    def axes(self) -> Floats:
        """The axes of the goal region, as columns in the base frame."""
        return self._region[:3, :3]

    @property
    def is_loose(self) -> bool:
        """Whether the position is free, or the link may rotate widely."""
        goal = self._goal
        return goal.position is None or goal.quat_xyzw is None or np.max(goal.orientation_tolerance) >= _LOOSE

    def place(self, q: Floats) -> Floats:
        """The position of the goal's point at these joint positions, in the frame of the goal region."""
        return self._within(self._cell.link_pose(self.link, q) @ self._point)

    def _within(self, pose: Floats) -> Floats:
        place: Floats = (pose[:3, 3] - self._region[:3, 3]) @ self._region[:3, :3]
        return place

    def slide(self, joints: Records, seeds: Floats, places: Floats) -> Floats:
        """IK solutions from (N, dof) seeds for their own (N, 3) positions in the region's frame."""
        most = np.maximum(self.extent - _INSIDE, 0)
        if isinstance(self._goal.position_tolerance, float):
            places = places * np.minimum(1, most / (np.linalg.norm(places, axis=1, keepdims=True) + 1e-9))
        shifts = np.clip(places, -most, most) @ self._region[:3, :3].T
        return seeds[solve_shifted_ik(joints, self.target(False), seeds, shifts) < SOLVED]

    def nearest(self, joints: Records, seed: Floats) -> Floats | None:
        """The solution that a local search finds from a (dof,) seed, whatever the obstacles; or None."""
        found = self.slide(joints, np.tile(seed, (WIDTH, 1)), np.zeros((WIDTH, 3)))
        q = np.clip(found[0], joints["lower"], joints["upper"]) if len(found) else None
        return q if q is not None and self.is_met(q) else None

    def target(self, relaxed: bool) -> Records:
        """The goal as one row of `TARGET`."""
        goal, share = self._goal, 0.9 * relaxed
        reach = share * np.array(goal.position_tolerance)
        half, ball = (reach, 0.0) if reach.ndim else (0.0, reach)
        most = np.array(goal.orientation_tolerance)
        turn = [
            t if t >= np.pi else t - _INSIDE if t >= FREE else t * (0.9 if t >= _LOOSE else share)
            for t in most
        ]
        # Small Euler angles are a rotation vector, which converges from further away.
        euler = goal.euler and most.max() >= _LOOSE
        weights = goal.position is not None, TURN_WEIGHT * (goal.quat_xyzw is not None)
        target = np.array([(*self._fixed, half, turn, ball, weights, euler)], TARGET)
        for kept in self._cell.space.orientations:
            if goal.quat_xyzw is None and kept["frame"] == self._fixed[0]:
                # The orientation that has to be kept is then the one to aim at.
                most = kept["tolerance"][[0, 0, 2]] if kept["kind"] == TILT else kept["tolerance"]
                target["link"][0, :3], target["orientation"] = kept["link"][:3], kept["wanted"]
                target["turn"], target["weights"][0, 1] = np.minimum(0.3 * most, np.pi), TURN_WEIGHT
                target["euler"] = kept["kind"] == EULER
        return target

    def is_met(self, q: Floats) -> bool:
        """Whether joint positions are within the goal's tolerances, in double precision."""
        goal = self._goal
        pose = self._cell.link_pose(self.link, q) @ self._point
        if goal.position is not None:
            place, ball = self._within(pose), isinstance(goal.position_tolerance, float)
            if not np.all((np.linalg.norm(place) if ball else abs(place)) <= goal.position_tolerance):
                return False
        if goal.quat_xyzw is None:
            return True
        turn, most = self._orientation[:3, :3].T @ pose[:3, :3], np.array(goal.orientation_tolerance)
        return bool((abs(pin.rpy.matrixToRpy(turn.T) if goal.euler else pin.log3(turn)) <= most).all())
