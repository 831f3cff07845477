"""Planning with a workcell's prior: in the turned cell, and where the cell is not recognised."""

import dataclasses
from itertools import islice

import numpy as np
import oracle
import pytest
from gantry import gantry
from trials import READY, SWING, WALL, changed, plan, planner, stride

from stride_ros import JointGoal, Planner, Pose, Request, Scene, Sphere
from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.diffusion.prior import find_prior
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.locations import DATA
from stride_ros.planning.states import start_cell
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.surfaces import surface_points
from stride_ros.training.evaluation import evaluate_planners, held_out_queries
from stride_ros.training.workcell import TrainingCell

FOLDER = DATA / "examples"
TEN, FOUR = (Scene.load(FOLDER / f"panda_spheres/{n}.yaml").obstacles[0].shapes for n in ("scene", "extra"))
FOLDED = changed(j2=-0.3, j4=-2.9, j6=2.2)


def spheres():
    return planner("panda", "panda_spheres")


def turned(angle, shapes=TEN + FOUR):
    turn = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    return Scene([Obstacle("spheres", [Sphere(s.radius, Pose(turn @ s.pose.position)) for s in shapes])])


def free_request(scene, seed):
    """Ends on either side of the dead arc, so that the first joint has to go the long way round."""
    random, limits, ends = np.random.default_rng(seed), spheres().robot.limits, []
    problem = oracle.Problem(oracle.panda(), scene, SWING)
    for first in -2.5, 2.5:
        while problem.gap(q := changed(random.uniform(limits.lower, limits.upper), j1=first)) < 0.015:
            pass
        ends.append(q)
    return Request(ends[0], JointGoal(ends[1]))


@pytest.mark.parametrize("angle", [0.0, 1.3, -2.2, 3.1])
@pytest.mark.parametrize("as_cloud", [False, True])
def test_a_turned_cell_is_found_and_the_motion_is_safe_in_the_real_one(angle, as_cloud):
    scene = turned(angle)
    points = surface_points(scene.obstacles[0].shapes, 100_000, np.random.default_rng(0))
    request = free_request(scene, 1)
    result = spheres().plan(Scene.from_points(points) if as_cloud else scene, request)
    assert (result.frame.status, result.prior) == ("found", "workcell")
    assert result.frame_angle == pytest.approx(angle, abs=np.radians(1))
    assert oracle.Problem(oracle.panda(), scene, request).faults(result.trajectory, clearance=0.003) == []


def test_the_prior_alone_solves_nearly_every_query_in_the_turned_cell():
    alone = Planner(prior="panda_spheres", fallback=False)
    queries = islice(held_out_queries(TrainingCell(alone.robot, turned(0.0)), 5), 100)
    results = evaluate_planners({"workcell": alone}, queries, np.inf, lambda _: None).results["workcell"]
    assert len(results) > 90
    assert (
        sum(bool(r) and r.prior == "workcell" and r.source != "search" for r in results) >= len(results) - 3
    )


def test_samples_are_the_canonical_ones_mapped_back():
    def samples(angle, told):
        start, goal = (np.array(q) + angle * np.eye(7)[0] for q in (READY, changed(FOLDED, j1=2.0)))
        space = start_cell(spheres().robot, turned(angle), READY, ()).space
        sampler = Sampler(spheres().prior, space, start, goal, np.zeros(2), told)
        paths = sampler.sample(Sampling(4, (0.9, 0.5), 0, 1), lambda *_: 0.0, np.random.default_rng(0))
        return np.array(paths) - angle * np.eye(7)[0]

    np.testing.assert_allclose(samples(2.0, 2.0), samples(0.0, 0.0), atol=2e-3)
    assert abs(samples(2.0, 0.0) - samples(0.0, 0.0)).max() > 0.005


@pytest.mark.parametrize("scene", [Scene([WALL]), Scene()])
def test_another_scene_is_reported_and_planned_as_by_the_general_prior(scene):
    result = plan(SWING, scene, using=spheres())
    assert (result.frame.status, result.prior, result.frame_angle) == ("unrecognised", "general", 0)
    np.testing.assert_array_equal(
        result.trajectory.positions, planner().plan(scene, SWING).trajectory.positions
    )


def test_a_given_frame_is_used_and_a_wrong_one_is_still_safe():
    scene = turned(1.3)
    request = free_request(scene, 2)
    wrong = spheres().plan(scene, request, frame=FrameEstimate(-1.0, 1.0, "found", 0.0))
    assert (wrong.prior, wrong.frame_angle) == ("workcell", -1.0)
    assert oracle.Problem(oracle.panda(), scene, request).faults(wrong.trajectory) == []
    assert spheres().plan(scene, request, frame=FrameEstimate(1.3, 0.1, "symmetric", 0.0)).prior == "general"
    with pytest.raises(InvalidInput, match="frame must be"):
        spheres().plan(scene, request, frame=FrameEstimate(np.nan, 1.0, "found", 0.0))


def test_a_scene_is_located_once_and_only_for_a_workcell():
    scene = turned(0.5)
    assert spheres().locate(scene) is spheres().locate(dataclasses.replace(scene, joints={"panda_joint1": 1}))
    result = planner().plan(Scene(), SWING)
    assert (planner().locate(scene), result.frame, result.prior) == (None, None, "general")


def test_a_workcells_prior_is_refused_for_any_other_arm(tmp_path):
    with pytest.raises(InvalidInput, match="for panda in its workcell; train one for fr3"):
        Planner("fr3", "panda_spheres")
    with pytest.raises(InvalidInput, match="whose joints gantry does not share"):
        find_prior("panda_spheres", gantry())
    prior, path = spheres().prior, tmp_path / "prior.safetensors"
    raised = prior.origins.copy()
    raised[0, 2, 3] += 0.2
    dataclasses.replace(prior, origins=raised).save(path)
    with pytest.raises(InvalidInput, match="first joint elsewhere"):
        Planner(prior=path)
    dataclasses.replace(prior, frame={"template": prior.frame["template"]}).save(path)
    with pytest.raises(MalformedFile, match=r"prior\.safetensors: the frame predictor"):
        Planner(prior=path)


def test_the_drawer_example_plans_and_the_command_says_that_it_is_not_the_priors_cell(capsys):
    files = [FOLDER / f"drawer_shelf/{name}.yaml" for name in ("scene", "request")]
    assert plan(Request.load(files[1]), Scene.load(files[0])).source == "diffusion"
    assert (
        "unrecognised; planned with the general"
        in stride(capsys, "plan", *files, "--prior", "panda_spheres")[1]
    )
