"""Editing, planning, following and saving in the viewer, without a browser."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh
import two_arms
import typer
from browser import job_of
from pytest import approx
from trials import stride

from stride_ros import Box, Cloud, Cylinder, JointGoal, Mesh, Obstacle, Pose, PoseGoal, Request, Scene, Sphere
from stride_ros.errors import GoalInCollision, InvalidInput, MalformedFile
from stride_ros.formats.files.documents import read_yaml
from stride_ros.formats.request.failures import FailureFolder
from stride_ros.formats.request.request_writer import write_request
from stride_ros.formats.scene.cloud_files import pcd_bytes
from stride_ros.locations import DATA
from stride_ros.planning.queries import check_state
from stride_ros.plotting.browser.server import Server
from stride_ros.plotting.surfaces import shape_triangles
from stride_ros.viewer import editing
from stride_ros.viewer.app import Viewer
from stride_ros.viewer.follower import Follower
from stride_ros.viewer.job import Problem
from stride_ros.viewer.outcome import plan
from stride_ros.viewer.saving import keep_unsaved, named_folder, save
from stride_ros.viewer.workbench import Workbench

DOWN = 1, 0, 0, 0
TURN = 0, 0, np.sin(0.3), np.cos(0.3)


@pytest.fixture(scope="module")
def job():
    return job_of()


@pytest.fixture
def bench(job):
    return Workbench(job)


def motion_of(outcome):
    return outcome.playback.clips[0].trajectory


def corners(cell, name):
    return np.concatenate([shape_triangles(s).reshape(-1, 3) for s in editing.shapes_in(cell, name)])


def with_scene(job, scene, request=None):
    return Workbench(replace(job, problem=Problem.completed(job.robot, scene, request)))


@pytest.mark.parametrize(
    ("position", "cause", "obstacle"),
    [((0.6, 0, 0.25), "GoalInCollision", "divider"), ((2, 0, 1), "Unreachable", None)],
)
def test_a_goal_that_fails_gives_its_cause_and_its_pair(bench, position, cause, obstacle):
    bench.drag(bench.ghost.tool, Pose(position, DOWN))
    outcome = plan(bench)
    assert outcome.failed and outcome.detail.startswith(cause)
    assert (obstacle in outcome.colliding) if obstacle else not outcome.colliding
    bench.undo()
    assert bench.problem is bench.job.problem and not plan(bench).failed


def test_a_drag_is_undone_as_one_and_a_new_edit_ends_redo(bench):
    for gesture, heights in ("first", (0.3, 0.4, 0.5)), ("second", (0.55, 0.6)):
        for height in heights:
            bench.drag(bench.ghost.tool, Pose((0.4, -0.3, height), DOWN), gesture)
    seen = []
    for step in bench.undo, bench.undo, bench.undo, bench.redo:
        step()
        seen.append(bench.ghost.pose.position[2])
    assert seen == approx([0.5, 0.22, 0.22, 0.5], abs=2e-3)
    bench.edit(editing.removed(bench.problem.scene, "can"))
    bench.redo()
    assert "can" not in bench.cell.shape_names and bench.ghost.pose.position[2] == approx(0.5, abs=2e-3)


def test_a_goal_in_an_obstacle_s_frame_moves_with_it(job):
    bench = with_scene(job, job.problem.scene, Request("ready", PoseGoal((0, 0, 0.3), DOWN, frame="bin")))
    before, shift = corners(bench.cell, "bin"), Pose((-0.05, 0.1, 0.02))
    bench.edit(
        editing.placed(
            bench.cell, "bin", shift * editing.bounds_of(editing.shapes_in(bench.cell, "bin")).pose
        )
    )
    assert corners(bench.cell, "bin") == approx(before + shift.position)
    assert bench.ghost.pose.position == approx((0.45, -0.32, 0.31), abs=2e-3)


@pytest.mark.parametrize("kind", ["boxes", "mesh", "sphere", "cylinder"])
def test_resizing_gives_the_size_about_the_same_centre(job, kind):
    at, solid = Pose((1, 1, 1), TURN), trimesh.creation.box((0.2, 0.2, 0.2))
    shapes, size = {
        "boxes": ([Box((0.1, 0.2, 0.2), at * Pose((x, 0, 0))) for x in (-0.05, 0.05)], (0.5, 0.2, 0.1)),
        "mesh": ([Mesh(solid.vertices, solid.faces, at)], (0.5, 0.2, 0.1)),
        "sphere": ([Sphere(0.1, at)], (0.2, 0.5, 0.2)),
        "cylinder": ([Cylinder(0.1, 0.2, at)], (0.1, 0.2, 0.5)),
    }[kind]
    bench = with_scene(job, Scene([Obstacle("thing", shapes, velocity=(0, 0, 0.1))]))
    bench.edit(editing.resized(bench.cell, "thing", size))
    local = np.array([at.inverse().apply(point) for point in corners(bench.cell, "thing")])
    half = np.array({"sphere": (0.5,) * 3, "cylinder": (0.1, 0.1, 0.5)}.get(kind, size)) / 2
    assert local.max(axis=0) == approx(half, rel=0.02) and local.min(axis=0) == approx(-half, rel=0.02)
    assert bench.problem.scene.obstacles[0].velocity == (0, 0, 0.1)
    for side in 0, -1, np.nan, 1e4:
        with pytest.raises(InvalidInput, match="size"):
            editing.resized(bench.cell, "thing", (side, 0.2, 0.2))


def test_a_plan_that_was_interrupted_is_made_again_after_an_undo(job, tmp_path, monkeypatch):
    monkeypatch.setattr("stride_ros.viewer.app._PATIENCE", -1.0)
    server = Server()
    viewer = Viewer(server, job, tmp_path, {})

    def refresh():
        viewer._refresh(edited=True)
        return viewer.player.outcome.headline

    try:
        assert refresh().startswith("Planned")
        viewer.bench.edit(editing.removed(job.problem.scene, "can"))
        viewer.events.put(viewer.bench.undo)
        assert refresh() == "Planning…"
        viewer.events.take(0)[0]()
        assert refresh().startswith("Planned")
    finally:
        server.stop()


def test_a_click_picks_the_nearest_obstacle(bench):
    rays = {"can": (0.5, 0.25), "divider": (0.6, 0), "bin": (0.5, -0.42), "table": (0, -0.6), "": (3, 3)}
    assert [editing.picked(bench.cell, (x, y, 2), (0, 0, -1)) for x, y in rays.values()] == list(rays)
    assert not editing.picked(bench.cell, (0.5, 0.25, 2), (0, 0, 1))


def test_what_is_saved_plans_the_motion_that_was_shown(tmp_path):
    for name, x in ("a.pcd", 0.7), ("b.pcd", -0.7):
        (tmp_path / name).write_bytes(
            pcd_bytes(np.random.default_rng(0).random((300, 3), "f") / 9 + (x, -0.8, 0))
        )
    clouds = "--cloud", tmp_path / "a.pcd", "--cloud", tmp_path / "b.pcd"
    bench = Workbench(
        job_of(DATA / "examples/shelf/scene.yaml", DATA / "examples/shelf/request.yaml", *clouds)
    )
    bench.drag(bench.ghost.tool, Pose((0.4, 0.1, 0.6), bench.ghost.pose.quat_xyzw))
    bench.edit(editing.added(bench.cell, "cylinder", Pose((0.3, -0.5, 0.3)))[0])
    save(bench, folder := tmp_path / "cell")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(
        ["sh", folder / "replay.sh", "--out", "motion.json"], check=True, env=os.environ | {"PATH": path}
    )
    shown, again = motion_of(plan(bench)), Workbench(job_of(folder))
    assert shown.load(folder / "motion.json").positions == approx(shown.positions, abs=1e-6)
    assert again.cell.shape_names.count("cloud") == 2 and [item.name for item in again.cell.held] == ["can"]
    assert all(shape.closed for shape in again.cell.shapes if isinstance(shape, Cloud))


@pytest.mark.parametrize("example", ["sequence", "task"])
def test_a_saved_sequence_or_task_opens_again_and_has_a_command(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(DATA / "examples")
    bench = Workbench(job_of(*read_yaml("viewer.yaml")[example]))
    bench.edit(editing.added(bench.cell, "box", Pose((-0.9, 0.9, 0.3)))[0])
    save(bench, tmp_path)
    monkeypatch.chdir(tmp_path)
    again = Workbench(job_of(tmp_path))
    assert again.cell.shape_names == bench.cell.shape_names and again.start == approx(bench.start)
    assert (type(again.problem.request), again.job.request_file) == (
        type(bench.problem.request),
        bench.job.request_file,
    )
    words = shlex.split((tmp_path / "replay.sh").read_text().partition("&& stride ")[2])[:-1]
    (tmp_path / "scene.json").write_text("[")
    status, _, error = stride(capsys, *words)
    assert words[0] == example and status == 1 and "scene.json" in error


def test_the_group_that_a_request_names_is_opened(tmp_path):
    (tmp_path / "pair.urdf").write_text(two_arms.urdf())
    (tmp_path / "pair.srdf").write_text(two_arms.srdf())
    (tmp_path / "joint_limits.yaml").write_text(json.dumps(two_arms.limits()))
    start = dict(zip(two_arms.torso().joint_names, two_arms.READY, strict=True))
    request = Request(start, JointGoal({two_arms.torso().joint_names[0]: 0.1}), group="all")
    (tmp_path / "request.json").write_text(json.dumps(write_request(request, two_arms.torso())))
    (tmp_path / "scene.yaml").write_text("world: {collision_objects: []}")
    job = job_of(tmp_path / "scene.yaml", tmp_path / "request.json", "--robot", tmp_path / "pair.urdf")
    assert job.robot.joint_names == two_arms.torso().joint_names


def test_a_saved_scene_alone_has_its_clouds_whatever_their_names_and_poses(job, tmp_path):
    cloud = Cloud(np.random.default_rng(0).random((50, 3)) / 9, 0.02, Pose((1, 1, 0), TURN))
    save(with_scene(job, Scene([Obstacle("scan", [Sphere(0.1, Pose((2, 0, 0))), cloud])])), tmp_path)
    [(ball, read)] = [item.shapes for item in Scene.load(tmp_path / "scene.json").obstacles]
    assert (ball.radius, read.radius, read.closed) == (0.1, 0.02, False)
    assert read.points == approx(cloud.points) and read.pose.matrix() == approx(cloud.pose.matrix())


def test_no_file_is_replaced_unasked_and_no_edit_is_lost(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    assert keep_unsaved(bench) is None
    bench.edit(editing.removed(bench.problem.scene, "rack"))
    (tmp_path / "request.json").write_text("mine")
    with pytest.raises(FileExistsError, match=r"request\.json"):
        save(bench, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert "rack" not in Workbench(job_of(keep_unsaved(bench))).cell.shape_names
    assert keep_unsaved(bench) is None
    save(bench, tmp_path, overwrite=True)
    assert Request.load(tmp_path / "request.json").goal.position == (0.5, -0.4, 0.22)
    for name in "", "..", "../up", "/tmp/x", "a/b", ".ssh", "a\0", "x" * 300:
        with pytest.raises(InvalidInput):
            named_folder(tmp_path, name)


def test_a_saved_failure_opens_with_its_settings_and_fails_again(bench, tmp_path):
    scene, request = bench.problem.scene, Request("ready", PoseGoal((0.6, 0, 0.25), DOWN))
    with pytest.raises(GoalInCollision) as failure:
        bench.planner.plan(scene, request, 7)
    script = FailureFolder(tmp_path, bench.planner, bench.job.source, "none").save(
        scene, request, 7, failure.value
    )
    opened = Workbench(job_of(script))
    assert (opened.job.seed, opened.planner.prior, plan(opened).colliding) == (7, None, failure.value.pair)
    assert opened.ghost.pose.position == approx((0.6, 0, 0.25), abs=2e-3) and "divider" in opened.ghost.pair
    with pytest.raises(typer.BadParameter, match="its own robot"):
        job_of(script.parent, "--robot", "fr3")
    script.write_text(script.read_text() + "touch ran\n")
    with pytest.raises(MalformedFile, match="one command"):
        job_of(script.parent)


def test_the_following_arm_dodges_a_jerky_drag_and_comes_back(bench):
    ready, random = bench.job.robot.named_states["ready"], np.random.default_rng(0)
    bench.put(ready)
    bench.start_at(ready)
    scene, name = editing.added(bench.cell, "sphere", Pose(position := np.array([0.3, -0.6, 0.6])))
    bench.edit(scene)
    follower, farthest = Follower(bench, 0.0), 0.0
    for now in np.arange(1, 120) / 20:
        if position[1] < 0.4:
            position = position + (0, 0.02, 0) + 0.003 * random.normal(size=3)
            bench.edit(editing.placed(bench.cell, name, Pose(position)), "drag")
            follower.dragged(name, Pose(position), now)
        outcome = follower.advance(now)
        check_state(bench.planner, bench.problem.scene, follower.joints)
        farthest = max(farthest, *(abs(q - ready[joint]) for joint, q in follower.joints.items()))
    assert farthest > 0.1 and follower.joints == approx(ready, abs=1e-3)
    assert outcome.headline == "Following: arrived"


def test_each_of_two_arms_has_a_handle_that_leaves_the_other_still(job):
    bench = with_scene(job, Scene())
    bench = Workbench(bench.job.with_robot("dual_fr3", bench.cell, None))
    before = bench.handles()
    wanted = {tool: Pose((0.1, 0, -0.1)) * pose for tool, pose in before.items()}
    for tool, pose in wanted.items():
        bench.drag(tool, pose)
        before[tool] = pose
        for link, shown in bench.handles().items():
            assert shown.position == approx(before[link].position, abs=2e-3)
    assert isinstance(bench.request.goal, JointGoal)
    ends = [line.points[-1] for line in plan(bench).playback.clips[0].paths]
    assert np.array(ends) == approx(np.array([pose.position for pose in wanted.values()]), abs=2e-3)


def test_a_start_is_found_where_home_is_blocked_but_the_scene_s_own_is_kept(job):
    ready = job.robot.named_states["ready"]
    crate = [Obstacle("crate", Box((0.1, 0.1, 0.1), Pose((0.3, 0, 0.5))))]
    free = with_scene(job, Scene(crate))
    check_state(free.planner, free.problem.scene, free.start)
    assert plan(free).headline == "The goal is at the start"
    assert "crate" in plan(with_scene(job, Scene(crate, joints=ready))).colliding


def test_the_example_makes_room_for_another_robot():
    bench = Workbench(job_of("--robot", "dual_fr3"))
    assert {"table", "divider", "bin"} <= set(bench.cell.shape_names)
    assert bench.ghost.tool.startswith("right") and not plan(bench).failed


@pytest.mark.parametrize("name", read_yaml(DATA / "examples/viewer.yaml"))
def test_every_example_is_planned(name, monkeypatch):
    monkeypatch.chdir(DATA / "examples")
    job = job_of(*read_yaml("viewer.yaml")[name])
    if hasattr(request := job.problem.request, "timeout"):
        job = replace(job, problem=job.problem._replace(request=replace(request, timeout=600)))
    outcome = plan(Workbench(job))
    assert outcome.headline.startswith("Planned in") and outcome.playback.duration > 0.5, outcome.detail
    assert bool(outcome.playback.steps) != isinstance(request, Request)
