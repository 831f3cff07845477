"""Every way to stop the arm, judged by the real controller's own reference."""

import os
import signal
import subprocess

from franka_cell import Code  # isort: skip

import numpy as np
import pytest
import yaml
from controller_manager_msgs.srv import SwitchController
from moveit_msgs.msg import CollisionObject
from real_programs import box
from ros_nodes import PATIENCE, START_UP
from std_msgs.msg import String


def test_the_stop_service(cell):
    handle = cell.under_way()
    assert cell.stop().success
    cell.assert_braked()
    assert cell.finish(handle).result.code == Code.PREEMPTED


def test_a_cancel(cell):
    handle = cell.under_way()
    handle.cancel_goal_async()
    assert cell.finish(handle).result.code == Code.PREEMPTED
    cell.assert_braked()


def test_moveits_stop_event(cell):
    events = cell.publisher(String, "trajectory_execution_event", subscribers=2)
    handle = cell.under_way()
    events.publish(String(data="stop"))
    assert cell.finish(handle).result.code == Code.PREEMPTED
    cell.assert_braked()


def test_ctrl_c_in_the_terminal_that_sent_the_goal(cell):
    action = f"{cell.namespace}/plan_trajectory", "stride_interfaces/action/PlanTrajectory"
    with subprocess.Popen(
        ["ros2", "action", "send_goal", *action, yaml.safe_dump(cell.long_move())]
    ) as client:
        cell.callback(client.kill)
        cell.until(lambda: cell.is_cruising() or client.poll() is not None, START_UP)
        del cell.states[:-1]
        assert cell.is_cruising()
        client.send_signal(signal.SIGINT)
        cell.await_rest()
        client.wait(PATIENCE)
    cell.assert_braked()


def test_an_obstacle_that_appears_ahead(cell):
    objects = cell.publisher(CollisionObject, "collision_object")
    angle = 0.8 * cell.long_move()["joint_positions"][0]
    handle = cell.under_way()
    objects.publish(box("crate", (0.3 * np.cos(angle), 0.3 * np.sin(angle), 0.55)))
    result = cell.finish(handle).result
    objects.publish(CollisionObject(id="crate", operation=CollisionObject.REMOVE))
    assert result.code == -3, result.message
    cell.assert_braked()
    assert abs(cell.positions[0] - angle) > 0.6
    cell.until(lambda: cell.plan(**cell.long_move() | {"execute": False}).code == Code.SUCCESS)


def test_the_user_stop_which_deactivates_the_controller(cell):
    def switch(**change):
        strict = SwitchController.Request.STRICT
        assert cell.call(
            SwitchController, "controller_manager/switch_controller", strictness=strict, **change
        ).ok

    handle = cell.under_way()
    switch(deactivate_controllers=[cell.controller])
    result = cell.finish(handle).result
    switch(activate_controllers=[cell.controller])
    assert result.code == -4, result.message
    assert cell.stays_still(2.0)
    cell.move(named_state="ready")


ENDINGS = {
    "ctrl-c": lambda launch: launch.signal_group(signal.SIGINT),
    "a closed terminal": lambda launch: launch.signal_group(signal.SIGHUP),
    "the launch is terminated": lambda launch: launch.process.terminate(),
    "the launch is killed": lambda launch: launch.process.kill(),
    "the planner is killed": lambda launch: os.kill(launch.pids["planner_node"], signal.SIGKILL),
}


@pytest.mark.parametrize("end", ENDINGS.values(), ids=ENDINGS)
def test_the_end_of_the_launch_brakes_and_leaves_no_node(cell, end):
    cell.under_way()
    end(cell.launch)
    cell.until(lambda: cell.launch.has_ended)
    cell.assert_braked()
