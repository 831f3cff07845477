"""Loads that the arm's own gravity compensation does not know of, judged by the oracle."""

import numpy as np
import oracle
import pytest
from testbed import READY, Testbed, box, move, turned
from trials import planner

from stride_ros import Box, ControllerProfile, HeldObject, JointGoal, Obstacle, Pose, Request, Scene, Sphere
from stride_ros.errors import Cancelled, CertificationFailed, ControlFailed
from stride_ros.sim.faults import Faults
from stride_ros.sim.waypoints import Point, Waypoints

TOOL = np.array([0.307, 0, 0.4869])
FAR = READY + np.array([0.8, 0.9, 0, 0.7, 0, 0.2, 0])


def height(q):
    return oracle.panda().link_pose("panda_hand_tcp", q, (0.04, 0.04)).translation[2]


def heights(bed):
    return np.array([height(row[3]) for row in bed.trace[::5]])


def grasped(felt, declared, *others, **options):
    """A cube of 30 mm in the fingers. It still stands on its support."""
    bed = Testbed(scene=Scene([box(TOOL, (0.03,) * 3, "cube"), *others]), **options)
    bed.sim.gripper.object_width, bed.sim.object_mass = 0.03, felt
    bed.ask("grasp", "cube", 0.03, declared)
    assert bed.finish().error is None
    return bed


def table(gap):
    return box((0.2, 0.3, TOOL[2] - 0.015 - gap - 0.01), (0.6, 0.4, 0.02), "table")


@pytest.mark.parametrize("state_topic", [True, False])
@pytest.mark.parametrize("mass", [0.3, 1.0, 3.0])
def test_a_load_is_carried_just_over_a_table_and_on_again(mass, state_topic):
    bed = grasped(mass, mass, table(0.0075), state_topic=state_topic)
    for angle in 0.8, 1.2, 0.0:
        assert bed.run(move(turned(angle), 2.0, bed.sim.arm.position)).error is None
        assert abs(bed.sim.arm.position - turned(angle)).max() < 0.001
    assert abs(heights(bed) - height(READY)).max() < 0.002 and not bed.sim.reflex


def test_the_compensation_follows_the_pose_and_a_brake():
    bed = grasped(2.0, 2.0, max_speed=1.0)
    assert bed.run(move(FAR, 2.0)).error is None
    assert abs(bed.sim.arm.position - FAR).max() < 0.002
    bed.submit(move(READY, 2.0, FAR))
    bed.wait(1.0)
    bed.executor.cancel("cancelled")
    assert bed.finish().error is Cancelled and not bed.sim.reflex
    bed.check_smooth()
    line = np.linspace(FAR, READY, 5000)
    assert abs(line - bed.sim.arm.position).max(axis=1).min() < 0.002


@pytest.mark.parametrize(("mass", "touches"), [(0.6, False), (3.0, True)])
def test_a_load_that_was_not_declared_does_not_sag_into_a_table_with_success(mass, touches):
    bed = grasped(mass, 0.0, box((0.3, 0.1, TOOL[2] - 0.031), (0.2, 0.4, 0.02), "table"))
    ending = bed.run(move(turned(0.8), 2.0))
    assert (heights(bed).min() < height(READY) - 0.006) == touches
    assert (ending.error is ControlFailed and "cube touches table" in ending.message) == touches


@pytest.mark.parametrize("mass", [1.5, 3.0])
def test_an_undeclared_load_is_found_and_sinks_no_further_when_the_arm_holds_or_moves_on(mass):
    bed = grasped(mass, 0.0)
    assert bed.run(move(turned(0.3), 1.0)).error is None
    assert abs(bed.sim.arm.position - turned(0.3)).max() < 0.003
    bed.sim.publish(Waypoints(bed.robot.joint_names, [Point(0.5, turned(0.3), np.zeros(7))]))
    bed.wait(1.5)
    sagged = bed.sim.arm.position
    assert height(sagged) < height(READY) - 0.008
    bed.restart()
    bed.trace.clear()
    assert bed.run(move(sagged + 0.3 * np.eye(7)[0], 1.0, bed.sim.arm.position)).error is None
    assert heights(bed).min() > height(sagged) - 0.002


