"""The executor's client of a gripper, against servers of both of control_msgs' gripper actions."""

from contextlib import suppress

import pytest
from ros_nodes import Graph, needs

needs("control_msgs")

from control_msgs import action
from rclpy.action import ActionServer

from stride_ros.errors import ControllerUnavailable, InvalidInput
from stride_ros.nodes.executor.gripper_client import GripperClient, gripper_actions


@pytest.mark.parametrize("name", ["GripperCommand", "ParallelGripperCommand"])
def test_a_driver_that_stalls_on_an_object_is_understood(name):
    if not (kind := getattr(action, name, None)):
        pytest.skip("this distribution has no such action")
    commands, result = [], kind.Result(stalled=True)
    if name == "GripperCommand":
        result.position = 0.4
    else:
        result.state.position = [0.4]

    def stall(handle):
        commands.append(handle.request.command)
        handle.abort()
        return result

    def is_served():
        with suppress(ControllerUnavailable):
            client.require_server()
            return True

    with Graph() as graph, Graph() as driver:
        ActionServer(driver.node, kind, f"{graph.namespace}/hand", stall)
        client = GripperClient(graph.node, "hand", ("knuckle",))
        graph.until(is_served)
        sent = client.send(0.5, 20.0)
        graph.until(lambda: driver.pause(0.01) or sent.ended)
    assert (sent.succeeded, sent.stalled, sent.position) == (False, True, 0.4)
    (command,) = commands
    if name == "GripperCommand":
        assert (command.position, command.max_effort) == (0.5, 20.0)
    else:
        assert ([*command.name], [*command.position], [*command.effort]) == (["knuckle"], [0.5], [20.0])


def test_no_hand_gets_the_other_s_action():
    tools = "left_tcp", "right_tcp"
    assert gripper_actions(tools, ",right/grip") == {"right_tcp": "right/grip"}
    assert gripper_actions(tools, "grip,grip_2") == {"left_tcp": "grip", "right_tcp": "grip_2"}
    for listed in "right/grip", "right/grip,left/grip":
        with pytest.raises(InvalidInput, match="right/grip cannot be meant for left_tcp"):
            gripper_actions(tools, listed)
