"""`franka.launch.py` beside the real controller, and a record of what that controller does."""

import subprocess

import numpy as np
import yaml
from ros2_launch import ros2_launch
from ros_nodes import START_UP, Graph

from real_programs import bundled_description, joints_of, prefix_of, start_driver, start_move_group  # isort: skip

for package in "controller_manager", "joint_trajectory_controller", "robot_state_publisher":
    prefix_of(package)

from control_msgs.msg import JointTrajectoryControllerState
from executor_client import PATIENT
from std_srvs.srv import Trigger
from stride_interfaces.action import PlanTrajectory

Code = PlanTrajectory.Result
SPEED_LIMIT, ACCELERATION_LIMIT = 2.62, 10.0  # Of the FR3's first joint
AT_REST = 0.01  # rad/s


class Cell(Graph):
    """A running driver. `states` gains the controller's states whenever this client waits."""

    def __init__(self, folder, robot="fr3"):
        super().__init__()
        self.folder, self.robot, self.joints = folder, robot, joints_of(robot)
        self.controller, self.prefix, self.launch = f"{robot}_arm_controller", "", None

    def start_driver(self, description=None, move_group=False):
        urdf, srdf = description or bundled_description(self.robot)
        start_driver(self, self.folder, self.robot, urdf)
        if move_group:
            start_move_group(self, self.folder, urdf, srdf)
            self.prefix = "stride/"
        topic = f"{self.controller}/controller_state"
        self.states = self.enter_context(self.listening(JointTrajectoryControllerState, topic, 1000))
        self.until(lambda: self.states)

    def start_stride(self, **arguments):
        """Run the launch file, unless it is running, and wait until its nodes log that they are ready."""
        if self.launch and not self.launch.has_ended:
            return
        files = {"executor_params": PATIENT, "planner_params": {"max_state_age": PATIENT["max_state_age"]}}
        for name, parameters in files.items():
            arguments[name] = self.folder / f"{name}.yaml"
            arguments[name].write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
        usual = {
            "robot": self.robot,
            "namespace": self.namespace,
            "move_group": str(bool(self.prefix)).lower(),
        }
        self.forget_clients()
        self.launch = launch = self.enter_context(
            ros2_launch("franka.launch.py", rviz="false", **usual, **arguments)
        )
        ready = "Ready to plan", "Ready to move"
        self.until(lambda: all(words in launch.log for words in ready) or launch.has_ended, START_UP)
        assert not launch.has_ended, launch.log

    def run(self, command):
        """Run a program to its successful end."""
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            try:
                self.until(lambda: process.poll() is not None, START_UP)
            finally:
                process.kill()
            output = process.stdout.read()
        assert process.returncode == 0, output
        return output

    def send(self, **goal):
        return self.begin(PlanTrajectory, f"{self.prefix}plan_trajectory", **goal)

    def plan(self, **goal):
        return self.finish(self.send(**goal)).result

    def move(self, **goal):
        result = self.plan(execute=True, **goal)
        assert result.code == Code.SUCCESS, result.message

    def stop(self):
        return self.call(Trigger, f"{self.prefix}stop")

    @property
    def positions(self):
        return np.array(self.states[-1].feedback.positions)

    def long_move(self, velocity_scale=0.15):
        """The goal that turns the first joint to its far side."""
        far = -2.5 if self.positions[0] > 0.1 else 2.5  # Not 0, about which the ready pose is measured
        goal = {"joint_names": self.joints[:1], "joint_positions": [far], "velocity_scale": velocity_scale}
        return goal | {"acceleration_scale": 0.2, "execute": True}

    def under_way(self, velocity_scale=0.15, **fields):
        """The handle of a long move that has reached its speed. The record begins there."""
        handle = self.send(**self.long_move(velocity_scale), **fields)
        reply = handle.get_result_async()
        self.until(lambda: reply.done() or self.is_cruising(velocity_scale))
        assert not reply.done(), reply.result().result.message
        del self.states[:-1]
        return handle

    def is_cruising(self, velocity_scale=0.15):
        return abs(self.states[-1].reference.velocities[0]) > 0.8 * velocity_scale * SPEED_LIMIT

    def watch(self, seconds):
        """The (states, joints) positions that the controller measures in its next `seconds`."""
        first, end = len(self.states) - 1, self.node.get_clock().now().nanoseconds / 1e9 + seconds
        self.until(lambda: _time_of(self.states[-1]) > end)
        return np.array([state.feedback.positions for state in self.states[first:]])

    def stays_still(self, seconds=1.0):
        self.watch(0)
        return np.ptp(self.watch(seconds), axis=0).max() < AT_REST * seconds

    def await_rest(self):
        self.until(lambda: self.stays_still(0.2))

    def record(self, field="positions"):
        """The times [s], and the first joint's reference, since the record began."""
        rows = [(_time_of(state), getattr(state.reference, field)[0]) for state in self.states]
        return np.array(rows).T

    def assert_no_jump(self):
        """The reference kept to the speed limit from each of the controller's cycles to the next."""
        times, positions = self.record()
        assert (abs(np.diff(positions)) <= SPEED_LIMIT * np.diff(times) + 0.002).all()

    def assert_braked(self):
        """The arm slowed down within its limits, never turned back, and stays well short of the goal."""
        assert self.stays_still()
        self.assert_no_jump()
        times, speeds = self.record("velocities")
        assert (abs(np.diff(speeds)) <= ACCELERATION_LIMIT * np.diff(times) + 0.02).all()
        assert (speeds * np.sign(speeds[0]) > -1e-3).all()
        assert self.positions[0] * np.sign(speeds[0]) < 2.3


def _time_of(state):
    return state.header.stamp.sec + state.header.stamp.nanosec / 1e9
