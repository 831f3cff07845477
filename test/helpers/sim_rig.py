"""The supervisor on the simulated arm, with a clock of the test's own and a link that can be slow or cut."""

from math import inf, pi

import numpy as np

from stride_ros import Box, Obstacle, Pose, Robot, Scene
from stride_ros.execution.ports import ArmState, Command
from stride_ros.execution.rules import Rules
from stride_ros.execution.run import Run
from stride_ros.execution.supervisor import Supervisor
from stride_ros.sim import waypoints as controller
from stride_ros.sim.goals import Rejected
from stride_ros.sim.simulator import Simulator
from stride_ros.trajectory.retiming import TimedWaypoints

READY = np.array([0, -pi / 4, 0, -3 * pi / 4, 0, pi / 2, pi / 4])
GAINS = {"stiffness": (600, 600, 600, 600, 250, 150, 50), "damping": (30, 30, 30, 30, 10, 10, 5)}
ROBOTS = {name: Robot.load(name) for name in ("panda", "fr3")}


def turned(angle, joint=0):
    return READY + angle * np.eye(7)[joint]


def box(position, size=(0.1, 0.1, 0.1), name="box"):
    return Obstacle(name, Box(size, Pose(position)))


def as_waypoints(trajectory):
    t = trajectory
    return TimedWaypoints(t.joint_names, t.times, t.positions, t.velocities, t.accelerations)


class Rig:
    """Time passes a millisecond at a time, and the supervisor looks every ten.

    Attributes:
        outbound, inbound: The delays of requests and of answers [s].
        ahead: By how much the driver's clock is ahead of the supervisor's [s].
        trace: For each millisecond, the setpoint's position, velocity and acceleration, and the arm's.
    """

    def __init__(self, robot="panda", start=READY, scene=None, distro="jazzy", ahead=0.0, **rules):
        self.robot, self.rules = ROBOTS[robot], Rules(**GAINS | rules)
        self.clock, self.wall, self.ahead, self.paused = 1000.0, 0.0, ahead, False
        self.sim, self.supervisor = Simulator(self.robot, start, distro, self.clock + ahead), Supervisor()
        self.current, self.scene_problem, self.absent = (1, scene or Scene()), "", ""
        self.outbound = self.inbound = 0.002
        self.fingers, self.states, self.feedback, self.rejecting = True, True, True, 0
        self.sent, self.cancels, self.outcomes, self.warnings, self.trace = [], [], [], [], []
        self._goals, self._due, self._heard, self._ticks = {}, [], -inf, 0
        self._measure()

    def submit(self, points, version=0, extras=""):
        points = points if isinstance(points, TimedWaypoints) else as_waypoints(points)
        self.supervisor.submit(
            Run(self, self.robot, self.rules, points, version, extras), self.outcomes.append
        )

    def finish(self, patience=120.0):
        """The outcome of the open job."""
        deadline = self.wall + patience
        while self.supervisor.job:
            assert self.wall < deadline, "the job hangs"
            self.wait(0.01)
        assert not any("Traceback" in text for text in self.warnings), self.warnings
        return self.outcomes[-1]

    def run(self, points, version=0):
        self.submit(points, version)
        return self.finish()

    def change(self, scene):
        self.current = self.current[0] + 1, scene
        self.supervisor.step()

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
            if self._ticks % 10 == 0:
                self.supervisor.step()
            self.trace.append((*self.sim.controller.reference[:3], self.sim.arm.position))

    def now(self):
        return self.clock

    def steady(self):
        return self.wall

    def arm(self):
        return self._state if self.wall - self._heard < 0.25 else "the joint states are stale"

    def others(self):
        return dict.fromkeys(self.robot.other_joints, self.sim.gripper.width / 2) if self.fingers else {}

    def scene(self):
        return self.scene_problem or self.current

    def absence(self, gripper):
        return self.absent

    def warn(self, text):
        self.warnings.append(text)

    def follow(self, trajectory, stamp):
        self.sent.append(trajectory)

        def begin():
            if self.rejecting:
                self.rejecting -= 1
                raise Rejected
            return self.sim.follow(controller.Waypoints.of(trajectory), stamp or 0.0)

        return self._send(begin)

    def grip(self, width, force):
        return self._send(lambda: self.sim.gripper.command(width / 2))

    def cancel(self, command):
        def once_accepted():
            if command.accepted is None:
                self._later(0.001, once_accepted)
            elif command in self._goals:
                self.cancels.append(command)
                self._later(self.outbound, lambda goal=self._goals[command]: self.sim.cancel(goal))

        once_accepted()

    def _send(self, begin):
        command = Command(self.wall)

        def arrive():
            try:
                self._goals[command], accepted = begin(), True
            except Rejected:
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

    def _report(self):
        arm = self.sim.controller
        for command, goal in list(self._goals.items()):
            if goal.outcome:
                del self._goals[command]
                fields = {"succeeded": goal.outcome.status == "succeeded", "report": goal.outcome.status}
                self._answer(command, (fields | {"width": self.sim.gripper.width}).copy)
            elif self._ticks % 50 == 0 and self.feedback and arm.active and arm.run and arm.run.goal is goal:
                self._answer(command, {"setpoint": (self.sim.time, arm.reference.position)}.copy)


def move(goal=None, duration=5.0, start=READY):
    ends, rest = np.array([start, turned(1.5) if goal is None else goal]), np.zeros((2, 7))
    return TimedWaypoints(ROBOTS["panda"].joint_names, np.array([0, duration]), ends, rest, rest)
