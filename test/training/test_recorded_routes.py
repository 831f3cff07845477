"""`stride train --recordings`, and plans with its prior, which the oracle measures against recordings."""

import shutil
from dataclasses import replace

import numpy as np
import oracle
import pytest
import torch
from gantry import gantry, gantry_urdf
from physics import PhysicalArm
from scipy.spatial import KDTree
from trials import READY, plan, planner, sequence, stride

from stride_ros import (
    Box,
    HeldObject,
    JointGoal,
    Line,
    MoveTo,
    Obstacle,
    PassThrough,
    Planner,
    Pose,
    Replanner,
    Request,
    Scene,
    Sphere,
    State,
)
from stride_ros.bench.recordings import display, guiding, suite
from stride_ros.cli.main import main
from stride_ros.diffusion.prior import Prior
from stride_ros.diffusion.routes import Routes
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.recordings.table import write_table
from stride_ros.planning.routes.matching import match_routes
from stride_ros.planning.routes.polylines import arc_lengths, resampled
from stride_ros.training import frame_fitting, prior_fitting, route_tuning
from stride_ros.training.recordings import load_routes, smoothed
from stride_ros.training.workcell import TrainingCell

SETUP = TrainingCell(planner().robot, guiding.SCENE)
CELL, SCENE, NAMES = SETUP.cell, guiding.SCENE, SETUP.robot.joint_names
SHOWN = ["over"] * 14 + ["round"] * 6
QUICK = "--minutes", "100", "--examples", "1000", "--steps", "300"


def tool(rows):
    arm = oracle.panda()
    return np.array([arm.link_pose("panda_hand_tcp", q, [0.04, 0.04]).translation.copy() for q in rows])


def ends(seed):
    random = np.random.default_rng([9, seed])
    positions, yaws = guiding.station_poses(random)
    return [guiding.postures(CELL, positions[[n]], yaws[[n]], random)[0].tolist() for n in (0, 1)]


def request(start, goal, **options):
    return Request(start, JointGoal(goal), timeout=600, **options)


class Shown:
    def __init__(self, folder):
        self.recordings, self.scene = folder / "shown", guiding.SCENE_FILE
        self.recordings.mkdir()
        raw = guiding.record(CELL, self.recordings, SHOWN, np.random.default_rng(0))
        self.curves = {
            route: KDTree(np.vstack([tool(q[::8]) for q, r in zip(raw, SHOWN, strict=True) if r == route]))
            for route in guiding.ROUTES
        }
        self.prior = folder / "routes.safetensors"
        with pytest.raises(SystemExit, match="0"):
            main(
                [
                    *map(str, ["train", self.scene, "--recordings", self.recordings, "--out", self.prior]),
                    *QUICK,
                ]
            )
        self.planner = Planner("panda", self.prior)

    def route(self, motion, away_from=()):
        """The route that the tool stays within 10 cm of, wherever it is 30 cm from these points; or None."""
        rows = (
            motion if isinstance(motion, np.ndarray) else motion.sample(np.linspace(0, motion.duration, 50))
        )
        points = [p for p in tool(rows) if all(np.linalg.norm(p - centre) > 0.3 for centre in away_from)]
        return next((name for name, tree in self.curves.items() if tree.query(points)[0].max() < 0.1), None)


@pytest.fixture(scope="module", autouse=True)
def _small_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: False)
        patch.setattr(frame_fitting, "_STEPS", 3)
        patch.setattr(prior_fitting, "BATCH", 64)
        patch.setattr(route_tuning, "_TRIALS", 3)
        yield


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    return Shown(tmp_path_factory.mktemp("routes"))


def test_an_objective_starts_from_a_recorded_route(shown):
    start, goal = ends(0)
    point = tool([READY])[0]
    result = shown.planner.plan(
        SCENE, request(start, goal, retreat=Line((0, 0, 0.03))), objective=PassThrough(point)
    )
    motion = result.trajectory
    assert (
        np.linalg.norm(tool(motion.sample(np.linspace(0, motion.duration, 600))) - point, axis=1).min() < 0.02
    )


