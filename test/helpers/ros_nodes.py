"""Start Stride's real nodes as processes in one namespace, and talk to them over DDS on loopback."""

import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import pytest


def needs(*packages):
    """Skip the calling test or module, and name the package, unless all of these can be imported."""
    for package in packages:
        pytest.importorskip(package, reason=f"no {package}; docs/development.md says where it comes from")


if not os.environ.get("STRIDE_REQUIRE_ROS"):
    needs("rclpy", "stride_interfaces.action._plan_trajectory")

import rclpy
from rcl_interfaces.srv import DescribeParameters, ListParameters, SetParameters
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile

from stride_ros.nodes.teardown import destroy

os.environ.pop("ROS_STATIC_PEERS", None)
os.environ.pop("ROS_DISCOVERY_SERVER", None)
os.environ.update(
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
    ROS_LOCALHOST_ONLY="1",
    ROS_DOMAIN_ID=str(20 + os.getpid() % 80),
)

START_UP = 600  # [s] The first start compiles the kernels.
PATIENCE = 60  # [s]

_BURST = QoSProfile(depth=256)


def new_namespace():
    return f"/test_{uuid.uuid4().hex}"


class NodeProcess:
    def __init__(self, process, output, namespace):
        self.process, self._output, self.namespace = process, output, namespace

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
def started(parameters, executable="planner_node", namespace=None, remap=None, env=None, arguments=()):
    """A console script, by its name or path, in a namespace of its own unless one is given."""
    namespace = namespace or new_namespace()
    command = [Path(sys.executable).parent / executable, "--ros-args", *arguments]
    if executable == "sim_arm_node" and os.geteuid() == 0:  # A real arm never waits for a busy computer.
        command = ["nice", "--adjustment=-10", *command]
    for flag, pairs in (("-r", {"__ns": namespace, **(remap or {})}), ("-p", parameters)):
        for name, value in pairs.items():
            command += [flag, f"{name}:={value}"]
    with TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, env=env)
        node = NodeProcess(process, output, namespace)
        try:
            yield node
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()
                print(node.log)


def refusal(parameters, **options):
    """Why a node that is `started` like this would not start."""
    with started(parameters, **options) as node:
        node.await_log("Ready")
        assert node.process.poll() == 1
        assert "Traceback" not in node.log
        return node.log.partition("Cannot start")[2]


class Graph(ExitStack):
    """A new namespace with a client `node`, which spins on the test's own thread and only while it waits.

    Leaving the `with` block ends every process that `start` began, the last one first.
    """

    def __init__(self):
        super().__init__()
        self.namespace, self.processes, self._clients = new_namespace(), {}, {}
        self.context = context = rclpy.Context()
        rclpy.init(context=context)
        self.callback(rclpy.shutdown, context=context)
        self.node = rclpy.create_node("client", namespace=self.namespace, context=context)
        self.callback(destroy, self.node)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)

    def start(self, executable, remap=None, **parameters):
        """Start a node and return at once. A wait fails, with the node's log, if it then exits in error."""
        process = started(parameters, executable, self.namespace, remap)
        self.processes[executable] = self.enter_context(process)
        return self.processes[executable]

    def until(self, condition, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not condition():
            assert time.monotonic() < deadline, "nothing came"
            for node in self.processes.values():
                assert not node.process.poll(), node.log
            self.executor.spin_once(0.02)

    def wait(self, future):
        self.until(future.done)
        return future.result()

    def pause(self, seconds):
        """Spin for a time, as the measuring scripts do. A test waits for a condition with `until`."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def action_client(self, kind, name):
        """The client of an action whose server is ready."""
        if name not in self._clients:
            self._clients[name] = ActionClient(
                self.node, kind, name, goal_service_qos_profile=_BURST, result_service_qos_profile=_BURST
            )
        self.until(self._clients[name].server_is_ready, START_UP)
        return self._clients[name]

    def begin(self, kind, name, feedback=None, **fields):
        """The handle of a new goal, accepted or not. Its feedback is appended to `feedback`."""
        hear = None if feedback is None else lambda message: feedback.append(message.feedback)
        return self.wait(self.action_client(kind, name).send_goal_async(kind.Goal(**fields), hear))

    def finish(self, handle):
        """The goal's `status` and `result`."""
        return self.wait(handle.get_result_async())

    def call(self, kind, name, /, **fields):
        """A service's response."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        self.until(self._clients[name].service_is_ready, START_UP)
        return self.wait(self._clients[name].call_async(kind.Request(**fields)))

    def sync(self, node="planner_node"):
        """Wait until a node has discovered this client's publishers and subscriptions, and has spun.

        DDS announces endpoints in order, so a node that answers a new client knows all the older ones.
        """
        client = self.node.create_client(ListParameters, f"{node}/list_parameters")
        self.until(client.service_is_ready, START_UP)
        replies, began = [], time.monotonic()

        def answered():
            """It asks each second, since a node that was killed still looks ready, and swallows a call."""
            if len(replies) <= time.monotonic() - began:
                replies.append(client.call_async(ListParameters.Request()))
            return any(reply.done() for reply in replies)

        self.until(answered)
        self.node.destroy_client(client)

    def forget_clients(self):
        """Make new clients from here on, which cannot take a server that was killed for its successor."""
        self._clients.clear()

    def publisher(self, kind, topic, durability=DurabilityPolicy.VOLATILE, subscribers=1):
        """A publisher that has been matched with this many subscribers."""
        publisher = self.node.create_publisher(kind, topic, QoSProfile(depth=100, durability=durability))
        self.until(lambda: publisher.get_subscription_count() >= subscribers, START_UP)
        return publisher

    @contextmanager
    def listening(self, kind, topic, qos=100):
        """A list that gains the topic's messages, once it has a publisher, whenever this client waits."""
        heard = []
        subscription = self.node.create_subscription(kind, topic, heard.append, qos)
        try:
            self.until(lambda: self.node.count_publishers(subscription.topic_name), START_UP)
            yield heard
        finally:
            self.node.destroy_subscription(subscription)

    def latest(self, kind, topic, qos=1):
        """The topic's next message, or with a transient-local `qos` its last."""
        with self.listening(kind, topic, qos) as heard:
            self.until(lambda: heard)
        return heard[-1]

    def set_parameter(self, name, value, node="planner_node"):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]

    def descriptors(self, node="planner_node"):
        names = self.call(ListParameters, f"{node}/list_parameters").result.names
        return self.call(DescribeParameters, f"{node}/describe_parameters", names=names).descriptors
