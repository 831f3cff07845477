"""Chase a stream of poses, joint positions or twists."""

from __future__ import annotations

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import Cancelled, GoalInCollision, NoPathFound, Unreachable
from stride_ros.execution.interface import ArmState
from stride_ros.execution.job import Progress
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.motion_job import Constraint, MotionJob
from stride_ros.execution.pursuit import advanced
from stride_ros.formats.files import values
from stride_ros.planning.goals import Goal, PoseGoal
from stride_ros.planning.request import checked_scale
from stride_ros.trajectory.trajectory import Trajectory

_LONGEST_SILENCE = 60.0  # [s]
_SEARCHING = 0.2  # [s]
_LEASH = 0.03, 0.15  # [m, rad] How far the pose that a twist moves may run ahead of the arm.
_LOCAL = 1.0  # [rad] A plan that moves a joint farther than this does not answer a twist.


class Target(NamedTuple):
    """A goal and its velocity, as `Replanner.set_goal` takes them, from `age` seconds ago."""

    goal: Goal
    velocity: Floats | None = None
    age: float = 0.0


class Twist(NamedTuple):
    """The link's linear and angular velocity along the axes of a frame, from `age` seconds ago."""

    velocity: Floats
    frame: str = ""
    age: float = 0.0


class FollowJob(MotionJob):
    """It never succeeds: it goes on until it is stopped.

    Args:
        template: Gives the link and the tolerances of poses and twists.
        scales: Of the velocity and the acceleration.
        timeout: For how long a target counts [s].
        max_silence: For how long there may be none before the job ends [s]; 0 means for ever.
    """

    def __init__(
        self,
        monitor: ArmMonitor,
        template: PoseGoal,
        scales: tuple[float, float] = (1.0, 1.0),
        timeout: float = 0.25,
        max_silence: float = 0.0,
        constraint: Constraint | None = None,
    ) -> None:
        super().__init__(monitor, constraint=constraint)
        if not 0 < values.number(timeout, "target_timeout") <= _LONGEST_SILENCE:
            raise values.wrong("target_timeout", f"above 0 and at most {_LONGEST_SILENCE:g} s", timeout)
        if not max_silence >= 0:
            raise values.wrong("max_silence", "0 or more", max_silence)
        self.template, self._timeout, self._max_silence = template, timeout, max_silence or inf
        self._scales = (
            checked_scale(scales[0], "velocity_scale"),
            checked_scale(scales[1], "acceleration_scale"),
        )
        self._target: Target | Twist | None = None
        self._made, self._is_new, self._aimed = self.interface.steady(), False, -inf
        self._steered: tuple[float, PoseGoal] | None = None  # Where the twists have led, and by when.

    def hear(self, target: Target | Twist) -> bool:
        """Take the newest target, and return True; unless it is too old already."""
        if fresh := target.age < self._timeout:
            self._target, self._made, self._is_new = (
                target,
                self.interface.steady() - max(target.age, 0),
                True,
            )
        return fresh

    def aim(self, at_rest: ArmState | None) -> None:
        self.replanner.cell.mount(self.template.link)

    def before_cycle(self) -> None:
        if (age := self.interface.steady() - self._made) > self._max_silence:
            raise Cancelled(f"no target has come for {self._max_silence:g} s")
        self._target = target = self._target if age < self._timeout else None
        if isinstance(target, Twist) and target.velocity.any():
            self._steer(target)
            return
        self._steered = None
        if not isinstance(target, Target):
            self.replanner.set_goal(None)
        elif self._is_new and not self._is_worth_finishing():
            self._set_goal(target.goal, target.velocity, self.commander.time - age)
            self._is_new, self._aimed = False, self.interface.steady()

    def check_plan(self, cell: Workcell, plan: Trajectory) -> None:
        """A goal may be almost in contact, but a stream that drifts into an obstacle stops sooner."""
        super().check_plan(cell, plan)
        ends, room = plan.positions[[0, -1]], self.settings.clearance / 2
        first, last = hull_clearances(cell.static().resting_at(*ends).space, ends, 2 * room)
        if last < min(room, first - 1e-5):
            raise GoalInCollision(f"the target leaves a gap of only {1e3 * max(last, 0):.1f} mm")
        if self._steered and abs(plan.positions - ends[0]).max() > _LOCAL:
            raise Unreachable("the arm cannot follow this twist without swinging round")

    def review(self) -> None:
        status = self.replanner.status
        stage = {"idle": "silent" if self._target is None else "arrived"}.get(status.phase, status.phase)
        error = float(abs(self.replanner.tracking_error).max())
        self.progress = Progress(stage, tracking_error=error, reason=str(status.error or ""))

    def _is_worth_finishing(self) -> bool:
        """A long way round would never be found if each new target began the search again."""
        hopeful = self.replanner.searching and isinstance(self.replanner.status.error, NoPathFound)
        return hopeful and self.interface.steady() - self._aimed < _SEARCHING

    def _steer(self, twist: Twist) -> None:
        """Move a pose by the twist, from where the arm will be when the next command takes effect."""
        commander, cell, motion = self.commander, self.replanner.cell, self.replanner.motion
        assert motion
        time = commander.time + commander.delay
        q = motion.intended(time)[0, 0]
        axes = replace(cell.start, q=tuple(q.tolist())).frame(cell.scene, twist.frame).matrix()[:3, :3]
        velocity = (twist.velocity.reshape(2, 3) @ axes.T).ravel()
        here = cell.link_pose(self.template.link, q)
        pose = replace(
            self.template, position=here[:3, 3].tolist(), quat_xyzw=pin.Quaternion(here[:3, :3]).coeffs()
        )
        if self._steered and self.replanner.status.phase != "waiting":
            then, last = self._steered
            ahead = advanced(last, velocity * (time - then))
            turn = pin.Quaternion(np.array(ahead.quat_xyzw)).matrix() @ here[:3, :3].T
            lead = np.array([np.array(ahead.position) - here[:3, 3], pin.log3(turn)])
            pose = advanced(pose, lead.ravel() / max(*(np.linalg.norm(lead, axis=1) / _LEASH), 1))
        self._steered = time, pose
        self._set_goal(pose, velocity, time)

    def _set_goal(self, goal: Goal, velocity: Floats | None, stamp: float) -> None:
        speed, acceleration = self._scales
        self.replanner.set_goal(
            goal, velocity, velocity_scale=speed, acceleration_scale=acceleration, stamp=stamp
        )
