"""What the planner's tests share: warm planners, and planning under the oracle's eye."""

from functools import cache
from itertools import pairwise

import numpy as np
import oracle
import pytest
import yaml

from stride_ros import Box, JointGoal, Obstacle, Planner, Pose, Request, Robot, Scene, SequenceRequest
from stride_ros.cli.main import main
from stride_ros.errors import CertificationFailed
from stride_ros.locations import DATA
from stride_ros.planning.sequences.plan import ArmMove
from stride_ros.trajectory.certify import certify

READY = (0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785)
LEFT, RIGHT = ((angle, 0.2, 0.0, -2.0, 0.0, 2.2, 0.785) for angle in (0.9, -0.9))
SWING = Request(RIGHT, JointGoal(LEFT))
"""The tool goes round at a radius of 0.59 m and a height of 0.26 m, through `MIDWAY`."""
MIDWAY = (0.59, 0.0, 0.257)
WALL = Obstacle("wall", Box((0.4, 0.02, 0.4), Pose((0.6, 0, 0.15))))
FINGERS = ("panda_leftfinger", "panda_rightfinger")
SHELF = [str(DATA / "examples/shelf" / name) for name in ("scene.yaml", "request.yaml")]

planner = cache(Planner)


def changed(q=READY, **joints):
    """`q` with, say, j4=-1.5."""
    return tuple(joints.get(f"j{number}", value) for number, value in enumerate(q, 1))


def plan(request, scene=None, *, using=None, arm=None, seed=0, **options):
    """Plan, by default for the Panda in empty space, and fail unless the oracle passes the motion."""
    using, scene = using or planner(), scene or Scene()
    result = using.plan(scene, request, seed, **options)
    problem = oracle.Problem(arm or getattr(oracle, using.robot.name)(), scene, request)
    assert problem.faults(result.trajectory, result.goal_index, using.clearance) == []
    return result


def violation(cell, trajectory):
    """The certificate's objection, or None."""
    try:
        return certify(cell, trajectory)
    except CertificationFailed as failure:
        return failure


def tool_pose(q, link="panda_hand_tcp"):
    return oracle.panda().link_pose(link, q, (0.04, 0.04))


def table_below(q, gap):
    """A table `gap` below the fingertips of a hand that points down."""
    position = tool_pose(q).translation

    def table(top):
        return Obstacle("table", Box((0.3, 0.3, 0.1), Pose(position + np.array([0, 0, top - 0.05]))))

    found = oracle.Problem(oracle.panda(), Scene([table(-0.02)]), Request(q, JointGoal(q))).gap(q)
    return table(-0.02 + found - gap)


def stride(capsys, *arguments):
    """Run the command in this process; return its exit code, its output and its errors."""
    with pytest.raises(SystemExit) as caught:
        main([str(argument) for argument in arguments])
    return caught.value.code, *capsys.readouterr()


@cache
def mounted_planner(xyz):
    """A planner for a Panda that its URDF mounts at `xyz` in the root frame."""
    mount = f"""<link name="room"/><joint name="mount" type="fixed"><parent link="room"/>
        <child link="panda_link0"/><origin xyz="{" ".join(map(str, xyz))}"/></joint></robot>"""
    urdf = (DATA / "urdf/panda.urdf").read_text().replace('filename="', f'filename="{DATA}/urdf/')
    root = planner().robot.base_frame
    return Planner(
        Robot.from_text(
            urdf.replace("</robot>", mount.replace("panda_link0", root)),
            (DATA / "urdf/panda.srdf").read_text(),
            yaml.safe_load((DATA / "config/panda_joint_limits.yaml").read_text()),
        )
    )


TABLE = Obstacle("table", Box((1, 2, 0.1), Pose((0.7, 0, -0.05))))
BLOCK = Obstacle("block", Box((0.04, 0.04, 0.06), Pose((0.5, -0.2, 0.0302))))
BENCH = Scene([TABLE, BLOCK])


def sequence(steps, scene=BENCH, start=READY, using=None, **options):
    """Plan, and fail unless the moves join up and the oracle passes each trajectory."""
    using = using or planner()
    found = using.plan_sequence(scene, SequenceRequest(start, steps, **options))
    assert sorted({number for move in found.moves for number in move.steps}) == list(range(len(steps)))
    assert all(one.after.joints == other.before.joints for one, other in pairwise(found.moves))
    for move in found.moves:
        if isinstance(move, ArmMove):
            end = JointGoal([move.after.joints[name] for name in using.robot.joint_names])
            problem = oracle.Problem(getattr(oracle, using.robot.name)(), move.before, Request(None, end))
            assert problem.faults(move.trajectory) == []
    return found
