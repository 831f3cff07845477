"""The ghost, the order of plan and execute, and the surfaces, all without ROS."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh

from stride_ros import Box, Cone, JointGoal, Mesh, Obstacle, Plane, Planner, Pose, Request, Scene
from stride_ros.collision.workcell import build_workcell
from stride_ros.locations import DATA
from stride_ros.plotting.drawing import LineItem, SolidItem, TextItem
from stride_ros.plotting.interactive.ghost import GhostSolver
from stride_ros.plotting.interactive.live_view import SceneView
from stride_ros.plotting.interactive.menus import STOP_ID, MenuCommand, Menus
from stride_ros.plotting.interactive.obstacles import (
    NEW_SHAPES,
    movable_names,
    movable_obstacle,
    new_name,
    pose_beside,
)
from stride_ros.plotting.interactive.session import PlanningSession
from stride_ros.plotting.surfaces import decimated, link_meshes, shape_triangles

DOWN = (1, 0, 0, 0)
FREE, IN_DIVIDER, FAR = Pose((0.45, -0.4, 0.3), DOWN), Pose((0.6, 0, 0.25), DOWN), Pose((2, 0, 0.5), DOWN)


@pytest.fixture(scope="module", params=["panda", "fr3"])
def solver(request):
    return GhostSolver(
        Planner(request.param, prior=None), Scene.load(DATA / "examples/workcell/scene.yaml"), {}
    )


@pytest.fixture
def user(solver):
    """A session whose plans are answered by hand."""
    asked, runs, statuses = [], [], []
    session = PlanningSession(
        solver,
        solver.planner.robot.named_states["ready"],
        lambda joints, planned, _: asked.append((joints, planned)),
        lambda trajectory, _: runs.append(trajectory),
        statuses.append,
    )

    def answer():
        joints, planned = asked.pop(0)
        trajectory = solver.planner.plan(solver.scene, Request("ready", JointGoal(joints))).trajectory
        planned(trajectory, "search")
        return trajectory

    session.drag(FREE)
    return SimpleNamespace(session=session, asked=asked, runs=runs, statuses=statuses, answer=answer)


def test_every_named_state_is_valid_in_the_example_workcell(solver):
    assert not any(solver.at_joints(state).problem for state in solver.planner.robot.named_states.values())


def test_the_ghost_follows_the_goal_and_names_its_problem(solver, user):
    free = user.session.ghost
    assert not free.problem
    assert solver.at_joints(free.joints).pose.position == pytest.approx(FREE.position, abs=2e-3)

    user.session.drag(IN_DIVIDER)
    blocked = user.session.ghost
    assert "collides with divider" in blocked.problem
    assert solver.at_joints(blocked.joints).pose.position == pytest.approx(IN_DIVIDER.position, abs=2e-3)

    user.session.drag(FAR)
    assert "no joint positions" in user.session.ghost.problem
    assert user.session.ghost.joints == blocked.joints
    assert not user.asked and not user.runs


def test_the_elbow_does_not_jump_during_a_drag(user):
    path = []
    for y in np.linspace(-0.4, 0.3, 71):
        user.session.drag(Pose((0.4, y, 0.65), DOWN))
        assert not user.session.ghost.problem
        path.append(list(user.session.ghost.joints.values()))
    assert abs(np.diff(path, axis=0)).max() < 0.15


def test_a_new_scene_checks_the_ghost_again(solver, user):
    assert not user.session.ghost.problem
    user.session.set_scene(
        GhostSolver(solver.planner, Scene([Obstacle("crate", Box((0.1, 0.1, 0.1), FREE))]), {})
    )
    assert "crate" in user.session.ghost.problem
    user.session.set_scene(solver)
    assert not user.session.ghost.problem

    user.session.drag(FAR)
    assert user.session.ghost.problem
    user.session.set_scene(solver)
    assert user.session.ghost.problem


@pytest.mark.parametrize("pose", [IN_DIVIDER, FAR])
def test_a_red_goal_is_not_planned(user, pose):
    user.session.drag(pose)
    user.session.plan()
    assert not user.asked
    assert user.statuses[-1].failed and user.session.ghost.problem in user.statuses[-1].text


def test_execute_runs_the_preview_once(user):
    user.session.plan()
    assert user.asked[0][0] == user.session.ghost.joints
    trajectory = user.answer()
    preview = user.session.preview
    assert preview.positions(preview.since) == pytest.approx(trajectory.positions[0])
    assert preview.positions(preview.since + trajectory.duration + 0.75) == pytest.approx(
        trajectory.positions[-1]
    )

    user.session.drag(Pose(np.float32(FREE.position), DOWN))  # What RViz sends with a mere click
    assert not user.runs
    for _ in range(2):
        user.session.execute(time.monotonic())
    assert user.runs == [trajectory] and user.statuses[-1].failed


@pytest.mark.parametrize("answered", [True, False])
@pytest.mark.parametrize("act", ["drag", "put", "discard_plan", "plan"])
def test_a_plan_that_was_overtaken_never_runs(solver, user, act, answered):
    arguments = {"drag": [Pose((0.4, 0, 0.6), DOWN)], "put": [solver.planner.robot.named_states["folded"]]}
    user.session.plan()
    if answered:
        user.answer()
    getattr(user.session, act)(*arguments.get(act, ()))
    if not answered:
        user.answer()
    user.session.execute(time.monotonic())
    assert user.session.preview is None and not user.runs


def test_a_click_from_before_the_preview_runs_nothing(user):
    user.session.plan()
    clicked = time.monotonic()
    user.answer()
    user.session.execute(clicked)
    assert not user.runs


def test_a_menu_entry_keeps_its_meaning():
    menus = Menus()
    old = {entry.title: entry.id for entry in menus.of_goal(["ready"], NEW_SHAPES, ["a", "b"])}
    new = menus.of_goal(["ready"], NEW_SHAPES, ["c"])
    assert menus.command(old["b"]) == MenuCommand("unlock", "b")
    assert old["Stop"] == menus.of_obstacle("a")[0].id == STOP_ID
    assert menus.command(9999).verb == ""
    for number, entry in enumerate(new):  # RViz drops an entry that comes before its parent.
        assert entry.parent_id in {0, *(earlier.id for earlier in new[:number])}


def test_obstacles_to_add_and_drag(solver):
    robot, ready = solver.planner.robot, solver.planner.robot.named_states["ready"]
    scene = Scene(
        [*solver.scene.obstacles, Obstacle("floor", Plane())], frames={**solver.scene.frames, "floor": Pose()}
    )
    cell = build_workcell(robot, scene, ready)
    found = {name: movable_obstacle(cell, name) for name in movable_names(cell)}
    assert "floor" not in found
    assert found["bin"].pose.position == (0.5, -0.42, -0.01)
    assert found["bin"].shapes[1].pose.position == pytest.approx((0, -0.155, 0.06))

    added = Scene(
        [Obstacle("box_1", Box(NEW_SHAPES["box"], pose_beside(solver.at_joints(ready).pose, robot)))]
    )
    assert not GhostSolver(solver.planner, added, {}).at_joints(ready).problem
    assert new_name("box", added, {"box_2"}) == "box_3"


def volume(shape):
    return np.linalg.det(shape_triangles(shape)).sum() / 6


def test_coarse_links_face_outward_and_keep_their_size(solver):
    robot = solver.planner.robot
    for link, mesh in link_meshes(robot, 200).items():
        true = sum(trimesh.PointCloud(hull).convex_hull.volume for hull in robot.geometry[link].hulls)
        assert len(mesh.triangles) <= 200
        assert volume(mesh) == pytest.approx(true, rel=0.05)


def test_a_detailed_mesh_is_thinned_and_a_cone_stands_upright():
    ball = trimesh.creation.icosphere(6)
    coarse = decimated(Mesh(ball.vertices, ball.faces), 4000)
    assert len(coarse.triangles) <= 4000
    assert volume(coarse) == pytest.approx(ball.volume, rel=0.05)
    loose = np.random.default_rng(0).random((900, 3))
    assert 0 < len(decimated(Mesh(loose, np.arange(900).reshape(-1, 3)), 100).triangles) <= 100
    corners = shape_triangles(Cone(0.1, 0.4)).reshape(-1, 3)
    assert corners[corners[:, 2].argmax()] == pytest.approx((0, 0, 0.2))


def test_no_large_face_rises_as_high_as_the_handle_and_objects_are_told_apart(solver):
    robot, scene, view = (
        solver.planner.robot,
        Scene.load(DATA / "examples/drawer_shelf/task_scene.yaml"),
        SceneView(),
    )
    cell = build_workcell(robot, scene, robot.named_states["ready"])
    for height in 0.9, 0.3, 0.1, -0.2:
        items = view.update(cell, height)
        for shape in (shape for item in items if isinstance(item, SolidItem) for shape in item.shapes):
            corners = shape_triangles(shape).reshape(-1, 3)
            assert corners[:, 2].max() < height or np.ptp(corners, axis=0).max() < 0.21
        colours = {item.group: item.colour[:3] for item in items if not isinstance(item, TextItem)}
        assert len(set(colours.values())) == len(scene.obstacles)
        assert view.update(cell, height + 0.001) is None
    [bench] = (item for item in items if isinstance(item, LineItem) and item.group == "bench")
    assert np.ptp(bench.points, axis=(0, 1)) == pytest.approx((1.5, 1.8, 0.04))
