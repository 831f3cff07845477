"""Measures a gripper on its links' shapes: a URDF says neither which way fingers close, nor how far."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.robot.gripper import Gripper
from stride_ros.robot.jaws import PALM, SAME, Jaws, Points, middle

if TYPE_CHECKING:
    from stride_ros.robot.robot import Robot

_SAMPLES = 33  # Along the stroke of a linkage.


def measure_gripper(robot: Robot, tool: str, own_links: Collection[str]) -> Gripper:
    """The gripper that moves with a tool link. A hand without jaws that open is taken for a suction cup.

    `own_links` are those that are recognised as a built-in arm's.
    """
    hand = _Hand(robot, tool)
    cup = hand.as_cup()
    if hand.fingers and (found := hand.with_fingers(cup)):
        return replace(found, built_in=found.finger_links <= set(own_links))
    return cup


class _Hand:
    """Everything here is in the tool link's frame."""

    def __init__(self, robot: Robot, tool: str) -> None:
        self._robot, self._tool, urdf = robot, tool, robot.urdf
        self._links = tuple(link for link in robot.hand_links(tool) if link in robot.geometry)
        wrist = len(path := urdf.movable_path_to(tool))
        self._leaders = {
            link: {m.leader if (m := urdf.joints[j].mimic) else j for j in own[wrist:]}
            for link in self._links
            if (own := urdf.movable_path_to(link))[:wrist] == path
        }
        moving = {joint for joints in self._leaders.values() for joint in joints}
        self._ranges = {
            joint: urdf.bounds(joint)
            for joint in robot.other_joints
            if joint in moving and 0 < np.ptp(urdf.bounds(joint)) < np.inf
        }
        self.fingers = [link for link, joints in self._leaders.items() if joints & self._ranges.keys()]
        self._midway = {joint: sum(ends) / 2 for joint, ends in self._ranges.items()}
        mounts = robot.posture(robot.other_positions({})).mounts
        self._wrist = np.linalg.inv(mounts[tool][1])[:3, 3]

    def _points(self, joints: Mapping[str, float]) -> Points:
        """The corners of each finger's link, and of the palm."""
        robot = self._robot
        mounts = robot.posture(robot.other_positions(joints)).mounts
        into_tool, found = np.linalg.inv(mounts[self._tool][1]), {}
        for link in self._links:
            pose = into_tool @ mounts[link][1]
            found[link] = np.concatenate(robot.geometry[link].hulls) @ pose[:3, :3].T + pose[:3, 3]
        rest = [found.pop(link) for link in self._links if link not in self.fingers]
        return found | ({PALM: np.concatenate(rest)} if rest else {})

    def as_cup(self) -> Gripper:
        """Its face is at the tool link, unless the hand reaches past that."""
        points = np.concatenate([np.zeros((1, 3)), *self._points({}).values()])
        forward: Floats = np.eye(3)[2]
        face: Floats = np.zeros(3)
        if (points @ forward).max() > SAME:
            forward = _nearest_axis(middle(points) - self._wrist)
            face = middle(points[points @ forward > (points @ forward).max() - SAME])
        face += forward * ((points - face) @ forward).max()
        axes = _axes(forward, np.eye(3)[1 if abs(forward[1]) < 0.5 else 0])
        return Gripper(
            self._tool, self._links, frozenset(), (), {}, np.zeros(1), np.zeros((1, 0)), face[None], axes
        )

    def with_fingers(self, cup: Gripper) -> Gripper | None:
        midway = self._points(self._midway)
        forward = _nearest_axis(middle(np.concatenate([midway[f] for f in self.fingers])) - self._wrist)
        jaws = Jaws.find(midway, forward)
        ends = {}
        for joint, bounds in self._ranges.items():
            low, high = (jaws.spread(self._points(self._midway | {joint: q})) for q in bounds)
            if abs(change := (high - low) @ jaws.across) > SAME / 2:
                ends[joint] = bounds if change > 0 else bounds[::-1]
        if not ends:
            return None
        urdf, driven = self._robot.urdf, tuple(ends)
        mimics = {name: j.mimic for name, j in urdf.joints.items() if j.mimic and j.mimic.leader in ends}
        slides = all(urdf.joints[joint].kind == "prismatic" for joint in (*driven, *mimics))
        shut, opened = np.transpose(list(ends.values()))
        strokes = np.linspace(shut, opened, 2 if slides else _SAMPLES)
        placed = [self._points(dict(zip(driven, row, strict=True))) for row in strokes.tolist()]
        axes = _axes(forward, jaws.spread(placed[-1]) - jaws.spread(placed[0]))
        jaws = replace(jaws, across=axes[:, 1] * np.sign(axes[:, 1] @ jaws.across))
        gaps = np.array([jaws.gap(points) for points in placed])
        if slides and gaps[0] < SAME:  # Their drivers count the gap from there.
            gaps -= gaps[0]
        table = np.column_stack([gaps.round(9), [jaws.centre(points, axes) for points in placed], strokes])
        if len(table := _opening_part(table)) < 2:
            return None
        moved = frozenset(link for link in self.fingers if self._leaders[link] & ends.keys())
        return Gripper(
            cup.tool_link, cup.links, moved, driven, mimics, table[:, 0], table[:, 4:], table[:, 1:4], axes
        )


def _opening_part(table: Floats) -> Floats:
    """The rows over which the gap, in the first column, grows: from where the pads meet to the widest."""
    last = first = int(table[:, 0].argmax())
    while first and 0 < table[first, 0] > table[first - 1, 0]:
        first -= 1
    part = table[first : last + 1].copy()
    if len(part) > 1 and part[0, 0] < 0:
        part[0] += (part[1] - part[0]) * part[0, 0] / (part[0, 0] - part[1, 0])
        part[0, 0] = 0.0
    return part


def _nearest_axis(direction: Floats) -> Floats:
    """The tool's axis that lies nearest to a direction, with its sign."""
    index = int(abs(direction).argmax())
    return np.asarray(np.eye(3)[index] * (-1.0 if direction[index] < 0 else 1.0))


def _axes(forward: Floats, across: Floats) -> Floats:
    """Right-handed axes with z forward. Of the two ways across, y takes the one nearer the tool's own y."""
    y: Floats = across - forward * (across @ forward)
    y = y / (np.linalg.norm(y) or 1.0)
    if abs(y).max() > np.cos(0.03):
        y = _nearest_axis(y)
    y = y if y @ (1e-3, 1.0, 1e-6) > 0 else -y
    return np.column_stack([np.cross(y, forward), y, forward]) + 0.0
