"""Robots from robot_description."""

from dataclasses import fields

import numpy as np
import pytest
from described_arms import published_urdf

from stride_ros import JointGoal, Planner, Request, Robot, Scene
from stride_ros.errors import GoalInCollision
from stride_ros.robot.description import RobotDescription


def assert_same_limits(robot, arm):
    for item in fields(robot.limits):
        np.testing.assert_array_equal(
            getattr(robot.limits, item.name), getattr(Robot.load(arm).limits, item.name)
        )


@pytest.mark.parametrize(("arm", "prefix"), [("panda", "fer_"), ("fr3", "left_fr3v2_"), ("fr3", "fp3_")])
def test_a_franka_gets_the_limits_and_the_srdf_of_its_built_in(arm, prefix):
    robot = Robot(RobotDescription.completed(published_urdf(arm, prefix)))
    assert_same_limits(robot, arm)
    assert (robot.base_frame, robot.flange_link) == ("base", f"{prefix}link8")
    assert robot.group_tips[f"{prefix}arm"] == Robot.load(arm).group_tips[f"{arm}_arm"].replace(
        f"{arm}_", prefix
    )
    assert len(robot.checked_pairs) == len(Robot.load(arm).checked_pairs)


def test_no_limit_is_looser_than_the_hardwares_or_the_urdfs():
    urdf = published_urdf("panda", "panda_", masses=False)
    loose = urdf.replace('upper="-0.0698"', 'upper="0.0873"').replace('velocity="2.175"', 'velocity="2.3925"')
    robot = Robot(RobotDescription.completed(loose))
    assert_same_limits(robot, "panda")
    np.testing.assert_allclose(
        robot.posture((0, 0)).inertias, Robot.load("panda").posture((0, 0)).inertias, atol=1e-12
    )
    slow = Robot(RobotDescription.completed(urdf.replace('velocity="2.175"', 'velocity="0.5"')))
    assert slow.limits.velocity.tolist() == [0.5] * 4 + [2.61] * 3


def test_an_fr3_under_a_pandas_names_keeps_the_limits_of_both():
    limits = Robot(RobotDescription.completed(published_urdf("fr3", "panda_"))).limits
    assert (limits.acceleration[:2].tolist(), limits.velocity[0], limits.lower[5]) == (
        [10, 7.5],
        2.175,
        0.5445,
    )
    assert np.isfinite(limits.envelope_upper).all()


def test_an_arm_without_a_hand_plans_and_minds_a_shelf_in_its_urdf():
    shelf = (
        '<link name="shelf"><collision><origin xyz="0 0.35 0.6"/><geometry><box size="0.2 0.2 0.05"/>'
        '</geometry></collision></link><joint name="to_shelf" type="fixed"><parent link="base"/>'
        '<child link="shelf"/></joint></robot>'
    )
    robot = Robot(
        RobotDescription.completed(published_urdf("fr3", "fr3_", hand=False).replace("</robot>", shelf))
    )
    assert (robot.tool_link, robot.other_joints, robot.group_tips["fr3_arm"]) == (
        "fr3_link8",
        (),
        "fr3_link8",
    )
    planner = Planner(robot)
    planner.plan(Scene(), Request("ready", JointGoal({"fr3_joint1": -1.0})))
    with pytest.raises(GoalInCollision, match="shelf"):
        planner.plan(Scene(), Request("ready", JointGoal({"fr3_joint1": 1.57})))


def test_another_arm_is_not_taken_for_a_franka():
    urdf = published_urdf("panda", "panda_").replace("0 -0.316 0", "0 -0.4 0")
    robot = Robot(RobotDescription.completed(urdf))
    assert not robot.recognised_as
    assert robot.assumed_accelerations == robot.joint_names


def test_two_arms_that_come_without_an_srdf_are_planned_by_their_joints_names():
    pair = Robot.load("dual_fr3")
    robot = Robot(RobotDescription.completed(pair.description.portable_urdf()), ",".join(pair.joint_names))
    assert robot.joint_names == pair.joint_names and len(robot.tool_links) == 2
