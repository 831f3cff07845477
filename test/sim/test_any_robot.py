"""The simulator with robots other than one Franka."""

import numpy as np
import pinocchio as pin
import pytest
from two_arms import torso
from ur5 import UR5_URDF, ur5_robot

from stride_ros import JointGoal, Planner, Replanner, Robot, Scene
from stride_ros.errors import InvalidInput
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.waypoints import Point, Waypoints


def toward(controller, shift, seconds):
    goal = controller.position + shift
    return Waypoints(controller.joints, [Point(seconds, goal, np.zeros(len(goal)))])


@pytest.mark.parametrize("name", ["ur5", "torso", "dual_fr3"])
def test_the_replanner_takes_it_to_a_goal(name, tmp_path):
    robot = ur5_robot(tmp_path) if name == "ur5" else torso() if name == "torso" else Robot.load(name)
    sim = Simulator(robot, (0, -1.5, 1, 0, 0, 0) if name == "ur5" else None, now=1.0)
    replanner, goal = Replanner(Planner(robot, None, warm_for=()), Scene()), sim.arm.position + 0.15
    replanner.set_goal(JointGoal(goal))
    while replanner.status.phase != "arrived":
        assert sim.time < 4 and not sim.reflex, replanner.status
        if command := replanner.update(sim.time, sim.arm.position, sim.arm.velocity):
            sim.follow(Waypoints.of(command.trajectory), command.start)
        sim.advance(sim.time + 0.01)
    assert sim.arm.position == pytest.approx(goal, abs=0.005)
    assert len(sim.controller.stiffness) == (14 if name == "dual_fr3" else 0)


def test_a_position_controlled_arm_that_is_driven_too_fast_stops_itself(tmp_path):
    sim = Simulator(ur5_robot(tmp_path))
    sim.follow(toward(sim.controller, 1.0, 0.1))
    sim.advance(1.0)
    assert sim.reflex.name == "joint_velocity_violation" and sim.arm.still


def test_each_group_has_its_own_controller():
    sim = Simulator(torso(), groups=["left_torso", "right"])
    left, right = sim.controllers["left_torso_controller"], sim.controllers["right_controller"]
    goal = sim.follow(toward(right, 0.2, 1.0), controller=right)
    sim.advance(1.5)
    assert goal.outcome.status == "succeeded"
    assert not left.position.any() and sim.arm.position[8:] == pytest.approx(0.2)
    with pytest.raises(InvalidInput, match="each planned joint exactly once"):
        Simulator(torso(), groups=["left_torso", "right_torso"])


def test_the_published_transforms_are_those_of_the_makers_urdf(tmp_path):
    robot, model, q = ur5_robot(tmp_path), pin.buildModelFromUrdf(str(UR5_URDF)), np.linspace(-1, 1, 6)
    pin.forwardKinematics(model, data := model.createData(), q)
    placements = Simulator(robot).description.placements(dict(zip(robot.joint_names, q, strict=True)), False)
    joint, pose = next(each for each in placements if each[0].name == "elbow_joint")
    assert pin.XYZQUATToSE3(pose).isApprox(data.liMi[model.getJointId(joint.name)], 1e-9)
