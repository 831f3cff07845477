"""The simulated arm and camera, the canonicalizer, the planner and the executor together."""

import os
import re
import subprocess
import sys
from pathlib import Path

import moveit_messages as mm
import numpy as np
import pytest
from ros_nodes import START_UP, Graph, needs

needs("control_msgs", "tf2_msgs")

from diagnostic_msgs.msg import DiagnosticStatus
from executor_client import PANDA, PATIENT, line, measured, place, result_of, tool, under_way
from geometry_msgs.msg import PoseStamped
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningScene
from moveit_msgs.srv import GetPositionFK, GetStateValidity
from oracle import Problem, panda
from ros_problems import LEFT, READY, RIGHT
from sensor_msgs.msg import JointState, PointCloud2
from std_srvs.srv import Trigger
from stride_interfaces.action import PlanTrajectory
from stride_interfaces.msg import MapStatus
from tf2_msgs.msg import TFMessage

from stride_ros import Box, Cylinder, JointGoal, Obstacle, Pose, Request, Scene
from stride_ros.formats.scene.cloud_files import pcd_bytes
from stride_ros.formats.scene.scene_writer import to_json, write_scene
from stride_ros.locations import DATA
from stride_ros.nodes.qos import LATCHED
from stride_ros.perception.cloud_message import read_points
from stride_ros.perception.voxels import VIEWS_TO_FORGET
from stride_ros.scene.shapes import moved

Code = PlanTrajectory.Result
FLOOR = Obstacle("floor", Box((3, 3, 0.02), Pose((0, 0, -0.3))))
POST = Obstacle("post", Box((0.08, 0.08, 0.8), Pose((0.235, -0.197, 0.15))))  # At joint 1 = -0.7.
MOUNT = "panda_link0 1.3 0 1.3 0.6533 0.6533 -0.2706 -0.2706"
STATES = ["franka/joint_states", "franka_gripper/joint_states"]


class Cell(Graph):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def ask(self, **goal):
        return self.finish(self.begin(PlanTrajectory, "plan_trajectory", timeout=30.0, **goal)).result

    def camera(self, name, value):
        assert self.set_parameter(name, value, "sim_camera_node").successful

    def put(self, *obstacles):
        """Make these the world, and tell only the camera."""
        (path := self.folder / "world.json").write_text(to_json(write_scene(Scene(obstacles))))
        self.camera("undeclared", str(path))

    def look_afresh(self, *obstacles):
        """Return once the planner and the executor have a map of nothing but these."""
        self.put(*obstacles)
        since = self.node.get_clock().now().nanoseconds
        with self.listening(PointCloud2, "camera/points") as views:
            self.until(lambda: len(views) > 2 and stamp(views[-1]) > since)
        assert self.call(Trigger, "clear_map").success
        # A first view's speckle counts until later ones have seen through it, and may be in the arm's way.
        # The first stamps are from before the clearing, and the planner's map may be some views behind.
        with self.listening(MapStatus, "scene_link/map_status", LATCHED) as statuses:
            self.until(
                lambda: len({status.stamps[0] for status in statuses if status.stamps}) > 3 * VIEWS_TO_FORGET
            )
        self.until(lambda: self.ask(joint_positions=measured(self).tolist(), execute=True).code == 1)


