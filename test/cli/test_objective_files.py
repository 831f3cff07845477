"""Objectives from files, options and installed packages, through `stride plan`."""

import json
import shlex
from pathlib import Path

import numpy as np
import oracle
import pytest
from own_objectives import install
from trials import LEFT, RIGHT, SHELF, SWING, planner, stride, tool_pose

from stride_ros import (
    KeepAway,
    PassThrough,
    PlanningError,
    Pose,
    PoseGoal,
    Request,
    Scene,
    Sphere,
    Trajectory,
)
from stride_ros.errors import MalformedFile
from stride_ros.formats.request.failures import FailureFolder
from stride_ros.formats.request.request_writer import write_request
from stride_ros.planning.objectives import installed
from stride_ros.planning.objectives.message import Wish
from stride_ros.plotting.figure import motion_figure
from stride_ros.robot.source import RobotSource

EXAMPLE = Path(SHELF[0]).with_name("objectives.yaml")
VIA = {"name": "pass_through", "points": [[0.5, 0, 0.6]]}
BALL = {"name": "keep_away", "primitives": [{"type": "sphere", "dimensions": [0.1]}]}
AREA = Request(RIGHT, PoseGoal(tool_pose(LEFT).translation, (1, 0, 0, 0), position_tolerance=(0.1, 0.1, 0.1)))


@pytest.fixture(autouse=True)
def _with_a_users_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(install(tmp_path))
    installed.registered.cache_clear()
    yield
    installed.registered.cache_clear()


def run(capsys, request, *options):
    Path("scene.yaml").write_text("name: empty")
    Path("request.json").write_text(json.dumps(write_request(request, planner().robot)))
    return stride(capsys, "plan", "scene.yaml", "request.json", "--out", "t.json", *options)


def trace(path="t.json"):
    motion = Trajectory.load(path)
    return np.array([tool_pose(q).translation for q in motion.sample(np.linspace(0, motion.duration, 600))])


def test_a_file_gives_the_librarys_motions(capsys):
    code, out, _ = stride(
        capsys, "plan", *SHELF, "--objective", EXAMPLE, "--best", 2, "--out", "t{rank}.json"
    )
    wish = PassThrough([0.35, -0.05, 0.6]) + 0.5 * KeepAway(Sphere(0.06, Pose((0.3, 0.42, 0.75))), 0.15)
    scene, request = Scene.load(SHELF[0]), Request.load(SHELF[1])
    result = planner().plan(scene, request, objective=wish, best=2)
    assert code == 0 and f"score       {result.score:.4g}" in out
    for rank, motion in zip("12", (result, *result.alternatives), strict=True):
        assert Trajectory.load(f"t{rank}.json").to_message() == motion.trajectory.to_message()
    assert oracle.Problem(oracle.panda(), scene, request).faults(Trajectory.load("t2.json")) == []


def test_points_are_visited_in_turn_and_their_misses_are_true(capsys):
    points = np.array([[0.45, 0.2, 0.5], [0.45, -0.2, 0.5]])
    _, out, _ = run(capsys, SWING, "--visit", "0.45,0.2,0.5", "--visit", "[0.45, -0.2, 0.5]")
    distances = np.linalg.norm(trace() - points[:, None], axis=2)
    assert distances[0].argmin() < distances[1].argmin() and distances.min(1).max() < 0.02
    printed = out.partition("passed within ")[2].partition(" mm")[0].split(",")
    np.testing.assert_allclose(np.array(printed, float), 1e3 * distances.min(1), atol=1.5)


def test_via_and_avoid(capsys):
    run(capsys, SWING, "--via", "0.5,0,0.6")
    assert np.linalg.norm(trace() - [0.5, 0, 0.6], axis=1).min() < 0.01
    run(capsys, SWING, "--avoid", "0.59,0,0.257,0.05")
    assert np.linalg.norm(trace() - [0.59, 0, 0.257], axis=1).min() > 0.12


def test_place_takes_the_higher_peak(capsys):
    low, high = AREA.goal.position + np.array([[0.06, 0.06, 0], [-0.06, -0.06, 0]])
    run(capsys, AREA, "--place", "{},{},{},1,0.03".format(*low), "--place", "{},{},{},2,0.03".format(*high))
    np.testing.assert_allclose(trace()[-1], high, atol=0.015)


