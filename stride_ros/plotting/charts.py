"""A playback's joint curves and clearance as SVG, which is light enough to redraw while it plays."""

from __future__ import annotations

from html import escape

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.hulls import hull_clearances
from stride_ros.collision.workcell import Workcell
from stride_ros.plotting.cell_view import frozen_at
from stride_ros.plotting.drawing import Colour, as_bytes
from stride_ros.plotting.plans import TOOL_COLOUR
from stride_ros.plotting.playback import Playback
from stride_ros.plotting.scenes import object_colour

FARTHEST = 0.15
"""The greatest clearance that is told [m]."""

_RATE, _MOST_SAMPLES = 60, 600
_WIDTH, _LEFT, _RIGHT, _TITLE, _HEIGHT = 300, 30, 296, 22, 80  # In pixels.


class Charts:
    """The curves of a playback that takes some time.

    Attributes:
        times: (N,) the times of the samples [s].
        positions: (N, dof) the joints' positions.
        speeds: (N, dof) their velocities, as fractions of their limits.
        clearances: (N,) the least distance from the robot or its load to an obstacle [m].
    """

    def __init__(self, playback: Playback) -> None:
        robot = playback.clips[0].cell.start.robot
        self.times = times = playback.frame_times(_RATE, _MOST_SAMPLES)
        numbers, parts = np.searchsorted(playback.starts[1:-1], times, "right"), []
        for number in np.unique(numbers):
            cell, motion, _ = playback.clips[number]
            own = times[numbers == number] - playback.starts[number]
            q = motion.sample(own)
            parts.append((q, motion.sample(own, 1) / robot.limits.velocity, _clearances(cell, own, q)))
        self.positions, self.speeds, self.clearances = map(np.concatenate, zip(*parts, strict=True))
        shades = [object_colour(joint) for joint in range(len(robot.joint_names))]
        unit, least = "rad or m" if robot.prismatic.any() else "rad", self.clearances.min()
        reach = max(np.ceil(abs(self.positions).max()), 1)
        gap = f"least {1e3 * least:.0f}" if least < 0.999 * FARTHEST else f"over {1e3 * FARTHEST:g}"
        charts = (
            (f"Joint positions [{unit}]", self.positions, (-reach, reach), shades),
            ("Joint velocities [% of limit]", 100 * self.speeds, (-100, 100), shades),
            (f"Clearance [mm]: {gap}", 1e3 * self.clearances[:, None], (0, 1e3 * FARTHEST), [TOOL_COLOUR]),
        )
        self._bottom = len(charts) * (_TITLE + _HEIGHT)
        self._body = "".join(self._chart(row, *chart) for row, chart in enumerate(charts))
        self._body += _text(_LEFT, self._bottom + 12, "0") + _text(
            _RIGHT, self._bottom + 12, f"{times[-1]:.2f} s", "end"
        )
        self._legend = " ".join(
            f'<span style="color:{_css(shade)}">{escape(name)}</span>'
            for name, shade in zip(robot.joint_names, shades, strict=True)
        )

    def html(self, time: float | None = None) -> str:
        """The charts and their legend, with a cursor at a time [s]."""
        x, cursor = self._x(np.array(time or 0.0)), ""
        if time is not None:
            cursor = f'<path d="M{x:.1f} {_TITLE}V{self._bottom}" stroke="#222"/>'
        return (
            f'<svg viewBox="0 0 {_WIDTH} {self._bottom + 16}" font-size="10" fill="#444">'
            f'{self._body}{cursor}</svg><div style="font-size:10px;line-height:1.2">{self._legend}</div>'
        )

    def _x(self, times: Floats) -> Floats:
        return _LEFT + (_RIGHT - _LEFT) * times / (self.times[-1] or 1.0)

    def _chart(
        self, row: int, title: str, values: Floats, limits: tuple[float, float], shades: list[Colour]
    ) -> str:
        top, (low, high) = row * (_TITLE + _HEIGHT) + _TITLE, limits
        xs, ys = self._x(self.times).tolist(), top + _HEIGHT * (high - values) / (high - low)
        parts = [
            _text(_LEFT, top - 4, title),
            _text(_LEFT - 3, top + 8, f"{high:g}", "end"),
            _text(_LEFT - 3, top + _HEIGHT, f"{low:g}", "end"),
            f'<rect x="{_LEFT}" y="{top}" width="{_RIGHT - _LEFT}" height="{_HEIGHT}" fill="#f3f4f6"/>',
        ]
        for curve, shade in zip(ys.T.tolist(), shades, strict=True):
            points = " ".join([f"{x:.1f},{y:.1f}" for x, y in zip(xs, curve, strict=True)])
            parts.append(
                f'<polyline points="{points}" fill="none" stroke="{_css(shade)}" stroke-width="1.3"/>'
            )
        return "".join(parts)


def _clearances(cell: Workcell, times: Floats, q: Floats) -> Floats:
    """The robot's gaps to itself are left out: the small fixed ones between its links would hide the rest."""
    gaps = []
    for time, rows in zip(times, q[:, None], strict=True) if cell.scene.moving else [(0.0, q)]:
        space = frozen_at(cell, time).space
        blind = space._replace(arm=space.arm.without_self_collision())
        gaps.append(hull_clearances(blind, np.ascontiguousarray(rows), FARTHEST))
    return np.concatenate(gaps).clip(0, FARTHEST)


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'


def _css(shade: Colour) -> str:
    return f"rgb{as_bytes(shade)}"
