"""Each kind of job, from Python and as a command."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stride_ros.bench.breadth.query import Job, written
from stride_ros.formats.files.fields import Message
from stride_ros.formats.request.cartesian_message import as_motion_request, follow_arguments
from stride_ros.formats.request.request_writer import write_request
from stride_ros.locations import DATA
from stride_ros.planning.bulk.many import plan_many
from stride_ros.planning.objectives.message import Wish
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.scene.scene import Scene
from stride_ros.tasks.planner import TaskPlanner

TASK_FILE = DATA / "examples/drawer_shelf/task.yaml"


@dataclass(frozen=True)
class Motion(Job):
    """One request. `objectives` are Objective messages, and `shown` asks for an animated page as well."""

    request: Request
    objectives: Sequence[Message] = ()
    best: int = 1
    shown: bool = False

    def call(self, planner: Planner) -> Callable[[Scene], object]:
        message = write_request(self.request, planner.robot)

        def plan(scene: Scene) -> object:
            wish = Wish.from_message(self.objectives)
            result = planner.plan(
                scene, Request.from_message(message), objective=wish.objective, best=self.best
            )
            return result.show() if self.shown else result

        return plan

    def arguments(self, planner: Planner, scene: str, folder: Path) -> list[str]:
        request = written(folder / "request.yaml", write_request(self.request, planner.robot))
        words = ["plan", scene, request, "--best", str(self.best)]
        if self.objectives:
            words += ["--objective", written(folder / "objectives.yaml", list(self.objectives))]
        return words + ["--plot", str(folder / "plan.html")] * self.shown


@dataclass(frozen=True)
class Motions(Job):
    """Many requests, on all cores."""

    requests: Sequence[Request]

    def call(self, planner: Planner) -> Callable[[Scene], object]:
        def plan(scene: Scene) -> bool:
            outcomes = plan_many(planner, [(scene, each) for each in self.requests], progress=False)
            return all(isinstance(each, Result) for each in outcomes)

        return plan

    def arguments(self, planner: Planner, scene: str, folder: Path) -> list[str]:
        lines = (json.dumps(write_request(each, planner.robot)) for each in self.requests)
        return ["plan-many", scene, written(folder / "requests.jsonl", "\n".join(lines).encode())]


@dataclass(frozen=True)
class Steps(Job):
    """A sequence, as the message that its file holds."""

    message: Message

    def call(self, planner: Planner) -> Callable[[Scene], object]:
        return lambda scene: planner.plan_sequence(scene, SequenceRequest.from_message(self.message))

    def arguments(self, planner: Planner, scene: str, folder: Path) -> list[str]:
        return ["sequence", scene, written(folder / "sequence.yaml", self.message)]


@dataclass(frozen=True)
class ProcessPath(Job):
    """A GetCartesianPath request, whose `max_cartesian_speed` is held where it can be."""

    message: Message

    def call(self, planner: Planner) -> Callable[[Scene], object]:
        def follow(scene: Scene) -> bool:
            request = Request.from_message(as_motion_request(self.message))
            arguments = follow_arguments(self.message, request, planner.robot.tool_link)
            arguments["start"] = request.start
            return planner.follow(scene, **arguments).fraction == 1

        return follow

    def arguments(self, planner: Planner, scene: str, folder: Path) -> list[str]:
        return ["follow", scene, written(folder / "path.yaml", self.message)]


@dataclass(frozen=True)
class TaskGoal(Job):
    """A goal for `TASK_FILE`."""

    text: str

    def call(self, planner: Planner) -> Callable[[Scene], object]:
        tasks = TaskPlanner(TASK_FILE, planner=planner)
        return lambda scene: tasks.plan(self.text, scene)

    def arguments(self, planner: Planner, scene: str, folder: Path) -> list[str]:
        return ["task", str(TASK_FILE), self.text, "--scene", scene]


@dataclass(frozen=True)
class PythonCall(Job):
    """What only the library offers."""

    function: Callable[[Scene], object]

    def call(self, planner: Planner) -> Callable[[Scene], object]:
        return self.function
