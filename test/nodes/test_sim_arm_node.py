"""sim_arm_node as a client of the real driver would see it. test_simulator.py covers the model itself."""

import signal
from contextlib import contextmanager

import numpy as np
import oracle
import pinocchio as pin
import pytest
from ros_nodes import PATIENCE, Graph, needs, refusal

needs("control_msgs", "tf2_msgs")

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory, GripperCommand
from control_msgs.msg import JointTolerance, JointTrajectoryControllerState
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.duration import Duration
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from stride_ros.formats.files.documents import read_yaml
from stride_ros.locations import DATA
from stride_ros.nodes.qos import LATCHED
from stride_ros.robot.robot import Robot

SUCCEEDED, CANCELED, ABORTED = (
    getattr(GoalStatus, f"STATUS_{s}") for s in ("SUCCEEDED", "CANCELED", "ABORTED")
)
RAW, FINGERS, MERGED = "franka/joint_states", "franka_gripper/joint_states", "joint_states"
FOREVER = 600.0


class Driver(Graph):
    def __init__(self, robot="panda", **parameters):
        super().__init__()
        self.controller = f"{robot}_arm_controller"
        remap = {f"/{topic}": topic for topic in ("tf", "tf_static", "diagnostics", "clock")}
        self.arm = self.start("sim_arm_node", remap, robot=robot, **parameters)

    def turn(self, angle, seconds, feedback=None, **fields):
        """Turn joint 1 from where it is, by one point. The joints are named in reverse."""
        state = self.latest(JointState, MERGED)
        positions = [state.position[0] + angle, *state.position[1:7]][::-1]
        time = Duration(seconds=seconds).to_msg()
        point = JointTrajectoryPoint(positions=positions, velocities=[0.0] * 7, time_from_start=time)
        trajectory = JointTrajectory(joint_names=state.name[:7][::-1], points=[point])
        return self.follow(feedback, trajectory=trajectory, **fields)

    def follow(self, feedback=None, **fields):
        name = f"{self.controller}/follow_joint_trajectory"
        return self.begin(FollowJointTrajectory, name, feedback, **fields)

    def ending(self, handle):
        reply = self.finish(handle)
        return reply.status, reply.result.error_code

    def grip(self, position):
        command = type(GripperCommand.Goal().command)(position=position)
        reply = self.finish(self.begin(GripperCommand, "franka_gripper/gripper_action", command=command))
        assert reply.result.reached_goal == (reply.status == SUCCEEDED)
        return reply.status, pytest.approx(reply.result.position)

    def set(self, name, value):
        return self.set_parameter(name, value, "sim_arm_node")

    @contextmanager
    def fault(self, name, value=True):
        assert self.set(name, value).successful
        try:
            yield
        finally:
            assert self.set(name, type(value)()).successful

    def until_state(self, condition, topic=MERGED):
        with self.listening(JointState, topic) as heard:
            self.until(lambda: heard and condition(heard[-1]))
        return heard[-1]

    def silent(self, kind, topic):
        """Whether the topic says nothing while ten merged states come."""
        with self.listening(kind, topic) as heard, self.listening(JointState, MERGED) as merged:
            self.until(lambda: len(merged) >= 10)
        return not heard


@pytest.fixture(scope="module")
def driver():
    with Driver() as graph:
        yield graph
        assert "Traceback" not in graph.arm.log


def test_a_goal_is_followed_with_feedback(driver):
    feedback, start = [], driver.latest(JointState, RAW)
    assert driver.ending(driver.turn(0.3, 1.0, feedback)) == (SUCCEEDED, 0)
    end = driver.latest(JointState, RAW)
    assert end.name == [f"panda_joint{number}" for number in range(1, 8)]
    assert np.subtract(end.position, start.position) == pytest.approx([0.3, *[0] * 6], abs=0.005)
    assert abs(end.effort[3]) > 10
    for message in feedback:
        lag = np.subtract(message.desired.positions, message.actual.positions)
        assert lag == pytest.approx(message.error.positions)
    assert any(message.desired.velocities[0] > 0 for message in feedback)
    state = driver.latest(JointTrajectoryControllerState, f"{driver.controller}/controller_state")
    assert state.reference.positions[0] == pytest.approx(start.position[0] + 0.3, abs=0.005)


def test_rejection_cancel_and_replacement(driver):
    assert not driver.follow().accepted
    first, second = driver.turn(0.1, FOREVER), driver.turn(0.1, FOREVER)
    assert driver.ending(first) == (ABORTED, -1)
    assert driver.wait(second.cancel_goal_async()).goals_canceling
    assert driver.ending(second) == (CANCELED, 0)


def test_a_goals_tolerances_are_read(driver):
    tight = [JointTolerance(name="panda_joint1", position=0.005)]
    with driver.fault("blocked_joint", "panda_joint1"):
        assert driver.ending(driver.turn(0.05, 0.3, path_tolerance=tight)) == (ABORTED, -4)
        late = Duration(seconds=0.1).to_msg()
        assert driver.ending(driver.turn(0.05, 0.3, goal_tolerance=tight, goal_time_tolerance=late)) == (
            ABORTED,
            -5,
        )


