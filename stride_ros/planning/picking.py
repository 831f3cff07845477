"""Cut the meshes that a request picks up into convex parts, without missing its deadline or a cancel."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from stride_ros.collision.arm import fitted
from stride_ros.planning.clock import Clock
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Mesh

_POLL = 0.002  # s
_CUTTER = ThreadPoolExecutor(1, "stride-cutter")


def await_parts(scene: Scene, held: Sequence[HeldObject], clock: Clock) -> None:
    """The work goes on when the clock runs out, so that a later request finds it done."""
    if names := {item.name for item in (*scene.held, *held) if not item.shapes}:
        shapes = [shape for item in scene.obstacles if item.name in names for shape in item.shapes]
        jobs = [_CUTTER.submit(fitted, shape) for shape in shapes if type(shape) is Mesh]
        while wait(jobs, _POLL).not_done:
            clock.enter("checking")
