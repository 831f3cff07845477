"""Pick and place chooses well, stops only to grip, and says why it cannot."""

import json
from dataclasses import replace

import numpy as np
import oracle
import pytest
from trials import BENCH, BLOCK, FINGERS, READY, TABLE, planner, sequence, stride, tool_pose

from stride_ros import (
    Box,
    Cloud,
    Dwell,
    GraspCandidate,
    GraspObject,
    HeldObject,
    JointGoal,
    Line,
    MoveTo,
    Obstacle,
    PickAndPlace,
    Pose,
    PoseGoal,
    ReleaseObject,
    Request,
    Scene,
    SequenceRequest,
    Sphere,
    errors,
)
from stride_ros.bench.cycles.jobs import stops
from stride_ros.locations import DATA
from stride_ros.planning.sequences.plan import ArmMove
from stride_ros.scene.editing import shapes_of, with_shapes

DOWN = (1, 0, 0, 0)
ABOVE = GraspCandidate(Pose((0.5, -0.2, 0.04), DOWN), 0.04)
TURNED = GraspCandidate(Pose((0.5, -0.2, 0.04), (0.7071, -0.7071, 0, 0)), 0.04)
BURIED = GraspCandidate(Pose((0.5, -0.2, -0.02), DOWN), 0.04)
REMOTE = GraspCandidate(Pose((1.5, -0.2, 0.04), DOWN), 0.04)
NEAR, FAR, SUNK, BEYOND = (
    Pose(place) for place in [(0.5, -0.05, 0.0302), (0.3, 0.6, 0.0302), (0.5, 0.1, 0), (1.1, 0.9, 0.0302)]
)


def pick(grasps=(ABOVE,), places=(NEAR,), **options):
    return PickAndPlace("block", grasps, places, **options)


def kinds(plan):
    assert not any(map(stops, plan.trajectories))
    return [move.purpose if isinstance(move, ArmMove) else move.command for move in plan.moves]


def final_pose(plan, name="block"):
    return oracle.se3(shapes_of(plan.moves[-1].after, name)[0].pose)


def failure(step, scene=BENCH):
    with pytest.raises(errors.PickFailed) as caught:
        planner().plan_sequence(scene, SequenceRequest(READY, [Dwell(0.1), step]))
    assert (caught.value.step, caught.value.step_name) == (1, "pick and place")
    return caught.value


def test_the_soonest_pair_is_chosen_and_the_arm_stops_only_to_grip():
    grasps, places = [BURIED, TURNED, REMOTE, ABOVE], [FAR, SUNK, NEAR, BEYOND]
    plan = sequence([pick(grasps, places, mass=0.3)])
    assert kinds(plan) == ["move", "grasp", "move", "open", "move"]
    grasp, place = plan.choices[0]
    assert final_pose(plan).isApprox(oracle.se3(places[place]), 1e-3)
    assert tool_pose(plan.trajectories[0].positions[-1]).isApprox(oracle.se3(grasps[grasp].pose), 1e-3)
    assert plan.moves[2].before.held[0].weight == 0.3
    alone = [sequence([pick([g], [p])]).duration for g in (TURNED, ABOVE) for p in (FAR, NEAR)]
    assert plan.duration < min(alone) + 0.05 < max(alone) - 0.2


def test_a_score_is_worth_its_weight_in_seconds():
    grasps = [ABOVE, replace(TURNED, score=1.0)]
    chosen = [sequence([pick(grasps, score_weight=weight)]).choices[0].grasp for weight in (0, 5)]
    assert chosen == [0, 1]


def test_the_lines_are_straight_for_their_whole_length():
    plan = sequence([pick(lift=Line((0, 0, 0.15)), places=[FAR])])
    reach, carry, away = (
        np.array([tool_pose(q).translation for q in t.sample(np.linspace(0, t.duration, 500))])
        for t in plan.trajectories
    )
    for path, length in (reach[::-1], 0.1), (carry, 0.15), (carry[::-1], 0.1), (away, 0.0995):
        line = (path - path[0])[: np.argmax(path[:, 2] - path[0, 2] > length - 0.001)]
        assert len(line) > 10 and abs(line[:, :2]).max() < 0.001


def test_cycles_flow_into_each_other_and_into_moves():
    back = PickAndPlace(
        "block", [GraspCandidate(Pose((0, 0, 0.01), DOWN), 0.04)], [BLOCK.shapes[0].pose], grasp_frame="block"
    )
    plan = sequence([pick(), MoveTo(JointGoal(READY), blend_radius=0.05), back, MoveTo(JointGoal(READY))])
    assert kinds(plan) == ["move", "grasp", "move", "open"] * 2 + ["move"]
    assert [move.steps for move in plan.moves[4::4]] == [(0, 1, 2), (2, 3)] and list(plan.choices) == [0, 2]
    assert final_pose(plan).isApprox(oracle.se3(BLOCK.shapes[0].pose), 1e-3)


def test_shut_fingers_are_opened_first():
    scene = replace(BENCH, joints={"panda_finger_joint1": 0.0, "panda_finger_joint2": 0.0})
    plan = sequence([pick(opening=0.06)], scene)
    assert kinds(plan)[:2] == ["open", "move"] and plan.moves[0].width == plan.moves[-2].width == 0.06


