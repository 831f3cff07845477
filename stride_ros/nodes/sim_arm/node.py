"""`sim_arm_node`: runs the simulator on the node's clock."""

from __future__ import annotations

import json
from dataclasses import fields, replace
from functools import partial
from math import inf
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from stride_ros.errors import ControlFailed
from stride_ros.formats.files import values
from stride_ros.formats.trajectory_message import NANOSECONDS
from stride_ros.nodes.clocks import now_on, steady_timer
from stride_ros.nodes.diagnostics import ERROR, OK, WARN, Health, publish_diagnostics
from stride_ros.nodes.parameters import declare, on_changes
from stride_ros.nodes.qos import LATCHED
from stride_ros.nodes.robot_source import load_robot
from stride_ros.nodes.running import run
from stride_ros.nodes.sim_arm.actions import GripAction
from stride_ros.nodes.sim_arm.controller_server import ControllerServer
from stride_ros.nodes.sim_arm.frames import TransformPublisher
from stride_ros.nodes.sim_arm.goal_server import GoalServer
from stride_ros.nodes.sim_arm.settings import SimArmSettings
from stride_ros.nodes.sim_arm.states import JointStatePublisher
from stride_ros.sim.faults import Faults
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.task_objects import TaskObjects
from stride_ros.tasks.task import Task

_TICK = NANOSECONDS // 120  # Raw states go out on every tick, unless the arm is at rest.
_MERGED, _FEEDBACK = 4, 6  # Ticks, for 30 and 20 Hz


class SimArmService:
    """Serves on after a signal for as long as the arm moves, so that an executor can still brake it."""

    def __init__(self, node: Node) -> None:
        self._settings = settings = declare(node, SimArmSettings)
        self._log, self._clock = node.get_logger(), node.get_clock()
        robot = load_robot(node, settings)
        self._sim = sim = Simulator(
            robot,
            None if list(settings.start_positions) == [0] else settings.start_positions,
            settings.distro,
            now_on(self._clock),
            groups=settings.controlled_groups.replace(",", " ").split(),
            position_control=settings.position_control,
        )
        if settings.task_file:
            sim.objects = TaskObjects(Task.load(settings.task_file), robot)
            node.create_service(Trigger, "franka/objects", partial(_tell_places, sim.objects))
        if settings.moving_ball:
            from stride_ros.nodes.sim_arm.ball import publish_ball  # Nothing else here needs moveit_msgs.

            publish_ball(node, robot.base_frame)
        self._apply(settings)
        on_changes(node, self._change)

        self._states = JointStatePublisher(node, sim)
        self._frames = (
            TransformPublisher(node, sim.description, sim.time, settings.world_frame)
            if settings.publish_frames
            else None
        )
        self._reflexes = node.create_publisher(String, "franka/reflex", LATCHED)
        self._told: str | None = None
        self._controllers = [
            ControllerServer(node, name, sim, self._catch_up, settings.distro != "humble")
            for name in sim.controllers
        ]
        self._servers: list[GoalServer] = [*self._controllers]
        for number, gripper in enumerate(sim.grippers, 1):
            action = f"franka_gripper{f'_{number}' * (number > 1)}/gripper_action"
            self._servers.append(GoalServer(node, action, GripAction(gripper), sim, self._catch_up))
        node.create_service(Trigger, "franka/error_recovery", self._recover)
        self._ticks, self._stride = 0, 1
        self._timer = steady_timer(node, _TICK / NANOSECONDS, self._tick)
        publish_diagnostics(node, f"simulated {robot.name}", self._health)
        self._log.info(f"Ready: a simulated {robot.name} behind {' and '.join(sim.controllers)}.")

    def close(self) -> None:
        pass

    @property
    def busy(self) -> bool:
        return not self._sim.resting

    def _catch_up(self) -> None:
        """Bring the simulator to the present, tell what came of that, and tick slowly if it rests."""
        sim = self._sim
        sim.advance(now_on(self._clock))
        if (name := sim.reflex.name if sim.reflex else "") != self._told:
            self._told = name
            self._reflexes.publish(String(data=name))
            if sim.reflex:
                self._log.error(f"Reflex {name}: {sim.reflex.detail}.")
        for server in self._servers:
            server.send_results()
        if (stride := _MERGED if sim.resting else 1) != self._stride:
            self._stride, self._timer.timer_period_ns = stride, stride * _TICK
            self._timer.reset()

    def _tick(self) -> None:
        before = self._sim.time
        self._catch_up()
        # On a busy computer ticks come late, and the fingers' states must not come four times as late.
        passed = max(self._stride, int((self._sim.time - before) * NANOSECONDS / _TICK))
        self._ticks += passed
        self._states.publish_raw()
        if self._ticks % _FEEDBACK < passed:
            for server in self._servers:
                server.send_feedback()
        if self._ticks % _MERGED < passed:
            self._states.publish_fingers_and_merged()
            if self._frames:
                self._frames.publish(self._states.positions, self._sim.time)
        for controller in self._controllers:
            controller.publish_state()

    def _apply(self, settings: SimArmSettings) -> None:
        gripper = self._sim.gripper
        if not 0 <= settings.object_width <= (gripper.max_width or inf):
            raise values.wrong(
                "object_width", f"between 0 and {gripper.max_width:g} m", settings.object_width
            )
        self._sim.faults = settings
        self._settings, self._sim.object_mass = settings, settings.object_mass
        for each in self._sim.grippers:
            if not (self._sim.objects and each is gripper):
                each.object_width = settings.object_width

    def _change(self, changes: dict[str, Any]) -> None:
        self._catch_up()
        self._apply(replace(self._settings, **changes))

    def _recover(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._catch_up()
        try:
            self._sim.recover()
            response.success = True
        except ControlFailed as error:
            response.message = str(error)
        self._catch_up()
        return response

    def _health(self) -> Health:
        faults = {
            item.name: value for item in fields(Faults) if (value := getattr(self._settings, item.name))
        }
        if reflex := self._sim.reflex:
            return Health(ERROR, f"{reflex.name}: {reflex.detail}", faults)
        if faults:
            return Health(WARN, "Faults are switched on", faults)
        return Health(OK, "At rest" if self._sim.resting else "Moving", {})


def _tell_places(objects: TaskObjects, *_: object) -> Trigger.Response:
    return Trigger.Response(success=True, message=json.dumps(objects.places()))


def main() -> int:
    return run("sim_arm_node", SimArmService)
