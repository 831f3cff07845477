"""How grasping and releasing change a scene. The planner and the executor share this model."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.collision.arm import shape_hulls
from stride_ros.collision.workcell import RobotState
from stride_ros.errors import UnknownName
from stride_ros.planning.sequences.plan import GripperMove
from stride_ros.robot.robot import Robot
from stride_ros.scene.editing import frames_of, shapes_of, with_shapes
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Shape, moved

OPENING_MARGIN = 0.001
"""The fingers open to this much less than they can [m]: a driver refuses a width past the one it measured."""

_CUP_GAP = 0.001  # [m] A cup stops this short of its object, which it then draws in.


class GripperModel:
    """A hand's fingers or suction cup. Its methods take scenes with all joints, and loads in link frames.

    Args:
        tool: The hand's tool link; by default the robot's.

    Attributes:
        links: Those with geometry that are fixed to the tool, fingers included.
        widest: The gap between the fingers at their bounds [m], or 0 for a cup. They open to `opening`.
    """

    def __init__(self, robot: Robot, tool: str = "") -> None:
        self.robot, self.tool = robot, tool or robot.tool_link
        if self.tool not in robot.grippers:
            raise UnknownName("tool", tool, robot.grippers)
        self.gripper = robot.grippers[self.tool]
        self.links, self.widest = list(self.gripper.links), self.gripper.widest
        self.opening = max(self.widest - OPENING_MARGIN, 0.0)

    def fingers(self, gap: float) -> dict[str, float]:
        """The fingers' joint positions for a gap between them [m]."""
        return self.gripper.positions(gap)

    def gap(self, scene: Scene) -> float:
        """The gap between the fingers [m]."""
        return self.gripper.gap(scene.joints)

    def pose(self, scene: Scene) -> Pose:
        """The tool's pose in the base frame."""
        return RobotState.of(self.robot, scene.joints).frame(scene, self.tool)

    def grasp_frame(self, width: float) -> Pose:
        """`Gripper.grasp_frame`, for an object of this width [m]."""
        frame = self.gripper.grasp_frame(width)
        return Pose(frame[:3, 3], pin.Quaternion(frame[:3, :3]).coeffs())

    def tool_pose(self, grasp: Pose, width: float, shapes: Sequence[Shape] = ()) -> Pose:
        """The tool's pose with the grasp frame at `grasp`. A cup stays on the near side of the shapes."""
        if not self.widest:
            depths = corners([moved(shape, grasp.inverse()) for shape in shapes])[:, 2] if shapes else [0.0]
            grasp = grasp * Pose((0.0, 0.0, float(np.min(depths)) - _CUP_GAP))
        return grasp * self.grasp_frame(width).inverse()

    def load(self, scene: Scene) -> list[HeldObject]:
        """What the hand holds. A camera on another link is not among it."""
        return [item for item in scene.held if item.link == self.tool]

    def giver(self, scene: Scene, name: str) -> GripperModel | None:
        """The other hand that holds an object, if one does."""
        links = (item.link for item in scene.held if item.name == name and item.link != self.tool)
        return next((GripperModel(self.robot, link) for link in links if link in self.robot.grippers), None)

    def touching(self, scene: Scene, name: str) -> list[str]:
        """The links that may touch an object once it is grasped: those of a hand that gives it, too."""
        return self.links + (giver.links if (giver := self.giver(scene, name)) else [])

    def grasp(
        self, scene: Scene, name: str, width: float, force: float, mass: float, riders: Sequence[str] = ()
    ) -> GripperMove:
        """Close on an obstacle, or on another hand's load. It and its `riders` are attached to the tool."""
        names, giver = (name, *riders), self.giver(scene, name)
        free = giver.let_go(scene, names) if giver else scene
        mass = mass or sum(item.weight for item in scene.held if giver and item.name == name)
        into_tool, held, touching = self.pose(scene).inverse(), list(free.held), self.touching(scene, name)
        for each in names:
            shapes = [moved(shape, into_tool) for shape in shapes_of(free, each)]
            held.append(HeldObject(each, self.tool, shapes, touching, mass * (each == name)))
        after = with_shapes(free, dict.fromkeys(names, ()))
        anchored = dict(free.anchored_frames)
        for frame in set(frames_of(free.frames, names)) - after.frames.keys():
            anchored[frame] = self.tool, into_tool * free.frames[frame]
        joints = {**scene.joints, **self.fingers(width)}
        after = replace(after, held=held, joints=joints, anchored_frames=anchored)
        return GripperMove("grasp", scene, after, width, name, force, mass, tuple(riders), tool=self._named)

    def open(self, scene: Scene, width: float | None = None) -> GripperMove:
        """Open the fingers, by default fully. What they held becomes an obstacle where it is."""
        width = min(width or self.opening, self.opening)
        after = self.let_go(scene, [item.name for item in self.load(scene)])
        given = {item.name: item for item in self.given_away(after)}
        joints = {**scene.joints, **self.fingers(max(width, self.gap(scene)))}
        after = replace(after, held=[given.get(item.name, item) for item in after.held], joints=joints)
        return GripperMove("open", scene, after, width, tool=self._named)

    def given_away(self, scene: Scene) -> list[HeldObject]:
        """What other hands have taken from this one, each as it is once this one may no longer touch it."""
        return [
            replace(item, touch_links=tuple(link for link in item.touch_links if link not in self.links))
            for item in scene.held
            if self.giver(scene, item.name) and not set(self.links).isdisjoint(item.touch_links)
        ]

    def let_go(self, scene: Scene, names: Collection[str]) -> Scene:
        """The scene with these of the hand's objects as obstacles, where they are."""
        pose, load = self.pose(scene), [item for item in self.load(scene) if item.name in names]
        after = with_shapes(
            scene, {item.name: [moved(shape, pose) for shape in item.shapes] for item in load}
        )
        frames, anchored = dict(after.frames), dict(scene.anchored_frames)
        for frame in frames_of(scene.anchored_frames, [item.name for item in load]):
            if anchored[frame][0] == self.tool:
                frames[frame] = pose * anchored.pop(frame)[1]
        held = [item for item in scene.held if item not in load]
        return replace(after, held=held, frames=frames, anchored_frames=anchored)

    @property
    def _named(self) -> str:
        """The tool link, where there is more than one hand to tell apart."""
        return self.tool if len(self.robot.grippers) > 1 else ""


def corners(shapes: Sequence[Shape]) -> Floats:
    """The (n, 3) corners of the shapes' convex parts."""
    poses = [(shape.pose.matrix(), hull) for shape in shapes for hull in shape_hulls(shape)]
    return np.concatenate([hull @ pose[:3, :3].T + pose[:3, 3] for pose, hull in poses])