def test_the_objects_own_points_leave_the_cloud_and_no_others():
    u, v = (grid.ravel() for grid in np.meshgrid(*[np.linspace(-1, 1, 9)] * 2))
    faces = np.vstack([np.c_[u, v, 0 * u + 1], np.c_[0 * u - 1, u, v], np.c_[u, 0 * u + 1, v]])
    own = faces * (0.022, 0.022, 0.027) + (0.5, -0.2, 0.034)
    others = np.vstack(
        [np.c_[0.05 * u + 0.5, 0.05 * v - 0.2, 0 * u - 0.002], faces * 0.01 + (0.5, -0.05, 0.03)]
    )
    scene = BENCH.with_cloud(Cloud(np.vstack([own, others]), 0.002))
    plan = planner().plan_sequence(scene, SequenceRequest(READY, [pick(places=[NEAR, FAR])]))
    balls = [Sphere(0.002, Pose(point)) for point in others[81:]]
    for move in plan.moves[::2]:
        seen = with_shapes(move.before, {"cloud": balls})
        end = Request(None, JointGoal(move.trajectory.positions[-1]))
        assert oracle.Problem(oracle.panda(), seen, end).faults(move.trajectory) == []
    assert plan.choices[0].place == 1
    assert shapes_of(plan.moves[0].before, "cloud")[0].points == pytest.approx(others, abs=1e-6)
    assert failure(pick(places=[FAR], padding=0), scene).pair[1] == "cloud"


def test_a_failure_gives_the_cause_for_each_grasp():
    error = failure(pick([BURIED, REMOTE, BURIED, replace(ABOVE, width=0.09)]))
    causes = [errors.GoalInCollision, errors.Unreachable, errors.GoalInCollision, errors.InvalidInput]
    assert [type(error.grasps[n]) for n in range(4)] == causes and not error.places
    assert "block cannot be picked: grasps 0, 2: at the grasp, panda_" in str(error)
    assert isinstance(failure(pick([replace(ABOVE, width=0.09)])).grasps[0], errors.InvalidInput)
    missed = failure(pick([GraspCandidate(Pose((0.5, 0.2, 0.2), DOWN), 0.04)]))
    assert isinstance(missed.grasps[0], errors.GraspMissed)


def test_a_failure_gives_the_cause_for_each_place():
    other = Obstacle("other", Box((0.02, 0.02, 0.02), Pose((0.5, -0.05, 0.01))))
    error = failure(pick(places=[NEAR, BEYOND]), Scene([TABLE, BLOCK, other]))
    assert error.places[0].pair == ("block", "other") and isinstance(error.places[1], errors.Unreachable)
    assert "block cannot be placed: place 0: " in str(error) and not error.grasps


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"grasps": []}, "grasps is empty"),
        ({"places": [(0, 0, 0)]}, "places"),
        ({"places": [NEAR] * 1001}, "1,?000"),
        ({"lift": (0, 0, 1)}, "lift"),
        ({"padding": 1}, "padding"),
        ({"mass": -1}, "mass"),
        ({"place_frame": "nowhere"}, "nowhere"),
    ],
)
def test_bad_input_is_named(options, text):
    with pytest.raises(errors.InvalidInput, match=text):
        sequence([pick(**options)])


@pytest.mark.parametrize(("name", "count"), [("bin_picking", 3), ("palletising", 5)])
def test_the_examples(name, count, tmp_path, capsys):
    files = [DATA / "examples" / name / file for file in ("scene.yaml", "sequence.yaml")]
    plan = sequence(SequenceRequest.load(files[1]).steps, Scene.load(files[0]), None)
    assert kinds(plan) == ["move", "grasp", "move", "open"] * count + ["move"]
    stride(capsys, "sequence", *files, "--out", tmp_path / "moves.json")
    saved = json.loads((tmp_path / "moves.json").read_text())["choices"]
    assert saved == [{"step": n, "grasp": g, "place": p} for n, (g, p) in plan.choices.items()]


def test_an_object_needs_a_declared_shape():
    with pytest.raises(errors.Unsupported, match="declare"):
        sequence([PickAndPlace("cloud", [ABOVE], [NEAR])], Scene.from_points([[0.5, -0.2, 0.03]]))


def test_a_file_names_the_place_of_its_fault():
    item = {"object_id": "block", "grasps": [{"pose": {}, "widht": 0.04}], "places": [{}]}
    with pytest.raises(errors.MalformedFile, match=r"items\[0\].pick_and_place.grasps\[0\].*'width'"):
        SequenceRequest.from_message({"items": [{"pick_and_place": item}]})


CORNER = Pose((0.52, -0.18, 0.0602))
TARGET = (0.4, 0.2, 0.3)


@pytest.mark.parametrize("link", ["block", "block/corner"])
def test_a_held_object_or_its_subframe_is_a_goals_link(link):
    scene, goal = replace(BENCH, frames={"block/corner": CORNER}), PoseGoal(TARGET, (0, 0, 0, 1), link)
    offset = np.subtract(CORNER.position, BLOCK.shapes[0].pose.position) * (link != "block")
    reach = MoveTo(PoseGoal(ABOVE.pose.position, DOWN), approach=Line((0, 0, -0.1)))
    plan = sequence([reach, GraspObject("block", 0.04), MoveTo(goal), ReleaseObject()], scene)
    assert final_pose(plan).translation + offset == pytest.approx(TARGET, abs=0.0015)
    corner = plan.moves[-1].after.frames["block/corner"].position
    assert corner == pytest.approx(final_pose(plan).act(np.array([0.02, 0.02, 0.03])), abs=1e-6)
    start, held = plan.trajectories[0].positions[-1], [HeldObject("block", "panda_hand", touch_links=FINGERS)]
    for trajectory in (
        planner().plan(scene, Request(start, goal, held=held)).trajectory,
        sequence([MoveTo(Line((0, 0, 0.1))), MoveTo(goal)], scene, start, held=held).trajectories[-1],
    ):
        carry = tool_pose(trajectory.positions[-1]) * tool_pose(start).inverse()
        assert carry.act(BLOCK.shapes[0].pose.position + offset) == pytest.approx(TARGET, abs=0.0015)
