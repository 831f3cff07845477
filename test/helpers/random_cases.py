"""The safety soak's kinds of problem. Each makes one scene, and as many problems in it as are wanted."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pinocchio as pin
from oracle import Problem
from oracle_arms import Arm
from oracle_sequences import sequence_faults
from random_obstacles import random_cloud, random_mesh_file
from random_problems import TWISTS, Site, pose_goal, random_shape

from stride_ros import (
    Box,
    GraspCandidate,
    GraspObject,
    JointGoal,
    Line,
    MoveTo,
    Obstacle,
    PassThrough,
    PickAndPlace,
    Pose,
    ReleaseObject,
    Request,
    Scene,
    SequenceRequest,
    State,
)

BLOCK = 0.05, 0.04, 0.06


@dataclass(frozen=True)
class Case:
    arm: Arm
    scene: Scene
    request: Request | SequenceRequest
    truth: dict
    objective: object = None

    def plan(self, planner, seed=0, **options):
        request = replace(self.request, timeout=600)
        if isinstance(request, SequenceRequest):
            return planner.plan_sequence(self.scene, request, seed, **options)
        return planner.plan(self.scene, request, seed, objective=self.objective, **options)

    def faults(self, result):
        if isinstance(self.request, SequenceRequest):
            return sequence_faults(self.arm, self.scene, self.request, result, self.truth)
        problem = Problem(self.arm, self.scene, self.request, self.truth)
        return problem.faults(result.trajectory, result.goal_index)


def in_clutter(arm, seed, twist="clutter", maker=None, change=None):
    """Problems to and fro through clutter, with some of `maker`'s obstacles, and each with a `change`."""
    site = Site(arm, seed, twist)
    ends, lines, options = site.ends()
    site.clutter(ends, lines, most=4 if maker else 9)
    with TemporaryDirectory() as folder:
        wanted = len(site.obstacles) + 2
        for number in range(12 if maker else 0):
            truth, obstacle = maker(site.random, site.on_the_way(ends, number), Path(folder))
            if site.gap(truth, ends, 0.02) > 0.01:
                site.add(obstacle(f"shown{number}"), truth)
            if len(site.obstacles) == wanted:
                break
        scene = Scene(site.obstacles)
        while True:
            case = Case(arm, scene, site.request(ends, **options), site.truth)
            yield change(site, case, ends) if change else case
            site.anchors.reverse()
            ends, _, options = site.ends()
            if twist == "tight ends" or (maker is random_mesh_file and site.random.random() < 0.3):
                ends = [site.tightened(q) for q in ends]


def moving_start(site, case, ends):
    """At up to the speed limits, unless the arm would then stop in something."""
    arm, request = site.arm, case.request
    speed, rate = arm.velocity * request.velocity_scale, arm.acceleration * request.acceleration_scale
    velocity, acceleration = site.random.uniform(-1, 1, (2, len(speed))) * site.random.uniform(0.1, 1, (2, 1))
    for share in 0.6 ** np.arange(6):
        v = share * velocity * speed
        if all(site.valid(ends[0] + part * v * (abs(v) / rate + 0.02)) for part in (0.3, 0.6)):
            break
    return replace(case, request=replace(request, start=State(ends[0], v, share * acceleration * rate / 2)))


def moving_obstacles(site, case, ends):
    """Up to three that cross the way at up to 1.5 m/s, and half the time a moving start."""
    random, obstacles = site.random, list(case.scene.obstacles)
    wanted = len(obstacles) + random.integers(1, 4)
    for number in range(12):
        velocity, age = random.normal(size=3) * random.uniform(0.02, 0.5), random.choice([0, 0.1])
        place = site.on_the_way(ends, number, 0.05) - velocity * random.uniform(0.2, 1.5)
        shape = random_shape(random, place, 0.2)
        item = Obstacle(f"mover{number}", shape, "", velocity, random.choice([0, 0.03]), age)
        if site.gap([shape], ends[:1], 0.3) > 0.03 + (age + 0.1) * np.linalg.norm(velocity):
            obstacles.append(item)
        if len(obstacles) == wanted:
            break
    case = replace(case, scene=Scene(obstacles))
    return moving_start(site, case, ends) if random.random() < 0.5 else case


