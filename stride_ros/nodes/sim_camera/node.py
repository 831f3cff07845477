"""`sim_camera_node`: a depth camera that sees the arm, planner_node's scene, and things that it lacks."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from tf2_msgs.msg import TFMessage

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import PlanningError
from stride_ros.formats.scene.scene_writer import write_frame
from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import steady_timer
from stride_ros.nodes.clouds import write_image, write_points
from stride_ros.nodes.diagnostics import OK, WARN, Health, publish_diagnostics
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.parameters import declare, on_changes
from stride_ros.nodes.qos import LATCHED
from stride_ros.nodes.robot_source import load_robot
from stride_ros.nodes.scene.subscriber import SceneSubscriber
from stride_ros.nodes.sim_camera.settings import SimCameraSettings
from stride_ros.perception.mounts import Mount
from stride_ros.scene.live.fingers import round_other_joints
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Obstacle, Scene
from stride_ros.scene.shapes import Box
from stride_ros.sim.camera import DepthCamera

_NOTHING = Scene()


class SimCameraService:
    """Each cloud shows the arm's latest joint state, and has its stamp."""

    busy = False

    def __init__(self, node: Node) -> None:
        self._settings = settings = declare(node, SimCameraSettings)
        self._robot = robot = load_robot(node, settings)
        self._camera, self._random = DepthCamera(settings.width, settings.height), np.random.default_rng(0)
        self._mount = mount = Mount.parse(settings.mount, robot)
        self._undeclared, self._problem, self._stamp = self._load(settings.undeclared), "", 0.0
        self._warm_up()
        on_changes(node, self._change)
        self._states = JointStates(node, robot, settings.joint_state_topics, max_age=1.0)
        self._scenes, self._declared = SceneSubscriber(node, cloud=False), _NOTHING
        self._clouds = node.create_publisher(PointCloud2, "camera/points", 2)
        self._images = node.create_publisher(Image, "camera/depth/image_rect_raw", 2)
        self._infos = node.create_publisher(CameraInfo, "camera/depth/camera_info", 2)
        link = robot.base_frame if mount.link in robot.base_aliases else mount.link
        transform = write_frame(link, settings.frame_name, mount.pose)
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(from_dict(TFMessage, [transform]))
        self._timer = steady_timer(node, 1 / settings.rate, self._tick)
        publish_diagnostics(node, "simulated camera", self._health)
        node.get_logger().info("Ready: a simulated depth camera.")

    def close(self) -> None:
        self._timer.cancel()

    def _warm_up(self) -> None:
        robot = self._robot
        scene = Scene(held=[HeldObject("warm-up parcel", robot.tool_link, Box((0.01, 0.01, 0.01)))])
        joints = dict.fromkeys(robot.joint_names, 0.0)
        self._camera.image(scene, self._mount.pose, np.random.default_rng(0), robot, joints)

    def _load(self, path: str) -> tuple[Obstacle, ...]:
        obstacles = tuple(Scene.load(path).obstacles) if path else ()
        build_workcell(self._robot, Scene(obstacles), dict.fromkeys(self._robot.joint_names, 0.0))
        return obstacles

    def _change(self, changes: dict[str, Any]) -> None:
        settings = replace(self._settings, **changes)
        if "undeclared" in changes:
            self._undeclared = self._load(settings.undeclared)
        self._settings = settings

    def _tick(self) -> None:
        robot, settings, readings = self._robot, self._settings, self._states.readings
        self._problem = "silent is set" if settings.silent else self._states.staleness(readings)
        if self._problem or (stamp := min(readings[n].stamp for n in robot.joint_names)) == self._stamp:
            return
        if snapshot := self._scenes.latest:
            self._declared = snapshot.declared
        joints = round_other_joints(robot, self._states.latest())
        world = _world(self._declared, self._undeclared)
        try:
            image = self._camera.image(world, self._mount.at(robot, joints), self._random, robot, joints)
        except PlanningError as error:
            self._problem = str(error)
            return
        if settings.blind:
            self._problem, image.depth[:] = "blind is set", np.nan
        self._stamp, header = stamp, (settings.frame_name, round(stamp * NANOSECONDS))
        self._clouds.publish(write_points(image.points(), *header))
        if self._images.get_subscription_count():
            depth, info = write_image(image, *header)
            self._infos.publish(info)
            self._images.publish(depth)

    def _health(self) -> Health:
        return Health(WARN if self._problem else OK, self._problem or "ready", {})


@lru_cache(maxsize=1)
def _world(declared: Scene, undeclared: tuple[Obstacle, ...]) -> Scene:
    """An object that is declared or held under the same name is no longer where the file has it."""
    names = {item.name for item in declared.obstacles}
    return replace(declared, obstacles=[*declared.obstacles, *(o for o in undeclared if o.name not in names)])
