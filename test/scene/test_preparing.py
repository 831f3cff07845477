"""What is made of meshes and held shapes before a plan can use them."""

import multiprocessing
import threading
from contextlib import suppress

import numpy as np
import pytest
import trimesh
from trials import LEFT, RIGHT, planner

from stride_ros import Box, HeldObject, JointGoal, Mesh, Obstacle, Planner, Pose, PoseGoal, Request, Scene
from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import Cancelled, DeadlineExceeded, UnknownName
from stride_ros.planning import goal_states, held_meshes
from stride_ros.planning.rng import seeded_generator


def test_a_meshs_grid_holds_its_signed_distance():
    ring = trimesh.creation.torus(0.3, 0.08, major_sections=96, minor_sections=48)
    index = Mesh(ring.vertices, ring.faces).index
    x, y, z = (np.indices(index.grid.shape).T - (np.array(index.grid.shape) - 1) / 2).T * index.cell
    true = np.hypot(np.hypot(x, y) - 0.3, z) - 0.08
    errors, clear = abs(index.grid) - abs(true), abs(true) > index.cell
    assert errors.min() > -0.0005 and errors.max() < 1.5 * index.cell and errors.mean() < 0.1 * index.cell
    assert (np.sign(index.grid) == np.sign(true))[clear].all()


@pytest.mark.parametrize("count", [1, 17, 1000])
def test_a_meshs_tree_keeps_every_triangle(count):
    corners = np.random.default_rng(count).uniform(-0.2, 0.2, (3 * count, 3))
    index = Mesh(corners, np.arange(3 * count).reshape(-1, 3)).index
    given = (corners - index.centre).astype(np.float32).reshape(-1, 9)
    assert np.array_equal(np.unique(index.tree.triangles.reshape(-1, 9), axis=0), np.unique(given, axis=0))


def test_a_held_shapes_spheres_follow_its_grasp():
    robot, size = planner().robot, (0.2, 0.04, 0.06)
    start, spheres = dict(zip(robot.joint_names, LEFT, strict=True)), []
    for pose in Pose(), Pose((0.1, 0, 0.2), (0.3, 0.1, 0.5, 0.8)):
        cell = build_workcell(robot, Scene(), start, [HeldObject("bar", "panda_hand", Box(size, pose))])
        own = cell.space.arm.spheres[cell.space.arm.bodies[-1]["first"] :]
        back = np.linalg.inv(cell.mount("panda_hand")[1] @ pose.matrix())
        spheres.append(own[:, :3] @ back[:3, :3].T + back[:3, 3])
    assert (abs(spheres[0]) < np.array(size) / 2 + 1e-6).all()
    np.testing.assert_allclose(*spheres, atol=1e-6)


def test_the_deadline_and_a_cancel_are_heard_while_a_picked_mesh_is_cut():
    ring, busy = trimesh.creation.torus(0.03, 0.005, major_sections=12, minor_sections=6), threading.Event()
    scene = Scene([Obstacle("ring", Mesh(ring.vertices, ring.faces, Pose((0, 0, 0.16))), "panda_hand")])

    def plan(timeout, **options):
        request = Request(LEFT, JointGoal(RIGHT), timeout=timeout, held=[HeldObject("ring", "panda_hand")])
        return planner().plan(scene, request, **options)

    held_meshes._pool.submit(busy.wait)
    try:
        with pytest.raises(DeadlineExceeded):
            plan(0.02)
        with pytest.raises(Cancelled):
            plan(60, should_stop=iter([False, False, True]).__next__)
    finally:
        busy.set()
    assert plan(60).source == "direct"


def test_a_forked_child_picks_up_a_mesh_even_while_its_parent_does():
    def pick(sections, timeout=30):
        ring = trimesh.creation.torus(0.03, 0.005, major_sections=sections, minor_sections=6)
        scene = Scene([Obstacle("ring", Mesh(ring.vertices, ring.faces, Pose((0, 0, 0.16))), "panda_hand")])
        planner().plan(
            scene, Request(LEFT, JointGoal(RIGHT), timeout=timeout, held=[HeldObject("ring", "panda_hand")])
        )

    pick(9)
    with suppress(DeadlineExceeded):
        pick(10, timeout=0.01)
    (child := multiprocessing.get_context("fork").Process(target=pick, args=[11], daemon=True)).start()
    child.join(60)
    assert child.exitcode == 0


def test_a_cancel_is_heard_between_pose_goals(monkeypatch):
    built, real = [], goal_states.goal_sampler
    monkeypatch.setattr(goal_states, "goal_sampler", lambda *given: built.append(given) or real(*given))
    with pytest.raises(Cancelled):
        planner().plan(Scene(), Request(LEFT, [PoseGoal((0.4, 0, 0.4))] * 100), should_stop=lambda: built)
    assert len(built) == 1


def test_a_planner_that_is_not_warm_for_held_objects_still_carries_them():
    request = Request(
        LEFT, JointGoal(RIGHT), held=[HeldObject("bar", "panda_hand", Box([0.02] * 3, Pose((0, 0, 0.2))))]
    )
    cold, warm = (each.plan(Scene(), request).trajectory for each in (Planner(warm_for=()), planner()))
    assert cold.to_message() == warm.to_message()
    with pytest.raises(UnknownName, match="choose from holding, objectives"):
        Planner(warm_for=["meshes"])


@pytest.mark.parametrize("seed", [0, 0, 7, 2**70])
def test_a_seed_gives_numpys_own_stream(seed):
    assert np.array_equal(seeded_generator(seed).random(5), np.random.default_rng(seed).random(5))
