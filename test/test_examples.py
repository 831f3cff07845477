"""The bundled examples run, and give safe motions."""

import runpy

import oracle
import pytest
from trials import SHELF, plan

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
