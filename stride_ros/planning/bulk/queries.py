"""Forward kinematics, collision checks, distances and inverse kinematics on arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from stride_ros.arrays import Bools, Floats, Records
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath
from stride_ros.planning.batch_ik import BatchIK, hand_only
from stride_ros.planning.goals import Joints
from stride_ros.planning.states import home_positions, named_joints
from stride_ros.robot.kinematics import base_frame, forward, frame_reaches, gather
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject, held_objects
from stride_ros.scene.scene import Scene
from stride_ros.simd.jit import kernel
from stride_ros.simd.lanes import WIDTH, lane, spread, stack
from stride_ros.trajectory.sweep import TOUCHING

_CHUNK = 1024  # poses, so that the attempts take little memory
_FIRST_ATTEMPTS, _MOST_ATTEMPTS = 2, 4096
_FARTHEST = 10.0  # m


class BulkQueries:
    """Answers questions about many configurations or poses of one robot in one scene. Threads may share it.

    Configurations are (..., dof) arrays in the order of `robot.joint_names`, and each answer keeps their
    leading shape. Collisions are the planner's own: between the links' hulls, what the arm holds, the
    obstacles and Franka's self-collision capsules. Moving obstacles count where they stand.

    Args:
        robot: As for a `Planner`.
        scene: By default there are no obstacles.
        joints: Positions in place of the scene's: those of fingers and other unplanned joints, and those that
            `inverse_kinematics` starts from.
        held: Objects that the arm holds, beside the scene's.
    """

    def __init__(
        self,
        robot: FilePath | Robot = "panda",
        scene: Scene | None = None,
        joints: Joints | None = None,
        held: Sequence[HeldObject] = (),
    ) -> None:
        self.robot = robot = robot if isinstance(robot, Robot) else Robot.load(robot)
        [scene] = values.instances(Scene() if scene is None else scene, (Scene,), "the scene")
        given = {**scene.joints, **({} if joints is None else named_joints(robot, joints, "joints"))}
        if missing := [name for name in robot.required_joints if name not in given]:
            raise InvalidInput(f"neither joints nor the scene gives a position for {missing[0]}")
        still = [
            replace(each, velocity=(0, 0, 0), margin_rate=0.0) for each in scene.obstacles if each.moving
        ]
        if still:
            scene = replace(scene, obstacles=[*(each for each in scene.obstacles if not each.moving), *still])
        self._cell = build_workcell(robot, scene, {**home_positions(robot), **given}, held_objects(held))

    def link_poses(self, configurations: ArrayLike, link: str = "") -> Floats:
        """The (..., 4, 4) poses in the base frame of a link, by default the tool, to 0.01 mm."""
        q, shape = self._rows(configurations)
        frame, placement = self._cell.mount(link)
        return (_frame_poses(self._cell.space.arm.joints, q, frame) @ placement).reshape(*shape, 4, 4)

    def distances(self, configurations: ArrayLike, max_distance: float = 0.2) -> Floats:
        """The least gap between any two bodies that must not touch [m]: 0 in collision.

        It is capped at `max_distance`; the smaller that is, the quicker. The arm's own links count too.
        """
        q, shape = self._rows(configurations)
        if not 0 < (most := values.number(max_distance, "max_distance")) <= _FARTHEST:
            raise values.wrong("max_distance", f"above 0 and at most {_FARTHEST:g} m", max_distance)
        return hull_clearances(self._cell.space, q, most).astype(float).clip(0, most).reshape(shape)

    def collides(self, configurations: ArrayLike, clearance: float = 0.0) -> Bools:
        """Whether any two such bodies touch, or are within `clearance` [m]. Joint limits play no part."""
        q, shape = self._rows(configurations)
        return ~_is_clear(self._cell, q, _checked_clearance(clearance)).reshape(shape)

    def inverse_kinematics(
        self,
        poses: ArrayLike,
        link: str = "",
        *,
        near: ArrayLike | None = None,
        clearance: float = 0.0,
        attempts: int = 256,
        seed: int = 0,
    ) -> tuple[Floats, Bools]:
        """Collision-free joint positions, within their limits, that put a link at each pose to 0.1 mm.

        Args:
            poses: In the base frame: (..., 4, 4) matrices, or (..., 7) positions with quaternions xyzw.
            link: By default the tool. The joints that do not move it stay as `joints` has them.
            near: One configuration, or one for each pose, to search from first.
            clearance: The gap that a solution has to keep [m].
            attempts: How many random starts a pose gets before it counts as missed.
            seed: The same seed gives the same solutions.

        Returns:
            The (..., dof) solutions, which are NaN for a miss, and which poses were solved.
        """
        targets, shape = _pose_matrices(poses)
        cell = replace(self._cell, tools=(link,)) if link else self._cell
        anchors = self._rows(cell.start.q if near is None else near)[0]
        if len(anchors) not in (1, len(targets)):
            raise InvalidInput(f"near has {len(anchors)} configurations for {len(targets)} poses")
        if not 1 <= (attempts := values.whole(attempts, "attempts")) <= _MOST_ATTEMPTS:
            raise values.wrong("attempts", f"from 1 to {_MOST_ATTEMPTS}", attempts)
        if (seed := values.whole(seed, "seed")) < 0:
            raise values.wrong("seed", "0 or more", seed)
        anchors = np.broadcast_to(anchors, (len(targets), anchors.shape[1]))
        search, found = _PoseSearch(cell, _checked_clearance(clearance), seed), np.empty(anchors.shape)
        for first in range(0, len(targets), _CHUNK):
            part = slice(first, first + _CHUNK)
            found[part] = search.solve(targets[part], anchors[part], attempts)
        return found.reshape(*shape, anchors.shape[1]), ~np.isnan(found[:, 0]).reshape(shape)

    def _rows(self, configurations: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        q, dof = values.array(configurations, "configurations"), len(self.robot.joint_names)
        if q.shape[-1:] != (dof,):
            raise InvalidInput(f"configurations must have the shape (..., {dof}), not {q.shape}")
        return np.array(q.reshape(-1, dof)), q.shape[:-1]


class _PoseSearch:
    """Gives the poses that are still unsolved twice as many attempts in each round."""

    def __init__(self, cell: Workcell, clearance: float, seed: int) -> None:
        self._cell, self._hand, self._clearance = cell, hand_only(cell), clearance
        self._ik, (frame, placement) = BatchIK(cell, np.random.default_rng(seed)), cell.mount("")
        joints = cell.space.arm.joints
        if not frame:
            raise InvalidInput(f"no planned joint moves {cell.tool}")
        self._centre = joints["origin"][cell.start.robot.frame_paths[frame][0], 3]
        self._reach = frame_reaches(joints, self._centre)[frame - 1] + 1e-3
        self._origin_in_link = np.linalg.inv(placement)[:, 3]

    def solve(self, poses: Floats, near: Floats, attempts: int) -> Floats:
        found, count = np.full(near.shape, np.nan), _FIRST_ATTEMPTS
        origins = (poses @ self._origin_in_link)[:, :3]
        left = np.flatnonzero(np.linalg.norm(origins - self._centre, axis=1) <= self._reach)
        while len(left) and attempts > 0:
            q, met = self._ik.solutions(poses[left], near[left], min(count, attempts))
            rows, first = np.flatnonzero(met.any(axis=1)), met.argmax(axis=1)
            # If the hand itself collides there, no other posture helps.
            hopeless = rows[~_is_clear(self._hand, q[rows, first[rows]], self._clearance)]
            met[hopeless] = False
            met[met] = _is_clear(self._cell, q[met], self._clearance)
            solved = np.asarray(met.any(axis=1))
            found[left[solved]] = q[solved, met.argmax(axis=1)[solved]]
            solved[hopeless] = True
            left, attempts, count = left[~solved], attempts - count, min(2 * count, 64)
        return found


def _is_clear(cell: Workcell, q: Floats, clearance: float) -> Bools:
    return np.asarray(hull_clearances(cell.space, q, clearance + 0.001) > max(clearance, TOUCHING))


def _checked_clearance(clearance: float) -> float:
    if not 0 <= (gap := values.number(clearance, "clearance")) <= _FARTHEST:
        raise values.wrong("clearance", f"from 0 to {_FARTHEST:g} m", clearance)
    return gap


def _pose_matrices(poses: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
    """(N, 4, 4) rigid transforms, and the leading shape that they came in."""
    given = values.array(poses, "poses")
    if given.shape[-1:] == (7,):
        rows, shape = given.reshape(-1, 7), given.shape[:-1]
        lengths = np.linalg.norm(rows[:, 3:], axis=1)
        wrong = abs(lengths - 1) > 0.01
        matrices = np.array([pin.XYZQUATToSE3(row).homogeneous for row in _normalised(rows, lengths)])
    elif given.shape[-2:] == (4, 4):
        matrices, shape = given.reshape(-1, 4, 4), given.shape[:-2]
        turns = matrices[:, :3, :3]
        wrong = abs(turns @ turns.swapaxes(1, 2) - np.eye(3)).max(axis=(1, 2)) > 1e-3
        wrong |= (np.linalg.det(turns) < 0) | (matrices[:, 3] != (0, 0, 0, 1)).any(axis=1)
    else:
        raise InvalidInput(f"poses must have the shape (..., 4, 4) or (..., 7), not {given.shape}")
    if wrong.any():
        raise InvalidInput(
            f"pose number {wrong.argmax()} is not a position with a rotation or a unit quaternion"
        )
    return matrices.reshape(-1, 4, 4), shape


def _normalised(rows: Floats, lengths: Floats) -> Floats:
    return np.column_stack([rows[:, :3], rows[:, 3:] / np.maximum(lengths, 1e-9)[:, None]])


@kernel
def _frame_poses(joints: Records, configurations: Floats, frame: int) -> Floats:
    poses = np.zeros((len(configurations), 4, 4))
    q, frames = stack(spread(0.0), len(joints)), stack(base_frame(), len(joints) + 1)
    for first in range(0, len(configurations), WIDTH):
        gather(configurations, first, q)
        forward(joints, q, frames)
        for k in range(min(WIDTH, len(configurations) - first)):
            pose = poses[first + k]
            for column, axis in enumerate(frames[frame]):
                pose[0, column], pose[1, column] = lane(axis.x, k), lane(axis.y, k)
                pose[2, column] = lane(axis.z, k)
            pose[3, 3] = 1.0
    return poses
