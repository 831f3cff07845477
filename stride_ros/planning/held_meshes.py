"""Decompose the meshes that a request picks up into convex parts, without missing a deadline or a cancel."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Lock

from stride_ros.collision.arm import shape_spheres
from stride_ros.planning.clock import Clock
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Mesh

_POLL = 0.002  # s
_BUSY = Lock()
_pool = ThreadPoolExecutor(1, "stride-cutter")


def _restart_in_child() -> None:
    """A forked child has the pool but not its thread."""
    global _pool
    _pool = ThreadPoolExecutor(1, "stride-cutter")
    _BUSY.release()


# A fork waits for the mesh in hand, or the child would inherit that work's locks with no thread to free them.
os.register_at_fork(before=_BUSY.acquire, after_in_parent=_BUSY.release, after_in_child=_restart_in_child)


def _fit(shape: Mesh) -> None:
    with _BUSY:
        shape_spheres(shape)


def wait_for_convex_parts(scene: Scene, held: Sequence[HeldObject], clock: Clock) -> None:
    """Wait while a thread decomposes them. It goes on if the clock runs out, for a later request's sake."""
    if names := {item.name for item in (*scene.held, *held) if not item.shapes}:
        shapes = [shape for item in scene.obstacles if item.name in names for shape in item.shapes]
        jobs = [_pool.submit(_fit, shape) for shape in shapes if type(shape) is Mesh]
        while wait(jobs, _POLL).not_done:
            clock.enter("checking")
