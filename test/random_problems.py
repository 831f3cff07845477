"""Seeded random problems whose ends the oracle finds valid."""

import numpy as np
import pinocchio as pin
import trimesh
from oracle import Problem

from stride_ros import (
    Box,
    Cone,
    Cylinder,
    HeldObject,
    JointGoal,
    Mesh,
    Obstacle,
    Plane,
    Pose,
    PoseGoal,
    Request,
    Scene,
    Sphere,
)


def ring(radius, thickness, pose):
    torus = trimesh.creation.torus(radius, thickness, major_sections=16, minor_sections=6)
    return Mesh(torus.vertices, torus.faces, pose)


def pose_goal(pose, **options):
    """The goal at a pinocchio placement."""
    return PoseGoal(pose.translation, pin.Quaternion(pose.rotation).coeffs(), **options)


def random_shape(random, position, size):
    pose, (a, b, c) = Pose(position, random.normal(size=4)), size * random.uniform(0.3, 1, 3)
    makers = (
        lambda: Box((a, b, c), pose),
        lambda: Box((1.5 * a, 1.5 * b, 0.0005), pose),
        lambda: Sphere(a / 2, pose),
        lambda: Cylinder(a / 3, b, pose),
        lambda: Cylinder(0.0005, 3 * b, pose),
        lambda: Cone(a / 2, b, pose),
        lambda: ring(a / 2, a / 10, pose),
    )
    return makers[random.integers(len(makers))]()


def random_problem(arm, seed):
    """Clutter about the straight line, with a load, slower limits and a pose goal some of the time."""
    random = np.random.default_rng(seed)
    held = []
    if random.random() < 0.3:
        load = (
            Cylinder(0.025, 0.15, Pose((0, 0, 0.13)))
            if seed % 2
            else Box((0.2, 0.05, 0.04), Pose((0, 0, 0.06)))
        )
        held = [HeldObject("load", arm.tool, load, weight=random.uniform(0, 2))]
    lower, upper = np.maximum(arm.lower, -np.pi) + 0.01, np.minimum(arm.upper, np.pi) - 0.01

    def problem(obstacles, start, goal, **options):
        return Problem(arm, Scene(obstacles), Request(start, goal, held=held, **options))

    def valid(obstacles, *ends):
        return min(map(problem(obstacles, lower, JointGoal(lower)).gap, ends)) > 0.002

    obstacles = [Obstacle("floor", Plane(Pose((0, 0, -0.1))))] * (random.random() < 0.5)
    ends = []
    while len(ends) < 2:
        if valid(obstacles, q := random.uniform(lower, upper)):
            ends.append(q)
    for number in range(random.integers(3, 10)):
        near = arm.link_pose(arm.tool, ends[0] + random.random() * (ends[1] - ends[0])).translation
        shape = random_shape(random, near + random.normal(0, 0.12, 3), 0.3)
        if valid([item := Obstacle(f"thing{number}", shape)], *ends):
            obstacles.append(item)
    goal = pose_goal(arm.link_pose(arm.tool, ends[1])) if random.random() < 0.3 else JointGoal(ends[1])
    scales = random.uniform(0.4, 1, 2) if random.random() < 0.2 else (1, 1)
    return problem(obstacles, ends[0], goal, velocity_scale=scales[0], acceleration_scale=scales[1])