def objective(site, case, ends):
    """A point to pass through, which may well be inside something."""
    return replace(case, objective=PassThrough(site.on_the_way(ends)))


def blended(site, case, ends):
    """A free move to a waypoint, up to two lines from there, and a free move to the goal, mostly blended."""
    arm, random = site.arm, site.random
    radii = (random.choice([0, 0.0005, 0.01, 0.05], p=[0.1, 0.2, 0.4, 0.3]) for _ in count())
    tries = (site.candidate(random.integers(2)) for _ in range(500))
    q = next((q for q in tries if site.valid(q, 0.008)), ends[1])
    steps = [MoveTo(JointGoal(q), blend_radius=next(radii))]
    for shift in random.normal(0, 0.05, (2 * (len(arm.tools) == 1), 3)):
        pose = arm.link_pose(arm.tool, q)
        line = site.walk(q, [pin.SE3(pose.rotation, pose.translation + s * shift) for s in (0.3, 0.7, 1)])
        if len(line) == 4:
            steps.append(MoveTo(Line(shift), blend_radius=next(radii)))
            q = line[-1]
    return replace(
        case, request=SequenceRequest(ends[0], [*steps, MoveTo(JointGoal(ends[1]))], held=site.held)
    )


def picks(arm, seed):
    """A Franka moves one of two blocks to one of two empty stands, through clutter, and then moves on."""
    site = Site(arm, seed, loaded=False)
    random, stations, tools = site.random, [], []
    for number, turn in enumerate(random.permutation([-1.5, -0.5, 0.5, 1.5]) + random.uniform(-0.2, 0.2, 4)):
        shoulder, elbow, wrist = random.uniform((-0.2, -2.3, -0.7), (0.5, -1.6, 2.2))
        stations.append(np.array([turn, shoulder, 0, elbow, 0, shoulder - elbow, wrist]))
        tools.append(pose_goal(arm.link_pose(arm.tool, stations[-1])))
        sunk = random.choice([-0.001, 0, 0.001])
        site.add(Obstacle(f"stand{number}", Box((0.15, 0.15, 0.1), _below(tools[-1], 0.095 - sunk))))
        if number < 2:
            site.add(Obstacle(f"block{number}", Box(BLOCK, _below(tools[-1], 0.015))))
    raised = [q + np.array([0, -0.15, 0, 0.1, 0, -0.25, 0]) for q in stations]
    for number in range(6):
        shape = random_shape(random, site.on_the_way(random.permutation(raised)), 0.3)
        if site.gap([shape], stations + raised, 0.06) > 0.05:
            site.add(Obstacle(f"thing{number}", shape))
    site.anchors, scene = raised, Scene(site.obstacles)
    while True:
        (start, goal), block, stand = site.ends()[0], random.integers(2), random.integers(2, 4)
        name, mass, height = f"block{block}", random.uniform(0, 2.5), random.uniform(0.03, 0.1)
        up, down = Line((0, 0, height)), Line((0, 0, -height))
        if (style := random.integers(3)) == 0:
            grasps = [GraspCandidate(_below(tools[block], 0), BLOCK[1])]
            places = [_below(tool, 0.015) for tool in tools[2:]]
            steps = [PickAndPlace(name, grasps, places, mass=mass, lift=up, lower=down)]
        else:
            lines = {"retreat": up, "approach": down} if style == 1 else {}
            steps = [MoveTo(tools[block], approach=down), GraspObject(name, BLOCK[1], mass=mass)]
            steps += [MoveTo(tools[stand], **lines), ReleaseObject()]
        yield Case(arm, scene, SequenceRequest(start, [*steps, MoveTo(JointGoal(goal))]), site.truth)


def _below(goal, depth):
    return Pose(np.subtract(goal.position, (0, 0, depth)), goal.quat_xyzw)


KINDS = {
    **{twist: partial(in_clutter, twist=twist) for twist in TWISTS},
    "moving start": partial(in_clutter, change=moving_start),
    "moving obstacles": partial(in_clutter, change=moving_obstacles),
    "clouds": partial(in_clutter, maker=random_cloud),
    "mesh files": partial(in_clutter, maker=random_mesh_file),
    "objective": partial(in_clutter, change=objective),
    "blends": partial(in_clutter, change=blended),
    "picks": picks,
}
