"""`stride bench mbm`, on a small suite of its own, and the suites that need no training."""

import json

import numpy as np
import oracle
import pytest
import yaml
from trials import LEFT, RIGHT, changed, stride, tool_pose

from stride_ros import Request, Scene, Trajectory
from stride_ros.bench import guidance

NAMES = [f"panda_joint{number}" for number in range(1, 8)]
WALL = {
    "id": "wall",
    "primitives": [{"type": "box", "dimensions": [0.4, 0.02, 0.4]}],
    "primitive_poses": [{"position": [0.6, 0, 0.15]}],
}
PROBLEMS = {
    ("open", "0001"): ([], LEFT),
    ("walled", "0001"): ([WALL], LEFT),
    ("walled", "0002"): ([WALL], changed(LEFT, j1=0)),
}


@pytest.fixture
def suite(tmp_path):
    for (family, number), (objects, goal) in PROBLEMS.items():
        folder = tmp_path / "suite" / family
        folder.mkdir(parents=True, exist_ok=True)
        joints = [{"joint_name": name, "position": value} for name, value in zip(NAMES, goal, strict=True)]
        request = {
            "start_state": {"joint_state": {"name": NAMES, "position": list(RIGHT)}},
            "goal_constraints": [{"joint_constraints": joints}],
        }
        (folder / f"scene{number}.yaml").write_text(yaml.safe_dump({"world": {"collision_objects": objects}}))
        (folder / f"request{number}.yaml").write_text(yaml.safe_dump(request))
    return tmp_path / "suite"


def report(capsys, *arguments):
    code, out, _ = stride(capsys, "bench", "mbm", *arguments, "--json")
    assert code == 0
    return json.loads(out, parse_constant=pytest.fail)


def checked(problems, results, family):
    scene, request = problems / family / "scene0001.yaml", problems / family / "request0001.yaml"
    trajectory = Trajectory.load(results / family / "trajectory0001.json")
    assert oracle.Problem(oracle.panda(), Scene.load(scene), Request.load(request)).faults(trajectory) == []
    return trajectory


def test_the_figures_are_those_of_the_saved_trajectories(capsys, suite, tmp_path):
    stale = tmp_path / "out/walled/trajectory0002.json"
    stale.parent.mkdir(parents=True)
    stale.write_text("{}")
    found = report(capsys, suite, "--save", tmp_path / "out")
    motions, overall = (
        [checked(suite, tmp_path / "out", name) for name in ("open", "walled")],
        found["overall"],
    )
    assert not stale.exists()
    assert (overall["problems"], overall["solved"], overall["sources"]["direct"]) == (3, 2, 1)
    assert sum(overall["sources"].values()) == 2
    assert overall["motion_s"] == pytest.approx(sum(motion.duration for motion in motions) / 2)
    assert overall["motion_over_floor"] == pytest.approx(overall["motion_s"] / (1.8 / 2.175 + 2.175 / 15))
    assert found["families"]["walled"]["length_rad"] == pytest.approx(motions[1].length)
    assert 0 < overall["median_ms"] <= overall["p95_ms"]
    assert 50 < found["peak_memory_mb"] < 50_000
    assert [(miss["number"], miss["error"]) for miss in found["unsolved"]] == [("0002", "GoalInCollision")]


def test_pose_goals_are_saved_as_a_suite(capsys, suite, tmp_path):
    out = tmp_path / "new/out"
    assert report(capsys, suite, "--pose-goals", "--per-family=1", "--save", out)["overall"]["problems"] == 2
    checked(out, out, "walled")
    [goal] = Request.load(out / "walled/request0001.yaml").goals
    assert goal.position == pytest.approx(tool_pose(LEFT).translation)
    assert (goal.position_tolerance, *goal.orientation_tolerance) == (0.001,) * 4


def test_pose_goals_never_replace_the_suite(capsys, suite):
    before = (suite / "open/request0001.yaml").read_text()
    code, _, error = stride(capsys, "bench", "mbm", suite, "--pose-goals", "--save", suite)
    assert code == 1 and "suite's own requests" in error
    assert (suite / "open/request0001.yaml").read_text() == before


