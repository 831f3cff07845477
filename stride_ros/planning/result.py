"""The result of a plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.canonical.predictor import FrameEstimate
from stride_ros.errors import Unsupported
from stride_ros.formats.files import values
from stride_ros.trajectory.splines import evaluate, path_knots
from stride_ros.trajectory.trajectory import Trajectory

if TYPE_CHECKING:
    from stride_ros.collision.workcell import Workcell
    from stride_ros.planning.goals import Goal
    from stride_ros.plotting.browser.page import Page

Source = Literal["direct", "diffusion", "search"]
PriorKind = Literal["general", "workcell"]
Stage = Literal["checking", "sampling", "searching", "scoring", "refining", "timing", "certifying"]


@dataclass(frozen=True)
class Result:
    """A certified trajectory and how it was found.

    Attributes:
        trajectory: The motion, from rest to rest.
        source: Where its path came from: "direct" is the straight line in joint space, "diffusion" a sample
            of the prior, and "search" any other, such as an optimised line or a path from RRT-Connect.
        goal_index: Which of `Request.goals` it reaches.
        timings: Seconds spent in each stage that ran.
        frame_angle: The scene's rotation about the base axis from the prior's canonical scene [rad]. The
            general prior has no canonical scene, and gives 0.
        frame: The estimate behind that angle, from `Planner.locate`.
        prior: The kind of prior that was available to the plan, whether or not `source` used it. A scene that
            is symmetric or unrecognised gets the general one.
        score: The objective's score for the trajectory's positions at `score_times`. None without an
            objective, or if the deadline came before the first motion was scored.
        score_times: The times at which the trajectory was scored [s].
        alternatives: The next best distinct motions, when more than one was asked for. Each is certified.
        recording: With a prior that was tuned on recordings, the file whose route the motion takes. None if
            no route leads between its ends, or none could be certified.
    """

    trajectory: Trajectory
    source: Source
    goal_index: int
    timings: Mapping[Stage, float]
    frame_angle: float = 0.0
    frame: FrameEstimate | None = None
    prior: PriorKind | None = None
    score: float | None = None
    score_times: Floats | None = field(default=None, repr=False)
    alternatives: Sequence[Result] = field(default=(), repr=False)
    recording: str | None = None
    _samples: Sequence[Floats] = field(default=(), repr=False)
    _setting: tuple[Workcell, Sequence[Goal]] | None = field(default=None, repr=False, compare=False)

    @property
    def candidates(self) -> list[Floats]:
        """The prior's samples, each as (32, dof) joint positions. They are for display, and not certified."""
        return [evaluate(path_knots(len(path)), path, np.linspace(0, 1, 32))[0] for path in self._samples]

    @property
    def tool_link(self) -> str:
        """The tool that objectives were about. Empty for a result from another process."""
        return self._setting[0].tool if self._setting else ""

    @property
    def planning_time(self) -> float:
        """The sum of `timings` [s]."""
        return sum(self.timings.values())

    def show(self, height: int = 500) -> Page:
        """The motion in its scene, as an animated page that needs no network.

        A notebook shows it as a cell's value, `height` pixels high. Its `save(path)` writes it as HTML.
        """
        from stride_ros.plotting.browser.page import Page
        from stride_ros.plotting.playback import motion_playback

        if self._setting is None:
            raise Unsupported("only a result that comes straight from a planner has its scene to show")
        cell, goals = self._setting
        return Page.of(motion_playback(cell, self, goals), values.whole(height, "height"))

    def __getstate__(self) -> dict[str, Any]:
        """A result that is sent to another process does not take the whole scene along."""
        return vars(self) | {"_setting": None}