def test_a_reflex_is_told_and_recovered_from(driver):
    assert driver.latest(String, "franka/reflex", LATCHED).data == ""
    assert driver.ending(driver.turn(-1.5, 0.7)) == (ABORTED, -1)
    assert driver.latest(String, "franka/reflex", LATCHED).data == "joint_velocity_violation"
    (status,) = driver.latest(DiagnosticArray, "diagnostics").status
    assert (status.level, "panda_joint1" in status.message) == (DiagnosticStatus.ERROR, True)
    assert not driver.turn(0.0, 0.1).accepted
    driver.until(lambda: driver.call(Trigger, "franka/error_recovery").success)
    assert driver.latest(String, "franka/reflex", LATCHED).data == ""
    assert driver.ending(driver.turn(0.0, 0.1)) == (SUCCEEDED, 0)


def test_the_gripper_takes_half_widths_and_reports_whole_ones(driver):
    with driver.fault("object_width", 0.06):
        assert driver.grip(0.03) == (SUCCEEDED, 0.06)
        driver.until_state(lambda state: list(state.position) == pytest.approx([0.03, 0.03]), FINGERS)
        assert driver.grip(0.08)[0] == ABORTED
        assert driver.grip(0.04) == (SUCCEEDED, 0.08)


def test_merged_states_go_on_with_stale_values(driver):
    with driver.fault("stale_states"):
        before = driver.latest(JointState, MERGED)
        assert driver.ending(driver.turn(0.1, 0.4)) == (SUCCEEDED, 0)
        assert driver.silent(JointState, RAW)
        after = driver.latest(JointState, MERGED)
        assert (after.position, after.header.stamp != before.header.stamp) == (before.position, True)
    driver.until_state(lambda state: state.position[0] > before.position[0] + 0.09)


def test_a_silent_controller_answers_nothing(driver):
    result = driver.turn(0.1, FOREVER).get_result_async()
    with driver.fault("silent_controller"):
        assert driver.silent(JointTrajectoryControllerState, f"{driver.controller}/controller_state")
        assert not result.done()
    assert driver.wait(result).status == ABORTED


def test_spoilt_joint_states(driver):
    with driver.fault("malformed_states"):
        for topic in RAW, MERGED:
            driver.until_state(lambda state: (len(state.name), len(state.position)) == (9, 7), topic)
    with driver.fault("silent_fingers"):
        assert driver.silent(JointState, FINGERS)


@pytest.mark.parametrize(
    ("name", "value"),
    [("blocked_joint", "elbow"), ("trip_reflex", "sneeze"), ("object_width", 0.1), ("robot", "fr3")],
)
def test_a_bad_change_is_refused(driver, name, value):
    assert not driver.set(name, value).successful


def test_tf_places_every_link_and_the_description_loads(driver):
    state = driver.until_state(lambda state: max(map(abs, state.velocity)) < 1e-4)
    parents = {
        item.child_frame_id: item
        for topic, qos in (("tf", 1), ("tf_static", LATCHED))
        for item in driver.latest(TFMessage, topic, qos).transforms
    }

    def pose(link):
        if link == "panda_link0":
            return pin.SE3.Identity()
        shift, turn = parents[link].transform.translation, parents[link].transform.rotation
        own = pin.XYZQUATToSE3([shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w])
        return pose(parents[link].header.frame_id) * own

    for link in "panda_link4", "panda_hand_tcp", "panda_rightfinger":
        true = oracle.panda().link_pose(link, state.position[:7], state.position[7:])
        assert pose(link).homogeneous == pytest.approx(true.homogeneous, abs=1e-3)
    texts = [driver.latest(String, f"robot_description{end}", LATCHED).data for end in ("", "_semantic")]
    robot = Robot.from_text(*texts, read_yaml(DATA / "config/panda_joint_limits.yaml"))
    assert set(robot.link_names) == {"panda_link0", *parents}


def test_a_humble_fr3_on_simulated_time():
    with Driver("fr3", distro="humble", use_sim_time=True, publish_frames=False) as driver:
        clock = driver.node.create_publisher(Clock, "clock", 10)

        def go_to(seconds):
            message = Clock()
            message.clock.sec = seconds
            timer = driver.node.create_timer(0.05, lambda: clock.publish(message))
            state = driver.until_state(lambda state: state.header.stamp.sec == seconds, RAW)
            driver.node.destroy_timer(timer)
            return state.position[0]

        go_to(1000)
        first, second = driver.turn(-1.0, 2.0), driver.turn(1.0, 2.0)
        assert go_to(1001) == pytest.approx(0.5, abs=0.005)
        go_to(1004)
        assert (driver.ending(first), driver.ending(second)) == ((CANCELED, -1), (SUCCEEDED, 0))
        assert not driver.node.count_publishers(f"{driver.namespace}/robot_description")


def test_after_a_signal_a_moving_arm_can_still_be_braked():
    with Driver() as driver:
        # A first goal completes DDS's discovery, for which the node would not wait once it is ending.
        assert driver.ending(driver.turn(0.02, 0.3)) == (SUCCEEDED, 0)
        driver.turn(0.5, FOREVER).get_result_async()
        driver.arm.process.send_signal(signal.SIGINT)
        assert driver.ending(driver.turn(0.02, 0.3)) == (SUCCEEDED, 0)
        assert driver.arm.process.wait(PATIENCE) == 0
        assert "Traceback" not in driver.arm.log


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("robot", "ur5", "choose from fr3, panda"),
        ("start_positions", [0.0] * 7, "panda_joint4"),
        ("stop_short", "elbow", "panda_joint7"),
    ],
)
def test_a_bad_parameter_stops_the_node(name, value, cause):
    assert cause in refusal({name: value}, executable="sim_arm_node")