def test_failures_are_timed_and_tabulated(capsys, suite):
    arguments = suite / "walled", "--prior=none", "--no-fallback"
    overall = report(capsys, *arguments)["overall"]
    assert overall["solved"] == 0 and overall["motion_s"] is None and overall["median_ms"] > 0
    lines = stride(capsys, "bench", "mbm", *arguments)[1].splitlines()
    assert lines[1].split()[:2] == ["walled", "0/2"]
    assert lines[-2].startswith("unsolved: walled 0001: NoPathFound")


def test_a_folder_without_problems(capsys, tmp_path):
    code, _, error = stride(capsys, "bench", "mbm", tmp_path / "nothing")
    assert code == 1 and "found no sceneN.yaml" in error


def test_the_peer_gets_the_same_problems_and_the_same_test(capsys, suite, tmp_path):
    for file in suite.glob("walled/*0002.yaml"):
        file.unlink()
    found = report(capsys, suite, "--peer", "--save", tmp_path / "out")
    ours, theirs = (found["side_by_side"][name] for name in ("stride", "roboplan"))
    assert (ours["solved"], ours["touching"], ours["over_a_limit"]) == (2, 0, 0)
    assert ours["motion_over_floor"] == pytest.approx(found["overall"]["motion_over_floor"])
    # TOPP-RA's acceleration leaps, which breaks the limit on torque rate.
    assert (theirs["solved"], theirs["touching"], theirs["over_a_limit"]) == (2, 0, 2)
    motion = Trajectory.load(tmp_path / "out/roboplan/walled/trajectory0001.json")
    assert motion.positions[[0, -1]] == pytest.approx(np.array([RIGHT, LEFT]), abs=1e-6)
    assert motion.length > np.linalg.norm(np.subtract(LEFT, RIGHT)) + 0.01


def test_bulk_times_each_job_and_counts_the_misses_of_inverse_kinematics(capsys):
    options = "bench", "bulk", "--plans=3", "--plans=5", "--queries=100"
    found = json.loads(stride(capsys, *options, "--json")[1])
    assert [row["plans"] for row in found["plans"]] == [3, 5]
    reachable, anywhere = (found["queries"][f"IK of {kind} poses"] for kind in ("reachable", "random"))
    assert 0.1 < anywhere["solved"] < 0.5 and reachable["solved"] > 0.98
    assert "collision checks" in stride(capsys, *options)[1]


def test_the_row_without_the_prior_is_that_of_a_planner_without_one(capsys, suite):
    both, bare = report(capsys, suite, "--without-prior"), report(capsys, suite, "--prior=none")["overall"]
    assert both["without_prior"]["motion_s"] == bare["motion_s"] != both["overall"]["motion_s"]
    assert both["without_prior"]["sources"] == bare["sources"] and not bare["sources"]["diffusion"]
    assert "\nwithout prior " in stride(capsys, "bench", "mbm", suite, "--without-prior")[1]


def test_the_executed_motion_is_set_beside_the_planned_one(capsys, suite):
    found = report(capsys, suite, "--execute")
    figures = found["execution"]
    assert [figures[key] for key in ("plans", "arrived", "refused", "reflexes")] == [2, 2, 0, 0]
    planned, commanded, executed = (figures[key]["motion_s"] for key in ("planned", "commanded", "executed"))
    assert planned == pytest.approx(found["overall"]["motion_s"]) and planned <= commanded
    assert commanded - 0.2 < executed < commanded + 1  # The arm is near the goal early, and settles late.
    assert figures["executed"]["motion_over_floor"] == pytest.approx(executed / (1.8 / 2.175 + 2.175 / 15))
    assert "2 arrived" in stride(capsys, "bench", "mbm", suite, "--execute")[1]


def test_guidance_tries_each_schedule_on_both_sets(capsys):
    code, out, _ = stride(capsys, "bench", "guidance", "--problems=3", "--per-family=1", "--json")
    sets = json.loads(out)
    assert code == 0 and [len(rows) for rows in sets.values()] == [8, 8]
    assert all(0 < max(row["solved"] for row in rows) <= 1 for rows in sets.values())
    assert len(guidance.table(sets).splitlines()) == 17


def test_both_priors_solve_turned_spheres(capsys):
    code, out, _ = stride(capsys, "bench", "turned-spheres", "--queries=4")
    rows = {line.split()[0]: line.split()[1] for line in out.splitlines()}
    assert code == 0 and rows["workcell"] == rows["general"] == "100.0%"
