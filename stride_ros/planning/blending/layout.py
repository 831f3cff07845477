"""Lay a spline's knots along the legs of a motion, and say what each part of it has to keep to."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.planning.blending.costs import SAMPLE
from stride_ros.planning.blending.guides import GUIDE, POSE_SIZE
from stride_ros.planning.blending.legs import Leg, Waypoint, pose_points
from stride_ros.planning.kinodynamic.spline import lay_gaps
from stride_ros.trajectory.quintics import states_at


class Care(NamedTuple):
    """How cautiously a leg is blended.

    Attributes:
        keeps_path: Whether it follows its joint path, rather than its poses or the spheres' steering.
        slack: How far it may stray from its poses for free [m].
        stiffness: Of the penalty for straying further [s/m² or s/rad²].
        finest: The gaps between the knots at its ends [s].
        density: Of the knots in between, relative to the least.
        samples: How often each gap is sampled.
        firmness: Scales the stiffness with which it holds to its waypoints.
        rounding: How many gaps at each end of a free leg leave its joint path.
    """

    keeps_path: bool
    slack: float
    stiffness: float
    finest: float
    density: float
    samples: int
    firmness: float
    rounding: int = 0


LEVELS = (
    Care(False, 0.00045, 1.2e5, 0.04, 1.0, 2, 1.0),
    Care(False, 0.0, 1.5e5, 0.032, 2.0, 3, 12.0),
    Care(True, 0.0, 2e4, 0.025, 4.0, 3, 12.0, 2),
    Care(True, 0.0, 1e5, 0.02, 8.0, 3, 100.0),
)
"""From the boldest to the most cautious."""

_BOLD_AND_FREE = LEVELS[0]._replace(finest=0.032, density=2.0, samples=3)
"""With fewer samples, a thin obstacle slips between them, and the optimiser stalls on the ragged cost."""

_BALL_AIM, _BALL_MARGIN = 0.96, 0.0004  # of a radius; m less
_BALL_STIFFNESS, _POINT_STIFFNESS = 250.0, 5e4  # s/m over the radius; s/m²
_BARRIER = 3e-5  # s: the weight of the logarithmic barrier inside a radius
_OVERRUN = 0.00025  # m past a line's end, so that it is held for its whole length
_TIE, _LOOSE_TIE = 0.06, 0.003  # s: within a leg, and where the guide changes
_WIDE, _COARSER = 0.008, 2.5  # m: between two radii this wide a leg needs no ramps, so its end gaps grow
_USUAL_GAP = 0.1  # s
_FREE_STEP, _GUIDED_STEP, _TURN_STEP = 0.6, 0.25, 0.6  # rad of a joint, or of an arc, for each gap
_NO_LINK = -1, np.zeros((4, 3))


@dataclass(frozen=True)
class Span:
    """A leg's knots: its first and last, and those between which it keeps to its guide."""

    first: int
    joins: int
    leaves: int
    last: int


