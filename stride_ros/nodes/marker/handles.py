"""The things in RViz that can be dragged and clicked."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from std_msgs.msg import Header
from visualization_msgs.msg import InteractiveMarker, Marker, MenuEntry
from visualization_msgs.msg import InteractiveMarkerControl as Control
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback

from stride_ros.nodes.drawing import RED, WHITE, marker, shape_marker, text_marker, write_pose
from stride_ros.plotting.interactive.menus import STOP_ID, Entry
from stride_ros.plotting.interactive.obstacles import Movable
from stride_ros.scene.pose import Pose

NAMESPACE = "stride_handles"
GOAL, STOP, OBSTACLE = "goal", "stop", "obstacle/"

# A control acts along, or about, its own x axis.
_AXES = {"x": (0, 0, 0, 1), "y": (0, 0, 1, 1), "z": (0, -1, 0, 1)}
_MODES = {"move": Control.MOVE_AXIS, "turn": Control.ROTATE_AXIS}
_STOP_PLACE = Pose((-0.2, -0.45, 0.75))
_KNOB, _UNLOCKED = (0.2, 0.8, 0.9, 0.8), (1.0, 0.8, 0.3, 0.5)


def is_stop(feedback: Feedback) -> bool:
    """The button acts as it is pressed, without waiting for the release that makes a click."""
    if feedback.event_type == Feedback.MENU_SELECT:
        return bool(feedback.menu_entry_id == STOP_ID)
    return feedback.marker_name == STOP and feedback.event_type in (
        Feedback.MOUSE_DOWN,
        Feedback.BUTTON_CLICK,
    )


def goal_handle(frame: str, pose: Pose, menu: Iterable[Entry]) -> InteractiveMarker:
    return _draggable(GOAL, frame, pose, 0.2, [marker(Marker.SPHERE, (0.05,) * 3, _KNOB)], menu)


def obstacle_handle(frame: str, name: str, item: Movable, menu: Iterable[Entry]) -> InteractiveMarker:
    body = [shape_marker(shape, _UNLOCKED) for shape in item.shapes]
    return _draggable(OBSTACLE + name, frame, item.pose, 0.3, body, menu)


def stop_button(frame: str) -> InteractiveMarker:
    body = [marker(Marker.SPHERE, (0.12,) * 3, RED), text_marker("STOP", WHITE, Pose((0, 0, 0.1)))]
    button = Control(name="button", interaction_mode=Control.BUTTON, always_visible=True, markers=body)
    return InteractiveMarker(
        header=Header(frame_id=frame), name=STOP, pose=write_pose(_STOP_PLACE), scale=0.12, controls=[button]
    )


def _draggable(
    name: str, frame: str, pose: Pose, size: float, body: Sequence[Marker], menu: Iterable[Entry]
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
        controls=[*controls, Control(name="body", interaction_mode=Control.MOVE_3D, markers=body)],
        menu_entries=[MenuEntry(**entry._asdict()) for entry in menu],
    )
