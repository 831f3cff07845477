"""The numerical kernels against pinocchio, coal, SciPy and finite differences."""

import coal
import numba
import numpy as np
import pinocchio as pin
import pytest
import trimesh
from gantry import gantry, gantry_urdf
from scipy.interpolate import BSpline
from scipy.spatial.transform import Rotation

from stride_ros import Box, Cone, Cylinder, Mesh, Obstacle, Pose, Robot, Scene, Sphere
from stride_ros.collision.exact import distance
from stride_ros.collision.spheres import Hinge
from stride_ros.collision.workcell import build_workcell
from stride_ros.locations import DATA
from stride_ros.planning.costs.term import CostWeights
from stride_ros.planning.costs.total import path_cost
from stride_ros.robot.dynamics import inverse_dynamics
from stride_ros.robot.kinematics import base_frame, forward, gather
from stride_ros.scene.packed import pack
from stride_ros.scene.sdf import signed_distance
from stride_ros.simd.frames import angle_of, frame_rows, read_frame, sin_cos
from stride_ros.simd.lanes import load, spread, stack, store
from stride_ros.simd.vectors import vector
from stride_ros.trajectory.splines import evaluate, path_basis, straight_path

PANDA = Robot.load("panda")


def cell_of(robot, *shapes):
    scene = Scene([Obstacle(f"thing{n}", shape) for n, shape in enumerate(shapes)])
    return build_workcell(robot, scene, dict.fromkeys(robot.joint_names, 0.0))


def random_pose(random, spread):
    return Pose(random.uniform(-spread, spread, 3), Rotation.random(random_state=random).as_quat())


@numba.njit
def trigonometry(angles, out):
    sin, cos = sin_cos(load(angles, 0))
    store(sin, out, 0)
    store(cos, out, 1)
    store(angle_of(abs(sin), cos), out, 2)


def test_sine_cosine_and_angle_are_good_to_single_precision():
    out = np.empty((3, 16), np.float32)
    for angles in np.linspace(-50, 50, 1600, dtype=np.float32).reshape(-1, 16):
        trigonometry(angles, out)
        exact = angles.astype(float)
        np.testing.assert_allclose(out, [np.sin(exact), np.cos(exact), np.arccos(np.cos(exact))], atol=1e-6)


@numba.njit
def torques(joints, states):
    dof, zero = len(joints), spread(0.0)
    q, v, a, torque = stack(zero, dof), stack(zero, dof), stack(zero, dof), stack(zero, dof)
    frames, out = stack(base_frame(), dof + 1), np.empty((dof, 16), np.float32)
    gather(states[0], 0, q)
    gather(states[1], 0, v)
    gather(states[2], 0, a)
    forward(joints, q, frames)
    inverse_dynamics(joints, frames, v, a, 9.81, torque)
    for j in range(dof):
        store(torque[j], out, j)
    return out.T


@pytest.mark.parametrize("name", ["panda", "gantry"])
def test_torques_match_pinocchio(name):
    robot, text = (
        (PANDA, (DATA / "urdf/panda.urdf").read_text()) if name == "panda" else (gantry(), gantry_urdf())
    )
    model, dof = pin.buildModelFromXML(text), len(robot.joint_names)
    states = np.random.default_rng(0).uniform(-2, 2, (3, 16, dof))
    found = torques(cell_of(robot).space.arm.joints, states)
    for n, (q, v, a) in enumerate(np.pad(states, ((0, 0), (0, 0), (0, model.nv - dof))).swapaxes(0, 1)):
        q[dof:] = 0.04
        expected = pin.rnea(model, model.createData(), pin.integrate(model, pin.neutral(model), q), v, a)
        np.testing.assert_allclose(found[n], expected[:dof], atol=1e-3)


@numba.njit
def field(world, points):
    out = np.empty((4, 16), np.float32)
    at = vector(load(points, 0), load(points, 1), load(points, 2))
    value, slope = signed_distance(world.shapes[0], world.cells, at)
    for row, lanes in enumerate((value, slope.x, slope.y, slope.z)):
        store(lanes, out, row)
    return out


CUBE = trimesh.creation.box((0.3, 0.2, 0.4))
SOLIDS = {
    "box": (Box((0.3, 0.2, 0.4)), coal.Box(0.3, 0.2, 0.4)),
    "sphere": (Sphere(0.15), coal.Sphere(0.15)),
    "cylinder": (Cylinder(0.1, 0.4), coal.Cylinder(0.1, 0.4)),
    "cone": (Cone(0.15, 0.4), coal.Cone(0.15, 0.4)),
    "mesh": (Mesh(CUBE.vertices, CUBE.faces, Pose((2, 0, 0))), coal.Box(0.3, 0.2, 0.4)),
}


def coal_distance(first, first_pose, second):
    request = coal.DistanceRequest()
    request.gjk_tolerance = request.epa_tolerance = 1e-9
    at = coal.Transform3s(first_pose[:3, :3], first_pose[:3, 3])
    return coal.distance(first, at, second, coal.Transform3s(), request, coal.DistanceResult())


