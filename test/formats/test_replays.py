"""Requests that are planned again: from saved files, and after a stop on the way."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from described_arms import published_urdf
from full_disk import room_for

from stride_ros import (
    Attitude,
    Box,
    HeldObject,
    JointGoal,
    Line,
    Obstacle,
    Planner,
    PlanningError,
    Pose,
    PoseGoal,
    Request,
    Scene,
    Upright,
)
from stride_ros.execution.replanning import remaining_request
from stride_ros.formats.request.failures import KEPT, FailureFolder
from stride_ros.formats.request.request_writer import write_request
from stride_ros.formats.scene.scene_writer import to_json, write_scene
from stride_ros.robot.description import RobotDescription
from stride_ros.robot.robot import Robot
from stride_ros.robot.source import PUBLISHED, RobotSource

DOWN = (1.0, 0.0, 0.0, 0.0)


@pytest.fixture(scope="module")
def planner():
    return Planner()


@pytest.mark.parametrize(
    "changes",
    [
        {"goal": JointGoal({"panda_joint1": 1.0}, {"panda_joint1": (0.1, 0.2)}), "velocity_scale": 0.3},
        {"goal": PoseGoal(None, DOWN, "panda_link8", "table", euler=True), "keep": Upright(0.2)},
        {"goal": (PoseGoal((0, 0, 1)), PoseGoal((1, 0, 0), DOWN, position_tolerance=(0.1, 0.2, 0.3)))},
        {"goal": PoseGoal((0, 0, 1), DOWN, offset=(0, 0, 0.1), orientation_frame="mug"), "timeout": 2.0},
        {"retreat": Line((0, 0, 0.1)), "approach": Line((0, 0, 0.1), "tool"), "keep": Attitude(DOWN, 0.1)},
        {"held": [HeldObject("can", "panda_hand", Box((0.1, 0.1, 0.1)), ["panda_leftfinger"], 0.2, "base")]},
    ],
)
def test_a_written_request_reads_back_the_same(planner, changes):
    request = replace(Request({"panda_joint1": 0.5}, PoseGoal((0.4, 0, 0.3))), **changes)
    assert Request.from_message(json.loads(to_json(write_request(request, planner.robot)))) == request


def test_a_written_scene_reads_back_the_same():
    scene = Scene.load(Path(__file__).parents[1] / "samples/workcell.yaml")
    again = Scene.from_message(json.loads(to_json(write_scene(scene))))
    assert to_json(write_scene(again)) == to_json(write_scene(scene))
    assert (again.frames, again.allowed_collisions, again.joints) == (
        scene.frames,
        scene.allowed_collisions,
        scene.joints,
    )


def test_a_saved_failure_replays_with_its_own_robot(tmp_path):
    description = RobotDescription.completed(published_urdf("panda", "fer_"))
    planner = Planner(Robot(description))
    scene = Scene([Obstacle("lid", Box((0.3, 0.3, 0.01), Pose((0.3, 0, 0.42))))])
    request = Request("ready", JointGoal({"fer_joint1": 1.5}), retreat=Line((0, 0, -0.2)))
    with pytest.raises(PlanningError, match="lid") as caught:
        planner.plan(scene, request, 3)
    script = FailureFolder(str(tmp_path / "a b"), planner, RobotSource(PUBLISHED), "general").save(
        scene, request, 3, caught.value
    )
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    replay = subprocess.run(["sh", script], capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert replay.returncode
    assert str(caught.value) in replay.stderr


def test_only_the_latest_failures_are_kept(planner, tmp_path):
    (tmp_path / "failure_notes").mkdir()
    folder, request = (
        FailureFolder(str(tmp_path), planner, RobotSource(), "general"),
        Request("ready", JointGoal("folded")),
    )
    saved = [folder.save(Scene(), request, 0, PlanningError()).parent for _ in range(KEPT + 3)]
    assert sorted(tmp_path.iterdir()) == [*saved[3:], tmp_path / "failure_notes"]
    with room_for(400), pytest.raises(PlanningError, match="cannot be written"):
        folder.save(Scene(), request, 0, PlanningError())
    assert len(list(tmp_path.iterdir())) == KEPT + 1


@pytest.mark.parametrize(
    "goal", [JointGoal({"panda_joint1": 1.0}), PoseGoal((0.1, 0.2, 0), frame="panda_hand_tcp")]
)
def test_a_resumed_request_still_means_the_first_goal(planner, goal):
    robot, scene = planner.robot, Scene()
    first = Request(robot.named_states["ready"], goal, retreat=Line((0, 0, 0.05)), keep=Upright(0.3))
    planned = planner.plan(scene, first).trajectory
    stopped = {**first.start, "panda_joint1": 0.3, "panda_joint6": first.start["panda_joint6"] + 0.1}
    request = remaining_request(robot, scene, first, planned, stopped)
    assert (request.retreat, request.keep.max_tilt) == (None, pytest.approx(0.2))
    np.testing.assert_allclose(
        planner.plan(scene, replace(request, keep=None)).trajectory.positions[-1], planned.positions[-1]
    )
