"""The page's controls for the goal and the obstacles."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from viser import Icon, SceneClickEvent

from stride_ros.formats.files.values import Triple
from stride_ros.plotting.browser.server import Server
from stride_ros.plotting.cell_view import MOST_OBJECTS, name_item
from stride_ros.plotting.drawing import Item, colour, faded
from stride_ros.plotting.interactive.obstacles import NEW_SHAPES, pose_beside
from stride_ros.scene.pose import Pose
from stride_ros.viewer import editing
from stride_ros.viewer.events import Events
from stride_ros.viewer.handle import Handle
from stride_ros.viewer.widgets import NOTHING, Lengths, offer
from stride_ros.viewer.workbench import Workbench

_GOAL, _OBSTACLE = colour("#ff9f1a"), colour("#7a5cff")


class Editor:
    """Changes the workbench as the user asks.

    Args:
        dragged: Is told of each obstacle that is moved, and where to.
    """

    bench: Workbench

    def __init__(self, server: Server, events: Events, dragged: Callable[[str, Pose], None]) -> None:
        self._scene, self._events, self._dragged, gui = server.scene, events, dragged, server.gui
        self._goals: dict[str, Handle] = {}
        self._handle = Handle(server.scene, "/obstacle", _OBSTACLE, events, self._move)
        self._selected = ""
        with gui.add_folder("Goal") as self._goal_folder:
            self._goal = Lengths(gui, "Tool", events.on_input(self._type_goal))
            self._states = gui.add_dropdown("Put at", [NOTHING])
            self.restart = gui.add_button("Start from the goal", hint="The next motion begins at the ghost.")
        with gui.add_folder("Obstacles"):
            add = gui.add_button_group("Add", list(NEW_SHAPES))
            self._names = gui.add_dropdown("Selected", [NOTHING])
            self._centre = Lengths(gui, "Centre", events.on_input(self._type_centre))
            self._size = Lengths(gui, "Size", events.on_input(self._resize))
            self._delete = gui.add_button("Delete", icon=Icon.TRASH)
        history = gui.add_button_group("Edits", ["Undo", "Redo"])
        self._states.on_update(events.on_input(self._put))
        self.restart.on_click(events.on_input(self._start_from_goal))
        add.on_click(events.on_input(self._add))
        self._names.on_update(events.on_input(self._select))
        self._delete.on_click(events.on_input(self._remove))
        history.on_click(
            events.on_input(lambda verb: self.bench.undo() if verb == "Undo" else self.bench.redo())
        )
        server.scene.on_click()(self._on_click)

    @property
    def is_dragging(self) -> bool:
        return any(handle.held for handle in (self._handle, *self._goals.values()))

    def open(self, bench: Workbench) -> None:
        for handle in self._goals.values():
            handle.remove()
        self.bench, self._selected, self._goal_folder.visible = bench, "", bool(bench.request)
        self._goals = {
            tool: Handle(self._scene, f"/goal{number}", _GOAL, self._events, partial(bench.drag, tool))
            for number, tool in enumerate(bench.handles())
        }

    def let_go(self) -> None:
        """A page that is closed in mid-drag never releases its handle."""
        for handle in self._handle, *self._goals.values():
            handle.held = False

    def show(self) -> list[Item]:
        """Bring the controls up to date, and return the selected obstacle's label."""
        bench, poses = self.bench, self.bench.handles()
        for tool, handle in self._goals.items():
            handle.show(poses[tool])
        self._goal.show(bench.ghost.pose.position if bench.ghost else None)
        offer(self._states, [NOTHING, *bench.job.robot.named_states], NOTHING)
        shapes = editing.shapes_in(bench.cell, self._selected)
        self._selected, bounds = self._selected if shapes else "", editing.bounds_of(shapes)
        chosen, names = self._selected or NOTHING, islice(dict.fromkeys(bench.cell.shape_names), MOST_OBJECTS)
        offer(self._names, [NOTHING, *names, chosen], chosen)
        self._handle.show(bounds.pose if bounds else None)
        self._centre.show(bounds.pose.position if bounds else None)
        self._size.show(bounds.size if bounds else None)
        self._delete.disabled = not shapes
        return [name_item(self._selected, shapes)] if bounds else []

    def see_through(self, obstacles: Sequence[Item]) -> Sequence[Item]:
        """The items, with the selected obstacle translucent so that its handle shows."""
        if not self._selected:
            return obstacles
        return [
            replace(item, colour=faded(item.colour, 0.45)) if item.group == self._selected else item
            for item in obstacles
        ]

    def _on_click(self, event: SceneClickEvent) -> None:
        ray = event.ray_origin, event.ray_direction
        self._events.put(lambda: self._select(editing.picked(self.bench.cell, *ray)))

    def _select(self, name: str) -> None:
        self._selected = name

    def _type_goal(self, position: Triple) -> None:
        if ghost := self.bench.ghost:
            self.bench.drag(ghost.tool, Pose(position, ghost.pose.quat_xyzw), "goal")

    def _put(self, state: str) -> None:
        if joints := self.bench.job.robot.named_states.get(state):
            self.bench.put(joints)

    def _start_from_goal(self, _: object) -> None:
        if ghost := self.bench.ghost:
            self.bench.start_at(ghost.joints)

    def _add(self, kind: str) -> None:
        cell, ghost, robot = self.bench.cell, self.bench.ghost, self.bench.job.robot
        beside = ghost.pose if ghost else cell.start.frame(cell.scene, robot.tool_link)
        scene, self._selected = editing.added(cell, kind, pose_beside(beside, robot))
        self.bench.edit(scene)

    def _move(self, pose: Pose, gesture: Hashable) -> None:
        if self._selected:
            self.bench.edit(editing.placed(self.bench.cell, self._selected, pose), gesture)
            self._dragged(self._selected, pose)

    def _type_centre(self, position: Triple) -> None:
        if bounds := editing.bounds_of(editing.shapes_in(self.bench.cell, self._selected)):
            self._move(Pose(position, bounds.pose.quat_xyzw), ("centre", self._selected))

    def _resize(self, size: Triple) -> None:
        if self._selected:
            self.bench.edit(editing.resized(self.bench.cell, self._selected, size), ("size", self._selected))

    def _remove(self, _: object) -> None:
        if self._selected:
            self.bench.edit(editing.removed(self.bench.problem.scene, self._selected))
