"""Velocities from successive poses: of what moves, and of nothing else."""

import numpy as np
import pytest

from stride_ros import Box, Mesh, Obstacle, Plane, Pose, Robot, Scene, Sphere
from stride_ros.errors import Unsupported
from stride_ros.scene.live.scene import LiveScene
from stride_ros.scene.live.tracker import ObstacleTracker, with_motions
from stride_ros.scene.live.world import LiveWorld

VELOCITY = np.array([0.1, -0.3, 0.05])
CORNERS, FACES = np.vstack([np.eye(3), np.zeros(3)]) / 10, [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]


class Watch:
    def __init__(self):
        self.tracker, self.world = ObstacleTracker(), LiveWorld([""])

    def see(self, now, position, stamp=0.0, name="ball", shapes=lambda at: [Sphere(0.05, Pose(at))]):
        self.world.add(name, "", Pose(), shapes(position), {})
        self.tracker.observe(self.world.obstacle(name), stamp, now)
        return self.at(now).get(name)

    def at(self, now):
        return self.tracker.motions(now, self.world)

    def along(self, path, rate=30, seconds=1.5, noise=0.0, seed=0, **more):
        random, times = np.random.default_rng(seed), np.arange(0, seconds, 1 / rate)
        return [self.see(100 + t, path(t) + random.normal(0, noise, 3), **more) for t in times]


@pytest.mark.parametrize("rate", [4, 30, 500])
def test_a_steady_motion_is_found_and_noise_widens_its_margin(rate):
    clean, noisy = (Watch().along(lambda t: VELOCITY * t, rate, noise=noise)[-1] for noise in (0, 0.002))
    np.testing.assert_allclose(clean.velocity, VELOCITY, atol=1e-6)
    assert np.linalg.norm(noisy.velocity - VELOCITY) < noisy.margin_rate < 0.15
    assert 0 < clean.margin_rate < min(0.03, noisy.margin_rate)


def test_the_margin_covers_a_curve():
    def circle(t):
        return 0.2 * np.array([np.sin(1.5 * t), np.cos(1.5 * t), 0])

    motion = Watch().along(circle)[-1]
    seen = motion.stamp - 100
    assert (
        np.linalg.norm(circle(seen) + np.multiply(motion.velocity, 0.4) - circle(seen + 0.4))
        < 0.4 * motion.margin_rate
    )


@pytest.mark.parametrize("rate", [5, 30, 100])
@pytest.mark.parametrize("noise", [0, 0.001, 0.005])
@pytest.mark.parametrize("jump", [0, 0.02, 0.3])
def test_jitter_and_one_jump_move_nothing(rate, noise, jump):
    for before in 1, 2, 3, 12:
        poses = Watch().along(
            lambda t, n=before: np.full(3, jump * (t * rate > n - 0.5)), rate, 25 / rate, noise, before
        )
        assert not any(poses)


@pytest.mark.parametrize("rate", [1, 2000])
def test_edits_by_hand_or_by_a_script_move_nothing(rate):
    assert not any(Watch().along(lambda t: np.array([0.02 * t * rate, 0, 0]), rate, 20 / rate))


@pytest.mark.parametrize("ending", ["silence", "repeats", "old message", "jump", "clock reset"])
def test_it_stands_again_where_it_was_last_seen(ending):
    watch = Watch()
    last = watch.along(lambda t: VELOCITY * t)[-1]
    place = np.add(last.obstacle.shapes[0].pose.position, 0.3 * (ending == "jump"))
    assert watch.at(last.stamp + 0.05)
    if ending in ("repeats", "old message"):
        for step in range(1, 5):
            watch.see(last.stamp + step / 30, place, last.stamp * (ending == "old message"))
    elif ending == "jump":
        assert not watch.see(last.stamp + 0.06, place)
    assert not watch.at(1.0 if ending == "clock reset" else last.stamp + 0.14)


@pytest.mark.parametrize(("offset", "trusted"), [(-0.2, True), (-50, False), (50, False)])
def test_stamps_count_unless_they_are_from_another_clock(offset, trusted):
    watch = Watch()
    for t in np.arange(0, 1, 0.05):
        arrival = 100 + (np.ceil(t * 10) / 10 if trusted else t)  # In pairs
        motion = watch.see(arrival, VELOCITY * t, 100 + t + offset)
    np.testing.assert_allclose(motion.velocity, VELOCITY, atol=1e-6)
    assert motion.stamp == pytest.approx(100 + t + offset * trusted)


@pytest.mark.parametrize(
    ("shapes", "moves"),
    [
        (lambda at: [Sphere(0.1, Pose(at)), Box((1, 1, 1), Pose(at + 1))], True),
        (lambda at: [Mesh(CORNERS + at, FACES)], True),
        (lambda at: [Plane(Pose(at))], False),
    ],
)
def test_the_shapes_are_followed_whatever_the_objects_pose(shapes, moves):
    motion = Watch().along(lambda t: VELOCITY * t, 10, 0.7, shapes=shapes)[-1]
    assert np.allclose(motion.velocity, VELOCITY, atol=1e-4) if moves else motion is None


def test_each_object_is_predicted_from_its_own_stamp():
    watch = Watch()
    for t in np.arange(0, 0.5, 0.05):
        watch.see(100 + t, VELOCITY * t, 99.7 + t, "late")
        watch.see(100 + t, VELOCITY * t, 100 + t)
    motions = watch.at(100 + t)
    assert watch.at(100.01 + t) is motions
    scene, stamp = with_motions(Scene(watch.world.contents()["obstacles"]), motions)
    assert stamp == 100 + t
    assert [item.age for item in scene.after(0.1).obstacles] == pytest.approx([0.4, 0.1])
    assert scene.moving and not scene.standing.moving
    watch.world.remove("late")
    assert list(watch.at(100.02 + t)) == ["ball"]


def test_a_scene_file_cannot_give_a_velocity():
    with pytest.raises(Unsupported, match="'ball' has a velocity"):
        LiveScene.of(Robot.load("panda"), Scene([Obstacle("ball", Sphere(0.1), velocity=VELOCITY)]))
