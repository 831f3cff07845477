"""A `MoveInterface`, over ROS."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial

from stride_interfaces.action import Grip

from stride_ros.errors import StaleState
from stride_ros.nodes.joint_states import JointStates
from stride_ros.nodes.messages import from_dict
from stride_ros.nodes.planner.pipeline import PlanningPipeline
from stride_ros.nodes.planner.request_server import OpenRequest
from stride_ros.nodes.planner.start import PlanningContext
from stride_ros.nodes.scene.server import SceneServer
from stride_ros.nodes.trajectories import trajectory_message
from stride_ros.planning.sequences.plan import GripperMove
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.trajectory import Trajectory

_HEARING = 0.5  # [s] For this node to hear of the fingers what the executor has.


class RosMoveInterface:
    """For one goal. Its methods run on the node's thread.

    Attributes:
        version: Of the scene that the moves were planned in.
    """

    def __init__(
        self, pipeline: PlanningPipeline, scenes: SceneServer, states: JointStates, request: OpenRequest
    ) -> None:
        self._pipeline, self._scenes, self._states, self._request = pipeline, scenes, states, request
        self._compute, self.version = partial(pipeline.server.compute, request), 0

    def gap(self, tool: str) -> float | None:
        states, gripper = self._states, self._pipeline.planner.robot.grippers[tool]
        return (
            gripper.gap(states.latest()) if gripper.joints and not states.staleness(states.readings) else None
        )

    async def run(self, trajectory: Trajectory, halt: Callable[[], bool]) -> None:
        await self._pipeline.executor.run(
            self._request, trajectory_message(trajectory), self.version, halt=halt
        )

    async def dwell(self, seconds: float) -> None:
        self._request.report("dwell", 0.0)
        await self._pipeline.server.events.wait_for(self._request.should_stop, seconds)
        self._request.raise_if_stopped()

    async def grip(self, move: GripperMove) -> None:
        self._request.report(move.command, 0.0)
        goal = from_dict(Grip.Goal, {"command": move.command, **move.to_message()})
        try:
            await self._pipeline.executor.grip(self._request, goal)
        finally:
            ended, states = time.monotonic(), self._states
            await self._pipeline.server.inputs.wait_for(
                lambda: all(reading.measured > ended for reading in states.readings.values()), _HEARING
            )

    async def lose(self, names: Sequence[str], at: Scene, reason: str) -> None:
        await self._compute(partial(self._scenes.lose, names, at.joints, reason))

    def require_fingers(self, context: PlanningContext) -> None:
        """Raises `StaleState` if the goal is to move fingers that have never been heard."""
        if context.fingers_unknown and self._request.moves:
            raise StaleState(
                "the fingers have never been heard, so no grasp can be checked; see joint_state_topics",
                self._states.patience,
            )
