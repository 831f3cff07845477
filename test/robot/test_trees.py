"""Groups that branch, against pinocchio's own reading of the whole robot."""

import numpy as np
import pinocchio as pin
import pytest
from two_arms import READY, limits, srdf, torso, torso_oracle, urdf

from stride_ros import HeldObject, Robot, Scene, Sphere
from stride_ros.collision.spheres import clearances
from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import InvalidInput
from stride_ros.robot.dynamics import GRAVITY, joint_torques
from stride_ros.trajectory.link_speed import link_speeds

STATES = np.random.default_rng(0).uniform(-1.4, 1.4, (3, 20, 14))


def cell_of(robot, q, held=()):
    return build_workcell(robot, Scene(), dict(zip(robot.joint_names, q, strict=True)), held)


def test_each_arm_has_its_tool_and_its_own_joints():
    robot = torso()
    assert robot.parents.tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 2, 9, 10, 11, 12, 13]
    assert robot.arms == {"left_tool": robot.joint_names[2:8], "right_tool": robot.joint_names[8:]}
    assert robot.joints_to("right1") == (0, 1, 8, 9)
    assert robot.hand_links("right_tool") == ["right5", "right_tool"]
    assert {("left5", "right5"), ("left0", "right0"), ("lift", "right4")} <= set(robot.checked_pairs)


def test_the_default_tool_may_be_on_either_arm():
    robot = Robot.from_text(urdf(), srdf(), limits(), group="all", tool="right5")
    assert (robot.tool_link, robot.tool_links) == ("right5", ("left_tool", "right5"))
    with pytest.raises(InvalidInput, match="left5_joint or right5_joint"):
        Robot.from_text(urdf(), srdf(), limits(), group="all", tool="waist")


@pytest.mark.parametrize("group", ["all", "arms"])
def test_links_are_where_pinocchio_has_them(group):
    robot = torso(group)
    held = len(robot.other_joints)
    for q in STATES[0, :4]:
        for link in robot.link_names:
            wanted = torso_oracle().link_pose(link, q).homogeneous
            assert robot.link_pose(link, q[held:], tuple(q[:held])) == pytest.approx(wanted, abs=1e-9)


def test_the_torso_bears_both_arms_and_their_loads():
    robot, model = torso(), torso_oracle().model.copy()
    load = HeldObject("load", "right5", Sphere(0.01), weight=3.0)
    model.inertias[14] += pin.Inertia(3.0, np.zeros(3), np.zeros((3, 3)))
    joints, data = cell_of(robot, READY, [load]).space.arm.joints, model.createData()
    wanted = [pin.rnea(model, data, *state).copy() for state in STATES.swapaxes(0, 1)]
    assert joint_torques(joints, *STATES, GRAVITY) == pytest.approx(np.array(wanted), abs=2e-3)


def test_a_hand_moves_with_the_torso_and_not_with_the_other_arm():
    cell, arm, (q, v, _) = cell_of(torso(), READY), torso_oracle(), STATES
    frame, placement = cell.mount("right_tool")
    before, after = (
        [arm.link_pose("right_tool", each).translation for each in q + step * v] for step in (-1e-5, 1e-5)
    )
    speeds = link_speeds(cell.space.arm.joints, frame, placement[:3, 3].copy(), q, v)
    assert speeds == pytest.approx(np.linalg.norm(np.subtract(after, before), axis=1) / 2e-5, abs=1e-4)


def test_the_bundled_pair_is_two_whole_fr3s():
    pair, single = Robot.load("dual_fr3"), Robot.load("fr3")
    assert pair.tool_links == ("left_fr3_hand_tcp", "right_fr3_hand_tcp")
    assert pair.flange_links == ("left_fr3_link8", "right_fr3_link8")
    for limit in "lower", "velocity", "acceleration", "jerk", "torque_rate", "envelope_gain":
        assert getattr(pair.limits, limit).tolist() == getattr(single.limits, limit).tolist() * 2
    for side in "left", "right":
        own = {(a, b) for a, b in pair.checked_pairs if a.startswith(side) and b.startswith(side)}
        assert own == {(f"{side}_{a}", f"{side}_{b}") for a, b in single.checked_pairs}
    assert len(pair.self_collision.capsule_pairs) == 2 * len(single.self_collision.capsule_pairs)
    assert ("left_fr3_leftfinger", "right_fr3_hand") in set(
        pair.checked_pairs
    ) - pair.self_collision.mandatory_pairs
    ready = np.array([list(pair.named_states["ready"].values())])
    assert clearances(cell_of(pair, ready[0]).space, ready, 0.005)[0] >= 0.005 - 1e-6
