"""Success with search off among the 14 spheres, turned at random and given as a cloud, for two priors.

python benchmarks/turned_spheres.py [PRIOR]
"""

import sys
from collections.abc import Iterator

import numpy as np

from stride_ros import JointGoal, Planner, Request, Robot, Scene
from stride_ros.bench.scenes import panda_spheres, scene_of
from stride_ros.collision.spheres import clearances
from stride_ros.scene.surfaces import surface_points
from stride_ros.training.site import Site
from stride_ros.training.trial import Query, run_trial

POINTS, PER_SCENE = 100_000, 4
ROOM, APART = 0.05, 1.83  # m and rad, as in Motion Planning Diffusion


def queries(site: Site, random: np.random.Generator) -> Iterator[Query]:
    limits = site.robot.limits
    while True:
        cell = site.turned(random.uniform(-np.pi, np.pi)).cell
        scene = Scene.from_points(surface_points(cell.shapes, POINTS, random))
        ends = random.uniform(limits.lower, limits.upper, (512, len(limits.lower)))
        ends = ends[clearances(cell.space, ends, 2 * ROOM) > ROOM]
        pairs = [(a, b) for a, b in zip(ends[::2], ends[1::2], strict=False) if np.linalg.norm(a - b) > APART]
        for start, goal in pairs[:PER_SCENE]:
            yield scene, Request(start, JointGoal(goal))


if __name__ == "__main__":
    robot, (spheres, extras) = Robot.load("panda"), panda_spheres()
    site = Site(robot, scene_of(spheres + extras))
    priors = {"workcell": sys.argv[1] if sys.argv[1:] else "panda_spheres", "general": "general"}
    planners = {name: Planner(robot, prior, fallback=False) for name, prior in priors.items()}
    print(run_trial(planners, queries(site, np.random.default_rng(2025)), np.inf, lambda _: None).text())
