"""Surface points and the frame predictor, against angles and distances that are known."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from stride_ros import Box, Cylinder, Pose, Sphere
from stride_ros.bench.scenes import panda_spheres
from stride_ros.canonical.harmonics import SHAPE
from stride_ros.canonical.predictor import FramePredictor
from stride_ros.cli.main import main
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.scene.shapes import Cloud, Cone, Mesh, Plane
from stride_ros.scene.surfaces import REACH, surface_points
from stride_ros.training import frame_fitting

SPHERES, EXTRAS = panda_spheres()
SHELF = [Box((0.3, 0.8, 0.02), Pose((0.7, 0.1, z))) for z in (0.1, 0.4, 0.7)]


def cloud(shapes, count=20_000, seed=0):
    return surface_points(shapes, count, np.random.default_rng(seed))


def turn(points, angle):
    return Rotation.from_euler("z", angle).apply(points)


def degrees_off(angle, truth):
    return abs(np.angle(np.exp(1j * (angle - truth)), deg=True))


@pytest.fixture(scope="module", autouse=True)
def short_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frame_fitting, "_STEPS", 8)
        yield


def fit(points):
    return frame_fitting.fit_frame_predictor(points, np.inf)


@pytest.fixture(scope="module")
def predictor():
    return fit(cloud(SPHERES, 60_000, seed=1))


@pytest.mark.parametrize(
    ("shape", "off_surface", "mean_z"),
    [
        (Sphere(0.2), lambda r, p: np.linalg.norm(p, axis=1) - 0.2, 0),
        (Box((0.2, 0.4, 0.6)), lambda r, p: (abs(p) - (0.1, 0.2, 0.3)).max(axis=1), 0),
        (Cylinder(0.2, 0.6), lambda r, p: np.maximum(r - 0.2, abs(p[:, 2]) - 0.3), 0),
        # The side has 5/8 of the area, and its centroid a third of the way up.
        (
            Cone(0.3, 0.4),
            lambda r, p: np.maximum(r - 0.75 * (0.2 - p[:, 2]), -0.2 - p[:, 2]),
            -0.2 + 0.4 * 5 / 24,
        ),
        (Mesh([(0, 0, 0), (0.3, 0, 0), (0, 0, 0.6)], [(0, 1, 2)]), lambda r, p: p[:, 1], 0.2),
        (Cloud([(0.1, 0, 0), (0, 0.1, 0.2)]), lambda r, p: r - 0.1, 0.1),
    ],
)
def test_points_lie_evenly_on_each_shape(shape, off_surface, mean_z):
    points = cloud([shape])
    assert points.shape == (20_000, 3)
    assert abs(off_surface(np.hypot(points[:, 0], points[:, 1]), points)).max() < 1e-6
    assert points[:, 2].mean() == pytest.approx(mean_z, abs=0.005)


@pytest.mark.parametrize("floor", [Plane(), Box((50, 50, 4), Pose((3, 0, -2)))])
def test_floors_are_cut_to_the_reach_and_share_by_area(floor):
    points = cloud([floor, Sphere(0.3, Pose((0.5, 0, 0.6))), Box((1, 1, 1), Pose((9, 0, 0)))])
    assert len(points) == 20_000
    assert np.linalg.norm(points, axis=1).max() < REACH
    assert (points[:, 2] > 0.1).mean() == pytest.approx(0.36 / (0.36 + REACH**2), abs=0.01)


def test_nothing_in_reach_gives_no_points():
    assert cloud([]).shape == cloud([Sphere(0.1, Pose((5, 0, 0)))]).shape == (0, 3)


@pytest.mark.parametrize("seed", range(8))
def test_the_prediction_turns_with_any_cloud_by_any_angle_whatever_the_weights(predictor, seed):
    random = np.random.default_rng(seed)
    untrained = FramePredictor.from_tensors(
        predictor.tensors() | {"template": random.normal(size=(*SHAPE, 2))}
    )
    points = random.normal(size=(random.choice([30, 3000, 40_000]), 3)) * random.uniform(0.1, 1, 3)
    for model in predictor, untrained:
        for angle in random.uniform(-10, 10, 5):
            assert degrees_off(model.predict(turn(points, angle)), model.predict(points) + angle) < 1e-3


@pytest.mark.parametrize("angle", [0.0, 0.7, -2.0, np.pi])
def test_whole_and_partial_clouds_are_located(predictor, angle):
    whole = predictor.locate(turn(cloud(SPHERES), angle))
    assert (whole.status, whole.confidence > 0.9, whole.residual < 0.003) == ("found", True, True)
    assert degrees_off(whole.angle, angle) < 0.1
    points = cloud([*SPHERES, *EXTRAS, Plane()], 100_000)
    points = points[points[:, 1] < 0.1]
    points = np.concatenate(
        [points, np.repeat(points[points[:, 0] < -0.5], 5, axis=0), [[np.nan] * 3, [np.inf] * 3]]
    )
    points[:-2] = turn(points[:-2] + np.random.default_rng(1).normal(0, 0.005, points[:-2].shape), angle)
    part = predictor.locate(points.astype(np.float32))
    assert (part.status, 0.5 < part.confidence < whole.confidence) == ("found", True)
    assert degrees_off(part.angle, angle) < 1
    assert degrees_off(predictor.predict(points), angle) < 10


def test_one_partial_cloud_is_enough_to_learn_from():
    points = cloud([*SHELF, Plane()], 60_000)
    estimate = fit(points[points[:, 1] > 0]).locate(turn(cloud(SHELF, seed=2), 2.5))
    assert estimate.status == "found"
    assert degrees_off(estimate.angle, 2.5) < 2


@pytest.mark.parametrize(
    "shapes",
    [
        [Plane()],
        [Cylinder(0.8, 0.5)],
        [Box((0.2, 0.4, 0.3), Pose((x, 0, 0.3))) for x in (-0.6, 0.6)],
        [Sphere(0.15, Pose(turn((0.6, 0, 0.4), n * 2 * np.pi / 5))) for n in range(5)],
    ],
)
def test_a_symmetric_scene_is_reported(shapes):
    estimate = fit(cloud(shapes, 60_000)).locate(
        turn(cloud([*shapes, Sphere(0.05, Pose((0.3, 0.3, 0.6)))], seed=3), 1.0)
    )
    assert (estimate.status, estimate.confidence < 0.5) == ("symmetric", True)


def test_other_scenes_are_not_recognised(predictor):
    mirrored, noise = cloud(SPHERES) * (1, -1, 1), np.random.default_rng(0).uniform(-1, 1, (9000, 3))
    for points in (
        cloud(SHELF),
        cloud([Plane()]),
        mirrored,
        noise,
        [],
        [(0.5, 0, 0.5)],
        np.full((99, 3), np.nan),
    ):
        estimate = predictor.locate(points)
        assert (estimate.status, estimate.confidence < 0.5) == ("unrecognised", True)


def test_a_stored_predictor_answers_alike_and_a_damaged_one_is_refused(predictor):
    points, stored = turn(cloud(SPHERES), 1.0), predictor.tensors()
    assert FramePredictor.from_tensors(stored).locate(points) == predictor.locate(points)
    for damaged in (
        {},
        stored | {"template": stored["template"][1:]},
        stored | {"surfels": stored["surfels"] * np.nan},
    ):
        with pytest.raises(MalformedFile):
            FramePredictor.from_tensors(damaged)


def test_bad_points_are_refused(predictor):
    for points in np.zeros((5, 2)), "cloud", [(1, 2, 3), (1, 2)], None:
        with pytest.raises(InvalidInput):
            predictor.locate(points)
    with pytest.raises(InvalidInput, match="too little surface"):
        fit(cloud(SPHERES) * 1000)  # Millimetres.


def test_the_suite(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["bench", "frames", "--workcells", "0", "--trials", "3", "--json"])
    whole, view, other = json.loads(capsys.readouterr().out)["rows"]
    assert (whole["found"], view["found"], other["found"]) == (3, 3, 0)
    assert max(whole["refined_deg"] + view["refined_deg"]) < 1
