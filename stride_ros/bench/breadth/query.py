"""One trial of a feature, as every interface is given it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import yaml

from stride_ros.errors import PlanningError
from stride_ros.planning.planner import Planner
from stride_ros.scene.scene import Scene

if TYPE_CHECKING:
    from stride_ros.bench.breadth.views import View

Timing = tuple[float, bool]
"""The time [s], and whether a trajectory was returned."""


def timed(call: Callable[[], object]) -> Timing:
    began = perf_counter()
    try:
        solved = bool(call())
    except PlanningError:
        solved = False
    return perf_counter() - began, solved


def written(path: Path, content: Any) -> str:
    """Write bytes, or else a message as YAML, and return the path."""
    if not isinstance(content, bytes):
        content = yaml.dump(content, Dumper=yaml.CSafeDumper).encode()
    path.write_bytes(content)
    return str(path)


class Job:
    """What is asked for in a scene."""

    def call(self, planner: Planner) -> Callable[[Scene], object]:
        """What does it in Python, and returns something true if it succeeds."""
        raise NotImplementedError

    def times(self, planner: Planner, build: Callable[[], Scene]) -> tuple[Timing, Timing]:
        """Of building the scene and doing the job in Python; and of doing it again."""
        call, scenes = self.call(planner), list[Scene]()

        def first() -> object:
            scenes.append(build())
            return call(scenes[0])

        return timed(first), timed(lambda: scenes and call(scenes[0]))

    def arguments(self, planner: Planner, scene: str, folder: Path) -> list[str]:
        """The command that does it, with its files written to `folder`; empty if there is none."""
        return []


@dataclass(frozen=True)
class BreadthQuery:
    """A job in a scene, to which a camera's `view` may add. The planner has the given `prior`."""

    scene: Scene
    job: Job
    view: View | None = None
    prior: str = "general"
