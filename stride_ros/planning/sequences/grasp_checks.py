"""The geometric checks before the fingers move."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from math import ceil

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell, build_workcell
from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.packed import pack
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Shape
from stride_ros.trajectory.certify import colliding_pair

_STEP = 0.01  # [m] Of width between checks: no finger is thin enough to pass an obstacle in half of that.
_RESTING_GAP = 0.01  # [m] A rider may be this far from what carries it.


@lru_cache(maxsize=4)
def finger_links(robot: Robot) -> frozenset[str]:
    """The links of the hand that move when it closes."""
    opened, shut = (
        robot.posture(q).mounts for q in (robot.other_positions({}), (0.0,) * len(robot.other_joints))
    )
    links = (link for link in robot.hand_links() if link in robot.geometry)
    return frozenset(link for link in links if not np.allclose(opened[link][1], shut[link][1]))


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

    They go from `gap` to `target` [m], or with a target of 0, until they meet it.
    """
    robot, known = hand.robot, [item.name for item in scene.obstacles]
    if unknown := [name for name in names if name not in known]:
        raise UnknownName("obstacle to grasp", unknown[0], known)
    cell = build_workcell(robot, scene, {**arm, **hand.fingers(gap)})
    (name, *riders), shapes = names, {name: _shapes(cell, name) for name in names}
    alone = Scene(
        [Obstacle(name, shapes[name])],
        contact_defaults=dict.fromkeys(robot.geometry, True),
        forbidden=[(link, name) for link in finger_links(robot)],
    )
    widths = np.arange(0, gap, _STEP)[::-1].tolist()
    meeting = next((width for width in widths if name in (_contact(hand, alone, arm, width) or ())), None)
    if meeting is None:
        low, high = _bounds(shapes[name])
        tool = cell.link_pose(robot.tool_link, np.array(cell.start.q))[:3, 3]
        distance = np.linalg.norm(tool - np.clip(tool, low, high))
        raise InvalidInput(
            f"{name} is not between the fingers: the scene has it about {distance:.3f} m from the tool"
        )
    others = replace(scene, obstacles=[item for item in scene.obstacles if item.name not in names])
    check_finger_sweep(hand, others, arm, gap, target or min(meeting + _STEP, gap))
    _check_riders(name, riders, shapes)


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
