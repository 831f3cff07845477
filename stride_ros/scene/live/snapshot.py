"""The one version of the scene that every node plans, checks and draws with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from stride_ros.scene.scene import Scene

if TYPE_CHECKING:
    from stride_ros.canonical.predictor import FrameEstimate


@dataclass(frozen=True, eq=False)
class SceneSnapshot:
    """One version of the live scene. It never changes, so threads may share it.

    Attributes:
        version: Rises with every change that bears on a motion, and across restarts.
        declared: The objects that files and messages have declared, each standing where it was last seen.
        scene: The same with their velocities, and the cameras' cloud less the points on them and the arm.
        frame: The workcell's frame as the cameras see it, if the prior is a workcell's own.
        stamp: When the obstacles that move stood where the scene has them, on the ROS clock [s].
    """

    version: int
    declared: Scene
    scene: Scene
    frame: FrameEstimate | None = None
    stamp: float = 0.0
