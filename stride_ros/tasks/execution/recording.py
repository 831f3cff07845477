"""Read a demonstration from what the gripper does to the scene, whoever moves the arm."""

from __future__ import annotations

from contextlib import suppress

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.documents import FilePath
from stride_ros.formats.task.demonstrations import append_demonstration
from stride_ros.scene.scene import Scene
from stride_ros.tasks.domain import Step
from stride_ros.tasks.task import Task


class Recording:
    """It begins with a scene. Raises `InvalidInput` if an object there is at no station."""

    def __init__(self, task: Task, scene: Scene) -> None:
        self._task, self._steps = task, list[Step]()
        self._start = self._state = task.state(scene)

    def note(self, scene: Scene) -> None:
        """After each use of the gripper. A state between steps, such as a drawer half open, adds nothing."""
        rules, old = self._task.domain, self._state
        with suppress(InvalidInput):
            new = self._task.state(scene)
            for step in rules.candidates(old):
                if not rules.violation(old, step) and rules.successor(old, step) == new:
                    self._steps.append(step)
                    self._state = new

    def save(self, path: FilePath, scene: Scene) -> str:
        """Append the steps to a file, and return them as text. They have to account for the whole scene."""
        task, steps = self._task, ", ".join(map(str, self._steps))
        for name, now, then in zip(task.domain.entities, task.state(scene), self._state, strict=True):
            if now != then:
                raise InvalidInput(f"{name} is {now!r}, but the steps ({steps or 'none'}) leave it {then!r}")
        append_demonstration(path, task, task.named(self._start), self._steps)
        return steps
