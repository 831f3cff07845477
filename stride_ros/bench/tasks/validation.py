"""Validate a task plan's trajectories: certify them again, and run them on the simulated arm."""

from __future__ import annotations

from collections import Counter

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import CertificationFailed
from stride_ros.execution.motion import prepare
from stride_ros.execution.rules import Rules
from stride_ros.formats.files.documents import read_yaml
from stride_ros.locations import DATA
from stride_ros.robot.robot import Robot
from stride_ros.sim import waypoints as controller
from stride_ros.sim.simulator import Simulator
from stride_ros.tasks.plan import ArmMove, TaskPlan
from stride_ros.trajectory.certify import is_certified
from stride_ros.trajectory.retiming import TimedWaypoints

COUNTS = "certified", "uncertified", "prepared", "refused", "simulated", "reflexes"

_SETTLING = 0.3  # s


class TrajectoryValidator:
    """Counts, in `counts`, the trajectories that each check was given and those that failed it."""

    def __init__(self, robot: Robot) -> None:
        control = read_yaml(DATA / "config/franka_control.yaml")
        self._robot, self._rules = (
            robot,
            Rules(1.0, stiffness=control["stiffness"], damping=control["damping"]),
        )
        self.counts = Counter(dict.fromkeys(COUNTS, 0))

    def check(self, plan: TaskPlan, as_executor: bool, simulate: bool) -> None:
        """The executor slows a trajectory for its tracking error, and the simulated arm runs the result."""
        for move in (move for step in plan.steps for move in step.moves if isinstance(move, ArmMove)):
            cell, path = build_workcell(self._robot, move.before, move.before.joints), move.trajectory
            self.counts.update(certified=1, uncertified=int(not is_certified(cell, path)))
            if not as_executor:
                continue
            points = TimedWaypoints(
                path.joint_names, path.times, path.positions, path.velocities, path.accelerations
            )
            motion = prepare(cell, self._rules, points)
            self.counts.update(prepared=1, refused=int(isinstance(motion, CertificationFailed)))
            if simulate and not isinstance(motion, CertificationFailed):
                arm = Simulator(self._robot, path.positions[0])
                arm.follow(controller.Waypoints.of(motion.trajectory))
                arm.advance(motion.trajectory.duration + _SETTLING)
                self.counts.update(simulated=1, reflexes=int(bool(arm.reflex)))
