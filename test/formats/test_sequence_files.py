"""MotionSequenceRequest, and Pilz's LIN and CIRC, as files and on the command line."""

import json

import numpy as np
import pytest
import yaml
from trials import READY, plan, planner, stride, tool_pose

from stride_ros import Arc, Dwell, GraspObject, PoseGoal, ReleaseObject, Request, SequenceRequest, Trajectory
from stride_ros.errors import MalformedFile, Unsupported
from stride_ros.formats.request.request_writer import write_request
from stride_ros.locations import DATA

SCENE, SEQUENCE = (DATA / f"examples/sequence/{name}.yaml" for name in ("scene", "sequence"))
GOAL = "goal_constraints: [{joint_constraints: [{joint_name: a, position: 1}]}]"
START = "start_state: {joint_state: {name: [a], position: [0]}}"
POINT = "position_constraints: [{constraint_region: {primitive_poses: [{position: [1, 2, 3]}]}}]"


def read(*items):
    return SequenceRequest.from_message(yaml.safe_load(f"items: [{', '.join(items)}]"))


def req(*fields):
    return f"{{req: {{{', '.join([GOAL, *fields])}}}}}"


def test_the_example_is_read():
    steps = SequenceRequest.load(SEQUENCE).steps
    assert [(step.path, step.speed, step.blend_radius) for step in steps[:3]] == [
        ("free", None, 0.01),
        ("line", 0.1, 0.01),
        (Arc(via=(0.59, 0.19, 0.035)), 0.1, 0.01),
    ]
    assert (steps[4], *steps[6:8]) == (GraspObject("block", 0.04, mass=0.2), Dwell(0.5), ReleaseObject())


def test_the_items_share_a_start_a_group_and_their_time():
    first = req(START, "group_name: arm", "allowed_planning_time: 2")
    found = read("{release: }", first, req("start_state: {is_diff: true}", "allowed_planning_time: 1"))
    assert (found.start, found.group, found.timeout) == ({"a": 0}, "arm", 3)


def test_pilz_s_velocity_scaling_caps_the_tool():
    slow = "max_velocity_scaling_factor: 0.2"
    items = req(slow, "planner_id: PTP"), req(slow, "planner_id: LIN"), req("planner_id: LIN")
    steps = read(*items, req(slow, "planner_id: LIN", "max_cartesian_speed: 0.05")).steps
    assert [step.speed for step in steps] == [None, 0.2, None, 0.05]


@pytest.mark.parametrize(
    ("items", "kind", "text"),
    [
        ([], MalformedFile, "items is missing or empty"),
        (["{blend_radius: 0.1}"], MalformedFile, r"items\[0\]: an item needs exactly one of"),
        (["{dwell: 1, blend_radius: 0.1}"], MalformedFile, "a dwell has no blend_radius"),
        (["{grasp: {width: 0.04}}"], MalformedFile, r"items\[0\].grasp: object_id is missing"),
        (["{grasp: {object_id: a}}"], MalformedFile, "width must be a number"),
        ([req(), req(START)], MalformedFile, r"items\[1\].req.start_state: only the first"),
        ([req("planner_id: CIRC")], MalformedFile, '"interim" or "center"'),
        ([req("planner_id: CIRC", f"path_constraints: {{name: via, {POINT}}}")], MalformedFile, "interim"),
        ([req(f"path_constraints: {{name: center, {POINT}}}")], Unsupported, "only an orientation"),
    ],
)
def test_a_fault_is_placed(items, kind, text):
    with pytest.raises(kind, match=text):
        read(*items)


@pytest.mark.parametrize("path", ["line", Arc(via=(0.35, 0.08, 0.487)), Arc(center=(0.307, 0.1, 0.487))])
def test_a_lone_line_or_arc_is_written_read_and_planned(path):
    request = Request(READY, PoseGoal((0.407, 0.1, 0.487), (1, 0, 0, 0)), path=path)
    again = Request.from_message(write_request(request, planner().robot))
    assert again.path == path
    motion = plan(again).trajectory
    points = np.array([tool_pose(q).translation for q in motion.sample(np.arange(0, motion.duration, 0.001))])
    middle = (0.357, 0.05, 0.487) if path == "line" else path.via or (0.3777, 0.0293, 0.487)
    assert np.linalg.norm(points - middle, axis=1).min() < 0.001


def test_the_command_writes_the_moves_and_a_picture(capsys, tmp_path):
    out, picture = tmp_path / "moves.json", tmp_path / "sequence.png"
    code, text, _ = stride(capsys, "sequence", SCENE, SEQUENCE, "--out", out, "--plot", picture)
    assert (code, "no blend" in text, picture.read_bytes()[1:4]) == (0, False, b"PNG")
    moves = json.loads(out.read_text())["moves"]
    assert [move["move"] for move in moves] == ["move", "grasp", "move", "dwell", "open", "move"]
    assert Trajectory.from_message(moves[0]["trajectory"]).duration == pytest.approx(moves[0]["arrivals"][3])


def test_each_command_says_when_it_is_given_the_other_s_file(capsys):
    assert "stride sequence" in stride(capsys, "plan", SCENE, SEQUENCE)[2]
    assert "not a sequence" in stride(capsys, "sequence", SCENE, DATA / "examples/shelf/request.yaml")[2]
