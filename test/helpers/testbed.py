"""The executor's core on the simulated arm, with the test's own clock and a link that can be slow or cut."""

from contextlib import suppress
from functools import cache, partial
from math import inf, pi
from typing import NamedTuple

import numpy as np

from stride_ros import Box, ControllerProfile, Obstacle, Planner, Pose, Robot, Scene
from stride_ros.errors import ControllerUnavailable, StaleScene, StaleState
from stride_ros.execution.executor import ArmExecutor
from stride_ros.execution.gripper_job import GripperJob
from stride_ros.execution.interface import ArmState, CommandHandle, Reference
from stride_ros.execution.settings import ExecutionSettings
from stride_ros.execution.trajectory_job import Freedom, TrajectoryJob
from stride_ros.formats.live.updates import apply_update
from stride_ros.scene.live.scene import LiveScene
from stride_ros.scene.live.snapshot import SceneSnapshot
from stride_ros.sim.goals import GoalRejected
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.waypoints import Waypoints
from stride_ros.trajectory.retiming import TimedWaypoints

READY = np.array([0, -pi / 4, 0, -3 * pi / 4, 0, pi / 2, pi / 4])
ROBOTS = {name: Robot.load(name) for name in ("panda", "fr3")}


@cache
def planner_of(robot):
    return Planner(ROBOTS[robot])


def turned(angle, joint=0):
    return READY + angle * np.eye(7)[joint]


def box(position, size=(0.1, 0.1, 0.1), name="box"):
    return Obstacle(name, Box(size, Pose(position)))


class Ending(NamedTuple):
    """The type of the error that ended a job, or None, and its text."""

    error: type | None
    message: str

    @classmethod
    def of(cls, result):
        error = result.exception(0)
        return cls(type(error), str(error)) if error else cls(None, result.result())