def test_an_installed_score_and_an_installed_maker(capsys):
    run(capsys, AREA, "--objective", "end_near", "--parameter", "height=0.32", "--parameter", "scale=1e2")
    assert trace()[-1, 2] == pytest.approx(0.32, abs=0.01)
    run(capsys, SWING, "--objective", "over", "--parameter", "x=0.4")
    assert np.linalg.norm(trace() - [0.4, 0, 0.6], axis=1).min() < 0.01


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--via 0.5,0", 2, "must be 3 numbers"),
        ("--via nan,0,0", 1, "finite"),
        ("--place 1,2,3,4,5,6", 2, "3 to 5 numbers"),
        ("--avoid 0,0,1,-1", 1, "radius"),
        ("--best 0", 2, "--best"),
        ("--parameter x=1", 2, "exactly one --objective NAME"),
        ("--objective over --parameter x", 2, "KEY=VALUE"),
        ("--objective gone.yaml", 1, "gone.yaml: cannot be read"),
        (
            "--objective os:getcwd",
            1,
            "choose from pass_through, visit_in_order, place, keep_away, broken, end",
        ),
    ],
)
def test_bad_options(capsys, options, status, cause):
    code, _, error = run(capsys, SWING, *options.split())
    assert code == status and cause in error and not Path("t.json").exists()


@pytest.mark.parametrize(
    "text",
    [
        "objectives: [{name: pass_through, points: [[0.5, 0, 0.6]]}]",
        "- {name: pass_through, points: [{x: 5e-1, z: 0.6}], heights: [], distance: 0.1, parameters: ''}",
        "name: pass_through\npoints: [0.5, 0, 0.6]",
    ],
)
def test_spellings(text):
    Path("o.yaml").write_text(text)
    assert Wish.load("o.yaml").marks.points == ((0.5, 0, 0.6),)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([{}], "name is missing"),
        ([VIA | {"point": []}], "did you mean 'points'"),
        ([VIA, VIA | {"points": [[1, 2]]}], r"objectives\[1\].points\[0\]: a point must be a list of 3"),
        ([VIA | {"points": []}], "points is missing"),
        ([VIA | {"points": [[0, 0, 1]] * 17}], "1 to 16"),
        ([VIA | {"points": [[0, 0, 1]] * 1001}], "1000 entries at most"),
        ([VIA | {"distance": 0.2}], "takes no distance"),
        ([VIA | {"weight": 0}], "weight"),
        ([VIA] * 65, "64 objectives at most"),
        ([VIA | {"name": "place", "widths": 0}], "widths must be above 0"),
        ([BALL], "primitive_poses"),
        ([{"name": "wishes:over"}], "no objective 'wishes:over'"),
        ([{"name": "over", "parameters": "{x: 1, y: 2}"}], "are: x, z; .*'y'"),
        ([{"name": "over", "parameters": "x=1"}], "must be a mapping"),
        ([{"name": "over", "parameters": {"x": "far"}}], "making the objective 'over' raised"),
        ([{"name": "broken"}], "cannot be imported from broken:score: SystemExit: no licence"),
    ],
)
def test_a_faulty_entry_is_named(entries, cause):
    with pytest.raises(MalformedFile, match=cause):
        Wish.from_message(entries)


def test_a_saved_failure_keeps_its_objective(capsys, monkeypatch):
    wish = Wish.from_message([VIA, {"name": "faulty", "parameters": "{how: nan}"}])
    folder = FailureFolder("saved", planner(), RobotSource(), "general")
    script = folder.save(Scene(), SWING, 0, PlanningError(), wish=wish)
    monkeypatch.chdir(script.parent)
    code, _, error = stride(capsys, *shlex.split(script.read_text().partition("&& stride")[2])[:-1])
    assert code == 1 and "ObjectiveFailed" in error and "NaN" in error


def test_the_picture_shows_the_objective_and_the_alternatives():
    ball = BALL | {"primitive_poses": [{"position": [0.6, 0, 0.1]}]}
    wish = Wish.from_message([VIA, ball, {"name": "place", "points": AREA.goal.position}])
    result = planner().plan(Scene(), AREA, objective=wish.objective, best=2)
    axes = motion_figure(planner().robot, Scene(), AREA, result, wish.marks).axes[0]
    keys = {text.get_text() for text in axes.get_legend().get_texts()}
    assert keys >= {"next best", "point", "peak", "goal region", "keep away"}
    lines = {line.get_label(): line.get_xydata() for line in axes.lines}
    assert np.linalg.norm(lines["tool"] - lines["point"], axis=1).min() < 30  # pixels
