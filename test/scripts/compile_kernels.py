"""Fill the caches of kernels and robots, which the tests' workers and nodes would each fill at once."""

import numpy as np

from stride_ros import BulkQueries, ObstacleMap, Planner, Robot, Scene
from stride_ros.collision.workcell import build_workcell
from stride_ros.execution.executor import warm_up
from stride_ros.formats.scene.warm_up import warm_up_shapes
from stride_ros.planning.clock import Clock
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.routes.tether import Tether
from stride_ros.plotting.raster import Body, render

planner = Planner(prior="panda_spheres")
robot, ready = planner.robot, planner.robot.named_states["ready"]
Robot.load("fr3")
warm_up_shapes()
ObstacleMap(robot)
warm_up(planner)

start = np.array([ready[name] for name in robot.joint_names])
BulkQueries(robot, Scene()).link_poses(start[None])
render([Body(np.eye(3)[None], (1.0, 1.0, 1.0), 1.0, 0.0)], np.eye(4), 8, 8)

# A prior with recorded routes would warm this up, and none is bundled.
cell, path = build_workcell(robot, Scene(), ready), np.linspace(start, start + 0.1, CONTROL_POINTS)
Tether(cell, path).improve(path.copy(), Refiner(cell, path[0], path[-1], Clock()).weights(), 1, 1)
