"""The path optimiser against NumPy's solver and SciPy's minimiser."""

import numba
import numpy as np
import pytest
from scipy.optimize import minimize
from trials import LEFT, MIDWAY, RIGHT, planner

from stride_ros import Obstacle, Pose, Scene, Sphere
from stride_ros.planning.clock import Clock
from stride_ros.planning.newton import descend
from stride_ros.planning.normal_equations import solve_band
from stride_ros.planning.refining import Refiner
from stride_ros.planning.states import start_cell
from stride_ros.trajectory.splines import path_basis, straight_path


@numba.njit
def solved(band, width, x):
    solve_band(band, width, x)
    return x


@pytest.mark.parametrize("width", [4, 16, 28, 56])
def test_a_band_is_solved_as_numpy_solves_it(width):
    random, size = np.random.default_rng(width), 3 * width
    root = np.triu(np.tril(random.normal(size=(size, size)), width - 1))
    matrix, wanted = root.T @ root + np.eye(size), random.normal(size=size)
    band = np.array([np.pad(matrix[r, r : r + width], (0, 96))[:96] for r in range(size)], np.float32)
    found = solved(band, width, np.pad(wanted, (0, 96)).astype(np.float32))
    np.testing.assert_allclose(found[:size], np.linalg.solve(matrix, wanted), atol=1e-4)


def test_twenty_evaluations_leave_little_for_another_minimiser():
    scene = Scene([Obstacle("ball", Sphere(0.05, Pose(np.add(MIDWAY, (0, 0, -0.04)))))])
    cell, ends = start_cell(planner().robot, scene, RIGHT, ()), np.array([RIGHT, LEFT])
    given, path = (
        (cell.space, path_basis(16, 64), Refiner(cell, *ends, Clock()).weights()),
        straight_path(*ends, 16),
    )

    def cost(free):
        return descend(*given, np.vstack([path[:2], free.reshape(12, -1), path[-2:]]), 1, 0.0)[0]

    before, (after, clearance) = cost(path[2:-2]), descend(*given, path, 20, 0.0)
    least = minimize(cost, path[2:-2].ravel(), jac="3-point", options={"finite_diff_rel_step": 1e-3}).fun
    assert before > 2 * after and clearance > 0.015
    assert after == pytest.approx(least, rel=0.02)
    np.testing.assert_array_equal(path[[0, 1, -2, -1]], ends[[0, 0, 1, 1]])
