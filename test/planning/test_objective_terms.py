"""What objectives see, score and steer by, against pinocchio and finite differences."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
import torch
from trials import LEFT, MIDWAY, RIGHT, WALL, planner, tool_pose

from stride_ros import (
    KeepAway,
    Motions,
    Objective,
    PassThrough,
    Peaks,
    Pose,
    Scene,
    Sphere,
    Tree,
    VisitInOrder,
)
from stride_ros.errors import InvalidInput
from stride_ros.planning.clock import Clock
from stride_ros.planning.objectives.tree import branching
from stride_ros.planning.objectives.tree.bends import random_bends
from stride_ros.planning.objectives.tree.guidance import Guidance
from stride_ros.planning.objectives.tree.scoring import Scorer
from stride_ros.planning.refining import Refiner
from stride_ros.planning.states import start_cell
from stride_ros.trajectory.splines import even_weights, refitted, straight_path
from stride_ros.trajectory.trajectory import standing

POINTS = np.array([(0.4, -0.3, 0.5), (0.6, 0.1, 0.1), (0.3, 0.3, 0.6)])


@pytest.fixture(scope="module")
def cell():
    return start_cell(planner().robot, Scene([WALL]), RIGHT, ())


def paths(number=3):
    bends = random_bends(np.random.default_rng(0), number, 16, 7)
    return straight_path(np.array(RIGHT), np.array(LEFT), 16) + 0.2 * bends


def motions(cell, samples=64):
    return Motions(cell, even_weights(16, samples) @ paths())


def elbow_and_tool(m):
    return (m.link_poses("panda_link4")[..., 2, 3] * m.tool_positions[..., 0]).mean(1) + m.joints[
        :, 20, 6
    ] ** 2


def test_poses_are_those_of_pinocchio(cell):
    batch, seen = motions(cell, 5), []
    Objective(lambda m: seen.append(m.link_poses("panda_link4")) or m.joints[:, 0, 0], torch=True)(batch)
    for link, found in ("panda_hand_tcp", batch.link_poses()), ("panda_link4", seen[0].numpy()):
        truth = [[tool_pose(q, link).homogeneous for q in motion] for motion in batch.joints]
        assert np.allclose(found, truth, atol=1e-5)
    assert np.array_equal(batch.tool_positions, batch.link_poses()[..., :3, 3])


@pytest.mark.parametrize(
    "make",
    [
        lambda: PassThrough(POINTS),
        lambda: 2 * VisitInOrder(POINTS) + KeepAway(Sphere(0.05, Pose(MIDWAY)), 0.2),
        lambda: Objective(elbow_and_tool, torch=True),
        lambda: Objective(lambda m: np.zeros(len(m)), surrogate=elbow_and_tool) - PassThrough(MIDWAY),
    ],
)
def test_gradients_match_central_differences(cell, make):
    scorer, at = Scorer(make(), cell, None, [], Clock()), paths()
    tails, bends = np.empty((3, 0, 7)), random_bends(np.random.default_rng(1), 3, 16, 7)
    values, gradients = scorer.slopes(at, tails)
    ahead, behind = (scorer.smooth(scorer.joints(at + step * bends, tails)) for step in (1e-3, -1e-3))
    assert np.allclose(values, (ahead + behind) / 2, atol=1e-4)
    assert np.allclose((gradients * bends).sum((1, 2)), (ahead - behind) / 2e-3, rtol=0.02, atol=2e-3)
    assert abs(ahead - behind).max() > 1e-5


def test_scores_of_points_match_brute_force(cell):
    batch = motions(cell, 12)
    apart = np.linalg.norm(batch.tool_positions[:, :, None] - POINTS, axis=3)
    in_order = [
        apart[:, list(t), [0, 1, 2]] @ [1, 0.5, 0.25] for t in combinations_with_replacement(range(12), 3)
    ]
    assert np.allclose(PassThrough(POINTS)(batch), -apart.min(1).sum(1))
    assert np.allclose(VisitInOrder(POINTS)(batch), -np.min(in_order, axis=0))


def test_objectives_add_and_scale(cell):
    batch, via = motions(cell), PassThrough(MIDWAY)
    total = sum([np.float64(2) * via, elbow_and_tool, via * 0.5], Objective(elbow_and_tool)) - via
    assert np.allclose(total(batch), 1.5 * via(batch) + 2 * elbow_and_tool(batch))
    assert np.allclose((elbow_and_tool + via)(batch), sum([via, elbow_and_tool])(batch))


@pytest.mark.parametrize(
    ("score", "observed"),
    [
        (lambda m: m.joints[..., 2].mean(1), [2]),
        (lambda m: m.tool_positions[..., 2].max(1), [1, 2, 3, 4, 5]),  # Joints 1 and 7 cannot lift the tool.
        (lambda m: np.zeros(len(m)), range(7)),
    ],
)
def test_the_observed_joints_are_found(cell, score, observed):
    scorer = Scorer(Objective(score), cell, None, [], Clock())
    scorer.decompose(paths(8), np.empty((0, 7)), np.random.default_rng(1))
    assert list(np.flatnonzero(scorer.observed)) == list(observed)


def test_repulsion_descends_the_kernel():
    batch = torch.tensor(paths(6))
    own = batch[0].clone().requires_grad_()
    squares = ((own - batch[1:]) ** 2).sum((1, 2))
    width = squares.detach().median() / np.log(5)
    torch.exp(-squares / width).sum().backward()
    assert np.allclose(branching.repulsion(batch.numpy())[0], -own.grad * width.sqrt())


def test_a_child_keeps_its_parent_up_to_the_site_whatever_guidance_does():
    parents, levels = paths(2), []

    def adjust(paths, level, is_last):
        levels.append((level, is_last))
        paths[:, 2:-2] += 0.1
        return paths

    grown = branching.denoised([None] * 2, parents, np.array([7, 1]), 3, adjust, np.random.default_rng(0))
    assert [list(np.flatnonzero(row)) for row in (grown != parents).any(2)] == [
        [*range(8, 14)],
        [*range(2, 14)],
    ]
    assert levels == [(pytest.approx(0.9), False), (pytest.approx(0.6), False), (pytest.approx(0.3), True)]


@pytest.mark.parametrize("kind", [PassThrough, VisitInOrder])
def test_the_waypoints_are_where_the_tool_comes_nearest(cell, kind):
    scorer, path = Scorer(kind(POINTS), cell, None, [], Clock()), paths()[0]
    motion = scorer.joints(path[None], np.empty((1, 0, 7)))[0]
    points = [tool_pose(motion[t]).translation + 0.003 for t in (8, 20, 80)]
    found = Scorer(kind(points), cell, None, [], Clock()).waypoints(path, np.empty((0, 7)))
    assert np.allclose([tool_pose(q).translation for q in found], points, atol=0.01)


def test_more_control_points_keep_the_curve():
    finer = refitted(paths(), 28)
    assert np.allclose(even_weights(28, 50) @ finer, even_weights(16, 50) @ paths(), atol=5e-3)
    assert np.array_equal(finer[:, [0, 1, -2, -1]], paths()[:, [0, 1, -2, -1]])


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: PassThrough([1, 2]), "rows of x, y, z"),
        (lambda: VisitInOrder(np.zeros((17, 3))), "1 to 16"),
        (lambda: PassThrough([0, 0, np.nan]), "not finite"),
        (lambda: Peaks(POINTS, heights=[1, 2]), "one number, or 3"),
        (lambda: Peaks(POINTS, widths=0), "above 0"),
        (lambda: KeepAway(MIDWAY), "of type Box"),
        (lambda: Objective("score"), "a function"),
        (lambda: PassThrough(MIDWAY) * np.inf, "finite"),
        (lambda: Tree(parents=0), "between 1 and 256"),
        (lambda: Tree(denoising=0), "denoising must be between 1 and 64"),
    ],
)
def test_bad_arguments_are_named(make, text):
    with pytest.raises(InvalidInput, match=text):
        make()


@pytest.mark.parametrize("with_retreat", [False, True])
@pytest.mark.parametrize("objective", [PassThrough(POINTS[0]), 3 * VisitInOrder(POINTS[::2])])
def test_a_few_newton_steps_leave_little_for_many_of_l_bfgs(objective, with_retreat):
    cell, start = start_cell(planner().robot, Scene(), RIGHT, ()), np.array(RIGHT)
    retreat = standing(planner().robot.joint_names, start, 0.5) if with_retreat else None
    scorer = Scorer(objective, cell, retreat, [], Clock())
    guidance = Guidance(cell.space, scorer, 15.0, Clock(), np.random.default_rng(0))
    tails, weights = scorer.resting(np.array([LEFT])), Refiner(cell, start, np.array(LEFT), Clock()).weights()
    path = guidance.bend(refitted(paths(1), scorer.count), tails)
    for pull in 1, 3:
        [seconds], _ = guidance.descend(path, tails, weights, 20, pull=pull)
    assert (path[0, [0, -1]] == [RIGHT, LEFT]).all()
    assert scorer.scores(scorer.joints(path, tails))[0] > -0.005 * objective.terms[0].weight
    guidance.keeps_apart = True
    assert guidance.descend(path, tails, weights, 300, pull=3)[0] > 0.97 * seconds
