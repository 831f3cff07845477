"""Joints at their bounds, in MuJoCo."""

from dataclasses import replace
from functools import cache
from itertools import repeat

import numpy as np
import oracle
import pytest
from physics import PhysicalArm, curve_of
from scipy.optimize import brentq
from trials import READY, planner

from stride_ros import JointGoal, Obstacle, Pose, Replanner, Request, Scene, Sphere

BOUNDS = [(0, "upper"), (1, "lower"), (3, "upper"), (4, "upper"), (5, "upper"), (6, "lower")]
AT_BOUND = oracle.panda().upper[1] - 1e-4
ALONG_A_BOUND = Request(
    [2.7, AT_BOUND, 2.2, -0.3, -0.3, 1.9, -0.2], JointGoal([2.7, AT_BOUND, 0.9, -1.8, 1.2, 2.5, 1.2])
)


def run(start, goal, seed, stiffness, damping):
    """One command, and then no more cycles, for an arm with wrong gains."""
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


@cache
def under_ball(room):
    """A plan along joint 2's bound, and a ball that it clears by `room` [m].

    Unchecked, the steering lifts the hand by 6 mm just where it passes under the ball.
    """
    free = Replanner(planner(), Scene())
    free.set_goal(ALONG_A_BOUND.goal)
    free.update(0.0, ALONG_A_BOUND.start, np.zeros(7))
    plan = free.motion.plan
    path = curve_of(plan)(np.linspace(0, plan.duration / 2, 100))

    def ball(height):
        return Obstacle("ball", Sphere(0.02, Pose((-0.84, 0.02, height))))

    def spare(height):
        return min(map(among(ball(height)).gap, path, repeat(0.02))) - room

    return plan, ball(brentq(spare, 0.35, 0.6, xtol=2e-5))


def among(*obstacles):
    return oracle.Problem(oracle.panda(), Scene(obstacles), ALONG_A_BOUND)


@pytest.mark.parametrize("moves", [False, True], ids=["standing", "moving"])
@pytest.mark.parametrize("late", [False, True], ids=["from the start", "appearing"])
def test_a_joint_is_not_steered_from_its_bound_into_an_obstacle(moves, late, monkeypatch):
    plan, ball = under_ball(0.0053)
    ball = replace(ball, velocity=(0, 0, 1e-5 * moves))
    replanner, arm = Replanner(planner(), Scene([] if late else [ball])), PhysicalArm(problem := among(ball))
    # A long plan is not sent again for better feedforward, which could mend the steering by chance.
    monkeypatch.setattr("stride_ros.execution.replanner.MOST_POINTS", 0)
    arm.drive(replanner, 0.01)
    replanner.set_trajectory(plan)
    arm.drive(replanner, 0.02)
    replanner.set_scene(Scene([ball]), arm.time)
    assert arm.drive(replanner, 5, until="arrived")
    assert min(problem.gap(q, 0.01) for q in arm.positions[::4]) > 0.002
    assert np.array(arm.positions)[:, 1].max() <= oracle.panda().upper[1]


def test_a_brake_that_has_no_room_itself_is_not_steered_further_into_the_obstacle():
    plan, ball = under_ball(0.002)

    def least_gap(scene):
        replanner, arm = Replanner(planner(), Scene()), PhysicalArm(problem := among(ball))
        arm.drive(replanner, 0.01)
        replanner.set_trajectory(plan)
        arm.drive(replanner, 0.1)
        replanner.set_scene(scene, arm.time)
        replanner.set_goal(None)
        assert arm.drive(replanner, 5, until="idle")
        return min(problem.gap(q, 0.01) for q in arm.positions[::4])

    assert least_gap(Scene([ball])) > least_gap(Scene()) + 0.0003
