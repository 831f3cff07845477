"""The things in RViz that can be dragged and clicked."""

from __future__ import annotations

from collections.abc import Iterable

from std_msgs.msg import Header
from visualization_msgs.msg import InteractiveMarker, MenuEntry
from visualization_msgs.msg import InteractiveMarkerControl as Control
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback

from stride_ros.nodes.drawing import to_markers, write_pose
from stride_ros.plotting.drawing import SolidItem, TextItem
from stride_ros.plotting.interactive.live_view import RED, WHITE
from stride_ros.plotting.interactive.menus import STOP_ID, MenuItem
from stride_ros.plotting.interactive.obstacles import MovableObstacle
from stride_ros.plotting.scenes import above_arm
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.shapes import Sphere

NAMESPACE = "stride_handles"
FEEDBACK = f"{NAMESPACE}/feedback"
GOAL, STOP, OBSTACLE = "goal", "stop", "obstacle/"

# A control acts along, or about, its own x axis.
_AXES = {"x": (0, 0, 0, 1), "y": (0, 0, 1, 1), "z": (0, -1, 0, 1)}
_MODES = {"move": Control.MOVE_AXIS, "turn": Control.ROTATE_AXIS}
_STOP_PLACE = 0.2, -0.7, 0.65  # [m] From the arm's first joint.
_KNOB, _UNLOCKED = (0.2, 0.8, 0.9, 0.8), (1.0, 0.8, 0.3, 0.5)


def is_stop(feedback: Feedback) -> bool:
    """The button acts as it is pressed, without waiting for the release that makes a click."""
    if feedback.event_type == Feedback.MENU_SELECT:
        return bool(feedback.menu_entry_id == STOP_ID)
    return feedback.marker_name == STOP and feedback.event_type in (
        Feedback.MOUSE_DOWN,
        Feedback.BUTTON_CLICK,
    )


def goal_handle(frame: str, pose: Pose, menu: Iterable[MenuItem]) -> InteractiveMarker:
    return _draggable(GOAL, frame, pose, 0.2, SolidItem([Sphere(0.025)], _KNOB), menu)


def obstacle_handle(
    frame: str, name: str, item: MovableObstacle, menu: Iterable[MenuItem]
) -> InteractiveMarker:
    return _draggable(OBSTACLE + name, frame, item.pose, 0.3, SolidItem(item.shapes, _UNLOCKED), menu)


def stop_button(robot: Robot) -> InteractiveMarker:
    body = list(to_markers([SolidItem([Sphere(0.06)], RED), TextItem("STOP", (0, 0, 0.1), WHITE)]))
    button = Control(name="button", interaction_mode=Control.BUTTON, always_visible=True, markers=body)
    return InteractiveMarker(
        header=Header(frame_id=robot.base_frame),
        name=STOP,
        pose=write_pose(Pose(above_arm(robot, _STOP_PLACE))),
        scale=0.12,
        controls=[button],
    )


def _draggable(
    name: str, frame: str, pose: Pose, size: float, body: SolidItem, menu: Iterable[MenuItem]
) -> InteractiveMarker:
    """With a zero stamp, RViz reports the pose in `frame`, whatever its own fixed frame is."""
    controls = [
        Control(
            name=f"{verb}_{axis}",
            interaction_mode=mode,
            orientation=write_pose(Pose(quat_xyzw=turn)).orientation,
        )
        for axis, turn in _AXES.items()
        for verb, mode in _MODES.items()
    ]
    return InteractiveMarker(
        header=Header(frame_id=frame),
        name=name,
        pose=write_pose(pose),
        scale=size,
        controls=[
            *controls,
            Control(name="body", interaction_mode=Control.MOVE_3D, markers=list(to_markers([body]))),
        ],
        menu_entries=[MenuEntry(**entry._asdict()) for entry in menu],
    )
