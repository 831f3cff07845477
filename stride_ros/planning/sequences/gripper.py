"""How grasping and releasing change a scene. The planner and the executor share this model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from stride_ros.collision.workcell import RobotState
from stride_ros.errors import Unsupported
from stride_ros.planning.sequences.plan import GripperMove
from stride_ros.robot.robot import Robot
from stride_ros.scene.editing import frames_of, shapes_of, with_shapes
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import moved

OPENING_MARGIN = 0.001
"""The fingers open to this much less than they can [m]: a driver refuses a width past the one it measured."""


class GripperModel:
    """A parallel gripper. Its methods take scenes that have every joint, and held shapes in link frames.

    Args:
        needs_fingers: Otherwise a tool without sliding fingers, such as a suction cup, only attaches objects.

    Attributes:
        links: Those with geometry that are fixed to the tool, fingers included.
        widest: The gap between the fingers at their bounds [m]. They open to `opening`.
    """

    def __init__(self, robot: Robot, needs_fingers: bool = True) -> None:
        self.robot, self._resting = robot, robot.other_positions({})
        self.widest = sum(self._resting)
        self.opening = max(self.widest - OPENING_MARGIN, 0.0)
        if needs_fingers and not self.widest:
            raise Unsupported(f"{robot.name} has no fingers that slide")
        self.links = [link for link in robot.hand_links() if link in robot.geometry]

    def fingers(self, gap: float) -> dict[str, float]:
        """The fingers' joint positions for a gap between them [m]."""
        shares = zip(self.robot.other_joints, self._resting, strict=True)
        return {name: resting * gap / self.widest for name, resting in shares if self.widest}

    def gap(self, scene: Scene) -> float:
        """The gap between the fingers [m]."""
        return sum(self.robot.other_positions(scene.joints))

    def pose(self, scene: Scene) -> Pose:
        """The tool's pose in the base frame."""
        return RobotState.of(self.robot, scene.joints).frame(scene, self.robot.tool_link)

    def load(self, scene: Scene) -> list[HeldObject]:
        """What the fingers hold. A camera on another link is not among it."""
        return [item for item in scene.held if item.link == self.robot.tool_link]

    def grasp(
        self, scene: Scene, name: str, width: float, force: float, mass: float, riders: Sequence[str] = ()
    ) -> GripperMove:
        """Close on an obstacle, which is attached to the tool together with the `riders` that stand in it."""
        into_tool, held = self.pose(scene).inverse(), list(scene.held)
        for each in name, *riders:
            shapes = [moved(shape, into_tool) for shape in shapes_of(scene, each)]
            held.append(HeldObject(each, self.robot.tool_link, shapes, self.links, mass * (each == name)))
        after = with_shapes(scene, dict.fromkeys((name, *riders), ()))
        anchored = dict(scene.anchored_frames)
        for frame in set(frames_of(scene.frames, (name, *riders))) - after.frames.keys():
            anchored[frame] = self.robot.tool_link, into_tool * scene.frames[frame]
        joints = {**scene.joints, **self.fingers(width)}
        after = replace(after, held=held, joints=joints, anchored_frames=anchored)
        return GripperMove("grasp", scene, after, width, name, force, mass, tuple(riders))

    def open(self, scene: Scene, width: float | None = None) -> GripperMove:
        """Open the fingers, by default fully. What they held becomes an obstacle where it is."""
        pose, load, width = self.pose(scene), self.load(scene), min(width or self.opening, self.opening)
        after = with_shapes(
            scene, {item.name: [moved(shape, pose) for shape in item.shapes] for item in load}
        )
        joints = {**scene.joints, **self.fingers(max(width, self.gap(scene)))}
        frames, anchored = dict(after.frames), dict(scene.anchored_frames)
        for frame in frames_of(scene.anchored_frames, [item.name for item in load]):
            if anchored[frame][0] == self.robot.tool_link:
                frames[frame] = pose * anchored.pop(frame)[1]
        held = [item for item in scene.held if item not in load]
        after = replace(after, held=held, joints=joints, frames=frames, anchored_frames=anchored)
        return GripperMove("open", scene, after, width)
