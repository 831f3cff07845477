"""Straight moves stop short of where the FR3's speed envelope falls to zero."""

import oracle
import pinocchio as pin
from trials import READY, plan, planner

from stride_ros import JointGoal, Line, Pose, Request, Scene


def test_following_towards_a_bound_takes_seconds():
    start, arm = (-0.16, -1.19, 0.33, -1.72, 2.76, 1.21, 0.81), oracle.fr3()
    pose = pin.SE3ToXYZQUAT(arm.link_pose(arm.tool, start, (0.04, 0.04)))
    waypoint = Pose((-0.12, 0.07, 0.29)) * Pose(pose[:3], pose[3:])
    trajectory, share = planner("fr3").follow(Scene(), start, [waypoint])
    assert share > 0
    assert trajectory.duration < 10


def test_a_retreat_along_a_bound_takes_seconds():
    start = 2.3, -1.34, -1.2, -1.32, 2.64, 3.12, -0.21
    request = Request(start, JointGoal(READY), retreat=Line((-0.08, 0.01, 0.17)))
    assert planner("fr3").plan(Scene(), request).trajectory.duration < 10
    plan(request, using=planner("fr3"))
