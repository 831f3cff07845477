"""What the ROS soak does to the nodes while the arm moves: scene floods, restarts and a second client."""

import signal
import time

import moveit_messages as mm
import rclpy
from executor_client import PATIENT, Code, measured
from moveit_msgs.msg import CollisionObject
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile
from ros_nodes import PATIENCE, START_UP
from stride_interfaces.action import PlanTrajectory

from stride_ros.nodes.teardown import destroy

FLOOD, FLOATING = 400, 40  # messages, and the objects that they are about


class Nodes:
    """The three nodes of a graph. `patient` ones do not take a busy machine's stalls for faults."""

    def __init__(self, graph, patient):
        self.graph, self.parameters = (
            graph,
            {
                "sim_arm_node": {"publish_frames": False},
                "planner_node": {"robot": "panda"} | ({"max_state_age": 5.0} if patient else {}),
                "executor_node": {"robot": "panda", "simulated": True} | (PATIENT if patient else {}),
            },
        )
        for name, parameters in self.parameters.items():
            graph.start(name, **parameters)

    def end(self, name, kill):
        process = self.graph.processes.pop(name).process
        process.send_signal(signal.SIGKILL if kill else signal.SIGINT)
        self.graph.until(lambda: process.poll() is not None)
        return process.returncode

    def start_again(self, name):
        node = self.graph.start(name, **self.parameters[name])
        self.graph.until(lambda: "Ready" in node.log, START_UP)
        self.graph.forget_clients()
        self.graph.sync(name)

    def nudge(self):
        """The code of a goal that goes through all three nodes, and hardly moves the arm."""
        fields = {"joint_positions": (measured(self.graph) + 0.001).tolist(), "timeout": float(PATIENCE)}
        handle = self.graph.begin(PlanTrajectory, "plan_trajectory", execute=True, **fields)
        return self.graph.finish(handle).result.code

    def await_readiness(self, patience=START_UP):
        self.graph.until(lambda: self.nudge() == Code.SUCCESS, patience)


class SecondClient:
    """Another node, which floods the scene and sends goals of its own."""

    def __init__(self, graph, random):
        self.graph, self.random, self.heights = graph, random, {}
        self.node = rclpy.create_node("second_client", namespace=graph.namespace, context=graph.context)
        graph.callback(destroy, self.node)
        graph.executor.add_node(self.node)
        self.objects = self.node.create_publisher(CollisionObject, "collision_object", QoSProfile(depth=1000))
        self.client = None

    def connect(self):
        """With a new action client, which cannot take a planner that was killed for its successor."""
        if self.client:
            self.client.destroy()
        self.client = ActionClient(self.node, PlanTrajectory, "plan_trajectory")
        self.graph.until(lambda: self.client.server_is_ready() and self.objects.get_subscription_count())
        self.graph.sync()

    def flood(self, hidden=None):
        """Move boxes about far above the arm, as fast as messages go, with one more somewhere among them.

        Returns when that one was sent, or else the first.
        """
        at, sent = self.random.integers(FLOOD), time.time()
        for number in range(FLOOD):
            name, height = f"floating {number % FLOATING}", self.random.uniform(1.6, 2.5)
            self.objects.publish(mm.box(name, [0.05] * 3, (0.02 * (number % FLOATING), 0.0, height)))
            self.heights[name] = height
            if hidden and number == at:
                sent = time.time()
                self.objects.publish(hidden)
        return sent

    def flood_has_arrived(self):
        objects = mm.get_scene(self.graph).world.collision_objects
        found = {item.id: item.pose.position.z + item.primitive_poses[0].position.z for item in objects}
        return all(abs(found.get(name, 0) - height) < 1e-6 for name, height in self.heights.items())

    def send(self, joints, **fields):
        """The future of a goal's result."""
        goal = PlanTrajectory.Goal(joint_positions=joints.tolist(), timeout=float(PATIENCE), **fields)
        return self.graph.wait(self.client.send_goal_async(goal)).get_result_async()
