"""Open or close the gripper, and keep the scene's held objects in step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from stride_ros.collision.workcell import build_workcell
from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.execution.job import PATIENCE, Job, Steps
from stride_ros.execution.ports import Code, Command, Outcome, Refusal, Rig
from stride_ros.formats.files import values
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import CLOUD_NAME, Scene
from stride_ros.tasks.gripper import OPENING_MARGIN, GripperModel
from stride_ros.trajectory.certify import colliding_pair

_MOVING = 10.0  # s for the fingers
_ANSWERING = 3.0  # s for anything else
_THINNEST = 0.001  # m
_STEP = 0.01  # m of width between checks: no finger is thin enough to pass an obstacle in half of that


class Grip(Job):
    """Grasp `object_id`, of this `width` [m] and `mass` [kg], with `force` [N]; or open to `width`.

    `riders` are obstacles that move with the object, as what stands in a drawer does.

    Attributes:
        width: The opening that was measured at the end.
    """

    def __init__(
        self,
        rig: Rig,
        robot: Robot,
        command: str,
        object_id: str,
        width: float,
        force: float,
        mass: float,
        riders: Sequence[str] = (),
    ) -> None:
        super().__init__(rig)
        if command not in ("open", "grasp"):
            raise UnknownName("command", command, ("open", "grasp"))
        self._hand = hand = GripperModel(robot)
        if not 0 <= width <= hand.widest:
            raise values.wrong("width", f"between 0 and {hand.widest:g} m", width)
        self._grasping = command == "grasp"
        if self._grasping and not values.number(force, "force") > 0:
            raise values.wrong("force", "above 0 N", force)
        if object_id and not self._grasping:
            raise InvalidInput("open takes no object_id; it releases whatever is attached to the tool")
        if riders and not object_id:
            raise InvalidInput("riders need an object_id")
        self._names = values.names([object_id, *riders] if object_id else [], "riders")
        values.distinct(self._names, "object_id and riders")
        self._target = width if self._grasping else min(width or hand.opening, hand.opening)
        self._item = HeldObject(object_id, robot.tool_link, (), hand.links, mass) if object_id else None
        self._robot, self._force, self.width = robot, force, 0.0

    def steps(self) -> Steps[Outcome]:
        scene, item = (yield from self.ready(self._situation)), self._item
        names = [thing.name for thing in scene.obstacles]
        if unknown := [name for name in self._names if name not in names]:
            raise UnknownName("obstacle to grasp", unknown[0], names)
        # The driver tells a grasp from an opening only by which way the fingers have to go.
        if self._grasping and self._target >= self.width:
            raise InvalidInput(f"the fingers are only {self.width:.4f} m apart; open them first")
        opening = self._target > self.width + OPENING_MARGIN / 2
        if opening:
            self._require_room(scene)
        if self._grasping or opening:
            yield from self._move()
        # The fingers have moved, so the scene has to follow even if a stop comes now.
        if item:
            for part in item, *(replace(item, name=name, weight=0.0) for name in self._names[1:]):
                yield from self._record(self.rig.attach(part), part.name, held=True)
        # Not all that is on the hand: a wrist camera is attached too, and does not fall off.
        carried = () if self._grasping else scene.held
        released = [held.name for held in carried if held.link == self._robot.tool_link]
        for name in released:
            yield from self._record(self.rig.detach(name), name, held=False)
        text = "".join(
            f"; {name} is {'attached' if item else 'released'}" for name in self._names or released
        )
        text += "".join(f"; {held.name} stays attached" for held in carried if held.name not in released)
        return Outcome(Code.SUCCESS, f"the fingers are {self.width:.4f} m apart{text}")

    def _situation(self) -> Scene:
        if isinstance(current := self.rig.scene(), str):
            raise Refusal(Code.SCENE_STALE, current)
        if absence := self.rig.absence(gripper=True):
            raise Refusal(Code.CONTROL_FAILED, absence)
        if (gap := self._gap()) is None:
            raise Refusal(Code.STATE_STALE, "the fingers have no fresh state; check joint_state_topics")
        self.width = gap
        return current[1]

    def _require_room(self, scene: Scene) -> None:
        """Refuse to open into an obstacle. A cloud does not count: it has the unseen space about a grasp."""
        if isinstance(state := self.rig.arm(), str):
            raise Refusal(Code.STATE_STALE, state)
        robot, arm = self._robot, dict(zip(self._robot.joint_names, state.q.tolist(), strict=True))
        declared = replace(scene, obstacles=[item for item in scene.obstacles if item.name != CLOUD_NAME])
        for width in np.linspace(self.width, self._target, ceil((self._target - self.width) / _STEP) + 1):
            fingers = self._hand.fingers(float(width))
            if pair := colliding_pair(build_workcell(robot, declared, arm | fingers), state.q):
                if width == self.width:  # It must always be possible to let go.
                    return
                text = (
                    f"{pair[0]} would touch {pair[1]} at a width of {width:.3f} m; open less, or allow that"
                )
                raise Refusal(Code.INVALID_GOAL, text)

    def _gap(self) -> float | None:
        others = self.rig.others()
        return None if isinstance(others, str) or not others else sum(self._robot.other_positions(others))

    def _move(self) -> Steps[None]:
        command = self.rig.grip(self._target, self._force)
        if not (yield from self._wait(lambda: _over(command) or bool(self.reason), _MOVING)):
            self.stop(Code.CONTROL_FAILED, f"the gripper has not finished after {_MOVING:g} s")
        if not _over(command):
            self.rig.cancel(command)
            yield from self._wait(lambda: _over(command), _ANSWERING)
        before, self.width = self.width, command.width
        if command.succeeded is not None:  # The next goal must not begin from an older state.
            yield from self._wait(lambda: abs((self._gap() or 0) - self.width) < OPENING_MARGIN / 2, PATIENCE)
        # Some drivers report half the opening, and none reports any after a cancel.
        self.width = self.width if (gap := self._gap()) is None else gap
        # Franka's driver calls it a failure if the fingers meet an object on their way to a width of 0.
        met = self._grasping and not self._target and _THINNEST < self.width < before - _THINNEST
        if not (command.succeeded or (met and not self.reason)):
            text = f"the gripper {command.report}, with the fingers {self.width:.4f} m apart"
            raise Refusal(*self.reason or (Code.CONTROL_FAILED, text))
        if self._item and self.width < _THINNEST:
            raise Refusal(Code.CONTROL_FAILED, f"the fingers closed without meeting {self._item.name}")

    def _record(self, command: Command, name: str, held: bool) -> Steps[None]:
        """Wait until this node's own copy shows the change, since the next motion is checked against that."""

        def shown() -> bool:
            current = self.rig.scene()
            return not isinstance(current, str) and any(x.name == name for x in current[1].held) == held

        yield from self._wait(lambda: command.succeeded is False or shown(), _ANSWERING)
        if not shown():
            change = "attached" if held else "released"
            cause = command.report or "has not confirmed it"
            text = f"the fingers moved, but {name} is not {change} in the scene: planner_node {cause}"
            raise Refusal(Code.SCENE_STALE, text)

    def _wait(self, done: Callable[[], bool], patience: float) -> Steps[bool]:
        deadline = self.rig.steady() + patience
        while not done() and self.rig.steady() < deadline:
            yield
        return done()


def _over(command: Command) -> bool:
    return command.accepted is False or command.succeeded is not None
