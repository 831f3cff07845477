"""The services that record demonstrations."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from rclpy.node import Node
from std_srvs.srv import Trigger

from stride_ros.errors import InvalidInput, PlanningError, StaleScene
from stride_ros.execution.executor import ArmExecutor
from stride_ros.scene.scene import Scene
from stride_ros.tasks.execution.recording import Recording
from stride_ros.tasks.task import Task


class DemonstrationRecorder:
    """It never moves anything. It is refused during a goal, since a slow disk must not delay a brake."""

    def __init__(self, node: Node, executor: ArmExecutor, task: Task | None, path: str) -> None:
        self._executor, self._interface, self._task = executor, executor.monitor.interface, task
        self._path = Path(path).expanduser().absolute() if path else None
        self._recording: Recording | None = None
        for name, work in ("start_demonstration", self._start), ("save_demonstration", self._save):
            node.create_service(Trigger, name, partial(self._answer, work))

    def note(self) -> None:
        """Call it after each goal of the gripper."""
        if self._recording:
            with suppress(StaleScene):
                self._recording.note(self._interface.scene().declared)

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
            if self._executor.job:
                raise InvalidInput("a goal is running; wait for its result")
            scene = self._interface.scene().declared
            response.message, response.success = work(self._task, scene, self._path), True
        except PlanningError as error:
            response.message = str(error)
        return response
