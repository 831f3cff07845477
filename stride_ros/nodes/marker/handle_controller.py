"""Which handles are on show, and what using them does."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback

from stride_ros.collision.workcell import Workcell
from stride_ros.nodes.drawing import read_pose
from stride_ros.nodes.marker import handles
from stride_ros.nodes.marker.handle_server import HandleServer
from stride_ros.nodes.marker.handles import GOAL, OBSTACLE
from stride_ros.nodes.marker.planner_client import PlannerClient
from stride_ros.plotting.interactive.menus import MenuCommand, MenuItem, Menus
from stride_ros.plotting.interactive.obstacles import (
    NEW_SHAPES,
    MovableObstacle,
    movable_names,
    movable_obstacle,
    new_name,
    pose_beside,
)
from stride_ros.plotting.interactive.session import PlanningSession

_DRAGS = Feedback.POSE_UPDATE, Feedback.MOUSE_UP


class HandleController:
    """Only an obstacle that was added or unlocked here has a handle, so that no table moves by a slip."""

    def __init__(
        self,
        server: HandleServer,
        session: PlanningSession,
        client: PlannerClient,
        cell: Workcell,
        arm: Callable[[], Mapping[str, float]],
        follow: Callable[[float], None],
    ) -> None:
        self._server, self._session, self._client, self._arm = server, session, client, arm
        self._robot, self._menus = cell.start.robot, Menus()
        self._unlocked: set[str] = set()
        self._shown: dict[str, MovableObstacle] = {}
        self._menu: tuple[MenuItem, ...] = ()
        self._follow, self._dragged = follow, ""
        self.set_scene(cell)

    def set_scene(self, cell: Workcell) -> None:
        self._cell, self._movables = cell, movable_names(cell)
        self._show()

    def restore(self) -> None:
        """Put every obstacle's handle back where the scene has the obstacle."""
        self._server.update([], [OBSTACLE + name for name in self._shown])
        self._shown, self._dragged = {}, ""
        self._show()

    def on_feedback(self, feedback: Feedback, clicked: float) -> None:
        """Raises `InvalidInput` for a pose that is not finite."""
        name, event = feedback.marker_name, feedback.event_type
        if handles.is_stop(feedback):
            self._session.discard_plan()
        elif event == Feedback.MENU_SELECT:
            self._run_command(self._menus.command(feedback.menu_entry_id), clicked)
        elif name == GOAL and event in _DRAGS:
            self._session.drag(read_pose(feedback.pose))
        elif event in _DRAGS and name in [OBSTACLE + shown for shown in self._shown]:
            self._dragged = name.removeprefix(OBSTACLE) if event == Feedback.POSE_UPDATE else ""
            self._client.move(name.removeprefix(OBSTACLE), read_pose(feedback.pose), clicked)

    def _run_command(self, command: MenuCommand, clicked: float) -> None:
        session, (verb, subject) = self._session, command
        match verb:
            case "plan":
                session.plan()
            case "execute":
                session.execute(clicked)
            case "follow":
                session.discard_plan()
                self._follow(clicked)
            case "state" | "here":
                session.put(self._robot.named_states[subject] if verb == "state" else self._arm())
                self._menu = ()
            case "add":
                name = new_name(subject, self._cell.scene, self._unlocked)
                self._unlocked.add(name)
                self._client.add(name, subject, pose_beside(session.ghost.pose, self._robot))
            case "unlock":
                self._unlocked.add(subject)
            case "lock":
                self._unlocked.discard(subject)
            case "remove":
                self._unlocked.discard(subject)
                self._client.remove(subject)
        self._show()

    def _show(self) -> None:
        """Send only the handles that have changed: RViz breaks off the drag of one that is sent again."""
        frame = self._robot.base_frame
        wanted = {
            name: movable_obstacle(self._cell, name) for name in sorted(self._movables & self._unlocked)
        }
        shown = [
            handles.obstacle_handle(frame, name, item, self._menus.of_obstacle(name))
            for name, item in wanted.items()
            if name not in self._shown or (self._shown[name] != item and name != self._dragged)
        ]
        menu = self._menus.of_goal(
            self._robot.named_states, NEW_SHAPES, sorted(self._movables - self._unlocked)
        )
        if menu != self._menu:
            shown.append(handles.goal_handle(frame, self._session.ghost.pose, menu))
        self._server.update(shown, [OBSTACLE + name for name in self._shown.keys() - wanted])
        self._shown, self._menu = wanted, menu
