"""Open or close the gripper, and keep the scene's held objects in step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from stride_ros.errors import ControlFailed, InvalidInput, NotReady, StaleScene, StaleState, UnknownName
from stride_ros.execution.interface import CommandHandle
from stride_ros.execution.job import SETTLING_TIME, Job
from stride_ros.execution.monitor import ArmMonitor
from stride_ros.execution.preparation import setpoint_shift
from stride_ros.execution.setpoint_matching import SAME_SETPOINT
from stride_ros.formats.files import values
from stride_ros.planning.sequences.grasp_checks import check_finger_sweep, check_grasp
from stride_ros.planning.sequences.gripper import OPENING_MARGIN, GripperModel
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene

_MOVING = 10.0  # [s] For the fingers.
_MEASURING = 1.0  # [s] For their state to show where they stopped.
_ANSWERING = 3.0  # [s] For anything else.
_SCENE_LAG = 1.0  # [s] A goal can overtake the change of the scene that the same client made before it.
_THINNEST = 0.001  # [m]
_MISFIT = 0.005  # [m] By which fingers that hold an object may be off its width.
_SQUEEZE = 2 * _MISFIT  # [m] Fingers that only go where they are told are sent this far into the object.

Changes = list[tuple[str, HeldObject | None]]
"""Objects to attach, or with None to detach, in order."""


class GripperJob(Job):
    """Grasp `object_id`, of this `width` [m] and `mass` [kg], with `force` [N]; or open to `width`.

    `riders` are obstacles that move with the object, as what stands in a drawer does. If there are none,
    `usual_riders` may find them, from the scene and the object's name. `tool` names the hand by its link.

    Attributes:
        width: The opening that was last measured [m].
    """

    def __init__(
        self,
        monitor: ArmMonitor,
        command: str,
        object_id: str,
        width: float,
        force: float,
        mass: float,
        riders: Sequence[str] = (),
        usual_riders: Callable[[Scene, str], Sequence[str]] | None = None,
        tool: str = "",
    ) -> None:
        super().__init__(monitor)
        if command not in ("open", "grasp"):
            raise UnknownName("command", command, ("open", "grasp"))
        self._hand = hand = GripperModel(self.robot, tool)
        width = width if hand.widest else 0.0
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
        self._item = HeldObject(object_id, hand.tool, (), hand.links, mass) if object_id else None
        self._force, self._usual_riders, self.width = force, usual_riders, 0.0

    def begin(self) -> str | None:
        if (scene := self.when_ready(self._check_inputs)) is None:
            return None
        # The driver tells a grasp from an opening only by which way the fingers have to go.
        if self._grasping and self._hand.widest and self._target >= self.width:
            raise InvalidInput(f"the fingers are only {self.width:.4f} m apart; open them first")
        names, hand, opening = self._names, self._hand, self._target > self.width + OPENING_MARGIN / 2
        if len(names) == 1 and self._usual_riders:
            names += tuple(self._usual_riders(scene, names[0]))
        if opening or self._item:
            arm = dict(zip(self.robot.joint_names, self.monitor.require_state().q.tolist(), strict=True))
            arm |= self.interface.other_joints()
            try:
                if opening:
                    check_finger_sweep(hand, scene, arm, self.width, self._target)
                else:
                    check_grasp(hand, scene, arm, self.width, self._target, names)
            except InvalidInput:
                if self.waited > _SCENE_LAG:
                    raise
                return None
        self._names, self._scene, self._before = names, scene, self.monitor.state
        if hand.widest and not (self._grasping or opening):
            return self._update_scene()
        gap = self._target if hand.widest else float(not self._grasping)
        if self._grasping and not hand.gripper.built_in:
            gap = max(gap - _SQUEEZE, 0.0)
        self._command = self.interface.move_gripper(hand.tool, hand.gripper.command(gap), self._force)
        return self.enter(self._await_fingers)

    def _check_inputs(self) -> Scene:
        """The scene without the cloud, which has the unseen space about a grasp. Raises `NotReady`."""
        scene = self.interface.scene().declared
        self.interface.require_gripper(self._hand.tool)
        if (gap := self._gap()) is None:
            raise StaleState("the fingers have no fresh state; check joint_state_topics")
        if self._item:
            self.monitor.require_state()
        self.width = gap
        return scene

    def _gap(self) -> float | None:
        if not (gripper := self._hand.gripper).joints:
            return 0.0
        try:
            fingers = self.interface.other_joints()
        except StaleState:
            return None
        return gripper.gap(fingers) if fingers.keys() & gripper.moved_joints else None

    def _await_fingers(self) -> str | None:
        if self._command.ended:
            return self.enter(self._await_width)
        if self.waited > _MOVING:
            self.stop(ControlFailed(f"the gripper has not finished after {_MOVING:g} s"))
        if not self.stop_cause:
            return None
        self.interface.cancel(self._command)
        return self.enter(self._await_cancel)

    def _await_cancel(self) -> str | None:
        return self.enter(self._await_width) if self._command.ended or self.waited > _ANSWERING else None

    def _await_width(self) -> str | None:
        command, gap, gripper = self._command, self._gap(), self._hand.gripper
        reported = command.position if gripper.built_in else gripper.commanded_gap(command.position)
        # The next goal must not begin from an older state.
        lagging = command.succeeded is not None and abs((gap or 0) - reported) >= OPENING_MARGIN / 2
        if lagging and self.waited < _MEASURING:
            return None
        # Some drivers report half the opening, and none reports any after a cancel.
        before, self.width = self.width, reported if gap is None else gap
        # A driver may call it a failure if the fingers meet an object on their way.
        met = self._grasping and not self._target and _THINNEST < self.width < before - _THINNEST
        done = command.succeeded or ((met or (self._grasping and command.stalled)) and not self.stop_cause)
        if done and self._target and not gripper.built_in and abs(self.width - self._target) > _MISFIT:
            raise ControlFailed(f"the fingers stopped {self.width:.4f} m apart, and not {self._target:.4f} m")
        if not done:
            text = f"the gripper {command.report}, with the fingers {self.width:.4f} m apart"
            raise self.stop_cause or ControlFailed(text)
        if self._item and gripper.joints and self.width < gripper.narrowest + _THINNEST:
            raise ControlFailed(f"the fingers closed without meeting {self._item.name}")
        return self._update_scene() if self._grasping else self.enter(self._unload)

    def _unload(self) -> str | None:
        """Setpoints that carried the load have lifted the empty hand. Bring it back to where it let go."""
        monitor, before, setpoint = self.monitor, self._before, self.monitor.last_setpoint
        reference, state = monitor.reference, monitor.state
        if self.stop_cause or not (before and state and reference and monitor.is_recent(reference)):
            return self._update_scene()
        ours = (
            np.isfinite(setpoint).all()
            and abs(self.robot.nearest_turns(reference.q, setpoint) - setpoint).max() < SAME_SETPOINT
        )
        if not ours or abs(state.q - before.q).max() < SAME_SETPOINT or self.waited > SETTLING_TIME:
            return self._update_scene()
        if not monitor.at_rest:
            return None
        towards = np.sort([setpoint, self.robot.nearest_turns(before.q, setpoint)], axis=0)
        monitor.last_setpoint = np.clip(setpoint - (state.q - before.q), *towards)
        shift = setpoint_shift(self.robot.joint_names, setpoint, monitor.last_setpoint)
        return self.enter(partial(self._await_unloaded, self.interface.send_trajectory(shift, None)))

    def _await_unloaded(self, command: CommandHandle) -> str | None:
        done = command.ended and self.monitor.at_rest
        return self._update_scene() if done or self.waited > SETTLING_TIME else None

    def _update_scene(self) -> str | None:
        """The fingers have moved, so the scene has to follow even if a stop comes now."""
        hand, scene = self._hand, self._scene
        changes: Changes = []
        if item := self._item:
            if not item.weight:  # What another hand gives keeps its weight.
                item = replace(item, weight=sum(x.weight for x in scene.held if x.name == item.name))
            item = replace(item, touch_links=tuple(hand.touching(scene, item.name)))
            taken = [item, *(replace(item, name=name, weight=0.0) for name in self._names[1:])]
        elif self._grasping:
            taken = []
        else:
            # Not all that is on the hand: a wrist camera is attached too, and does not fall off.
            self._names = tuple(held.name for held in hand.load(scene))
            changes, taken = [(name, None) for name in self._names], hand.given_away(scene)
        for each in taken:
            changes += [(each.name, None)] * any(held.name == each.name for held in scene.held)
            changes.append((each.name, each))
        return self._change(changes)

    def _change(self, changes: Changes) -> str | None:
        if changes:
            name, item = changes[0]
            command = self.interface.attach(item) if item else self.interface.detach(name)
            return self.enter(partial(self._await_change, changes, command))
        state = f"the cup is {'on' if self._grasping else 'off'}"
        parts = [f"the fingers are {self.width:.4f} m apart" if self._hand.widest else state]
        parts += [f"{name} is {'attached' if self._item else 'released'}" for name in self._names]
        kept = [] if self._grasping else [x.name for x in self._scene.held if x.name not in self._names]
        return "; ".join(parts + [f"{name} stays attached" for name in kept])

    def _await_change(self, changes: Changes, command: CommandHandle) -> str | None:
        """Wait until our own copy of the scene shows it, since the next motion is checked against that."""
        name, item = changes[0]
        try:
            shown = any(held.name == name for held in self.interface.scene().declared.held) == bool(item)
        except NotReady:
            shown = False
        if shown:
            return self._change(changes[1:])
        if command.succeeded is False or self.waited > _ANSWERING:
            cause, verb = command.report or "has not confirmed it", "attached" if item else "released"
            raise StaleScene(
                f"the fingers moved, but {name} is not {verb} in the scene: planner_node {cause}"
            )
        return None
