"""What a tool grasps with: fingers that slide or turn, or else a suction cup."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.formats.robot.urdf import Mimic


@dataclass(frozen=True, eq=False)
class Gripper:
    """The hand behind one tool link. Without `joints`, it is a suction cup, and every gap is zero.

    Attributes:
        links: Those with geometry that move with the tool. `finger_links` are those that the joints move.
        joints: The joints that are driven. `mimics` are those that follow them.
        gaps: (n,) ascending distances between the fingers' pads [m], from shut to open.
        strokes: (n, joints) the driven joints' positions at each of those.
        centres: (n, 3) the origin of `grasp_frame` at each.
        axes: (3, 3) its axes, as columns.
        built_in: Whether it is the hand of a built-in arm. Its driver closes until it holds, and reports the
            whole gap. Any other moves a joint to where it is told, and stalls on what is in the way.
    """

    tool_link: str
    links: tuple[str, ...]
    finger_links: frozenset[str]
    joints: tuple[str, ...]
    mimics: Mapping[str, Mimic]
    gaps: Floats
    strokes: Floats
    centres: Floats
    axes: Floats
    built_in: bool = False

    @property
    def moved_joints(self) -> tuple[str, ...]:
        return (*self.joints, *self.mimics)

    @property
    def narrowest(self) -> float:
        return float(self.gaps[0])

    @property
    def widest(self) -> float:
        return float(self.gaps[-1])

    def positions(self, gap: float) -> dict[str, float]:
        """Those of `moved_joints` for a gap [m]. Fingers that cannot meet stop at `narrowest`."""
        gap = max(gap, self.narrowest)
        driven = {
            name: _along(gap, self.gaps, q) for name, q in zip(self.joints, self.strokes.T, strict=True)
        }
        return driven | {name: m.multiplier * driven[m.leader] + m.offset for name, m in self.mimics.items()}

    def gap(self, joints: Mapping[str, float]) -> float:
        """The gap at these positions [m]. A joint that is not among them follows its leader, or is open."""
        gaps = {
            name: _along(joints[name], stroke, self.gaps) if name in joints else self.widest
            for name, stroke in zip(self.joints, self.strokes.T, strict=True)
        }
        if len(self.mimics) == len(self.joints) == 1:  # Two fingers, which a state may give unlike positions.
            ((name, rule),) = self.mimics.items()
            if name in joints and rule.multiplier:
                gaps[name] = self.commanded_gap((joints[name] - rule.offset) / rule.multiplier)
        return max(sum(gaps.values()) / len(gaps), 0.0) if gaps else 0.0

    def command(self, gap: float) -> float:
        """The `position` of a GripperCommand for this gap: that of the first driven joint.

        A cup is switched on by 1, for a gap of zero, and off by 0, for any other.
        """
        return self.positions(gap)[self.joints[0]] if self.joints else float(not gap)

    def commanded_gap(self, position: float) -> float:
        """The inverse of `command`."""
        return _along(position, self.strokes[:, 0], self.gaps) if self.joints else 0.0

    def grasp_frame(self, gap: float) -> Floats:
        """The (4, 4) pose, in the tool link, of the place between the pads or on the cup's face.

        Its z axis points away from the wrist, and the fingers close along its y axis.
        """
        frame = np.eye(4)
        frame[:3, :3], frame[:3, 3] = self.axes, [np.interp(gap, self.gaps, x) for x in self.centres.T]
        return frame


def _along(x: float, xs: Floats, ys: Floats) -> float:
    """Interpolate in a monotonic table, and go on in a line past its ends: a state may be past a bound."""
    if xs[0] > xs[-1]:
        xs, ys = xs[::-1], ys[::-1]
    n = min(max(int(np.searchsorted(xs, x)), 1), len(xs) - 1)
    return float(ys[n - 1] + (ys[n] - ys[n - 1]) * ((x - xs[n - 1]) / (xs[n] - xs[n - 1])))
