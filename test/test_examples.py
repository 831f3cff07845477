"""The bundled examples run, and give safe motions."""

import runpy

import oracle
import pytest
from PIL import Image
from trials import SHELF, plan, tool_pose

from stride_ros import JointGoal, Request, Scene, Trajectory
from stride_ros.locations import DATA


@pytest.mark.parametrize("seed", range(3))
def test_the_shelf_needs_a_detour(seed):
    assert plan(Request.load(SHELF[1]), Scene.load(SHELF[0]), seed=seed).source != "direct"


def test_the_carton_goes_from_the_drawer_to_the_shelf():
    scene, request = (DATA / f"examples/drawer_shelf/{name}.yaml" for name in ("scene", "request"))
    assert plan(Request.load(request), Scene.load(scene)).source != "direct"


def test_carry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(DATA / "examples/carry.py"))
    problem = oracle.Problem(oracle.panda(), names["scene"], names["request"])
    assert problem.faults(Trajectory.load("carry.json")) == []
    assert names["result"].source != "direct"


@pytest.mark.parametrize(("name", "least"), [("gold", -0.01), ("tour", -0.02), ("place", 0.97)])
def test_objectives(tmp_path, monkeypatch, name, least):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(DATA / f"examples/objectives/{name}.py"))
    ready = dict(names["planner"].robot.named_states["ready"])
    request = Request(ready, JointGoal(ready)) if name == "tour" else names["request"]
    assert oracle.Problem(oracle.panda(), names["scene"], request).faults(names["result"].trajectory) == []
    assert names["result"].score > least
    assert (tmp_path / f"{name}.png").exists()


def test_dodge(tmp_path):
    names, frames, speeds = runpy.run_path(str(DATA / "examples/dodge.py")), [], {}
    for number, (now, sim, replanner, goal) in enumerate(names["run"]()):
        speeds[now] = abs(sim.arm.velocity).max()
        if number % 5 == 0:
            still = Request(q := sim.arm.position, JointGoal(q))
            assert oracle.Problem(oracle.panda(), names["scene_at"](now), still).gap(q, 0.05) > 0
        if number % 200 == 0:
            frames.append(names["picture"](now, sim, replanner, goal))
    assert not sim.reflex and replanner.status.phase == "arrived"
    assert tool_pose(sim.arm.position).translation == pytest.approx(goal, abs=0.01)
    assert min(speed for now, speed in speeds.items() if 0.5 < now < 2 or 2.8 < now < 4) > 0.1
    names["save_animation"](tmp_path / "dodge.gif", frames, 0.05, (120, 100))
    with Image.open(tmp_path / "dodge.gif") as animation:
        assert (animation.size, animation.n_frames) == ((120, 100), 3)