class KnotLayout:
    """The gaps, samples and guides for blending legs, each with its own level of care.

    Args:
        first_gaps: The first two gaps, if a moving start fixes them.

    Attributes:
        spans: One for each leg.
        gaps: (G,) between the knots [s].
        ties, samples, guides, points: As in `BlendProblem`.
    """

    def __init__(
        self,
        legs: Sequence[Leg],
        waypoints: Sequence[Waypoint],
        cares: Sequence[Care],
        first_gaps: Floats | None,
    ) -> None:
        self.spans: list[Span] = []
        self._guides: list[tuple[Any, ...]] = []
        self._samples: list[tuple[float, ...]] = []
        self._points: list[Floats] = []
        self._gaps: list[float] = []
        self._rows, self._firmness, self._careful = 0, 1.0, False
        for leg, care, before, after in zip(legs, cares, [None, *waypoints], [*waypoints, None], strict=True):
            self._add(leg, care, first_gaps, before, after)
        self.gaps = np.array(self._gaps)
        self.ties = _TIE * np.maximum(self.gaps[1:] / _USUAL_GAP, 1.0)
        borders = [k - 1 for s in self.spans for k in (s.joins, s.leaves, s.last) if 0 < k < len(self.gaps)]
        self.ties[borders] = _LOOSE_TIE
        self.samples: Records = np.array(self._samples, SAMPLE)
        self.guides: Records = np.array(self._guides, GUIDE)
        self.points = np.zeros((self._rows, max(POSE_SIZE, len(legs[0].cell.start.q))))
        for (first, *_), points in zip(self._guides, self._points, strict=True):
            self.points[first : first + len(points), : points.shape[1]] = points

    def _add(
        self, leg: Leg, care: Care, first_gaps: Floats | None, before: Waypoint | None, after: Waypoint | None
    ) -> None:
        self._firmness, self._careful = care.firmness, leg.poses is None and care is not LEVELS[0]
        if leg.poses is None and not self._careful:
            care = _BOLD_AND_FREE
        passing = not leg.cell.is_capped and all(end and end.radius >= _WIDE for end in (before, after))
        gaps = _leg_gaps(
            leg, care, care.finest * (_COARSER if passing else 1), None if before else first_gaps
        )
        first, (early, late) = len(self._gaps), _unguided(leg, gaps, care, before, after)
        self._gaps += gaps.tolist()
        self.spans.append(span := Span(first, first + early, len(self._gaps) - late, len(self._gaps)))
        count, steered = care.samples + leg.cell.is_capped, float(not care.keeps_path)
        stiffness, guide = care.stiffness * max(each.slowness for each in (leg, before, after) if each), -1
        if before:
            self._pass(before, range(first, span.joins), count, steered)
        if care.keeps_path:
            guide = self._guide(_joint_path(leg), _NO_LINK, 0.0, stiffness)
        elif leg.poses is not None:
            guide = self._guide(leg.points, leg.mount, care.slack, stiffness)
        if before and (guide >= 0 or leg.cell.is_capped):
            self._sample(span.joins, 0.0, guide)
        self._cover(range(span.joins, span.leaves), count, guide, float(guide < 0))
        if after:
            if guide >= 0:
                self._sample(span.leaves - 1, 1.0, guide)
            self._pass(after, range(span.leaves, span.last), count, steered)
            self._arrive(after, span.last - 1)

    def _guide(self, points: Floats, mount: tuple[int, Floats], radius: float, stiffness: float) -> int:
        self._guides.append(
            (
                self._rows,
                self._rows + len(points) - 1,
                *mount,
                radius,
                math.sqrt(_BARRIER / stiffness),
                stiffness,
            )
        )
        self._points.append(points)
        self._rows += len(points)
        return len(self._guides) - 1

    def _ball(self, waypoint: Waypoint, centre: Floats, mount: tuple[int, Floats], radius: float) -> int:
        stiffness = _BALL_STIFFNESS / radius if radius else _POINT_STIFFNESS
        return self._guide(
            centre,
            mount,
            max(_BALL_AIM * radius - _BALL_MARGIN, radius / 3),
            stiffness * waypoint.slowness * self._firmness,
        )

    def _sample(self, gap: int, share: float, guide: int) -> None:
        leg = len(self.spans) - 1
        self._samples.append((gap, share, 0.0, guide, leg, self._gaps[gap] / 2, 0.0, self._careful))

    def _cover(self, gaps: range, count: int, guide: int, avoids: float) -> None:
        spans, leg, shares = self._gaps, len(self.spans) - 1, [(k + 0.5) / count for k in range(count)]
        self._samples += [
            (g, u, shares[0], guide, leg, spans[g] / count, avoids, self._careful)
            for g in gaps
            for u in shares
        ]

    def _pass(self, waypoint: Waypoint, gaps: range, count: int, avoids: float) -> None:
        """Cover gaps beside a waypoint that follow no guide. Between lines, they stay within its radius."""
        if not gaps:
            return
        if not waypoint.enclosed:
            self._sample(gaps[0], 0.0, -1)
            self._cover(gaps, count, -1, avoids)
            return
        for leg, pose in waypoint.centres:
            ball = self._ball(waypoint, pose_points(pose), leg.mount, waypoint.radius)
            self._sample(gaps[0], 0.0, ball)
            self._cover(gaps, count, ball, 0.0)  # Obstacles must not lift a tool off its work.
            self._sample(gaps[-1], 1.0, ball)

    def _arrive(self, waypoint: Waypoint, gap: int) -> None:
        """Hold the end of a gap near a waypoint."""
        for leg, pose in waypoint.centres:
            centre = pose_points(pose)
            if waypoint.outward is not None:
                centre = centre + _OVERRUN * waypoint.outward
            self._sample(gap, 1.0, self._ball(waypoint, centre, leg.mount, waypoint.radius))
        if waypoint.joint_radius < np.inf:
            self._sample(gap, 1.0, self._ball(waypoint, waypoint.q[None], _NO_LINK, waypoint.joint_radius))


def _leg_gaps(leg: Leg, care: Care, finest: float, first_gaps: Floats | None) -> Floats:
    """Gaps that add up to the leg's duration: short at its ends, and enough for its path's shape."""
    motion = leg.trajectory
    count = 2 + leg.travel / (_FREE_STEP if leg.poses is None else _GUIDED_STEP)
    if leg.poses is not None:
        ways = (leg.points[1:] - leg.points[:-1]) / leg.steps[:, None]
        count += np.sqrt(np.square(ways[1:] - ways[:-1]).sum(axis=1)).sum() / _TURN_STEP
    fixed = 0.0 if first_gaps is None else first_gaps.sum()
    gaps: Floats = lay_gaps(motion.duration - fixed, finest, finest, int(count * care.density))
    return gaps if first_gaps is None else np.concatenate([first_gaps, gaps])


def _unguided(
    leg: Leg, gaps: Floats, care: Care, before: Waypoint | None, after: Waypoint | None
) -> list[int]:
    """How many gaps at the leg's start, and how many at its end, leave its guide to round a corner."""
    ends = before, after
    if leg.poses is None:
        return [care.rounding if end else 0 for end in ends]
    if not any(radii := [end.radius if end and end.enclosed else 0.0 for end in ends]):
        return [0, 0]
    q = states_at(leg.trajectory.curve, np.concatenate([[0.0], gaps.cumsum()]))[0]
    steps = np.sqrt(np.square(q[1:] - q[:-1]).sum(axis=1))
    steps *= leg.steps.sum() / steps.sum()
    return [
        min(max(int(way.cumsum().searchsorted(radius)), 1), len(gaps) // 2 - 1) if radius else 0
        for way, radius in zip((steps, steps[::-1]), radii, strict=True)
    ]


def _joint_path(leg: Leg) -> Floats:
    times = leg.trajectory.times
    dense = np.interp(np.arange(6 * len(times) - 5) / 6, np.arange(len(times)), times)
    path: Floats = states_at(leg.trajectory.curve, dense)[0]
    return path