def test_both_routes_are_taken_and_nothing_between_them(shown):
    results = [shown.planner.plan(SCENE, request(*ends(seed)), seed) for seed in range(40)]
    routes = [shown.route(result.trajectory) for result in results]
    assert routes == [result.recording.partition("-")[0] for result in results]
    assert min(routes.count("over"), routes.count("round")) >= 8
    assert sum(result.source == "diffusion" for result in results) >= 10
    quickest = planner().plan(SCENE, request(*ends(0))).trajectory
    assert shown.route(quickest) is None
    assert quickest.duration < results[0].trajectory.duration < 2.5


def test_pose_goals_loads_the_way_back_and_part_of_the_way(shown):
    (start, goal), parcel = ends(0), HeldObject("parcel", "panda_hand_tcp", Box((0.02, 0.02, 0.02)))
    parcel = replace(parcel, touch_links=SETUP.robot.hand_links())
    summit = shown.planner.prior.routes.joints[0, 64].tolist()
    for each in (
        Request(start, guiding.pointing_down(np.array([0.33, 0.37, 0.18]), 0.2), timeout=600),
        request(start, goal, held=[parcel], velocity_scale=0.3),
        request(goal, start),
        request(summit, goal),
        request(start, goal, retreat=Line((0, 0, -0.04)), approach=Line((0, 0, 0.04))),
    ):
        result = plan(each, SCENE, using=shown.planner)
        assert shown.route(result.trajectory) == result.recording.partition("-")[0]


def test_a_sequence_keeps_to_the_routes(shown):
    start, goal = ends(1)
    steps = [MoveTo(JointGoal(goal), blend_radius=0.03), MoveTo(JointGoal(start))]
    [move] = sequence(steps, SCENE, start, shown.planner, timeout=600).moves
    rows = move.trajectory.sample(np.linspace(0, move.trajectory.duration, 100))
    turn = abs(rows - goal).max(axis=1).argmin()
    assert shown.route(rows[:turn]) and shown.route(rows[turn:])


@pytest.mark.parametrize("radius", [0.04, 0.1])
def test_plans_bend_round_new_obstacles(shown, radius):
    centres = [points[1] for points in guiding.ROUTES.values()]
    balls = [Obstacle(f"ball {n}", Sphere(radius, Pose(centre))) for n, centre in enumerate(centres)]
    scene = Scene([*SCENE.obstacles, *balls])
    results = [plan(request(*ends(seed)), scene, using=shown.planner, seed=seed) for seed in range(5)]
    kept = [shown.route(each.trajectory, centres) == each.recording.partition("-")[0] for each in results]
    assert sum(kept) >= 3  # A ball can also push the forearm aside while the tool is far from it.


def test_other_motions_are_planned_as_ever(shown):
    start = ends(0)[0]
    for goal in [*start[:-1], start[-1] + 0.5], [-2.5, *READY[1:]]:
        result, usual = (using.plan(SCENE, request(start, goal)) for using in (shown.planner, planner()))
        assert (result.recording, result.prior) == (None, "general")
        assert result.trajectory.duration == usual.trajectory.duration


def test_the_routes_turn_with_the_cell(shown):
    turn = np.array([1.0, 0, 0, 0, 0, 0, 0])
    result = plan(request(*(ends(0) + turn).tolist()), SETUP.turned(1.0).scene, using=shown.planner)
    assert result.frame_angle == pytest.approx(1.0, abs=0.02)
    assert shown.route(result.trajectory.positions - turn)


def test_a_moving_arm_goes_on_along_its_route(shown):
    start, goal = ends(2)
    first = shown.planner.plan(SCENE, request(start, goal)).trajectory
    state = State(*(first.sample(0.3 * first.duration, order).tolist() for order in range(3)))
    result = plan(request(state, goal), SCENE, using=shown.planner)
    assert shown.route(result.trajectory) == shown.route(first)
    assert abs(result.trajectory.velocities[1:-2]).max(axis=1).min() > 0


