"""Take the objects that are to be picked out of the clouds that show them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.collision.workspace import workspace_of
from stride_ros.perception.self_filter import on_shapes
from stride_ros.planning.picking.step import PickAndPlace
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.packed import pack
from stride_ros.scene.shapes import Cloud, Shape, moved

_UNDERSIDE = 0.001  # m above an object's lowest point, up to which a point belongs to what it stands on


def without_own_points(cell: Workcell, steps: Sequence[PickAndPlace]) -> Workcell:
    """The cell, less its clouds' points on the steps' objects. Their declared shapes stand in for those."""
    named = list(zip(cell.shape_names, cell.shapes, strict=True))
    paddings = {step.object_id: step.padding for step in steps}
    objects = [([s for name, s in named if name == key], padding) for key, padding in paddings.items()]
    objects = [each for each in objects if each[0] and not any(isinstance(s, Cloud) for s in each[0])]
    kept = {
        n: rest
        for n, (_, shape) in enumerate(named)
        if isinstance(shape, Cloud) and (rest := _remainder(cell, shape, objects)) is not shape
    }
    if not kept:
        return cell
    changed: dict[str, list[Shape]] = {named[n][0]: [] for n in kept}
    for n, (name, shape) in enumerate(named):
        if name in changed and (remaining := kept.get(n, shape)):
            changed[name].append(remaining)
    obstacles = [
        Obstacle(item.name, changed[item.name]) if item.name in changed else item
        for item in cell.scene.obstacles
        if changed.get(item.name, True)
    ]
    return build_workcell(cell.start.robot, replace(cell.scene, obstacles=obstacles), cell.scene.joints)


def _remainder(cell: Workcell, cloud: Cloud, objects: Sequence[tuple[list[Shape], float]]) -> Cloud | None:
    """The cloud itself if it shows none of the objects, and None if it shows nothing else."""
    points, own = np.array(cloud.points), np.zeros(len(cloud.points), bool)
    up, into_cloud = cloud.pose.matrix()[2], cloud.pose.inverse()
    for shapes, padding in objects:
        near = np.flatnonzero(on_shapes(points, [moved(shape, into_cloud) for shape in shapes], padding))
        lowest = pack(shapes).bounds[:, 2].min()
        own[near[points[near] @ up[:3] + up[3] > lowest + _UNDERSIDE]] = True
    if own.all() or not own.any():
        return None if own.any() else cloud
    workspace = workspace_of(cell.start.robot, tuple(cell.held))
    return cloud.with_points(points.compress(~own, axis=0), workspace)
