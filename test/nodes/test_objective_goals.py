"""Objectives, regions and alternatives in plan_trajectory, and what RViz is shown of them."""

import os
from pathlib import Path

import numpy as np
import pytest

from ros_harness import Code, as_trajectory, connected  # isort: skip
from own_objectives import install
from ros_problems import ACROSS, LEFT, RIGHT
from stride_interfaces.msg import Objective
from trials import planner, tool_pose
from visualization_msgs.msg import Marker, MarkerArray

from stride_ros import Box, JointGoal, KeepAway, PassThrough, Pose, Request, Scene
from stride_ros.nodes.messages import from_dict
from stride_ros.planning.objectives.message import Wish

POINT, PEAK, CENTRE = [0.5, 0.0, 0.7], [0.36, -0.24, 0.3], [0.3, -0.3, 0.3]
VIA = {"name": Objective.PASS_THROUGH, "points": [POINT]}
PLACE = {"name": Objective.PLACE, "points": [PEAK], "widths": [0.05]}
AWAY = {
    "name": Objective.KEEP_AWAY,
    "weight": 0.5,
    "primitives": [{"type": 1, "dimensions": [0.1, 0.2, 0.1]}],
    "primitive_poses": [{"position": [0.4, 0, 0.3]}],
}
AREA = {"start_joint_positions": LEFT, "position": CENTRE, "region": [0.2, 0.2, 0.0]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = install(tmp_path_factory.mktemp("package"), heavy="heavy:over")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        with connected(robot="panda", failure_folder=folder) as client:
            yield client


def plan(client, *entries, **goal):
    return client.plan(objectives=[from_dict(Objective, entry) for entry in entries], **goal)


def place(point):
    return [point.x, point.y, point.z]


def test_the_action_gives_the_librarys_motions_and_rviz_shows_them(client):
    with client.listening(MarkerArray, "candidate_paths") as heard:
        client.sync()
        result = plan(client, VIA, AWAY, **ACROSS, best=3)
        client.until(lambda: heard)
    wish = PassThrough(POINT) + 0.5 * KeepAway(Box((0.1, 0.2, 0.1), Pose((0.4, 0, 0.3))))
    expected = planner().plan(Scene(), Request(LEFT, JointGoal(RIGHT)), objective=wish, best=3)
    motions = [as_trajectory(message) for message in (result.trajectory, *result.alternatives)]
    ranked = [expected, *expected.alternatives]
    assert [m.to_message() for m in motions] == [r.trajectory.to_message() for r in ranked]
    assert [result.score, *result.alternative_scores] == [r.score for r in ranked]
    assert len(motions) == 3 and "passed within" in result.message

    wipe, *markers = heard[-1].markers
    shown = {group: [m for m in markers if m.ns == group] for group in ("best", "points", "keep_away")}
    assert wipe.action == Marker.DELETEALL
    for line, motion in zip(shown["best"], motions, strict=True):
        q = motion.sample(np.linspace(0, motion.duration, len(line.points)))[40]
        np.testing.assert_allclose(place(line.points[40]), tool_pose(q).translation, atol=1e-6)
    assert place(shown["points"][0].pose.position) == POINT
    assert place(shown["keep_away"][0].scale) == [0.1, 0.2, 0.1]


def test_place_in_a_flat_region(client):
    end = tool_pose(plan(client, PLACE, **AREA).trajectory.points[-1].positions).translation
    np.testing.assert_allclose(end, PEAK, atol=0.01)
    assert end[2] == pytest.approx(0.3, abs=2e-4)


def test_an_installed_objective_was_imported_before_its_first_goal(client):
    assert "Imported the objective 'heavy'" in client.server.log.partition("Ready")[0]
    result = plan(client, {"name": "heavy", "parameters": "{x: 0.4}"}, **ACROSS)
    assert result.code == Code.SUCCESS and -0.01 < result.score <= 0


@pytest.mark.parametrize(
    ("entry", "goal", "cause"),
    [
        ({"name": "os:getcwd"}, ACROSS, "keep_away, broken, end_near, faulty, heavy, over"),
        ({"name": "broken"}, ACROSS, "no licence"),
        ({"name": "faulty"}, ACROSS, "raised KeyError"),
        ({"name": "faulty", "parameters": "how: exit"}, ACROSS, "raised SystemExit"),
        (AWAY | {"name": "faulty"}, ACROSS, "takes no primitives"),
        (VIA, ACROSS | {"best": 0}, "best must be"),
        (VIA, ACROSS | {"execute": True, "replan": True}, "replan allows only"),
        (PLACE, AREA | {"region": [0.2, 0.2]}, "region"),
        (PLACE, AREA | {"position": []}, "region"),
    ],
)
def test_a_failure_is_clear_and_the_node_serves_on(client, entry, goal, cause):
    result = plan(client, entry, **goal)
    assert result.code == Code.INVALID_GOAL_CONSTRAINTS and cause in result.message
    assert client.plan(**ACROSS).code == Code.SUCCESS


def test_a_goals_objectives_are_saved_with_its_failure(client):
    result = plan(client, PLACE, AWAY, **AREA | {"position": [3.0, 0.0, 0.0]})
    saved = Wish.load(Path(result.message.rpartition("sh ")[2]).with_name("objectives.json"))
    assert saved.marks.peaks == (tuple(PEAK),) and saved.marks.avoided[0].size == (0.1, 0.2, 0.1)
