"""The owner's scene, copied to other nodes with a version and a heartbeat.

`scene_link/scene` holds the whole scene as the JSON of a PlanningScene, in which each mesh is only a digest.
The meshes' arrays are on `scene_link/meshes`, which is sent only when a mesh is new. Neither topic costs the
executor's thread more than a copy of bytes, and neither needs moveit_msgs.
"""

from __future__ import annotations

import hashlib
import json
import time
from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import inf
from typing import Any

from rclpy.node import Node
from safetensors.numpy import load, save
from std_msgs.msg import String, UInt8MultiArray, UInt64

from stride_ros.formats.scene.scene_writer import to_json, write_scene
from stride_ros.formats.scene.shape_messages import shared_mesh
from stride_ros.nodes.clocks import steady_timer
from stride_ros.nodes.qos import LATCHED
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Mesh

HEARTBEAT = 0.1  # [s]

_SCENE, _MESHES, _VERSION = "scene_link/scene", "scene_link/meshes", "scene_link/version"
_NEW_OWNER = 10**8  # Versions this far apart have two owners, since each counts on from its own start [ns].
_ARRAYS = "vertices", "triangles"


class ScenePublisher:
    """The owner's end. Versions begin at the time of day in nanoseconds, so they rise across restarts too."""

    def __init__(self, node: Node, max_cloud_age: float = 0.0) -> None:
        self._max_cloud_age = max_cloud_age
        self._scenes = node.create_publisher(String, _SCENE, LATCHED)
        self._meshes = node.create_publisher(UInt8MultiArray, _MESHES, LATCHED)
        self._beats = node.create_publisher(UInt64, _VERSION, 1)
        self._version = time.time_ns()
        self._sent: dict[str, Mesh] = {}
        steady_timer(node, HEARTBEAT, lambda: self._beats.publish(UInt64(data=self._version)))

    def publish(self, scene: Scene, refusal: str = "") -> int:
        """Send a new version, and return its number. A `refusal` says why the scene must not be relied on."""
        digests = {id(mesh.vertices): digest for digest, mesh in self._sent.items()}
        used: dict[str, Mesh] = {}

        def write_mesh(mesh: Mesh) -> dict[str, str]:
            digest = digests.get(id(mesh.vertices)) or _digest(mesh)
            used[digest] = mesh
            return {"digest": digest}

        version = self._version + 1
        content = {"version": version, "refusal": refusal, "max_cloud_age": self._max_cloud_age}
        text = to_json(content | {"scene": write_scene(scene)}, write_mesh)
        if not used.keys() <= self._sent.keys():
            arrays = {
                f"{digest}.{key}": getattr(mesh, key) for digest, mesh in used.items() for key in _ARRAYS
            }
            self._meshes.publish(UInt8MultiArray(data=array("B", save(arrays))))
            self._sent = used
        self._scenes.publish(String(data=text))
        self._version = version
        return version


def _digest(mesh: Mesh) -> str:
    return hashlib.sha256(mesh.vertices.tobytes() + mesh.triangles.tobytes()).hexdigest()


class SceneCopy:
    """A copy of the owner's scene. Each version is read on a thread of its own.

    Args:
        on_change: Called on the executor's thread once `current` has changed.
        prepare: Called on the reading thread before a scene becomes current, to pay its first costs there.

    Attributes:
        current: The version and the scene; None while there is none to rely on, and `problem` says why.
        max_cloud_age: How old the owner allows the cameras' cloud to be [s]; 0 if it expects none.
    """

    def __init__(
        self, node: Node, on_change: Callable[[], object], prepare: Callable[[Scene], object] | None = None
    ) -> None:
        self.current: tuple[int, Scene] | None = None
        self.problem = "planner_node has not sent its scene"
        self.max_cloud_age = 0.0
        self._prepare, self._confirmed = prepare, -inf
        self._text = self._read_text = ""
        self._arrays: Any = None
        self._meshes: dict[str, Mesh] = {}
        self._version, self._bodies, self._lost = 0, set[str](), set[str]()
        self._reader = ThreadPoolExecutor(1, thread_name_prefix="scene_copy")
        self._changed = node.create_guard_condition(on_change)
        node.create_subscription(String, _SCENE, self._hear_scene, LATCHED)
        node.create_subscription(UInt8MultiArray, _MESHES, self._hear_meshes, LATCHED)
        node.create_subscription(UInt64, _VERSION, self._hear_version, 1)

    @property
    def age(self) -> float:
        """Seconds since the owner last confirmed the version held. It grows while a newer one is read."""
        return time.monotonic() - self._confirmed

    @property
    def loss(self) -> str:
        """What an owner has forgotten by restarting, and has not been given again; empty if nothing."""
        names = ", ".join(sorted(self._lost))
        return names and f"planner_node has restarted without {names}"

    def _note_bodies(self, version: int, scene: Scene) -> None:
        bodies = {item.name for item in scene.obstacles} | {f"the held {item.name}" for item in scene.held}
        forgotten = self._bodies if abs(version - self._version) > _NEW_OWNER else set()
        self._version, self._bodies, self._lost = version, bodies, (self._lost | forgotten) - bodies

    def _hear_scene(self, message: String) -> None:
        self._text = message.data
        self._reader.submit(self._read, time.monotonic())

    def _hear_meshes(self, message: UInt8MultiArray) -> None:
        self._arrays = message.data
        self._reader.submit(self._read, time.monotonic())

    def _hear_version(self, message: UInt64) -> None:
        if (current := self.current) and current[0] == message.data:
            self._confirmed = time.monotonic()

    def _read(self, heard: float) -> None:
        if (text := self._text) is self._read_text:
            return
        try:
            if (content := self._with_meshes(text)) is None:
                return
            scene = Scene.from_message(content["scene"])
            self._note_bodies(content["version"], scene)
            if self._prepare:
                self._prepare(scene)
            version, problem = content["version"], content["refusal"]
            self.max_cloud_age = content["max_cloud_age"]
        except Exception as error:  # An old copy must never pass for the current one.
            problem = f"planner_node's scene cannot be used: {error}"
        self._read_text = text
        if problem:
            self.problem, self.current = problem, None
        else:
            self._confirmed = max(self._confirmed, heard)
            self.current, self.problem = (version, scene), ""
        self._changed.trigger()

    def _with_meshes(self, text: str) -> Any:
        """The message with its meshes in place, or None while one of them is still on its way."""
        content = json.loads(text)
        attached = content["scene"]["robot_state"]["attached_collision_objects"]
        objects = content["scene"]["world"]["collision_objects"] + [item["object"] for item in attached]
        wanted = {mesh["digest"] for item in objects for mesh in item.get("meshes", ())}
        if new := wanted - self._meshes.keys():
            arrays = load(self._arrays.tobytes()) if self._arrays else {}
            if any(f"{digest}.vertices" not in arrays for digest in new):
                return None
            self._meshes |= {
                d: shared_mesh(*(arrays[f"{d}.{key}"].tobytes() for key in _ARRAYS)) for d in new
            }
        self._meshes = {digest: self._meshes[digest] for digest in wanted}
        for item in objects:
            item["meshes"] = [self._meshes[mesh["digest"]] for mesh in item.get("meshes", ())]
        return content
