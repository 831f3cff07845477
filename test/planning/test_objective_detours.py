"""Objectives that lie behind walls, where a gradient leads astray. The oracle checks every motion."""

from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
from trials import SWING, WALL, plan, planner, tool_pose

from stride_ros import Box, JointGoal, Obstacle, PassThrough, Planner, Pose, Request, Scene, Tree
from stride_ros.bench.objectives.tasks import problems
from stride_ros.diffusion.sampler import Sampler

GOLD = np.array([0.4, 0.1, 0.8])


@pytest.fixture(autouse=True)
def _counted_time(monkeypatch):
    """Problems are drawn under a timeout, which must not depend on the machine."""
    monkeypatch.setattr("stride_ros.planning.clock.perf_counter", count(step=1e-4).__next__)


def tool_path(result):
    motion = result.trajectory
    return np.array([tool_pose(q).translation for q in motion.sample(np.linspace(0, motion.duration, 1500))])


def solved(problem, **options):
    request = replace(problem.request, timeout=120)
    result = plan(request, problem.scene, objective=problem.objective, **options)
    return problem.metrics(tool_path(result))["success"]


@pytest.mark.parametrize(
    "task", ["wall", "compartment", "compartment_black_box", "compartment_place", "compartment_tour"]
)
def test_what_lies_behind_a_wall_is_reached(task):
    assert sum(solved(problem) for problem in islice(problems(planner(), task, 0), 4)) >= 3


def test_guidance_alone_does_not_tour_a_shelf_and_detours_do_without_a_prior():
    tours = list(islice(problems(planner(), "compartment_tour", 0), 3))
    assert sum(solved(problem, tree=Tree(detours=0, rounds=0)) for problem in tours) <= 1
    assert sum(solved(problem, using=planner(prior=None)) for problem in tours) >= 2


def test_a_point_that_is_walled_in_gives_the_nearest_motion():
    crate = Scene([Obstacle("crate", Box((0.1, 0.1, 0.1), Pose(GOLD)))])
    result = plan(replace(SWING, timeout=120), crate, objective=PassThrough(GOLD))
    assert -0.12 < result.score < -0.03


@pytest.mark.parametrize("between", [0, 3])
def test_guidance_runs_between_the_denoising_steps_if_asked(monkeypatch, between):
    events, denoised = [], Sampler.denoised

    def score(motions):
        events.append("s")
        return -np.linalg.norm(motions.tool_positions - GOLD, axis=2).min(1)

    monkeypatch.setattr(Sampler, "denoised", lambda *given: events.append("d") or denoised(*given))
    tree = Tree(parents=3, children=1, rounds=1, detours=0, denoising=3, between=between)
    result = plan(replace(SWING, timeout=120), Scene([WALL]), objective=score, tree=tree)
    runs = [len(run) for run in "".join(events).lstrip("d").split("s") if run]
    assert runs == ([1] * 6 if between else [3, 3])
    assert np.linalg.norm(tool_path(result) - GOLD, axis=1).min() < 0.01


@pytest.mark.parametrize("tree", [None, Tree(children=3, between=2)])
def test_the_arm_that_has_no_goal_stands_still(tree):
    pair, point = Planner("dual_fr3", warm_for=()), np.array([0.45, 0.6, 0.75])
    request = Request("ready", JointGoal({"left_fr3_joint1": 1.0}), timeout=120)
    result = pair.plan(Scene(), request, objective=PassThrough(point), tree=tree, best=2)
    right = [name.startswith("right") for name in pair.robot.joint_names]
    assert result.score > -0.01
    for each in result, *result.alternatives:
        assert not np.ptp(each.trajectory.positions[:, right], axis=0).any()
