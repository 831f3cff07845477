"""Ask a running ros2_control driver for what `arm.launch.py` has not been told."""

import time
from collections.abc import Callable, Sequence
from xml.etree import ElementTree

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.action import get_action_names_and_types
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from stride_nodes import Driver

_PATIENCE = 15.0  # [s] For the driver, which may have been started just before.
_OTHER_ENDPOINTS = 1.0  # [s] For its topics and actions, once a controller has answered.
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def find_driver(namespace: str, controllers: Sequence[str]) -> Driver:
    """It only reads. Raises `ValueError`, which names the controllers that are there, if one is not."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("_stride_launch", namespace=namespace, context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)

    def wait(condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            executor.spin_once(0.05)
        return bool(condition())

    def actions(*kinds: str) -> list[str]:
        served = get_action_names_and_types(node)
        names = sorted(name for name, types in served if any(each.endswith(kinds) for each in types))
        return [name for name in names if name.startswith(f"{namespace.rstrip('/')}/")]

    def joints_of(controller: str) -> list[str]:
        client = node.create_client(GetParameters, f"{controller}/get_parameters")
        if wait(client.service_is_ready, _PATIENCE):
            for _ in range(int(_PATIENCE)):  # DDS can drop the reply to a new client.
                if wait((reply := client.call_async(GetParameters.Request(names=["joints"]))).done, 1.0):
                    if found := [
                        name for value in reply.result().values for name in value.string_array_value
                    ]:
                        return found
                    break
        there = ", ".join(name.rpartition("/")[0] for name in actions("FollowJointTrajectory")) or "none"
        raise ValueError(f"controller: {controller} is no running trajectory controller; found: {there}")

    try:
        descriptions: list[String] = []
        node.create_subscription(String, "robot_description", descriptions.append, _LATCHED)
        joints = [joint for controller in controllers for joint in joints_of(controller)]
        wait(
            lambda: descriptions,
            _PATIENCE if node.count_publishers("robot_description") else _OTHER_ENDPOINTS,
        )
        wait(lambda: actions("GripperCommand"), _OTHER_ENDPOINTS)
        return Driver(joints, _root(descriptions[0].data) if descriptions else "", actions("GripperCommand"))
    finally:
        node.destroy_node()
        rclpy.shutdown(context=context)


def _root(urdf: str) -> str:
    robot = ElementTree.fromstring(urdf)
    children = {child.get("link") for child in robot.iterfind("joint/child")}
    return next(name for link in robot.iterfind("link") if (name := link.attrib["name"]) not in children)
