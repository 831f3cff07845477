"""The services that record demonstrations."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from rclpy.node import Node
from std_srvs.srv import Trigger

from stride_ros.errors import InvalidInput, PlanningError
from stride_ros.execution.ports import Rig
from stride_ros.execution.supervisor import Supervisor
from stride_ros.scene.scene import Scene
from stride_ros.tasks.execution.recording import Recording
from stride_ros.tasks.task import Task


class Recorder:
    """It never moves anything. It is refused during a goal, since a slow disk must not delay a brake."""

    def __init__(self, node: Node, rig: Rig, supervisor: Supervisor, task: Task | None, path: str) -> None:
        self._rig, self._supervisor, self._task = rig, supervisor, task
        self._path = Path(path).expanduser().absolute() if path else None
        self._recording: Recording | None = None
        for name, work in ("start_demonstration", self._start), ("save_demonstration", self._save):
            node.create_service(Trigger, name, partial(self._answer, work))

    def note(self) -> None:
        """Call it after each goal of the gripper."""
        if self._recording and not isinstance(current := self._rig.scene(), str):
            self._recording.note(current[1])

    def _start(self, task: Task, scene: Scene, path: Path) -> str:
        dropped, self._recording = self._recording, Recording(task, scene)
        return f"recording for {path}" + "; the unsaved recording is dropped" * bool(dropped)

    def _save(self, task: Task, scene: Scene, path: Path) -> str:
        if not self._recording:
            raise InvalidInput("nothing is being recorded; call start_demonstration first")
        steps, self._recording = self._recording.save(path, scene), None
        return f"added to {path}: {steps}"

    def _answer(
        self, work: Callable[[Task, Scene, Path], str], _: object, response: Trigger.Response
    ) -> Trigger.Response:
        try:
            if not (self._task and self._path):
                raise InvalidInput("start executor_node with task_file and demonstration_file")
            if self._supervisor.job:
                raise InvalidInput("a goal is running; wait for its result")
            if isinstance(current := self._rig.scene(), str):
                raise InvalidInput(current)
            response.message, response.success = work(self._task, current[1], self._path), True
        except PlanningError as error:
            response.message = str(error)
        return response
