"""Trajectories as values, curves and files."""

import json

import numpy as np
import pytest
from scipy.interpolate import BPoly

from stride_ros.errors import InvalidInput, MalformedFile, Unsupported
from stride_ros.trajectory.trajectory import Trajectory

REST = np.zeros((2, 2))


@pytest.fixture
def wavy():
    rows = np.random.default_rng(0).normal(size=(3, 4, 2))
    rows[0, 0] = 1e-7, -1e-300
    return Trajectory(["a", "b"], [0, 1 / 3, 0.9999999999, 2.5], *rows)


def test_a_file_is_the_message_and_round_trips_exactly(wavy, tmp_path):
    wavy.save(tmp_path / "t.json")
    message, loaded = json.loads((tmp_path / "t.json").read_text()), Trajectory.load(tmp_path / "t.json")
    assert message.keys() == {"header", "joint_names", "points"}
    stamps = [tuple(point["time_from_start"].values()) for point in message["points"]]
    assert stamps == [(0, 0), (0, 333_333_333), (1, 0), (2, 500_000_000)]
    for key in ("joint_names", "times", "positions", "velocities", "accelerations"):
        assert np.array_equal(getattr(loaded, key), getattr(wavy, key))


@pytest.mark.parametrize("derivative", range(4))
def test_samples_are_scipys_quintic(wavy, derivative):
    knots = np.stack([wavy.positions, wavy.velocities, wavy.accelerations], axis=1)
    times = np.linspace(0, 2.5, 38)
    expected = BPoly.from_derivatives(wavy.times, knots)(times, derivative)
    np.testing.assert_allclose(wavy.sample(times, derivative), expected, atol=1e-8)


def test_the_arm_stands_still_outside_the_times(wavy):
    np.testing.assert_allclose(wavy.sample([-1, 9]), wavy.positions[[0, -1]], atol=1e-12)
    assert wavy.sample(9, 1).tolist() == [0, 0]


def test_length(wavy):
    assert Trajectory(["a", "b"], [0, 2], [[0, 0], [3, 4]], REST, REST).length == pytest.approx(5)
    steps = np.diff(wavy.sample(np.linspace(0, 2.5, 20_000)), axis=0)
    assert wavy.length == pytest.approx(np.linalg.norm(steps, axis=1).sum(), rel=1e-3)


def test_a_single_point():
    still = Trajectory(["a"], [0], [[2]], [[0]], [[0]])
    assert (still.duration, still.length, still.sample([0, 1]).tolist()) == (0, 0, [[2], [2]])


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((["a", "a"], [0, 1], REST), "more than once"),
        ((["a", "b"], [0, 1e-10], REST), "must rise"),
        ((["a", "b"], [0, 1e300, 2], REST), "between 0 and"),
        ((["a", "b"], [0, 1], REST + np.nan), "not finite"),
        ((["a", "b"], [0, 1, 2], REST), "shape"),
    ],
)
def test_refuses_values(arguments, text):
    with pytest.raises(InvalidInput, match=text):
        Trajectory(*arguments, REST, REST)


@pytest.mark.parametrize(
    ("change", "kind", "text"),
    [
        ({"positions": [1]}, MalformedFile, r"points\[1\]: positions must be a list of 2"),
        ({"time_from_start": {"sec": 0.5}}, MalformedFile, "whole number"),
        ({"accelerations": []}, Unsupported, "quintic"),
        ({"effort": [1, 2]}, Unsupported, "effort"),
    ],
)
def test_refuses_messages(wavy, change, kind, text):
    message = wavy.to_message()
    message["points"][1].update(change)
    with pytest.raises(kind, match=text):
        Trajectory.from_message(message)