@pytest.mark.parametrize("kind", SOLIDS)
def test_signed_distance_matches_coal_and_its_own_slope(kind):
    shape, solid = SOLIDS[kind]
    world, points = pack([shape]), np.random.default_rng(1).uniform(-0.19, 0.19, (3, 16)).astype(np.float32)
    found = field(world, points)
    expected = np.array([coal_distance(coal.Sphere(1e-6), Pose(p).matrix(), solid) for p in points.T])
    if kind == "cone":  # A lower bound beyond its edges.
        assert (found[0] < expected + 1e-4).all()
        assert np.median(abs(found[0] - expected)) < 1e-4
    else:
        np.testing.assert_allclose(found[0], expected, atol=0.008 if kind == "mesh" else 1e-4)
    steps = np.eye(3, dtype=np.float32)[..., None] * np.float32(2e-5)
    slopes = [(field(world, points + step)[0] - field(world, points - step)[0]) / 4e-5 for step in steps]
    np.testing.assert_allclose(found[1:], slopes, atol=0.02)


@numba.njit
def exact(space, part, early, late):
    return distance(space, 0, space.arm.parts[part], read_frame(early), read_frame(late), 0.0, 10.0)


@pytest.mark.parametrize("kind", SOLIDS)
def test_distance_to_a_part_at_two_poses_matches_coal(kind):
    shape, solid = SOLIDS[kind]
    space, random, apart = cell_of(PANDA, shape).space, np.random.default_rng(2), 0
    for number in range(60):
        part = space.arm.parts[number % len(space.arm.parts)]
        corners = space.arm.vertices[part["first"] : part["last"]].swapaxes(1, 2).reshape(-1, 3)
        early = random_pose(random, 0.4)
        poses = np.array(
            [early.matrix(), (early * Pose(random.normal(size=3) * 0.03, (0.1, 0, 0, 1))).matrix()]
        )
        swept = trimesh.convex.convex_hull(np.vstack([corners @ p[:3, :3].T + p[:3, 3] for p in poses]))
        points, faces = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
        points.extend(list(np.array(swept.vertices)))
        faces.extend([coal.Triangle(*map(int, face)) for face in swept.faces])
        expected = coal_distance(coal.Convex(points, faces), np.eye(4), solid)
        found = exact(space, number % len(space.arm.parts), *frame_rows(poses))
        if expected > 0:
            apart += 1
            assert found == pytest.approx(expected, abs=2e-5)
        elif kind != "mesh":  # A mesh is a surface, and a small part fits inside it.
            assert found <= 0
    assert 20 < apart < 60


@numba.njit
def cost_and_gradient(space, basis, weights, path):
    gradient = np.empty_like(path)
    return path_cost(space, basis, weights, path, gradient), gradient


@pytest.mark.parametrize("name", ["panda", "gantry"])
def test_the_cost_gradient_matches_finite_differences(name):
    robot, random = PANDA if name == "panda" else gantry(), np.random.default_rng(3)
    shapes = (
        Box((0.3, 0.3, 0.05), Pose((0.4, 0.1, 0.5))),
        Sphere(0.15, Pose((0.3, 0.4, 0.4))),
        Cylinder(0.1, 1, Pose((0.3, -0.3, 0))),
    )
    space, dof = cell_of(robot, *shapes).space, len(robot.joint_names)
    ends = np.array([[-1.5, 0.2, 0.3, -1, 0, 0.1, 0], [1.5, 0.39, -1.2, -3.1, 1, 0.3, 2]])[:, :dof]
    ends[1, 3] = max(ends[1, 3], robot.limits.lower[3])
    path = straight_path(*ends, 16)
    path[2:-2] += random.normal(size=(12, dof)) * 0.05
    given = space, path_basis(16, 64), CostWeights(Hinge(0.04, 150.0, 0.02, 3000.0), 0.01, 100.0, 1.0)
    (_, clearance), gradient = cost_and_gradient(*given, path)
    assert clearance < 0
    for direction in np.pad(random.normal(size=(8, 12, dof)), ((0, 0), (2, 2), (0, 0))):
        ahead, behind = (cost_and_gradient(*given, path + step * direction)[0][0] for step in (2e-4, -2e-4))
        assert (ahead - behind) / 4e-4 == pytest.approx((gradient * direction).sum(), rel=0.02, abs=0.05)


def test_splines_match_scipy():
    random = np.random.default_rng(4)
    knots = np.pad(np.cumsum(random.uniform(0.01, 0.1, 9)), 3, mode="edge")
    control, times = random.normal(size=(11, 3)), np.linspace(knots[0], knots[-1], 50)
    expected = [BSpline(knots, control, 3)(times, order) for order in range(3)]
    np.testing.assert_allclose(evaluate(knots, control, times), expected, atol=1e-8)
