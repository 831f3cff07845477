"""One command, and then no more cycles, takes a joint with wrong gains to its bound in MuJoCo."""

import numpy as np
import oracle
import pytest
from physics import PhysicalArm
from trials import READY, planner

from stride_ros import JointGoal, Replanner, Request, Scene

BOUNDS = [(0, "upper"), (1, "lower"), (3, "upper"), (4, "upper"), (5, "upper"), (6, "lower")]


def run(start, goal, seed, stiffness, damping):
    replanner = Replanner(planner(), Scene())
    replanner.set_goal(JointGoal(goal))
    arm = PhysicalArm(oracle.Problem(oracle.panda(), Scene(), Request(start, JointGoal(start))), seed)
    arm.stiffness, arm.damping = stiffness * arm.stiffness, damping * arm.damping
    arm.drive(replanner, 0.01)
    arm.run(replanner.motion.end + 0.2)
    q, limits = np.array(arm.positions), oracle.panda()
    assert (q >= limits.lower).all() and (q <= limits.upper).all()
    assert abs(q[-1] - goal).max() < 0.01


@pytest.mark.parametrize("gains", [(0.8, 0.8), (1.2, 0.8), (1.2, 1.2)])
@pytest.mark.parametrize(("joint", "side"), BOUNDS)
def test_a_joint_stops_just_short_of_its_bound(joint, side, gains):
    goal = np.array(READY)
    goal[joint] = getattr(oracle.panda(), side)[joint]
    run(READY, goal, joint, *gains)


@pytest.mark.parametrize("turn", [-1.5, 1.5])
def test_the_other_joints_do_not_push_one_over_the_bound_that_it_rests_at(turn):
    start = np.array([0, 0.3, oracle.panda().upper[2] - 1e-4, -1.5, 0, 1.6, 0.8])
    run(start, start + turn * np.eye(7)[0], 0, 0.8, 0.8)
