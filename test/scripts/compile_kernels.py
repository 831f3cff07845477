"""Fill the caches of kernels and robots, which the tests' workers and nodes would each fill at once."""

import numpy as np

from stride_ros import Mesh, Obstacle, Planner, Robot
from stride_ros.execution.executor import warm_up
from stride_ros.perception.obstacle_map import ObstacleMap

planner = Planner(prior="panda_spheres")
Robot.load("fr3")
Obstacle("triangle", Mesh(np.eye(3) / 10, [(0, 1, 2)]))
ObstacleMap(planner.robot)
warm_up(planner)