class Testbed:
    """A `RobotInterface`. Time passes a millisecond at a time, and the executor looks every ten.

    Attributes:
        outbound, inbound: The delays of requests and of answers [s].
        ahead: By how much the driver's clock is ahead of the executor's [s].
        states, feedback: Whether the driver reports its joints, and the controller its setpoints.
        state_topic: Whether those also come every 10 ms, goal or none, and not only as a goal's feedback.
        sent, streamed: The trajectories that went to the controller as goals, and on its topic.
        plans: The `Motion` behind each that was `sent`.
        rejecting, losing: How many of the next goals are rejected, and of the next streamed ones lost.
        published: When the executor overheard another client's trajectory.
        queued: How much longer than a goal a streamed trajectory takes to arrive [s].
        jumps: How far the setpoint's position and velocity jumped as each arrived.
        trace: For each millisecond, the setpoint's position, velocity and acceleration, and the arm's.
    """

    __test__ = False

    def __init__(
        self,
        robot="panda",
        start=READY,
        scene=None,
        distro="jazzy",
        ahead=0.0,
        state_topic=True,
        position_control=False,
        **settings,
    ):
        self.robot, self.settings = ROBOTS[robot], ExecutionSettings(**settings)
        self.planner = planner_of(robot)
        self.profile = ControllerProfile() if position_control else ControllerProfile.stock(self.robot)
        self.clock, self.wall, self.ahead, self.paused = 1000.0, 0.0, ahead, False
        self.sim = Simulator(self.robot, start, distro, self.clock + ahead, position_control=position_control)
        self.restart()
        self.snapshot, self.scene_problem, self.absent = None, "", ""
        self.show(scene or Scene())
        self.outbound = self.inbound = 0.002
        self.fingers, self.states, self.feedback, self.state_topic = True, True, True, state_topic
        self.sent, self.cancels, self.outcomes, self.warnings, self.trace = [], [], [], [], []
        self._goals, self._due, self._heard, self._ticks, self.rejecting = {}, [], -inf, 0, 0
        self.published, self.queued, self.reports_scaling = -inf, 0.0, False
        self.plans, self.streamed, self.jumps, self.losing = [], [], [], 0
        self._reference = self._setpoint() if state_topic else None
        self._measure()

    def restart(self):
        """Kill the executor, and start another."""
        self.executor = ArmExecutor(self, self.planner, self.settings)

    def begin(self, job, preempt=False):
        result = self.executor.submit(job, preempt)
        result.add_done_callback(lambda _: self.outcomes.append(Ending.of(result)))

    def submit(self, points, version=0, extras="", constraint=None, **freedom):
        points = points if isinstance(points, TimedWaypoints) else TimedWaypoints.of(points)
        job = TrajectoryJob(self.executor.monitor, points, version, extras, constraint, Freedom(**freedom))
        self.begin(job, freedom.get("preempt", False))

    def ask(self, command, object_id="", width=0.0, mass=0.1, riders=(), force=20.0, tool=""):
        self.begin(
            GripperJob(self.executor.monitor, command, object_id, width, force, mass, riders, tool=tool)
        )

    def finish(self, patience=120.0):
        """The ending of the open job."""
        deadline = self.wall + patience
        while self.executor.busy:
            assert self.wall < deadline, "the job hangs"
            self.wait(0.01)
        assert not any("Traceback" in text for text in self.warnings), self.warnings
        return self.outcomes[-1] if self.outcomes else None

    def run(self, points, version=0):
        self.submit(points, version)
        return self.finish()

    def check_smooth(self, jump=(1e-4, 0.02)):
        """No command made the setpoint jump, none was cancelled in motion, and the arm was not jolted."""
        assert (np.reshape(self.jumps, (-1, 2)) < jump).all(), np.max(self.jumps, axis=0)
        _, v, _, q = np.array(self.trace).swapaxes(0, 1) if self.trace else np.zeros((4, 0, 7))
        assert abs(np.diff(v, axis=0)).max(initial=0) < 0.15, "the setpoint's velocity jumps"
        shares = abs(np.diff(q[::10], 2, axis=0)) * 1e4 / self.robot.limits.acceleration
        assert shares.max(initial=0) < 1.2 and not self.sim.reflex, (shares.max(), shares.argmax())

    def halt(self):
        """What the stop service answers."""
        result = self.executor.halt("stop")
        self.finish(5)
        return Ending.of(result)

    def show(self, scene):
        """Make this the next version of the scene."""
        self.live = scene if isinstance(scene, LiveScene) else None
        scene = self.live.scene if self.live else scene
        self.snapshot = SceneSnapshot(
            self.snapshot.version + 1 if self.snapshot else 1, scene, scene, stamp=self.clock
        )

    def change(self, scene):
        self.show(scene)
        self.executor.update()

    def edit(self, **diff):
        """Apply a diff as planner_node would."""
        live = self.live or LiveScene.of(self.robot, self.snapshot.scene)
        live, faults = apply_update(live, {"is_diff": True, **diff}, self.joints)
        assert not faults
        self.show(live)
        return CommandHandle(self.wall, succeeded=True)

    def joints(self):
        return (
            dict(zip(self.robot.joint_names, self.sim.arm.position.tolist(), strict=True))
            | self.other_joints()
        )

    def wait(self, seconds):
        for _ in range(round(seconds * 1000)):
            self._ticks += 1
            self.wall, self.clock = self._ticks / 1000, self.clock + 0.001 * (not self.paused)
            self.sim.advance(self.clock + self.ahead + 1e-7)
            due = [action for time, action in self._due if time <= self.wall]
            self._due = [item for item in self._due if item[0] > self.wall]
            for action in due:
                action()
            self._report()
            if self._ticks % 5 == 0 and self.states and not self.paused:
                self._measure()
            if not self.paused:
                self.trace.append((*self.sim.controller.reference[:3], self.sim.arm.position))
            if self._ticks % 10 == 0:
                self.executor.update()

    def now(self):
        return self.clock

    def steady(self):
        return self.wall

    def arm_state(self):
        if self.wall - self._heard >= 0.25:
            raise StaleState("the joint states are stale")
        return self._state

    def other_joints(self):
        return {j: q for hand in self.sim.grippers for j, q in hand.positions.items()} if self.fingers else {}

    def reference(self):
        return self._reference

    def overheard(self):
        return self.published

    def scene(self):
        if problem := self.scene_problem or (self.live and self.live.problem):
            raise StaleScene(problem)
        return self.snapshot

    def require_controller(self):
        if self.absent:
            raise ControllerUnavailable(self.absent)

    def require_gripper(self, tool):
        self.require_controller()

    def controller_count(self):
        return 1

    def controller_profile(self):
        return self.profile

    def warn(self, text):
        self.warnings.append(text)

    def send_trajectory(self, trajectory, stamp):
        self.sent.append(trajectory)
        self.plans.append(self.executor.monitor.replanner().motion)

        def begin():
            if self.rejecting:
                self.rejecting -= 1
                raise GoalRejected
            return self._replace(self.sim.follow, trajectory, stamp or 0.0)

        return self._send(begin)

    def stream_trajectory(self, trajectory, stamp):
        def arrive():
            with suppress(GoalRejected):
                self._replace(self.sim.publish, trajectory, stamp)

        if self.state_topic:
            self.streamed.append(trajectory)
            if not self.losing:
                self._later(self.outbound + self.queued, arrive)
            self.losing = max(self.losing - 1, 0)
        return self.state_topic

    def move_gripper(self, tool, position, force):
        return self._send(lambda: self.sim.grippers[self.robot.tool_links.index(tool)].command(position))

    def attach(self, item):
        body = {"link_name": item.link, "touch_links": item.touch_links, "weight": item.weight}
        return self._attached(body | {"object": {"id": item.name}})

    def detach(self, name):
        return self._attached({"object": {"id": name, "operation": "remove"}})

    def cancel(self, command):
        def once_accepted():
            if command.accepted is None:
                self._later(0.001, once_accepted)
            elif command in self._goals:
                self.cancels.append(command)
                self._later(self.outbound, lambda goal=self._goals[command]: self.sim.cancel(goal))

        once_accepted()

    def cancel_all(self):
        command = CommandHandle(self.wall)

        def arrive():
            if goal := self.sim.controller.run and self.sim.controller.run.goal:
                self.sim.cancel(goal)
            self._answer(command, {"succeeded": bool(goal)}.copy)

        self._later(self.outbound, arrive)
        return command

    def _replace(self, deliver, trajectory, stamp):
        before, goal = self.sim.controller.reference, deliver(Waypoints.of(trajectory), stamp)
        self.jumps.append(abs(np.subtract(before[:2], self.sim.controller.reference[:2])).max(axis=1))
        return goal

    def _attached(self, entry):
        return self.edit(robot_state={"is_diff": True, "attached_collision_objects": [entry]})

    def _send(self, begin):
        command = CommandHandle(self.wall)

        def arrive():
            try:
                self._goals[command], accepted = begin(), True
            except GoalRejected:
                accepted, command.report = False, "rejected the goal"
            self._answer(command, lambda: {"accepted": accepted, "accepted_at": self.clock})

        self._later(self.outbound, arrive)
        return command

    def _answer(self, command, fields):
        self._later(self.inbound, lambda: vars(command).update(fields(), heard=self.wall))

    def _later(self, delay, action):
        self._due.append((self.wall + delay, action))

    def _measure(self):
        self._state, self._heard = (
            ArmState(self.sim.time, self.sim.arm.position, self.sim.arm.velocity),
            self.wall,
        )

    def _setpoint(self):
        scaling = self.sim.controller.speed_scaling if self.reports_scaling else 1.0
        return Reference(self.sim.time, *self.sim.controller.reference[:2], scaling)

    def _report(self):
        arm = self.sim.controller
        reporting = self.feedback and arm.active and not self.paused
        due = reporting and self.state_topic and self._ticks % 10 == 7
        for command, goal in list(self._goals.items()):
            if goal.outcome:
                del self._goals[command]
                fields = {"succeeded": goal.outcome.status == "succeeded", "report": goal.outcome.status}
                self._answer(command, (fields | {"position": self.sim.gripper.reported}).copy)
            elif self._ticks % 50 == 0 and reporting and arm.run and arm.run.goal is goal:
                self._answer(command, dict)
                due = True
        if due:
            self._later(self.inbound, partial(setattr, self, "_reference", self._setpoint()))


def move(goal=None, duration=5.0, start=READY):
    ends, rest = np.array([start, turned(1.5) if goal is None else goal]), np.zeros((2, 7))
    return TimedWaypoints(ROBOTS["panda"].joint_names, np.array([0, duration]), ends, rest, rest)
