"""Start the real planner_node as a process, and talk to it over DDS on loopback."""

import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import pytest

if not os.environ.get("STRIDE_REQUIRE_ROS"):
    for package in ("rclpy", "stride_interfaces.action._plan_trajectory"):
        pytest.importorskip(package, reason=f"no {package}; `make test` provides it")

import rclpy
from action_msgs.msg import GoalStatus
from rcl_interfaces.srv import DescribeParameters, ListParameters, SetParameters
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from stride_interfaces.action import PlanTrajectory

from stride_ros import Trajectory

os.environ.pop("ROS_STATIC_PEERS", None)
os.environ.pop("ROS_DISCOVERY_SERVER", None)
os.environ.update(
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
    ROS_LOCALHOST_ONLY="1",
    ROS_DOMAIN_ID=str(20 + os.getpid() % 80),
)

Code, Status = PlanTrajectory.Result, GoalStatus
PLANNER_NODE = Path(sys.executable).with_name("planner_node")
START_UP = 600  # [s] The first start compiles the kernels.
PATIENCE = 60  # [s]


class NodeProcess:
    """A planner_node in a namespace of its own."""

    def __init__(self, output, parameters, executable=PLANNER_NODE, env=None):
        self.namespace, self._output = f"/test_{uuid.uuid4().hex}", output
        command = [executable, "--ros-args", "-r", f"__ns:={self.namespace}"]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={value}"]
        self.process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, env=env)

    @property
    def log(self):
        return os.pread(self._output.fileno(), 1 << 20, 0).decode()

    def await_log(self, text):
        """Wait until the node has logged this, or has exited."""
        deadline = time.monotonic() + START_UP
        while text not in self.log and self.process.poll() is None:
            assert time.monotonic() < deadline, self.log
            time.sleep(0.05)


@contextmanager
def started(parameters, **options):
    with TemporaryFile() as output:
        node = NodeProcess(output, parameters, **options)
        try:
            yield node
        finally:
            node.process.send_signal(signal.SIGTERM)
            try:
                node.process.wait(PATIENCE)
            finally:
                node.process.kill()
                print(node.log)


@contextmanager
def connected(**parameters):
    """A client of a new planner_node that is ready for goals."""
    context = rclpy.Context()
    rclpy.init(context=context)
    with started(parameters) as server:
        client = Client(context, server)
        try:
            client.until(client.action.server_is_ready, START_UP)
            yield client
        finally:
            client.action.destroy()
            client.node.destroy_node()
            rclpy.shutdown(context=context)


class Client:
    """Spins on the test's own thread, and only while it waits."""

    def __init__(self, context, server):
        self.server = server
        self.node = rclpy.create_node("client", namespace=server.namespace, context=context)
        burst = rclpy.qos.QoSProfile(depth=256)
        self.action = ActionClient(
            self.node,
            PlanTrajectory,
            "plan_trajectory",
            goal_service_qos_profile=burst,
            result_service_qos_profile=burst,
        )
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)

    def until(self, condition, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not condition():
            assert time.monotonic() < deadline, "nothing came"
            assert not self.server.process.poll(), self.server.log
            self._executor.spin_once(0.02)

    def wait(self, future):
        self.until(future.done)
        return future.result()

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def send(self, stages=None, **fields):
        """A future of the goal's handle. Its feedback is appended to `stages`."""
        on_feedback = None if stages is None else lambda message: stages.append(message.feedback.stage)
        return self.action.send_goal_async(PlanTrajectory.Goal(**fields), on_feedback)

    def plan(self, **fields):
        """The result, once its code is seen to agree with the goal's status and the trajectory."""
        reply = self.wait(self.wait(self.send(**fields)).get_result_async())
        solved = reply.result.code == Code.SUCCESS
        assert reply.status == (Status.STATUS_SUCCEEDED if solved else Status.STATUS_ABORTED)
        assert bool(reply.result.trajectory.points) == solved
        return reply.result

    @contextmanager
    def publishing(self, positions, velocity=(), age=0.0, topic="joint_states", period=0.02):
        """Act as a driver, with stamps `age` seconds old, or none."""
        publisher = self.node.create_publisher(JointState, topic, 10)
        message = JointState(name=list(positions), position=list(positions.values()), velocity=velocity)

        def publish():
            if age is not None:
                now = self.node.get_clock().now()
                message.header.stamp = (now - rclpy.duration.Duration(seconds=age)).to_msg()
            publisher.publish(message)

        timer = self.node.create_timer(period, publish)
        self.until(publisher.get_subscription_count)
        self.pause(0.5)
        try:
            yield
        finally:
            self.node.destroy_timer(timer)
            self.node.destroy_publisher(publisher)

    def set_parameter(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self._call(SetParameters, "set_parameters", parameters=parameters).results[0]

    def descriptors(self):
        names = self._call(ListParameters, "list_parameters").result.names
        return self._call(DescribeParameters, "describe_parameters", names=names).descriptors

    def _call(self, kind, name, **fields):
        service = self.node.create_client(kind, f"planner_node/{name}")
        self.until(service.service_is_ready)
        reply = self.wait(service.call_async(kind.Request(**fields)))
        self.node.destroy_client(service)
        return reply


def as_trajectory(message):
    points = message.points
    return Trajectory(
        message.joint_names,
        [point.time_from_start.sec + point.time_from_start.nanosec / 1e9 for point in points],
        *([list(getattr(p, key)) for p in points] for key in ("positions", "velocities", "accelerations")),
    )
