"""The geometric checks before the fingers move."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.arm import shape_hulls
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.robot.hulls import solid_hull
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.packed import pack
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Shape
from stride_ros.trajectory.certify import colliding_pair

_STEP = 0.01  # [m] Of width between checks: no finger is thin enough to pass an obstacle in half of that.
_SUCTION_GAP = 0.01  # [m] A cup may be this far from what it is to hold.
_RESTING_GAP = 0.01  # [m] A rider may be this far from what carries it.


def check_finger_sweep(
    hand: GripperModel, scene: Scene, arm: Mapping[str, float], gap: float, target: float
) -> None:
    """Raises `InvalidInput` if a finger would meet an obstacle on its way. `arm` has the planned joints."""
    for width, pair in sweep_contacts(hand, scene, arm, gap, target):
        if width == gap:  # It must always be possible to let go.
            return
        advice = "open less" if target > gap else "grasp elsewhere"
        raise InvalidInput(
            f"{pair[0]} would touch {pair[1]} at a width of {width:.3f} m; {advice}, or allow that"
        )


def sweep_contacts(
    hand: GripperModel, scene: Scene, arm: Mapping[str, float], gap: float, target: float, ends: bool = True
) -> Iterator[tuple[float, tuple[str, str]]]:
    """Each width on the fingers' way at which a pair touches, with that pair."""
    widths = np.linspace(gap, target, ceil(abs(target - gap) / _STEP) + 1).tolist()
    for width in widths if ends else widths[1:-1]:
        if pair := _contact(hand, scene, arm, width):
            yield width, pair


def check_grasp(
    hand: GripperModel,
    scene: Scene,
    arm: Mapping[str, float],
    gap: float,
    target: float,
    names: Sequence[str],
) -> None:
    """Raises `InvalidInput` unless the fingers would close on only the first name, and the rest ride on it.

    They go from `gap` to `target` [m], or with a target of 0, until they meet it. A cup must be at it.
    """
    if giver := hand.giver(scene, names[0]):
        free = giver.let_go(replace(scene, joints={**scene.joints, **arm}), names)
        touching = {(link, name) for link in giver.links for name in names}
        scene = replace(free, allowed={*free.allowed_collisions.allowed, *touching})
    robot, known = hand.robot, [item.name for item in scene.obstacles]
    if unknown := [name for name in names if name not in known]:
        raise UnknownName("obstacle to grasp", unknown[0], known)
    cell = build_workcell(robot, scene, {**arm, **hand.fingers(gap)})
    (name, *riders), shapes = names, {name: _shapes(cell, name) for name in names}
    frame = cell.link_pose(hand.tool, np.array(cell.start.q)) @ hand.gripper.grasp_frame(target)
    if not hand.widest:
        if (distance := distance_beyond(shapes[name], frame[:3, 3])) > _SUCTION_GAP:
            raise InvalidInput(f"{name} is not at the cup: the scene has it about {distance:.3f} m away")
        _check_riders(name, riders, shapes)
        return
    alone = Scene(
        [Obstacle(name, shapes[name])],
        contact_defaults=dict.fromkeys(robot.geometry, True),
        forbidden=[(link, name) for link in hand.gripper.finger_links],
    )
    widths = np.arange(0, gap, _STEP)[::-1].tolist()
    meeting = next((width for width in widths if name in (_contact(hand, alone, arm, width) or ())), None)
    if meeting is None:
        low, high = _bounds(shapes[name])
        distance = float(np.linalg.norm(frame[:3, 3] - np.clip(frame[:3, 3], low, high)))
        raise InvalidInput(
            f"{name} is not between the fingers: the scene has it about {distance:.3f} m from the tool"
        )
    others = replace(scene, obstacles=[item for item in scene.obstacles if item.name not in names])
    check_finger_sweep(hand, others, arm, gap, target or min(meeting + _STEP, gap))
    _check_riders(name, riders, shapes)


def distance_beyond(shapes: Sequence[Shape], point: Floats) -> float:
    """At most the distance from a point to the shapes' convex parts [m]; exact opposite a face."""
    return min(
        float((solid_hull(hull).equations @ (*shape.pose.inverse().apply(point), 1.0)).max())
        for shape in shapes
        for hull in shape_hulls(shape)
    )


def _check_riders(name: str, riders: Sequence[str], shapes: Mapping[str, Sequence[Shape]]) -> None:
    carriers = [_bounds(shapes[name])]
    while riders:
        carried = [rider for rider in riders if any(_rides(_bounds(shapes[rider]), box) for box in carriers)]
        if not carried:
            raise InvalidInput(f"the rider {riders[0]} does not stand on or in {name}")
        carriers += [_bounds(shapes[rider]) for rider in carried]
        riders = [rider for rider in riders if rider not in carried]


def _contact(
    hand: GripperModel, scene: Scene, arm: Mapping[str, float], width: float
) -> tuple[str, str] | None:
    cell = build_workcell(hand.robot, scene, {**arm, **hand.fingers(width)})
    return colliding_pair(cell, np.array(cell.start.q))


def _shapes(cell: Workcell, name: str) -> list[Shape]:
    return [shape for owner, shape in zip(cell.shape_names, cell.shapes, strict=True) if owner == name]


def _bounds(shapes: Sequence[Shape]) -> Floats:
    """The (2, 3) low and high corners of an upright box about the shapes."""
    rows = pack(shapes).bounds.swapaxes(1, 2).reshape(-1, 6)[: len(shapes)]
    return np.array([rows[:, :3].min(axis=0), rows[:, 3:].max(axis=0)])


def _rides(rider: Floats, carrier: Floats) -> bool:
    """Whether one bounding box touches another, with its middle over that one."""
    low, high = carrier[0] - _RESTING_GAP, carrier[1] + _RESTING_GAP
    middle = (rider[0] + rider[1]) / 2
    return bool(
        (low <= rider[1]).all()
        and (rider[0] <= high).all()
        and ((low <= middle) & (middle <= high))[:2].all()
    )
