"""The time from a depth image, or from an OctoMap's message, to a scene that can be planned in."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from time import process_time

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.clouds import POSE, world
from stride_ros.collision.workcell import build_workcell
from stride_ros.perception.depth_image import DepthImage
from stride_ros.perception.obstacle_map import ObstacleMap
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.scene.surfaces import surface_points
from stride_ros.sim.camera import DepthCamera

_CAMERA, _TRIALS = DepthCamera(640, 480), 16
_LEAVES, _RESOLUTION = 200_000, 0.005


def run(robot: Robot) -> dict[str, dict[str, float]]:
    """Each case's median and greatest processor time [ms], in the scene of `stride bench clouds`."""
    random, joints = np.random.default_rng(0), robot.named_states["ready"]
    obstacles, nothing = ObstacleMap(robot), Scene()

    def timed(make: Callable[[], Scene]) -> float:
        began = process_time()
        build_workcell(robot, make(), joints)
        return 1e3 * (process_time() - began)

    def fused(millimetres: Floats) -> Scene:
        obstacles.update(DepthImage(millimetres, _CAMERA.intrinsics), POSE, joints)
        return obstacles.scene(nothing, joints)

    def view(number: int, first: bool = False) -> float:
        depth = _CAMERA.image(world(number), POSE, random, robot, joints).depth
        if first:
            obstacles.clear()
        return timed(partial(fused, np.rint(1000 * np.nan_to_num(depth)).astype(np.uint16)))

    def octomap() -> float:
        points = surface_points(
            [item.shapes[0] for item in world(0).obstacles if item.name != "floor"], 3 * _LEAVES, random
        )
        tree = {"id": "OcTree", "resolution": _RESOLUTION, "data": full_octree(points, _RESOLUTION, _LEAVES)}
        return timed(partial(Scene.from_message, {"world": {"octomap": {"octomap": tree}}}))

    times = {
        "a first 640 × 480 image": [view(0, first=True) for _ in range(_TRIALS)],
        "a later one, with only its noise changed": [view(0) for _ in range(_TRIALS)],
        "a later one, with a box moved": [view(number % 8) for number in range(1, _TRIALS + 1)],
        f"an OctoMap of {_LEAVES:,} occupied leaves": [octomap() for _ in range(_TRIALS // 2 + 1)][1:],
    }
    return {case: {"median": float(np.median(found)), "worst": max(found)} for case, found in times.items()}


def full_octree(points: Floats, resolution: float, most: int) -> bytes:
    """The cells of (N, 3) points, at `most` so many, as a move_group sends them."""
    keys = np.floor(points / resolution).astype(np.int64) + 2**15
    codes = np.unique(
        sum((keys[:, axis] >> bit & 1) << 3 * bit + axis for bit in range(16) for axis in range(3))
    )
    codes, places, masks = codes[:most], [], []
    mask = np.zeros(len(codes), np.uint8)
    for height in range(17):  # Depth first, a node comes before those under it.
        places.append(codes << 3 * height + 5 | 16 - height)
        masks.append(mask)
        parents, firsts = np.unique(codes >> 3, return_index=True)
        codes, mask = parents, np.bitwise_or.reduceat(1 << (codes & 7), firsts).astype(np.uint8)
    nodes = np.ones(sum(map(len, masks)), [("log_odds", "<f4"), ("children", "u1")])
    nodes["children"] = np.concatenate(masks)[np.argsort(np.concatenate(places))]
    return nodes.tobytes()


def table(rows: Mapping[str, Mapping[str, float]]) -> str:
    lines = [f"{case:<42}{row['median']:7.1f} ms{row['worst']:7.1f} ms" for case, row in rows.items()]
    return "\n".join([f"{'median':>52}{'worst':>10}", *lines])
