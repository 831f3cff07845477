"""The bundled pair of FR3s and its example. The oracle judges each arm, and the gap between the two."""

from dataclasses import replace
from functools import cache
from itertools import product

import coal
import numpy as np
import oracle
import pytest
from oracle_motion import Mechanism

from stride_ros import (
    HeldObject,
    JointGoal,
    Obstacle,
    Planner,
    Pose,
    Request,
    Scene,
    SequenceRequest,
    Trajectory,
)
from stride_ros.locations import DATA
from stride_ros.planning.sequences.plan import ArmMove
from stride_ros.scene.shapes import moved

EXAMPLE = DATA / "examples/hand_over"
ARMS = {"left": (slice(7), 0.45), "right": (slice(7, 14), -0.45)}


@cache
def planner():
    return Planner("dual_fr3", warm_for=())


def faults(scene, motion, side):
    """Those of one arm and its load, as if it stood alone."""
    (joints, y), arm = ARMS[side], oracle.fr3()
    rows = (row[:, joints] for row in (motion.positions, motion.velocities, motion.accelerations))
    own = Trajectory(arm.joint_names, motion.times, *rows)
    hand = ["fr3_hand", "fr3_leftfinger", "fr3_rightfinger"]
    loads = [item for item in scene.held if item.link.startswith(side)]
    alone = Scene(
        [
            Obstacle(item.name, [moved(shape, Pose((0, -y, 0))) for shape in item.shapes])
            for item in scene.obstacles
        ],
        [HeldObject(item.name, arm.tool, item.shapes, hand, item.weight) for item in loads],
        [("baton", "table")],
        joints={
            name.removeprefix(f"{side}_"): q for name, q in scene.joints.items() if name.startswith(side)
        },
    )
    return oracle.Problem(arm, alone, Request(own.positions[0], JointGoal(own.positions[-1]))).faults(own)


def least_gap(motion):
    """Between the arms, with open fingers."""
    arm, placed = oracle.fr3(), []
    for joints, y in ARMS.values():
        q = motion.sample(np.linspace(0, motion.duration, 12))[:, joints]
        frames = Mechanism(arm.model).frames(np.pad(q, ((0, 0), (0, 2)), constant_values=0.04))
        frames[..., 1, 3] += y
        placed.append(
            [(part, frames[:, part.joint] @ part.pose.homogeneous) for part in arm.solids if part.joint > 3]
        )

    def gap(one, here, other, there):
        at = (coal.Transform3s(pose[:3, :3], pose[:3, 3]) for pose in (here, there))
        return coal.distance(
            one.hull, next(at), other.hull, next(at), coal.DistanceRequest(), coal.DistanceResult()
        )

    return min(
        gap(one, a[n], other, b[n]) for (one, a), (other, b) in product(*placed) for n in range(len(q))
    )


def test_the_arms_reach_across_each_other():
    scene, request = Scene.load(EXAMPLE / "scene.yaml"), Request.load(EXAMPLE / "request.yaml")
    motion = planner().plan(scene, replace(request, timeout=600)).trajectory
    assert faults(scene, motion, "left") == faults(scene, motion, "right") == []
    assert least_gap(motion) > 0.005
    for (joints, y), goal in zip(ARMS.values(), request.goal.goals, strict=True):
        reached = oracle.fr3().link_pose("fr3_hand_tcp", motion.positions[-1, joints]).translation
        assert reached + np.array([0, y, 0]) == pytest.approx(goal.position, abs=1e-3)


def test_the_baton_is_handed_over_the_divider():
    scene, request = Scene.load(EXAMPLE / "scene.yaml"), SequenceRequest.load(EXAMPLE / "sequence.yaml")
    plan, carriers = planner().plan_sequence(scene, replace(request, timeout=600)), []
    for move in plan.moves:
        if isinstance(move, ArmMove):
            assert (
                faults(move.before, move.trajectory, "left")
                == faults(move.before, move.trajectory, "right")
                == []
            )
            assert least_gap(move.trajectory) > 0.005
            carriers += [(item.link, item.weight) for item in move.before.held]
    assert list(dict.fromkeys(carriers)) == [("left_fr3_hand_tcp", 0.3), ("right_fr3_hand_tcp", 0.3)]
    [baton] = (item for item in plan.moves[-1].after.obstacles if item.name == "baton")
    assert baton.shapes[0].pose.position == pytest.approx((0.45, -0.5, 0.01), abs=1e-3)
