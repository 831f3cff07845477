"""`franka.launch.py move_group:=true`, which follows the planning scene of a real move_group."""

import numpy as np
import pytest
from franka_cell import Cell, Code
from real_programs import box, bundled_description, franka_description, prefix_of

prefix_of("moveit_ros_move_group")

from moveit_msgs.msg import CollisionObject, PlanningScene, PlanningSceneComponents
from moveit_msgs.srv import ApplyPlanningScene, GetPlanningScene, GetStateValidity
from std_msgs.msg import String


@pytest.fixture(scope="module", params=[bundled_description, franka_description])
def cell(request, tmp_path_factory):
    with Cell(tmp_path_factory.mktemp("cell")) as cell:
        cell.start_driver(request.param("fr3"), move_group=True)
        change(cell, box("post", (0.5, 0, 0.2), (0.1, 0.1, 0.4)))
        cell.start_stride(max_speed=0.5)
        yield cell


def change(cell, item):
    scene = PlanningScene(is_diff=True)
    scene.robot_state.is_diff, scene.world.collision_objects = True, [item]
    assert cell.call(ApplyPlanningScene, "apply_planning_scene", scene=scene).success


def strides_objects(cell):
    names = PlanningSceneComponents(components=PlanningSceneComponents.WORLD_OBJECT_NAMES)
    scene = cell.call(GetPlanningScene, "stride/get_planning_scene", components=names).scene
    return {item.id for item in scene.world.collision_objects}


def is_valid(cell, positions):
    """move_group's own collision check."""
    state = GetStateValidity.Request().robot_state
    state.is_diff, state.joint_state.name, state.joint_state.position = True, cell.joints, list(positions)
    return cell.call(GetStateValidity, "check_state_validity", robot_state=state).valid


def test_a_motion_avoids_what_move_group_held_before_the_launch(cell):
    ends = []
    for side in 0.25, -0.25:
        del cell.states[:-1]
        cell.move(position=[0.5, side, 0.15], quat_xyzw=[1.0, 0.0, 0.0, 0.0])
        cell.watch(0)
        ends.append(cell.positions)
    assert not is_valid(cell, np.mean(ends, axis=0))
    assert all(is_valid(cell, state.feedback.positions) for state in cell.states[::3])
    cell.move(named_state="ready")


def test_an_obstacle_given_to_move_group_stops_the_arm_until_it_is_removed(cell):
    cell.await_rest()
    angle = 0.85 * cell.long_move()["joint_positions"][0]
    handle = cell.under_way()
    change(cell, box("crate", (0.3 * np.cos(angle), 0.3 * np.sin(angle), 0.55)))
    cell.watch(0)
    assert 0.8 < abs(angle - cell.positions[0]) < abs(angle), "the test put the crate too late, or behind"
    assert cell.finish(handle).result.code == -3
    cell.assert_braked()
    assert is_valid(cell, cell.positions)
    change(cell, CollisionObject(id="crate", operation=CollisionObject.REMOVE))
    cell.until(lambda: "crate" not in strides_objects(cell))
    cell.move(joint_names=cell.joints[:1], joint_positions=[angle])


def test_move_groups_stop_event_stops_stride(cell):
    events = cell.publisher(String, "trajectory_execution_event", subscribers=2)
    handle = cell.under_way()
    events.publish(String(data="stop"))
    assert cell.finish(handle).result.code == Code.PREEMPTED
    cell.assert_braked()