@pytest.mark.parametrize("joint", [0, 1, 3])
@pytest.mark.parametrize("angle", [-0.5, 0.5])
def test_a_blocked_joint_is_relieved_while_the_load_is_still_carried(joint, angle):
    bed = grasped(2.0, 2.0)
    assert bed.run(move(turned(0.1), 0.5)).error is None
    bed.submit(move(turned(0.1) + angle * np.eye(7)[joint], 6.0, turned(0.1)))
    bed.wait(1.5)
    bed.sim.faults = Faults(blocked_joint=bed.robot.joint_names[joint])
    assert bed.finish().error is ControlFailed
    position, bed.sim.faults = bed.sim.arm.position, Faults()
    bed.wait(1)
    assert abs(bed.sim.arm.position - position).max() < 0.005 and not bed.sim.reflex


def test_an_arm_that_does_not_feel_the_load_has_room_and_still_arrives():
    bed = grasped(0.0, 2.5)
    assert bed.run(move(turned(0.5), 1.0)).error is None
    assert abs(bed.sim.arm.position - turned(0.5)).max() < 0.002

    ceiling = box((0.25, 0.17, 1.0), (0.1, 0.1, 0.1), "ceiling")
    probe = oracle.Problem(oracle.panda(), Scene([ceiling]), Request(list(READY), JointGoal(list(READY))))
    probe.pairs = [pair for pair in probe.pairs if pair[0].name == "ceiling"]
    gap = min(probe.gap(turned(angle)) for angle in np.linspace(0, 1, 50))
    ceiling = box((0.25, 0.17, 1.0 - gap + 0.008), (0.1, 0.1, 0.1), "ceiling")
    assert grasped(0.0, 0.0, ceiling).run(move(turned(1.0), 3.0)).error is None
    assert grasped(0.0, 3.0, ceiling).run(move(turned(1.0), 3.0)).error is CertificationFailed


def test_the_hand_stays_where_it_lets_go():
    bed = grasped(2.0, 2.0)
    assert bed.run(move(turned(0.5), 1.0)).error is None
    bed.ask("open")
    assert bed.finish().error is None
    assert abs(bed.sim.arm.position - turned(0.5)).max() < 0.002
    assert bed.snapshot.scene.obstacles[0].shapes[0].pose.position[2] == pytest.approx(TOOL[2], abs=0.001)


def test_a_camera_that_the_arm_knows_of_and_position_control_get_no_compensation():
    camera = HeldObject(
        "camera", "panda_hand", Sphere(0.02, Pose((0.08, 0, 0.04))), ["panda_hand"], weight=1.0
    )
    exact = grasped(0.0, 1.0)
    exact.profile = ControllerProfile()
    for bed in Testbed(scene=Scene(held=[camera])), exact:
        assert bed.run(move(turned(0.3), 2.0)).error is None
        assert bed.sent[-1].positions[-1] == pytest.approx(turned(0.3), abs=1e-9)


@pytest.mark.parametrize("mass", [0.1, 1.0])
def test_a_part_is_picked_out_of_a_bin_and_put_back(mass):
    floor = TOOL[2] - 0.1
    shapes = [Box((0.14, 0.14, 0.01), Pose((TOOL[0], 0, floor - 0.005)))]
    shapes += [Box((0.14, 0.01, 0.07), Pose((TOOL[0], y, floor + 0.035))) for y in (-0.065, 0.065)]
    part = box((TOOL[0], 0, floor + 0.06), (0.04, 0.04, 0.12), "part")
    bed = Testbed(scene=Scene([part, Obstacle("bin", shapes)]), max_speed=1.0)
    bed.sim.gripper.object_width, bed.sim.object_mass = 0.04, mass
    bed.ask("grasp", "part", 0.04, mass)
    assert bed.finish().error is None
    for goal in turned(0.9), READY:
        plan = planner().plan(bed.snapshot.scene, Request(bed.joints(), JointGoal(list(goal))))
        assert (ending := bed.run(plan.trajectory)).error is None, ending
    over_the_bin = [height(row[3]) for row in bed.trace[::5] if row[3][0] < 0.25]
    assert min(over_the_bin) > height(READY) - 0.0005
    assert abs(bed.sim.arm.position - READY).max() < 0.001