def test_the_replanner_takes_no_shortcut_when_the_scene_changes(shown):
    start, goal = ends(3)
    replanner = Replanner(shown.planner, SCENE)
    arm = PhysicalArm(oracle.Problem(oracle.panda(), SCENE, request(start, goal)))
    replanner.set_goal(JointGoal(goal))

    def change(now):
        replanner.set_scene(Scene([*SCENE.obstacles, Obstacle("far", Sphere(0.1, Pose((-2, now, 0))))]), now)

    assert arm.drive(replanner, 6, change, until="arrived")
    assert shown.route(np.array(arm.positions[::40]))


def test_a_given_trajectory_dodges_along_its_route(shown):
    start, goal = ends(4)
    given = shown.planner.plan(SCENE, request(start, goal, velocity_scale=0.8)).trajectory
    [centre] = tool([given.sample(0.6 * given.duration)])
    blocked = Scene([*SCENE.obstacles, Obstacle("ball", Sphere(0.04, Pose(centre)))])
    replanner = Replanner(shown.planner, SCENE)
    arm = PhysicalArm(oracle.Problem(oracle.panda(), blocked, request(start, goal)))
    arm.drive(replanner, 0.05)
    replanner.set_trajectory(given, request(start, goal))
    arm.drive(replanner, 0.1)
    replanner.set_scene(blocked, arm.time)
    assert arm.drive(replanner, 8, until="arrived")
    arm.check()
    assert shown.route(np.array(arm.positions[::40]), [centre])
    assert np.linalg.norm(tool(arm.positions[::40]) - [0.45, 0, 0.16], axis=1).min() > 0.1


def test_a_load_is_lifted_onto_its_route(shown):
    start, goal = ends(5)
    parcel = HeldObject("parcel", "panda_hand_tcp", Box((0.02, 0.02, 0.08)), SETUP.robot.hand_links())
    stands = [
        Obstacle(f"stand {n}", Box((0.1, 0.1, 0.04), Pose(place - [0, 0, 0.0601])))
        for n, place in enumerate(tool([start, goal]))
    ]
    result = plan(
        request(start, goal, held=[parcel]), Scene([*SCENE.obstacles, *stands]), using=shown.planner
    )
    assert shown.route(result.trajectory) == result.recording.partition("-")[0]


def test_smoothing_removes_pauses_and_tremor_but_not_the_route():
    times = np.linspace(0, 12, 12_000)[:, None]
    angles = np.interp(times, [0, 2, 4, 8, 10, 12], [0, 0, 1.5, 1.5, np.pi, np.pi])
    tremor = 0.015 * np.sin(2 * np.pi * 9 * times + [0, 1]) + np.random.default_rng(0).normal(
        0, 0.003, (12_000, 2)
    )
    route = smoothed(np.hstack([np.cos(angles), np.sin(angles)]) + tremor)
    assert arc_lengths(route)[-1] == pytest.approx(np.pi, rel=0.03)
    assert abs(np.linalg.norm(route, axis=1) - 1).max() < 0.03


def test_a_recording_of_several_laps_gives_one_crossing():
    start, goal = np.array(ends(0))
    laps = Routes(("laps",), resampled(np.array([start, goal + 0.05, start + 0.05, goal]), 128)[None])
    [stretch] = match_routes(CELL, laps, start, goal).joints
    assert arc_lengths(stretch)[-1] == pytest.approx(np.linalg.norm(goal - start), rel=0.1)
    assert match_routes(CELL, laps, start, start + 0.01) is None


