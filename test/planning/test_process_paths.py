"""Process paths, measured with pinocchio."""

import numpy as np
import oracle
import pinocchio as pin
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from trials import changed, planner, table_below, tool_pose

from stride_ros import JointGoal, Obstacle, Pose, Request, Scene, Sphere, errors
from stride_ros.planning.pose_paths import arc_poses

START = (0.0, -0.3, 0.0, -2.2, 0.0, 1.9, 0.785)
TURN = np.linspace(0, 2 * np.pi, 301)[1:]
CIRCLE = 0.05 * np.c_[np.cos(TURN) - 1, np.sin(TURN), 0 * TURN]


def seam(count, noise=0.0):
    line = np.linspace((0, 0, 0), (0, 0.2, 0), count + 1)[1:]
    return line + np.random.default_rng(count).normal(0, noise, line.shape)


class Followed:
    """Follow shifts of the tool from the start, and check all that holds for any path."""

    def __init__(self, shifts, rolls=None, scene=None, start=START, **options):
        scene, first = scene or Scene(), tool_pose(start)
        places = first.translation + np.array(shifts, float)
        rolls = np.zeros(len(places)) if rolls is None else rolls
        turns = Rotation.from_matrix(first.rotation) * Rotation.from_rotvec(np.outer(rolls, (0, 0, 1)))
        result = planner().follow(scene, start, list(map(Pose, places, turns.as_quat())), **options)
        (motion, self.fraction), self.blockage = result, result.blockage
        assert (self.fraction == 1) == (self.blockage is None)
        request = Request(start, JointGoal(motion.positions[-1]))
        assert oracle.Problem(oracle.panda(), scene, request).faults(motion) == []
        times = np.linspace(0, motion.duration, 1500)
        poses = [tool_pose(q) for q in motion.sample(times)]
        self.points = np.array([pose.translation for pose in poses])
        self.duration, self.stops = motion.duration, (abs(motion.velocities).max(axis=1) == 0).sum() - 2
        steps = np.linalg.norm(np.diff(self.points, axis=0), axis=1)
        speeds = steps / max(times[1], 1e-9)
        first_fast, last_fast = np.flatnonzero(speeds >= 0.99 * speeds.max())[[0, -1]]
        self.speeds = speeds[first_fast : last_fast + 1]
        corners, tolerance = np.r_[[first.translation], places], options.get("tolerance", 0.001)
        lines = np.linspace(corners[:-1], corners[1:], 20_000 // len(places)).reshape(-1, 3)
        assert KDTree(lines).query(self.points)[0].max() < tolerance
        reached = places[: self.blockage.waypoint] if self.blockage else places
        assert KDTree(self.points).query(reached)[0].max(initial=0) < np.hypot(tolerance, steps.max() / 2)
        assert max(np.linalg.norm(pose.rotation[:, 2] - first.rotation[:, 2]) for pose in poses) < 0.01
        if not self.blockage:
            np.testing.assert_allclose(self.points[-1], places[-1], atol=5e-5)
        if "speed" in options and self.fraction > 0.1:
            assert times[first_fast] < 0.25
            np.testing.assert_allclose(self.speeds, options["speed"], rtol=0.02)


@pytest.mark.parametrize("count", [40, 200, 1000])
def test_noise_within_the_tolerance_costs_no_time(count):
    noisy, clean = Followed(seam(count, 0.0002)), Followed(seam(count))
    assert (noisy.fraction, noisy.stops) == (1, 0)
    assert noisy.duration < 1.05 * clean.duration


def test_a_pause_in_a_recorded_path_is_no_stop():
    shifts = seam(100).repeat([1] * 50 + [200] + [1] * 49, axis=0)
    followed = Followed(shifts + np.random.default_rng(0).normal(0, 0.0001, shifts.shape))
    assert (followed.fraction, followed.stops) == (1, 0)


def test_poses_rougher_than_the_tolerance_are_still_kept_to():
    rough = seam(40, 0.0015)
    assert Followed(rough).fraction == 1
    assert Followed(rough, speed=0.25).fraction < 1
    assert Followed(rough, speed=0.25, tolerance=0.008).fraction == 1


@pytest.mark.parametrize(
    ("shifts", "speed", "length"),
    [
        (seam(200, 0.0002), 0.05, 0.2),
        (seam(1), 0.25, 0.2),
        (CIRCLE, 0.1, 0.1 * np.pi),
        ([(0.05, 0, 0), (0.05, 0.05, 0), (0, 0.05, 0)], 0.05, 0.15),
    ],
    ids=["noisy", "fast", "circle", "corners"],
)
def test_the_speed_is_held(shifts, speed, length):
    followed = Followed(shifts, speed=speed)
    assert (followed.fraction, followed.stops) == (1, 0)
    assert followed.duration == pytest.approx(length / speed + 0.08, abs=0.08)


def test_a_corner_too_sharp_for_the_speed_is_named_with_a_speed_that_works():
    shifts = [(0.1, 0, 0), (0.1, 0.1, 0)]
    blockage = Followed(shifts, speed=0.25).blockage
    assert blockage.distance == pytest.approx(0.1, abs=0.01)
    assert "0.25 m/s cannot be held" in str(blockage)
    assert Followed(shifts, speed=0.9 * blockage.max_speed).fraction == 1


def test_a_reversal_ends_a_path_at_a_set_speed_but_not_one_without():
    shifts = [(0.05, 0, 0), (0, 0, 0)]
    assert Followed(shifts, speed=0.05).fraction == pytest.approx(0.5)
    assert Followed(shifts).stops == 1


def test_a_cap_is_kept_to_through_corners_and_slows_nothing_else():
    shifts = [(0.05, 0, 0), (0.05, 0.05, 0)]
    slow, fast = (Followed(shifts, max_cartesian_speed=cap) for cap in (0.05, 0.25))
    assert (slow.stops, fast.fraction) == (0, 1)
    assert 0.049 < slow.speeds.min() <= slow.speeds.max() <= 0.05
    assert 0.2 < fast.speeds.max() <= 0.25


def test_a_free_roll_gets_past_the_wrists_bound():
    assert "bound" in Followed(CIRCLE, TURN).blockage.reason
    assert Followed(CIRCLE, TURN, speed=0.1, free_roll=True).fraction == 1


def test_the_roll_is_turned_ahead_of_a_bound_that_the_path_would_run_into():
    start = changed(START, j1=-1.0, j7=2.7)
    x, y, _ = tool_pose(start).translation
    swept = Rotation.from_rotvec(np.outer(TURN / np.pi, (0, 0, 1))).apply((x, y, 0)) - (x, y, 0)
    assert Followed(swept, start=start, speed=0.2).fraction < 1
    assert Followed(swept, start=start, speed=0.2, free_roll=True).fraction == 1


def test_the_elbow_is_turned_ahead_of_an_obstacle():
    shifts = [(0, 0.3, 0)]
    plain = planner().follow(Scene(), START, [Pose(tool_pose(START).translation + shifts[0], (1, 0, 0, 0))])
    elbow = tool_pose(plain.trajectory.positions[-1], "panda_link4").translation
    scene = Scene([Obstacle("lamp", Sphere(0.03, Pose(np.add(elbow, (-0.02, 0.1, 0.02)))))])
    ending = Request(START, JointGoal(plain.trajectory.positions[-1]))
    assert oracle.Problem(oracle.panda(), scene, ending).faults(plain.trajectory)
    assert Followed(shifts, scene=scene, speed=0.1).fraction == 1


@pytest.mark.parametrize("options", [{}, {"speed": 0.1}])
def test_a_partial_answer_says_what_blocked_it(options):
    down = np.linspace((0, 0, 0), (0, 0, -0.2), 21)[1:]
    blockage = Followed(down, scene=Scene([table_below(START, 0.1)]), **options).blockage
    assert blockage.pair[1] == "table"
    assert 0.08 < blockage.distance < 0.1
    assert blockage.waypoint == int(blockage.distance / 0.01 + 1e-6)
    assert "edge of its reach" in Followed([(1, 0, 0)]).blockage.reason


@pytest.mark.parametrize(
    "options",
    [{"speed": 0}, {"speed": np.nan}, {"tolerance": 1}, {"free_roll": "yes"}, {"max_cartesian_speed": -1}],
)
def test_bad_settings_are_refused_by_name(options):
    with pytest.raises(errors.InvalidInput, match=next(iter(options))):
        planner().follow(Scene(), START, [], **options)


@pytest.mark.parametrize(("given", "angle"), [({"center": (0, 0, 0)}, 0.5), ({"via": (-0.1, 0, 0)}, -1.5)])
def test_an_arc_lies_on_its_circle_and_turns_evenly(given, angle):
    turn = pin.exp3(np.array([0.3, 0, 0.4]))
    start, goal = pin.SE3(np.eye(3), np.array([0.1, 0, 0])), pin.SE3(turn, np.array([0, 0.1, 0]))
    poses = arc_poses(start.homogeneous, goal.homogeneous, **given)
    shares = np.linspace(0, 1, len(poses))[:, None]
    angles = np.pi * angle * shares
    np.testing.assert_allclose(
        poses[:, :3, 3], 0.1 * np.c_[np.cos(angles), np.sin(angles), 0 * angles], atol=1e-9
    )
    np.testing.assert_allclose(
        Rotation.from_matrix(poses[:, :3, :3]).as_rotvec(), shares * (0.3, 0, 0.4), atol=1e-9
    )
    with pytest.raises(errors.InvalidInput, match="one line"):
        arc_poses(start.homogeneous, goal.homogeneous, via=(0.05, 0.05, 0))
