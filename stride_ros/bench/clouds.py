"""The time from a camera's raw cloud to a scene that can be planned in."""

from __future__ import annotations

import math
from collections.abc import Sequence
from time import process_time

import numpy as np

from stride_ros.canonical.predictor import FramePredictor
from stride_ros.collision.workcell import build_workcell
from stride_ros.locations import DATA
from stride_ros.perception.cloud_message import decode_cloud, encode_cloud
from stride_ros.perception.obstacle_map import ObstacleMap
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Box, Plane
from stride_ros.sim.camera import DepthCamera, looking_at

STAGES = "decode", "filter", "index", "frame"
POSE = looking_at((1.0, -0.1, 1.3), (0.3, 0, 0))
_VIEWS = 9


def world(view: int) -> Scene:
    """The spheres on a table over a floor, so that every pixel sees something, and a box that moves on."""
    return Scene(
        [
            *Scene.load(DATA / "examples/panda_spheres/scene.yaml").obstacles,
            Obstacle("table", Box((1.8, 1.8, 0.05), Pose((0.1, 0, -0.03)))),
            Obstacle("floor", Plane(Pose((0, 0, -0.7)))),
            Obstacle("box", Box((0.1, 0.1, 0.2), Pose((0.5, 0.04 * view - 0.16, 0.1)))),
        ]
    )


def run(robot: Robot, frames: FramePredictor, sizes: Sequence[int]) -> list[dict[str, float]]:
    """For each number of points, the median processor time of each stage [ms]. Every view changes the map."""
    random = np.random.default_rng(0)
    joints, obstacles, rows = robot.named_states["ready"], ObstacleMap(robot), []
    for size in sizes:
        width = round(math.sqrt(size * 4 / 3))
        camera, times = DepthCamera(width, -(-size // width)), []
        obstacles.clear()
        for view in range(_VIEWS):
            message = encode_cloud(camera.render(world(view), POSE, random, robot, joints))
            marks = [process_time()]
            points = decode_cloud(**message)
            marks.append(process_time())
            obstacles.update(points, POSE, joints)
            marks.append(process_time())
            scene = obstacles.scene(Scene(), joints)
            build_workcell(robot, scene, joints)
            marks.append(process_time())
            frames.locate(obstacles.surfaces)
            times.append(1e3 * np.diff([*marks, process_time()]))
        totals = np.sum(times, axis=1).tolist()
        rows.append(
            {"points": size, "kept": len(obstacles.points)}
            | dict(zip(STAGES, np.median(times, axis=0).tolist(), strict=True))
            | {"total": float(np.median(totals)), "first_view": totals[0]}
        )
    return rows


def table(rows: Sequence[dict[str, float]]) -> str:
    lines = ["".join(f"{key.replace('_', ' '):>12}" for key in rows[0])]
    lines += [
        "".join(f"{v:12,}" if isinstance(v, int) else f"{v:9.1f} ms" for v in row.values()) for row in rows
    ]
    return "\n".join(lines)
