"""Seeded random problems whose ends the oracle finds valid."""

from copy import copy
from itertools import count

import numpy as np
import pinocchio as pin
import trimesh
from oracle import Problem

from stride_ros import (
    Attitude,
    Box,
    CombinedGoal,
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
        slopes = pin.computeFrameJacobian(arm.model, data, arm.full(q), tool)[rows, arm.planned]
        pin.forwardKinematics(arm.model, data, arm.full(q))
        error = pin.log6(pin.updateFramePlacement(arm.model, data, tool).actInv(pose)).vector[rows]
        q = q + np.linalg.lstsq(slopes, error)[0]
    return q if abs(error).max() < 1e-6 else q + 10


def random_loads(arm, random, seed, twist):
    """Sometimes a can or a brick, or for a "long load" a rod or a hoop; one in each hand."""
    load = None
    if random.random() < 0.3:
        can, brick = Cylinder(0.025, 0.15, Pose((0, 0, 0.13))), Box((0.2, 0.05, 0.04), Pose((0, 0, 0.06)))
        load, weight = can if seed % 2 else brick, random.uniform(0, 2)
    if twist == "long load":
        rod = Box((random.uniform(0.3, 0.8), 0.01, 0.01), Pose((0, 0, 0.05)))
        hoop = ring(0.15, 0.01, Pose((0, 0, 0.19), (1, 0, 0, 1)))
        load, weight = rod if seed % 4 else hoop, random.uniform(0, 3)
    return [
        HeldObject(f"load{n or ''}", tool, load, weight=weight) for n, tool in enumerate(arm.tools) if load
    ]


class Site:
    """An arm with its loads, and the obstacles that have been put around it so far.

    `truth` is the oracle's, as in `Problem`.
    """

    def __init__(self, arm, seed, twist="clutter", loaded=True):
        self.arm, self.twist, self.random = arm, twist, np.random.default_rng(seed)
        self.held = random_loads(arm, self.random, seed, twist) if loaded else []
        self.lower, self.upper = np.maximum(arm.lower, -np.pi) + 0.01, np.minimum(arm.upper, np.pi) - 0.01
        self.obstacles, self.truth, self.anchors = [], {}, None
        self.probe = Problem(arm, Scene(), Request(self.lower, JointGoal(self.lower), held=self.held))
        if self.random.random() < 0.5:
            self.add(Obstacle("floor", Plane(Pose((0, 0, -0.1)))))

    def add(self, item, truth=None):
        self.obstacles.append(item)
        self.truth |= {item.name: truth} if truth else {}
        pairs = self.probe.pairs_with(item.name, truth or item.shapes)
        self.probe.pairs = self.probe.pairs + [pair for pair in pairs if pair[1].joint]  # The base stays.

    def gap(self, shapes, places, ceiling):
        """From shapes that are not there yet, to the arm at any of the places."""
        probe = copy(self.probe)
        probe.pairs = probe.pairs_with("", shapes)
        return min(probe.gap(q, ceiling) for q in places)

    def valid(self, q, gap=0.002):
        return (self.lower <= q).all() and (q <= self.upper).all() and self.probe.gap(q, gap + 0.001) > gap

    def candidate(self, end):
        """Anywhere at first. Once there is clutter, about one of the ends that it was put between."""
        if self.anchors is None or self.random.random() < 0.05:
            return self.random.uniform(self.lower, self.upper)
        spread = self.random.uniform(0.03, 0.15) * (self.upper - self.lower)
        return self.random.normal(self.anchors[end], spread).clip(self.lower, self.upper)

    def walk(self, q, poses, drift=0, rows=slice(None)):
        """As far through the poses as the arm can go, so that what is asked of it can be done."""
        found = [q]
        for pose in poses:
            q = reaching(self.arm, q + drift, pose, rows)
            if abs(q - drift - found[-1]).max() > 0.5 or not self.valid(q, 0.008 if self.anchors else 0.002):
                break
            found.append(q)
        return found

    def ends(self):
        """A start and a goal, the positions along their straight moves, and the twist's options."""
        arm, random, ends, lines, options = self.arm, self.random, [], [], {}
        if self.twist == "lines":
            lift, reach = random.uniform(0.02, 0.12, 2)
            options = {"retreat": Line((0, 0, lift)), "approach": Line((0, 0, reach), "tool")}
        tries = count()
        while len(ends) < 2:
            if self.anchors and next(tries) > 500:  # The clutter has left no other room.
                return list(self.anchors), [], {}
            if not self.valid(q := self.candidate(len(ends))):
                continue
            if self.twist == "lines":
                pose = arm.link_pose(arm.tool, q)
                shift = -reach * pose.rotation[:, 2] if ends else np.array([0, 0, lift])
                line = self.walk(q, [pin.SE3(pose.rotation, pose.translation + s * shift) for s in SHARES])
                if len(line) <= len(SHARES):
                    continue
                lines += line[1:]
            ends.append(q)
        if self.twist in ("upright", "attitude"):
            pose, tolerance = arm.link_pose(arm.tool, ends[0]), 10 ** random.uniform(-1.7, -0.3)
            drift, upright = ends[1] - ends[0], self.twist == "upright"
            turns = [pin.SE3(pin.exp3(np.array([0, 0, upright * s * drift[0]])), np.zeros(3)) for s in SHARES]
            ends[1] = self.walk(ends[0], [turn * pose for turn in turns], drift / len(SHARES), slice(3, 6))[
                -1
            ]
            quaternion = pin.Quaternion(pose.rotation).coeffs()
            options = {"keep": Upright(tolerance) if upright else Attitude(quaternion, tolerance)}
        return ends, lines, options

    def on_the_way(self, ends, number=0, spread=0.12):
        """A point near where the straight line in joint space takes a tool."""
        q, tools = ends[0] + self.random.random() * (ends[1] - ends[0]), self.arm.tools
        return self.arm.link_pose(tools[number % len(tools)], q).translation + self.random.normal(
            0, spread, 3
        )

    def clutter(self, ends, lines=(), most=9):
        """Put shapes about the way between two ends."""
        for number in range(self.random.integers(3, most + 1)):
            shape = random_shape(self.random, self.on_the_way(ends, number), 0.3)
            if tight := self.twist == "tight ends" and number < 3:
                place = self.arm.link_pose(self.arm.tool, ends[number % 2]).translation
                shape = self._closer(shape, ends, self.random.uniform(0.0005, 0.006), place)
            if self.gap([shape], ends, 0.003) > (0.0004 if tight else 0.002) and (
                not lines or self.gap([shape], lines, 0.01) > 0.008
            ):
                self.add(Obstacle(f"thing{number}", shape))
        self.anchors = list(ends)

    def _closer(self, shape, ends, wanted, place):
        """The shape, moved towards a place until its gap is about what is wanted."""
        for _ in range(8):
            if (excess := self.gap([shape], ends, 1) - wanted) < 0.1 * wanted:
                break
            toward = place - shape.pose.position
            shape = moved(shape, Pose(toward * excess / np.linalg.norm(toward)))
        return shape

    def tightened(self, q):
        """A place near `q` where the arm is 0.4 to 6 mm from something, if one is found soon; else `q`."""
        tries = (self.candidate(n % 2) for n in range(8))
        if (blocked := next((each for each in tries if not self.valid(each)), None)) is not None:
            wanted = self.random.uniform(0.0005, 0.005)
            for _ in range(12):
                if (gap := self.probe.gap(middle := (q + blocked) / 2, 0.007)) < 0.8 * wanted:
                    blocked = middle
                    continue
                q = middle
                if gap < 1.2 * wanted:
                    break
        return q

    def request(self, ends, **options):
        """With slower limits and a pose goal some of the time."""
        arm, random, goal = self.arm, self.random, JointGoal(ends[1])
        if random.random() < 0.3:
            goals = [pose_goal(arm.link_pose(tool, ends[1]), link=tool) for tool in arm.tools]
            goal = goals[0] if len(goals) == 1 else [CombinedGoal(goals), *goals][random.integers(3)]
        scales = random.uniform(0.4, 1, 2) if random.random() < 0.2 else (1, 1)
        if self.twist == "slow":
            scales = 10 ** random.uniform((-1.3, -2), 0)
        return Request(ends[0], goal, *scales, held=self.held, **options)


def random_problem(arm, seed, twist="clutter"):
    """Clutter about the straight line. The other `TWISTS` each add a difficulty to that."""
    site = Site(arm, seed, twist)
    ends, lines, options = site.ends()
    site.clutter(ends, lines)
    return Problem(arm, Scene(site.obstacles), site.request(ends, **options))
