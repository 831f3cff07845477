"""Seeded random problems whose ends the oracle finds valid."""

import numpy as np
import pinocchio as pin
import trimesh
from oracle import Problem

from stride_ros import (
    Attitude,
    Box,
    Cone,
    Cylinder,
    HeldObject,
    JointGoal,
    Line,
    Mesh,
    Obstacle,
    Plane,
    Pose,
    PoseGoal,
    Request,
    Scene,
    Sphere,
    Upright,
)
from stride_ros.scene.shapes import moved

TWISTS = "clutter", "tight ends", "long load", "slow", "lines", "upright", "attitude"
SHARES = np.linspace(0, 1, 9)[1:]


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


def reaching(arm, q, pose, rows=slice(None)):
    """Joint positions near `q` at which the tool has this pose, or these rows of it; else far from `q`."""
    data, tool = arm.model.createData(), arm.model.getFrameId(arm.tool, pin.BODY)
    for _ in range(5):
        full = np.append(q, np.zeros(arm.model.nv - arm.dof))
        slopes = pin.computeFrameJacobian(arm.model, data, full, tool)[rows, : arm.dof]
        error = pin.log6(arm.link_pose(arm.tool, q).actInv(pose)).vector[rows]
        q = q + np.linalg.lstsq(slopes, error)[0]
    return q if abs(error).max() < 1e-6 else q + 10


def closer(item, gap, wanted, place):
    """The obstacle, moved towards a place until `gap(item)` is about what is wanted."""
    for _ in range(8):
        shape = item.shapes[0]
        if (excess := gap(item) - wanted) < 0.1 * wanted:
            break
        toward = place - shape.pose.position
        item = Obstacle(item.name, moved(shape, Pose(toward * excess / np.linalg.norm(toward))))
    return item


def random_problem(arm, seed, twist="clutter"):
    """Clutter about the straight line, with a load, slower limits and a pose goal some of the time.

    The other `TWISTS` each add a difficulty to that.
    """
    random = np.random.default_rng(seed)
    held = []
    if random.random() < 0.3:
        load = (
            Cylinder(0.025, 0.15, Pose((0, 0, 0.13)))
            if seed % 2
            else Box((0.2, 0.05, 0.04), Pose((0, 0, 0.06)))
        )
        held = [HeldObject("load", arm.tool, load, weight=random.uniform(0, 2))]
    if twist == "long load":
        rod = Box((random.uniform(0.3, 0.8), 0.01, 0.01), Pose((0, 0, 0.05)))
        hoop = ring(0.15, 0.01, Pose((0, 0, 0.18), (1, 0, 0, 1)))
        held = [HeldObject("load", arm.tool, rod if seed % 4 else hoop, weight=random.uniform(0, 3))]
    lower, upper = np.maximum(arm.lower, -np.pi) + 0.01, np.minimum(arm.upper, np.pi) - 0.01

    def problem(obstacles, start, goal, **options):
        return Problem(arm, Scene(obstacles), Request(start, goal, held=held, **options))

    def gap(item, places, ceiling):
        probe = problem([item], lower, JointGoal(lower))
        probe.pairs = [pair for pair in probe.pairs if pair[0].name == item.name]
        return min(probe.gap(q, ceiling) for q in places)

    def valid(q):
        return (lower <= q).all() and (q <= upper).all() and bare.gap(q, 0.003) > 0.002

    def walk(q, poses, drift=0, rows=slice(None)):
        """As far through the poses as the arm can go, so that what is asked of it can be done."""
        found = [q]
        for pose in poses:
            q = reaching(arm, q + drift, pose, rows)
            if abs(q - drift - found[-1]).max() > 0.5 or not valid(q):
                break
            found.append(q)
        return found

    floor = [Obstacle("floor", Plane(Pose((0, 0, -0.1))))] * (random.random() < 0.5)
    bare = problem(floor, lower, JointGoal(lower))
    ends, lines, obstacles, options = [], [], [*floor], {}
    if twist == "lines":
        lift, reach = random.uniform(0.02, 0.12, 2)
        options = {"retreat": Line((0, 0, lift)), "approach": Line((0, 0, reach), "tool")}
    while len(ends) < 2:
        if not valid(q := random.uniform(lower, upper)):
            continue
        if twist == "lines":
            pose = arm.link_pose(arm.tool, q)
            shift = -reach * pose.rotation[:, 2] if ends else np.array([0, 0, lift])
            line = walk(q, [pin.SE3(pose.rotation, pose.translation + share * shift) for share in SHARES])
            if len(line) <= len(SHARES):
                continue
            lines += line[1:]
        ends.append(q)
    if twist in ("upright", "attitude"):
        pose, tolerance = arm.link_pose(arm.tool, ends[0]), 10 ** random.uniform(-1.7, -0.3)
        drift, upright = ends[1] - ends[0], twist == "upright"
        turns = [pin.SE3(pin.exp3(np.array([0, 0, upright * s * drift[0]])), np.zeros(3)) for s in SHARES]
        ends[1] = walk(ends[0], [turn * pose for turn in turns], drift / len(SHARES), slice(3, 6))[-1]
        quaternion = pin.Quaternion(pose.rotation).coeffs()
        options = {"keep": Upright(tolerance) if upright else Attitude(quaternion, tolerance)}
    for number in range(random.integers(3, 10)):
        near = arm.link_pose(arm.tool, ends[0] + random.random() * (ends[1] - ends[0])).translation
        item = Obstacle(f"thing{number}", random_shape(random, near + random.normal(0, 0.12, 3), 0.3))
        if tight := twist == "tight ends" and number < 3:
            place = arm.link_pose(arm.tool, ends[number % 2]).translation
            item = closer(item, lambda item: gap(item, ends, 1), random.uniform(0.0005, 0.006), place)
        if gap(item, ends, 0.003) > (0.0004 if tight else 0.002) and (
            not lines or gap(item, lines, 0.01) > 0.008
        ):
            obstacles.append(item)
    goal = pose_goal(arm.link_pose(arm.tool, ends[1])) if random.random() < 0.3 else JointGoal(ends[1])
    scales = random.uniform(0.4, 1, 2) if random.random() < 0.2 else (1, 1)
    if twist == "slow":
        scales = 10 ** random.uniform((-1.3, -2), 0)
    return problem(
        obstacles, ends[0], goal, velocity_scale=scales[0], acceleration_scale=scales[1], **options
    )