def test_a_route_between_the_ends_comes_before_one_that_passes_them():
    start, goal = np.array(ends(0))
    through, over = np.array([start, goal, goal + 0.9 * np.eye(7)[0]]), np.array([start, READY, goal])
    routes = Routes(("through", "over"), np.array([resampled(each, 128) for each in (through, over)]))
    assert match_routes(CELL, routes, start, goal).names == ["over"]
    assert match_routes(CELL, routes, goal, through[-1]).names == ["through"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (None, "has 19 recordings, and training takes 20 to 500"),
        ([[0, *np.degrees(READY)]] * 2, "over-00.csv: sample 1 has panda_joint2 at -4.*radians"),
        ([[0, *READY]] * 2, "over-00.csv: shows no route"),
    ],
)
def test_bad_recordings(shown, tmp_path, rows, cause):
    folder = shutil.copytree(shown.recordings, tmp_path / "copy")
    (folder / "over-00.csv").unlink()
    if rows:
        write_table(folder / "over-00.csv", NAMES, rows)
    with pytest.raises(InvalidInput, match=cause):
        load_routes(folder, CELL)


def test_the_command_refuses(shown, tmp_path, capsys):
    (wall := tmp_path / "wall.yaml").write_text(
        shown.scene.read_text().replace("0.2, 0.03, 0.1", "0.6, 0.3, 2")
    )
    for arguments, cause in (
        ([], "WORKCELL"),
        ([wall, "--out", tmp_path / "a"], "20 of 20 recordings"),
        ([shown.scene, "--robot", "fr3", "--out", tmp_path / "a"], "no column for fr3_joint1"),
        ([shown.scene, "--out", shown.recordings / "over-00.csv"], "over-00.csv"),
    ):
        code, _, errors = stride(capsys, "train", *arguments, "--recordings", shown.recordings)
        assert code != 0
        assert cause in errors


def test_a_damaged_or_foreign_prior(shown, tmp_path):
    prior = Prior.load(shown.prior)
    replace(prior, routes=replace(prior.routes, joints=prior.routes.joints[..., :6])).save(tmp_path / "a")
    with pytest.raises(MalformedFile, match="routes do not fit"):
        Prior.load(tmp_path / "a")
    with pytest.raises(InvalidInput, match="train one for fr3"):
        Planner("fr3", shown.prior)


def test_another_arm_in_an_empty_scene_across_the_cut_of_its_endless_joint(tmp_path, capsys):
    robot, along = gantry(), np.linspace(0, 1, 40)[:, None]
    (folder := tmp_path / "shown").mkdir()
    (urdf := tmp_path / "gantry.urdf").write_text(gantry_urdf())
    (scene := tmp_path / "scene.yaml").write_text("world: {collision_objects: []}")
    arch = [2.4, 0, 0, 0] + along * [1.5, 0, 0, 0] + np.sin(np.pi * along) * [0, 0.3, 0, 0]
    for number, offset in enumerate(np.random.default_rng(0).normal(0, 0.01, (20, 4))):
        q = arch + offset
        q[:, 0] = (q[:, 0] + np.pi) % (2 * np.pi) - np.pi
        write_table(folder / f"{number}.csv", robot.joint_names, np.hstack([along, q]).tolist())
    out, quick = tmp_path / "prior.safetensors", ("--examples", 100, "--steps", 10)
    assert (
        stride(capsys, "train", scene, "--recordings", folder, "--robot", urdf, "--out", out, *quick)[0] == 0
    )
    result = Planner(urdf, out, warm_for=()).plan(Scene(), request([2.45, 0, 0, 0], [3.85, 0.02, 0, 0]))
    assert result.trajectory.positions[:, 1].max() == pytest.approx(0.3, abs=0.06)


def test_the_benchmark(tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "_SHOWN", SHOWN)
    monkeypatch.setattr(suite, "_EXAMPLES", 100)
    outcome = suite.run(tmp_path, 4, 10, 0)
    report = suite.summarise(outcome)
    rows = report["scenes"]["as shown"]
    assert (rows["general"]["near"], rows["tuned"]["solved"]) == (0, 1)
    assert rows["tuned"]["worst_cm"] < rows["general"]["median_cm"]
    assert "14 over and 6 round" in display.table(report)
    assert len(display.routes_figure(outcome).axes) == 4
