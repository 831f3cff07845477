"""On the way over a wall, pass a point far off the route. The score is a plain function with no gradient."""

import numpy as np

from stride_ros import Box, JointGoal, Obstacle, Planner, Pose, Request, Scene
from stride_ros.planning.objectives.message import Marks
from stride_ros.plotting.figure import save_figure

scene = Scene(
    [
        Obstacle("table", Box((0.8, 1.2, 0.04), Pose((0.6, 0, -0.02)))),
        Obstacle("wall", Box((0.4, 0.02, 0.3), Pose((0.6, 0, 0.15)))),
    ]
)
request = Request((-0.9, 0.2, 0, -2, 0, 2.2, 0.8), JointGoal((0.9, 0.2, 0, -2, 0, 2.2, 0.8)))
gold = (0.45, -0.1, 0.8)


def score(motions):
    return -np.linalg.norm(motions.tool_positions - gold, axis=2).min(axis=1)


planner = Planner("panda")
result = planner.plan(scene, request, objective=score)
print(f"{-1000 * result.score:.1f} mm from the gold, in {result.trajectory.duration:.2f} s of motion")
save_figure("gold.png", planner.robot, scene, request, result, Marks(points=(gold,)))
