"""Time a scene's changes from a client to another node's packed copy. docs/figures.md says how to run it.

The arguments are `changes`, `wholes` or both.
"""

import gc
import sys
import time
from itertools import count

import moveit_messages as mm
import numpy as np
from moveit_msgs.msg import CollisionObject
from rclpy.serialization import serialize_message
from ros_harness import connected

from stride_ros import Robot
from stride_ros.collision.workcell import build_workcell
from stride_ros.nodes.scene.subscriber import SceneSubscriber

_BETWEEN_CHANGES = 0.01  # [s] On a topic, faster changes are committed in batches.


class PackedCopy:
    """What executor_node does with each scene."""

    def __init__(self, client):
        self._client, self._robot, self._packed = client, Robot.load("panda"), 0.0
        self._scenes = SceneSubscriber(client.node, lambda: None, prepare=self._pack)
        client.until(lambda: self._scenes.latest)

    def _pack(self, scene):
        build_workcell(self._robot, scene, self._robot.named_states["ready"])
        self.scene, self._packed = scene, time.perf_counter()

    def delay(self, send, item):
        """From `send` until the copy has the item at its pose [ms]."""
        began, place = time.perf_counter(), item.pose.position.z
        send()
        self._client.until(
            lambda: self._packed > began and self.scene.locate(item.id)[1].position[2] == place
        )
        return 1e3 * (self._packed - began)


def box(number, height=0.0):
    return mm.box(f"box {number}", (0.02,) * 3, (2 + number % 100 / 20, number // 100 / 20, height))


def time_changes(client, copy):
    publisher, turns = client.publisher(CollisionObject, "collision_object"), count(1)
    for size in 1, 1000, 10_000:
        mm.apply(client, mm.scene_of(*map(box, range(size)), is_diff=False))
        client.until(lambda size=size: len(copy.scene.obstacles) == size)
        for way in "collision_object", "apply_planning_scene":
            delays = []
            for _ in range(100):
                time.sleep(_BETWEEN_CHANGES * (way == "collision_object"))
                turn = next(turns)
                item = box(37 * turn % size, turn / 1000)
                scene = mm.scene_of(item)
                send = (
                    (lambda x=item: publisher.publish(x))
                    if way == "collision_object"
                    else lambda x=scene: mm.apply(client, x)
                )
                delays.append(copy.delay(send, item))
            median, p95 = np.percentile(delays, [50, 95])
            print(f"one of {size:6,} boxes, {way:20} median {median:5.1f} ms, p95 {p95:5.1f}", flush=True)


def time_wholes(client, copy):
    ring = mm.floor_mesh(14).meshes[0]
    for point in ring.vertices:
        point.x, point.y, point.z = point.x / 10, point.y / 10, point.x * point.y / 20
    copies = [CollisionObject(id=f"{n}", pose=mm.pose(1 + n / 10, 0, 1), meshes=[ring]) for n in range(300)]
    for name, objects in (
        ("1,000 boxes", [box(n, 0.5) for n in range(1000)]),
        ("300 copies of 338 triangles", copies),
        ("500,000 triangles", [mm.floor_mesh(501)]),
        ("100,001 boxes, refused", [box(0)] * 100_001),
    ):
        mm.apply(client, mm.scene_of(is_diff=False))
        client.until(lambda: not copy.scene.obstacles)
        scene = mm.scene_of(*objects, is_diff=False)
        gc.freeze()
        began = time.perf_counter()
        serialize_message(scene)
        writing, began = time.perf_counter() - began, time.perf_counter()
        taken = mm.apply(client, scene)
        line = f"{name:28} answered in {1e3 * (time.perf_counter() - began):5.0f} ms"
        if taken:
            client.until(lambda last=objects[-1]: last.id in copy.scene.frames)
            line += f", in the copy after {1e3 * (time.perf_counter() - began):5.0f}"
        print(f"{line}; rclpy takes {1e3 * writing:.0f} to write it", flush=True)


def main():
    with connected(prior="none", mounting_plane=False) as client:
        copy = PackedCopy(client)
        sys.setswitchinterval(0.0005)  # As in a node.
        gc.freeze()
        for name in sys.argv[1:]:
            {"changes": time_changes, "wholes": time_wholes}[name](client, copy)


if __name__ == "__main__":
    main()