def stamp(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with Cell(folder := tmp_path_factory.mktemp("cell")) as cell:
        common = {"robot": "panda", "prior": "panda_spheres", "joint_state_topics": STATES}
        cell.start("sim_arm_node", start_positions=LEFT)
        cell.start("sim_camera_node", robot="panda", mount=MOUNT)
        cell.start("canonicalizer_node", {"/tf": "workcell_tf"}, mounts=[MOUNT], **common)
        patient = {"max_cloud_age": 4.0, "max_state_age": 4.0}
        cell.start("planner_node", use_cloud=True, failure_folder=folder / "failures", **patient, **common)
        cell.start("executor_node", simulated=True, **PATIENT)
        cell.until(lambda: all("Ready" in node.log for node in cell.processes.values()), START_UP)
        yield cell


@pytest.fixture
def cell(nodes):
    assert mm.apply(nodes, PlanningScene())
    nodes.camera("blind", False)
    nodes.look_afresh(FLOOR)
    result = nodes.ask(joint_positions=LEFT, execute=True)
    assert result.code == Code.SUCCESS, result.message
    return nodes


def assert_clear(path):
    """Of the true post, by the independent checker."""
    problem = Problem(panda(), Scene([POST]), Request(LEFT, JointGoal(RIGHT)))
    assert min(problem.gap(np.array(q)) for q in path) > 0


def valid(cell, positions):
    return cell.call(GetStateValidity, "check_state_validity", robot_state=mm.state(positions)).valid


def test_every_interface_sees_an_undeclared_post_and_a_failure_replays(cell):
    cell.look_afresh(FLOOR, POST)
    in_post = [-0.7, *READY[1:]]
    cell.until(lambda: not valid(cell, in_post))
    assert valid(cell, LEFT) and not mm.object_names(cell)

    response = mm.plan(cell, mm.request(goal=[-1.8, *READY[1:]], allowed_planning_time=30.0))
    assert response.error_code.val == Code.SUCCESS
    assert_clear([point.positions for point in response.trajectory.joint_trajectory.points])
    # The arm is masked where it stands, not where a request says that it starts.
    assert mm.plan(cell, mm.request(in_post, LEFT)).error_code.val == Code.START_STATE_IN_COLLISION
    refused = result_of(cell, line(measured(cell), -2.4, 2))
    assert refused.code == Code.INVALID_MOTION_PLAN and "cloud" in refused.message

    failed = cell.ask(joint_positions=in_post)
    assert failed.code == Code.GOAL_IN_COLLISION
    cause, script = failed.message.split("; replay it with: sh ")
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    replay = subprocess.run(["sh", script], capture_output=True, text=True, env=os.environ | path)
    assert "cloud" in cause and cause in " ".join(replay.stderr.split())


def test_a_post_that_only_the_camera_sees_in_mid_move_is_passed_without_contact(cell):
    goal, feedback = [-1.8, *READY[1:]], []
    with cell.listening(JointState, "franka/joint_states") as states:
        fields = {"joint_positions": goal, "velocity_scale": 0.2, "execute": True, "replan": True}
        handle = cell.begin(PlanTrajectory, "plan_trajectory", feedback, timeout=30.0, **fields)
        cell.until(lambda: any(item.stage == "moving" for item in feedback))
        cell.put(FLOOR, POST)
        result = cell.finish(handle).result
    assert result.code == Code.SUCCESS, result.message
    assert abs(measured(cell) - goal).max() < 0.01
    assert_clear([state.position for state in states[::3]])


def test_a_cup_that_is_seen_declared_and_attached_leaves_no_phantom(cell):
    at = tool(np.array(LEFT)) - (0, 0, 0.03)
    cell.look_afresh(FLOOR, Obstacle("cup", Cylinder(radius=0.02, height=0.1, pose=Pose(at))))
    lowered = {"position": (at - (0, 0, 0.05)).tolist(), "quat_xyzw": tool_orientation(cell)}
    cell.until(lambda: "cloud" in cell.ask(**lowered).message)

    place(cell, "cup", at, (0.04, 0.04, 0.1))
    fingers = ["panda_hand", "panda_leftfinger", "panda_rightfinger"]
    held = AttachedCollisionObject(
        link_name="panda_hand", object=CollisionObject(id="cup"), touch_links=fingers
    )
    assert mm.apply(cell, mm.scene_of(attached=[held]))
    result = cell.ask(joint_positions=READY, execute=True)
    assert result.code == Code.SUCCESS, result.message
    assert cell.ask(joint_positions=LEFT).code == Code.SUCCESS


@pytest.mark.parametrize("to", [None, (0.6, 0.3, 0.5)], ids=["removed", "dragged"])
def test_a_declared_obstacle_that_has_gone_leaves_no_phantom_with_nothing_behind_it(cell, to):
    cell.look_afresh()
    at, inside = tool(np.array(RIGHT)), {"joint_positions": RIGHT}
    with cell.listening(PointCloud2, "obstacle_cloud", LATCHED) as maps:
        place(cell, "crate", at, (0.1, 0.1, 0.1))
        cell.until(lambda: maps and (abs(read_points(maps[-1]) - at).max(axis=1) < 0.06).any())
    assert "crate" in cell.ask(**inside).message
    place(cell, "crate", to)
    cell.until(lambda: cell.ask(**inside).code == Code.SUCCESS)


def tool_orientation(cell):
    [found] = cell.call(GetPositionFK, "compute_fk", fk_link_names=[PANDA.tool_link]).pose_stamped
    return [getattr(found.pose.orientation, key) for key in "xyzw"]


def test_a_blind_camera_brakes_the_arm_and_stops_planning(cell):
    handle, _ = under_way(cell, line(measured(cell), -1.0, 120), progress=1e-6)
    cell.camera("blind", True)
    result = cell.finish(handle).result
    assert result.code == Code.SENSOR_INFO_STALE and "camera/points" in result.message
    assert abs(measured(cell, "velocity")).max() < 0.02

    cell.until(lambda: cell.ask(joint_positions=RIGHT).code == Code.SENSOR_INFO_STALE)
    assert mm.plan(cell, mm.request()).error_code.val == Code.SENSOR_INFO_STALE
    assert not valid(cell, LEFT) and tool_orientation(cell)
    assert cell.latest(PointCloud2, "obstacle_cloud", LATCHED).width

    cell.camera("blind", False)
    cell.until(lambda: cell.ask(joint_positions=RIGHT).code == Code.SUCCESS)


def test_a_cloud_is_refused_as_the_planners_scene_file(nodes):
    (path := nodes.folder / "cell.pcd").write_bytes(pcd_bytes(np.eye(3, dtype=np.float32)))
    answer = nodes.set_parameter("scene_file", str(path))
    assert not answer.successful and "cannot hold a point cloud" in answer.reason


def test_a_turned_workcell_gets_its_frame_and_its_prior(cell):
    assert re.search("workcell unrecognised.*general prior", cell.ask(joint_positions=READY).message)
    angle = 2.2
    [spheres] = Scene.load(DATA / "examples/panda_spheres/scene.yaml").obstacles
    turn = Pose(quat_xyzw=(0, 0, np.sin(angle / 2), np.cos(angle / 2)))
    cell.look_afresh(Obstacle("spheres", [moved(shape, turn) for shape in spheres.shapes]))

    pose = cell.latest(PoseStamped, "workcell_frame")
    [link] = cell.latest(TFMessage, "workcell_tf").transforms
    assert (link.header.frame_id, link.child_frame_id) == (pose.header.frame_id, "workcell")
    for found in pose.pose.orientation, link.transform.rotation:
        assert 2 * np.arctan2(found.z, found.w) == pytest.approx(angle, abs=np.radians(2))
    status = cell.latest(DiagnosticStatus, "workcell_frame/status", LATCHED)
    assert status.message == "found" and float({v.key: v.value for v in status.values}["confidence"]) > 0.5
    told = re.search(r"workcell found at (\S+) rad.*workcell prior", cell.ask(joint_positions=LEFT).message)
    assert float(told[1]) == pytest.approx(angle, abs=np.radians(2))
