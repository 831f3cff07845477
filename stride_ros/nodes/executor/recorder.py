"""The services that record demonstrations."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from rclpy.node import Node

from stride_ros.errors import InvalidInput, StaleScene
from stride_ros.execution.executor import ArmExecutor
from stride_ros.nodes.triggers import serve_trigger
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
            serve_trigger(node, name, partial(self._checked, work))

    def note(self) -> None:
        """Call it after each goal of the gripper."""
        if self._recording:
            with suppress(StaleScene):
                self._recording.note(self._interface.scene().declared)

    def _start(self, task: Task, scene: Scene, path: Path) -> str:
        dropped, self._recording = self._recording, Recording(task, scene)
        return f"recording for {path}" + ("; the unsaved recording is dropped" if dropped else "")

    def _save(self, task: Task, scene: Scene, path: Path) -> str:
        if not self._recording:
            raise InvalidInput("nothing is being recorded; call start_demonstration first")
        steps, self._recording = self._recording.save(path, scene), None
        return f"added to {path}: {steps}"

    def _checked(self, work: Callable[[Task, Scene, Path], str]) -> str:
        if not (self._task and self._path):
            raise InvalidInput("start executor_node with task_file and demonstration_file")
        if self._executor.job:
            raise InvalidInput("a goal is running; wait for its result")
        return work(self._task, self._interface.scene().declared, self._path)
