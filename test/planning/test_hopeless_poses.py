"""A pose is refused early only on a proof."""

import numpy as np
import pytest
from gantry import gantry
from scipy.spatial.transform import Rotation
from trials import LEFT, READY, TABLE, plan, planner, table_below, tool_pose

from stride_ros import Box, Obstacle, Pose, PoseGoal, Request, Scene, errors
from stride_ros.collision.workcell import build_workcell
from stride_ros.planning.pose_sampler import PoseSampler

DOWN = (1, 0, 0, 0)


@pytest.mark.parametrize(
    ("goal", "error"),
    [
        (PoseGoal((0.5, 0, -0.03), DOWN), errors.GoalInCollision),
        (PoseGoal((0.5, 0, -0.03), DOWN, orientation_tolerance=(0.01, 0.01, np.pi)), errors.GoalInCollision),
        (PoseGoal((0.9, 0, 0.3), DOWN), errors.Unreachable),
        (PoseGoal((0.96, 0, 0.3)), errors.Unreachable),
        (PoseGoal((0.83, 0, 0.2), DOWN, orientation_tolerance=(0.01, 0.01, np.pi)), errors.Unreachable),
    ],
)
def test_one_batch_of_ik_refuses_a_hopeless_pose(goal, error, monkeypatch):
    using, batches, solve = planner(), [], PoseSampler.solve
    monkeypatch.setattr(PoseSampler, "solve", lambda *given: batches.append(given) or solve(*given))
    with pytest.raises(error):
        using.plan(Scene([TABLE]), Request(READY, goal))
    assert len(batches) == 1


@pytest.mark.parametrize("name", ["panda", "gantry"])
def test_no_pose_that_the_arm_can_meet_is_too_far(name):
    robot, random = planner().robot if name == "panda" else gantry(), np.random.default_rng(0)
    cell = build_workcell(robot, Scene(), dict.fromkeys(robot.joint_names, 0.0))
    for _ in range(300):
        q = random.uniform(*np.clip([robot.limits.lower, robot.limits.upper], -3, 3))
        if name == "panda":  # Stretched out, where the bound is tight.
            q[3:5] = random.normal((-0.467, 0), 0.1)
        pose, offset = cell.link_pose("", q), random.uniform(-0.3, 0.3, 3)
        shift, turn = random.uniform(-0.3, 0.3, (2, 3)) * random.choice([0, 1], (2, 3))
        goal = PoseGoal(
            pose[:3] @ [*offset, 1] + shift,
            (Rotation.from_rotvec(turn) * Rotation.from_matrix(pose[:3, :3])).as_quat(),
            offset=offset,
            position_tolerance=abs(shift) + 1e-6,
            orientation_tolerance=abs(turn) + 1e-6,
        )
        sampler = PoseSampler(cell, goal)
        assert sampler.is_met(q) and not sampler.is_too_far()


def test_a_pose_whose_tolerance_reaches_out_of_the_obstacle_is_planned():
    pose = Pose.from_matrix(tool_pose(LEFT).homogeneous)
    surface = table_below(LEFT, 0.002).shapes[0].pose.position
    table = Obstacle("table", Box((0.3, 0.3, 0.1), Pose(np.add(surface, (0, 0, 0.012)))))
    plan(Request(READY, PoseGoal(pose.position, pose.quat_xyzw, position_tolerance=0.03)), Scene([table]))


def test_a_hand_that_fits_a_slot_only_when_turned_is_not_buried():
    walls = [Obstacle(f"wall {y}", Box((0.4, 0.1, 0.1), Pose((0.5, y, 0.25)))) for y in (-0.1, 0.1)]
    scene, goal = Scene(walls), PoseGoal((0.5, 0, 0.22), DOWN, orientation_tolerance=(0.001, 0.001, np.pi))
    cell = build_workcell(planner().robot, scene, dict(zip(planner().robot.joint_names, READY, strict=True)))
    exact = PoseSampler(cell, PoseGoal(goal.position, DOWN))
    exact.solve(cell.space.arm.joints, np.random.default_rng(0), relaxed=False)
    loose = PoseSampler(cell, goal)
    loose._clearest = exact._clearest
    assert exact.is_buried(cell.space) and not loose.is_buried(cell.space)
    plan(Request(READY, goal), scene)
