"""Planning for objectives. The oracle checks every motion, and pinocchio says where the tool went."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import oracle
import pytest
import torch
from trials import LEFT, MIDWAY, READY, RIGHT, SWING, WALL, plan, planner, stride, tool_pose

from stride_ros import (
    Box,
    JointGoal,
    KeepAway,
    Line,
    Objective,
    Obstacle,
    PassThrough,
    Peaks,
    Place,
    Pose,
    PoseGoal,
    Request,
    Scene,
    Sphere,
    Tree,
    Upright,
    VisitInOrder,
)
from stride_ros.errors import Cancelled, ObjectiveFailed

SCENE, GOLD = Scene([WALL]), np.array([0.4, 0.1, 0.8])
PATIENT = replace(SWING, timeout=120)
SMALL = Tree(parents=4, children=3, rounds=1)


def distance(motions, point=GOLD):
    return np.linalg.norm(motions.tool_positions - point, axis=2).min(1)


def tensor_distance(motions):
    return (motions.tool_positions - torch.tensor(GOLD)).norm(dim=2).amin(1)


def path_of(result):
    motion = result.trajectory
    return np.array([tool_pose(q).translation for q in motion.sample(np.linspace(0, motion.duration, 600))])


def miss(result, point=GOLD):
    return np.linalg.norm(path_of(result) - point, axis=1).min()


@pytest.mark.parametrize(
    "make",
    [
        lambda: PassThrough(GOLD),
        lambda: lambda m: -distance(m),
        lambda: lambda m: 7 - 1e6 * distance(m) ** 2,
        lambda: lambda m: -1e-200 * distance(m),
        lambda: Objective(lambda m: -tensor_distance(m), torch=True),
        lambda: Objective(lambda m: distance(m) < 0.01, surrogate=PassThrough(GOLD)),
        lambda: Objective(lambda m: tensor_distance(m) < 0.01, lambda m: -tensor_distance(m), torch=True),
    ],
    ids=["built in", "black box", "in other units", "tiny", "torch", "with a surrogate", "both in torch"],
)
def test_a_far_point_is_passed(make):
    assert miss(plan(PATIENT, SCENE, objective=make())) < 0.01


def test_the_score_is_that_of_the_returned_trajectory():
    def score(motions):
        return motions.tool_positions[:, 30, 2] - motions.joints[..., 0].std(1)

    result = plan(PATIENT, SCENE, objective=score, tree=SMALL)
    q = result.trajectory.sample(result.score_times)
    assert result.score == pytest.approx(tool_pose(q[30]).translation[2] - q[:, 0].std(), abs=1e-5)
    assert tool_pose(q[30]).translation[2] > 0.9
    assert list(result.score_times[[0, -1]]) == [0, result.trajectory.duration]


def test_an_unrefined_detour_does_not_win_by_a_hair():
    results = [planner().plan(SCENE, PATIENT, seed, objective=lambda m: -distance(m)) for seed in range(7)]
    assert np.median([result.trajectory.duration for result in results]) < 1.35


def test_the_narrow_high_peak_beats_the_wide_one():
    def score(motions):
        wide = 0.5 * np.exp(-(distance(motions, (0.6, 0, 0.5)) ** 2) / 0.2)
        return np.maximum(wide, np.exp(-(distance(motions) ** 2) / 0.015))

    assert miss(plan(PATIENT, SCENE, objective=score)) < 0.02


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_timing_does_not_push_a_motion_off_the_edge_of_an_indicator(seed):
    result = plan(PATIENT, SCENE, seed=seed, objective=lambda m: distance(m) < 0.1, tree=Tree(rounds=0))
    assert result.score == 1
    assert miss(result) < 0.1


def test_a_large_penalty_is_escaped_and_the_fine_term_still_counts():
    result = plan(PATIENT, SCENE, objective=lambda m: -1e3 * (distance(m, MIDWAY) < 0.25) - distance(m))
    assert result.score > -0.2


def test_a_slowed_arm_gets_the_same_samples_and_passes_its_point():
    slow = replace(PATIENT, velocity_scale=0.001)
    samples = [np.array(planner().plan(SCENE, request).candidates[:4]) for request in (PATIENT, slow)]
    assert np.ptp(samples[1], axis=1).max() < np.ptp(samples[0], axis=1).max() + 0.5
    result = planner().plan(SCENE, slow, objective=PassThrough(GOLD))
    assert miss(result) < 0.01
    assert result.trajectory.duration < 1.2 * 1.8 / (0.001 * 2.175)


def test_the_objective_turns_a_tool_that_its_goal_leaves_free():
    request = Request(READY, PoseGoal((0.5, 0.2, 0.4)), timeout=120)
    result = plan(request, objective=lambda m: m.link_poses()[:, -1, 0, 2], tree=SMALL)
    assert tool_pose(result.trajectory.positions[-1]).rotation[0, 2] > 0.95


def test_points_are_visited_in_the_order_given_or_the_short_one():
    points = np.array([(0.4, 0.3, 0.6), (0.4, -0.3, 0.6), (0.6, 0.0, 0.6)])
    for kind, order in (VisitInOrder, [0, 1, 2]), (PassThrough, [1, 2, 0]):
        apart = np.linalg.norm(
            path_of(plan(PATIENT, SCENE, objective=kind(points)))[:, None] - points, axis=2
        )
        assert apart.min(0).max() < 0.01
        assert list(apart.argmin(0).argsort()) == order


def test_no_score_buys_a_collision():
    result = plan(PATIENT, SCENE, objective=1e9 * PassThrough((0.6, 0, 0.1)), tree=Tree(strength=1e4))
    assert miss(result, (0.6, 0, 0.1)) > 0.01


def test_the_arm_keeps_away():
    ball = Sphere(0.05, Pose(MIDWAY))
    assert miss(plan(PATIENT), MIDWAY) < 0.01
    assert miss(plan(PATIENT, objective=KeepAway(ball, 0.15)), MIDWAY) > 0.19


def test_placing_takes_the_best_free_spot_and_keeps_its_lines():
    region = PoseGoal((0.5, 0, 0.1), (1, 0, 0, 0), position_tolerance=(0.15, 0.4, 0))
    spots = [(0.5, -0.25, 0.1), (0.45, 0.33, 0.1), (0.5, 0.1, 0.1)]
    taken = Scene([Obstacle("box", Box((0.12, 0.12, 0.2), Pose(spots[2])))])
    request = Request(READY, region, timeout=120, retreat=Line((0, 0, 0.05)), approach=Line((0, 0, -0.08)))
    result = plan(request, taken, objective=Place(Peaks(spots, (0.5, 1, 2), (0.2, 0.04, 0.02))))
    tool = path_of(result)
    assert np.linalg.norm(tool[-1] - spots[1]) < 0.015
    assert np.ptp(tool[-30:, :2], axis=0).max() < 0.002


def test_the_best_place_may_fit_only_one_turn_of_the_hand():
    slot = Scene([Obstacle("slot", [Box((0.3, 0.02, 0.2), Pose((0.5, y, 0.1))) for y in (0.235, 0.365)])])
    region = PoseGoal((0.5, 0, 0.08), (1, 0, 0, 0), "", "", (0.15, 0.4, 0), (0, 0, np.pi))
    reward = Peaks([(0.5, -0.2, 0.08), (0.5, 0.3, 0.08)], (0.7, 1), (0.2, 0.06))
    assert plan(Request(READY, region, timeout=120), slot, objective=Place(reward)).score > 0.95


def test_the_objective_chooses_among_goals():
    request = Request(RIGHT, [JointGoal(READY), JointGoal(LEFT)], timeout=120)
    assert plan(request).goal_index == 0
    assert plan(request, objective=lambda m: m.joints[:, -1, 0], tree=SMALL).goal_index == 1


def test_a_kept_orientation_holds_without_a_prior():
    request, point = replace(PATIENT, keep=Upright(0.1)), (0.45, 0, 0.55)
    result = plan(request, SCENE, using=planner(prior=None), objective=PassThrough(point))
    assert miss(result, point) < 0.01
    assert result.source == "search"


@pytest.mark.parametrize("objective", [None, PassThrough(GOLD)])
def test_the_best_few_are_distinct_and_certified(objective):
    first = plan(PATIENT, SCENE, objective=objective, best=3)
    results, problem = [first, *first.alternatives], oracle.Problem(oracle.panda(), SCENE, SWING)
    assert len(results) == 3
    assert [problem.faults(other.trajectory) for other in first.alternatives] == [[], []]
    curves = [r.trajectory.sample(np.linspace(0, r.trajectory.duration, 200)) for r in results]
    for a, b in combinations(curves, 2):
        apart = np.linalg.norm(a[:, None] - b, axis=2)
        assert max(apart.min(0).max(), apart.min(1).max()) > 0.1
    if objective:
        assert max(miss(result) for result in results) < 0.02
    else:
        assert first.score is None
        assert first.trajectory.duration == min(result.trajectory.duration for result in results)


def test_the_same_seed_gives_the_same_motion_whatever_the_score_does_to_its_arrays():
    def untidy(motions):
        scores = -distance(motions)
        motions.joints[:] = motions.tool_positions[:] = 0
        return scores

    one, other = (
        planner().plan(SCENE, PATIENT, objective=f, tree=SMALL) for f in (untidy, lambda m: -distance(m))
    )
    assert np.array_equal(one.trajectory.positions, other.trajectory.positions)


@pytest.mark.parametrize(
    ("score", "text"),
    [
        (lambda m: 1 / 0, "raised ZeroDivisionError"),
        (lambda m: np.full(len(m), np.nan), "NaN"),
        (lambda m: np.where(distance(m) < 0.2, np.inf, -distance(m)), "infinity"),
        (lambda m: m.tool_positions[..., 2], r"shape \(1,\), not shape \(1, 64\)"),
        (lambda m: 0.5, r"not shape \(\)"),
        (tensor_distance, "torch=True"),
        (lambda m: None, "not NoneType"),
        (Objective(lambda m: np.zeros(len(m)), torch=True), "must return a tensor"),
        (Place(lambda places: places), "the reward must return one number for each position"),
    ],
)
def test_a_faulty_objective_is_named(score, text):
    with pytest.raises(ObjectiveFailed, match=text):
        planner().plan(SCENE, PATIENT, objective=score)


@pytest.mark.parametrize("share", [0, 0.98])
def test_the_deadline_ends_the_calls_and_gives_the_best_so_far(monkeypatch, share):
    calls = []

    def slow(motions):
        calls.append(len(motions))
        return -distance(motions)

    plan(PATIENT, SCENE, objective=slow)
    calls_in_time = 1 + int(share * len(calls))
    calls.clear()
    # The clock stands still, and then jumps past the deadline during one of the calls.
    monkeypatch.setattr(
        "stride_ros.planning.clock.perf_counter", lambda: 10.0 * (len(calls) >= calls_in_time)
    )
    result = plan(SWING, SCENE, objective=slow)
    assert len(calls) == calls_in_time
    assert result.score == pytest.approx(-miss(result), abs=0.01)
    assert (miss(result) < 0.05) == (calls_in_time > 1)


@pytest.mark.parametrize("seconds_a_motion", [0.001, 10])
def test_a_slow_objective_gets_what_the_time_allows(monkeypatch, seconds_a_motion):
    seen = []

    def slow(motions):
        seen.append(len(motions))
        return -distance(motions)

    monkeypatch.setattr("stride_ros.planning.clock.perf_counter", lambda: seconds_a_motion * sum(seen))
    result = plan(SWING, SCENE, objective=Objective(slow) + KeepAway(Sphere(0.05, Pose((2, 0, 0)))))
    if seconds_a_motion > SWING.timeout:
        assert (seen, result.score) == ([1], None)
    else:
        assert miss(result) < 0.05


def test_a_search_can_be_cancelled():
    calls = []
    with pytest.raises(Cancelled):
        planner().plan(
            SCENE,
            PATIENT,
            objective=lambda m: calls.append(0) or -distance(m),
            should_stop=lambda: len(calls) > 4,
        )
    assert len(calls) == 5


def test_the_benchmark_reports_every_row(capsys, tmp_path, monkeypatch):
    from stride_ros.bench.objectives import suite, tasks

    monkeypatch.setattr(suite, "TASKS", {name: tasks.TASKS[name] for name in ("gold", "place", "four_goals")})
    monkeypatch.setattr(suite, "STRENGTHS", (20.0,))
    options = "--only", "o", "--problems", 2, "--json", "--plot", tmp_path / "s.png"
    code, out, _ = stride(capsys, "bench", "objectives", *options)
    report = json.loads(out)["tasks"]
    assert not code and list(report) == ["gold", "four_goals"] and (tmp_path / "s.png").stat().st_size
    successes = {name: row["success"][0] for name, row in report["gold"].items()}
    assert successes == dict.fromkeys(suite.METHODS, 1) | {"unguided best-of-N": 0}
