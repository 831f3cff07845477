"""The geometric checks before the fingers move."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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


def check_opening(
    hand: GripperModel, scene: Scene, arm: Mapping[str, float], gap: float, target: float
) -> None:
    """Raises `InvalidInput` if a finger would open into an obstacle. `arm` has the planned joints."""
    for width in np.linspace(gap, target, ceil((target - gap) / _STEP) + 1):
        if pair := _contact(hand, scene, arm, float(width)):
            if width == gap:  # It must always be possible to let go.
                return
            raise InvalidInput(
                f"{pair[0]} would touch {pair[1]} at a width of {width:.3f} m; open less, or allow that"
            )


def check_grasp(
    hand: GripperModel, scene: Scene, arm: Mapping[str, float], gap: float, names: Sequence[str]
) -> None:
    """Raises `InvalidInput` unless the fingers would close on the first obstacle, and the rest ride on it."""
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
    pairs = (_contact(hand, alone, arm, float(width)) for width in np.arange(0, gap, _STEP))
    if not any(pair and name in pair for pair in pairs):
        low, high = _bounds(shapes[name])
        tool = cell.link_pose(robot.tool_link, np.array(cell.start.q))[:3, 3]
        distance = np.linalg.norm(tool - np.clip(tool, low, high))
        raise InvalidInput(
            f"{name} is not between the fingers: the scene has it about {distance:.3f} m from the tool"
        )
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
