"""Inverse kinematics of the tool for many poses at once, to rank postures before any motion is planned."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Bools, Floats, Records
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.cartesian import bounded_joints
from stride_ros.planning.costs.term import BOUND_MARGIN
from stride_ros.planning.ik import project_onto_poses
from stride_ros.planning.states import sampling_box
from stride_ros.robot.kinematics import moving_joints
from stride_ros.simd.frames import frame_rows
from stride_ros.trajectory.limits import minimum_durations

_SOLVED = 5e-5  # m
_ROUNDS = 3  # of the kernel's iterations, from a seed that may be far off
_LINE_STEPS = 3
_AMPLE_CLEARANCE = 0.02  # m
_SECONDS_PER_METRE = 15.0  # what a lack of that clearance costs in detours
_SECONDS_PER_RADIAN = 0.05  # of all joints' travel, so that the elbow does not swing out for nothing


class LinePostures(NamedTuple):
    """The arm along N straight moves.

    Attributes:
        q: (steps, N, dof) evenly spaced, from after the start to the end.
        seconds: (N,) roughly the time that each takes; infinite if the arm cannot follow it.
    """

    q: Floats
    seconds: Floats


def travel_times(joints: Records, changes: Floats) -> Floats:
    """Roughly the time for each of (..., dof) changes of the joints' positions, from rest to rest [s]."""
    rows = np.ascontiguousarray(changes).reshape(-1, len(joints))
    seconds = minimum_durations(joints, np.zeros(len(joints)), rows)
    seconds += _SECONDS_PER_RADIAN * np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(seconds.reshape(changes.shape[:-1]))


def hand_only(cell: Workcell) -> Workcell:
    """The cell in which only what moves with the tool is checked. Its verdicts hold for every posture."""
    space = cell.space
    checked = space.checked_pairs * (space.arm.bodies["frame"] == cell.mount("")[0])[:, None]
    return replace(cell, space=space._replace(arm=space.arm.without_self_collision(), checked_pairs=checked))


def behind_the_hand(cell: Workcell) -> Workcell:
    """The cell in which what moves with the tool is checked against the arm alone."""
    checked = cell.space.checked_pairs - hand_only(cell).space.checked_pairs
    return replace(cell, space=cell.space._replace(checked_pairs=checked))


def crowding(cell: Workcell, q: Floats) -> Floats:
    """A penalty [s] for each of (N, dof) postures whose arm, behind the hand, is close to an obstacle."""
    gaps = clearances(behind_the_hand(cell).space, np.ascontiguousarray(q), _AMPLE_CLEARANCE).astype(float)
    return np.asarray(_SECONDS_PER_METRE * (_AMPLE_CLEARANCE - gaps))


class BatchIK:
    """Solves for (N, 4, 4) poses of the tool in the base frame. Obstacles play no part."""

    def __init__(self, cell: Workcell, random: np.random.Generator) -> None:
        self._robot, self._random = cell.start.robot, random
        self._frame, placement = cell.mount("")
        self._link, self._start = frame_rows(placement), np.array(cell.start.q)
        self._joints = bounded_joints(cell, self._start, BOUND_MARGIN)

    def solutions(self, poses: Floats, near: Floats, count: int) -> tuple[Floats, Bools]:
        """(N, count, dof) attempts, seeded from (N, dof) postures out to anywhere, and which succeeded."""
        low, high = sampling_box(self._joints, self._start[None])
        anywhere = self._random.uniform(low, high, (len(poses), count, len(low)))
        spreads = np.minimum(1.5 * np.arange(count) / count, 1)[:, None]
        seeds = near[:, None] + spreads * (anywhere - near[:, None])
        seeds = np.where(moving_joints(self._joints, self._frame), seeds, self._start)
        q = seeds.reshape(-1, len(low))
        solved = self._project(poses.repeat(count, axis=0), q, _ROUNDS)
        return q.reshape(seeds.shape), solved.reshape(-1, count)

    def along(self, poses: Floats, q: Floats, shifts: Floats, joints: Records) -> LinePostures:
        """Move the tool from its poses at (N, dof) postures by (N, 3) shifts, at the limits of `joints`."""
        path, followed, there = [q], np.ones(len(q), bool), poses.copy()
        for _ in range(_LINE_STEPS):
            there[:, :3, 3] += shifts / _LINE_STEPS
            path.append(path[-1].copy())
            followed &= self._project(there, path[-1], 1)
        steps = abs(np.diff(path, axis=0))
        # One joint sets the pace at a time, and not the same one all the way.
        seconds = travel_times(joints, steps.sum(axis=0))
        seconds += (steps / joints["velocity"]).max(axis=2).sum(axis=0)
        seconds -= (steps.sum(axis=0) / joints["velocity"]).max(axis=1)
        return LinePostures(np.array(path[1:]), np.where(followed, seconds, np.inf))

    def _project(self, poses: Floats, q: Floats, rounds: int) -> Bools:
        rows = np.ascontiguousarray(poses[:, :3].swapaxes(1, 2)).reshape(-1, 12)
        for _ in range(rounds):
            errors = project_onto_poses(self._joints, self._frame, self._link, rows, q)
        return np.asarray(errors < _SOLVED)
