"""Placing a frame of tf's tree on the robot."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator

from stride_ros.formats.scene.world import Anchor
from stride_ros.scene.pose import IDENTITY


def anchor_of(
    frame: str, parent_of: Callable[[str], Anchor | None], links: Collection[str], bases: Iterable[str]
) -> Anchor | None:
    """The frame's pose in the nearest link above it, in a base of its tree, or else in that tree's root.

    It is None for a root that is no link. `parent_of` gives a frame's pose in its parent, if it has one.
    """
    for root, pose in _ancestors(frame, parent_of):
        if root in links:
            return root, pose
    for base in bases:
        for above, base_pose in _ancestors(base, parent_of):
            if above == root:
                return base, base_pose.inverse() * pose
    return None if root == frame else (root, pose)


def _ancestors(frame: str, parent_of: Callable[[str], Anchor | None]) -> Iterator[Anchor]:
    """The frame itself and each one above it, with the frame's pose there. A loop ends the walk."""
    pose, seen = IDENTITY, set[str]()
    while frame not in seen:
        yield frame, pose
        seen.add(frame)
        if parent := parent_of(frame):
            frame, pose = parent[0], parent[1] * pose
