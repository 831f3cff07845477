"""Which recorded routes lead from a start to a goal, and what they become between those very ends."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.routes import Routes
from stride_ros.planning.routes.polylines import tool_curves, tool_jacobians

REACH = 0.25
"""How far the tool may be from a route, at the start and at the goal, for that route to apply [m]."""
SHORTEST = 0.1
"""A tool that ends nearer than this to where it starts takes no route [m]."""

_WAYPOINTS = 64
_NEARLY_AS_GOOD = 0.15  # m further from the ends than the best route
_SAME_ROUTE = 0.15  # m between two recordings' tools
_MERGING = 0.4  # of a route, over which an end's offset from it fades
_FADE = np.maximum(1 - np.linspace(0, 1 / _MERGING, _WAYPOINTS), 0)[:, None] ** 2
_NEWTON_STEPS, _DAMPING = 3, 1e-3
_MOST_ERROR, _MOST_CORRECTION = 0.03, 1.0  # m left at the tool; rad spent on a joint


@dataclass(frozen=True, eq=False)
class Match:
    """The stretches of recorded routes that lead from near a start to near a goal.

    Attributes:
        names: The recording that each is part of.
        joints: (stretches, waypoints, dof) positions, as recorded.
        ends: The start and the goal.
    """

    cell: Workcell
    names: list[str]
    joints: Floats
    ends: Floats

    @cached_property
    def tools(self) -> Floats:
        """(stretches, waypoints, 3) positions of the tool, led off each route to the ends' own."""
        tools = tool_curves(self.cell, self.joints)
        first, last = tool_curves(self.cell, self.ends[None])[0]
        merged: Floats = tools + _FADE * (first - tools[:, :1]) + _FADE[::-1] * (last - tools[:, -1:])
        return merged

    @cached_property
    def alike(self) -> Bools:
        """(stretches, stretches): which pairs show the same route."""
        alike = np.ones((len(self.joints),) * 2, bool)
        for places in self.tools[:, ::8].swapaxes(0, 1):
            squares = np.square(places).sum(axis=1)
            alike &= squares[:, None] + squares - 2 * places @ places.T < _SAME_ROUTE**2
        return alike

    def drawn(self, random: np.random.Generator) -> Ints:
        """The stretches in a random order. A route's chance grows as the root of how often it was shown."""
        return np.argsort(random.exponential(np.sqrt(self.alike.sum(axis=1))))

    def waypoints(self, number: int) -> Floats | None:
        """One stretch from the start to the goal, or None if the arm cannot take it from their postures.

        The joints' offsets from the recording change evenly, or else fade, so that the arm takes the recorded
        posture on the way.
        """
        route = self.joints[number]
        first, last = self.ends - route[[0, -1]]
        for offsets in np.linspace(first, last, _WAYPOINTS), _FADE * first + _FADE[::-1] * last:
            if (q := self._projected(route + offsets, self.tools[number])) is not None:
                return q
        return None

    def _projected(self, seed: Floats, tools: Floats) -> Floats | None:
        """The waypoints near `seed` that put the tool at these positions, by damped Newton steps."""
        joints, q = self.cell.space.arm.joints, seed
        for _ in range(_NEWTON_STEPS):
            jacobians, errors = tool_jacobians(self.cell, q), tools - tool_curves(self.cell, q[None])[0]
            transposed = jacobians.swapaxes(1, 2)
            forces = np.linalg.solve(jacobians @ transposed + _DAMPING * np.eye(3), errors[..., None])
            q = np.clip(q + (transposed @ forces)[..., 0], joints["lower"], joints["upper"])
        q[[0, -1]] = self.ends
        error = np.linalg.norm(tools - tool_curves(self.cell, q[None])[0], axis=1).max()
        return q if error < _MOST_ERROR and abs(q - seed).max() < _MOST_CORRECTION else None


def match_routes(
    cell: Workcell, routes: Routes, start: Floats, goal: Floats, angle: float = 0.0
) -> Match | None:
    """The routes that apply in a cell that is turned by `angle`. Only if none does are they run backwards."""
    joints, ends = routes.joints.copy(), np.array([start, goal])
    joints[..., 0] += angle
    places = tool_curves(cell, ends[None])[0]
    if (span := float(np.linalg.norm(places[1] - places[0]))) < SHORTEST:
        return None
    distances = np.linalg.norm(tool_curves(cell, joints) - places[:, None, None], axis=-1)
    for order in 1, -1:
        (to_start, to_goal), rows = distances[..., ::order], np.arange(len(joints))
        first, last = _nearest_stretches(to_start, to_goal, min(SHORTEST, span / 3))
        misses = np.array([to_start[rows, first], to_goal[rows, last]])
        # Getting onto the route and off it again must be shorter than going straight to the goal.
        worst = np.where((last > first) & (misses.sum(axis=0) < span), misses.max(axis=0), np.inf)
        whole = (worst < REACH) & (np.maximum(to_start[:, 0], to_goal[:, -1]) < REACH)
        if whole.any():  # What was shown between these ends comes before what only passes them.
            worst[~whole] = np.inf
        if len(near := np.flatnonzero(worst < min(REACH, worst.min() + _NEARLY_AS_GOOD))):
            stretches = _cut(joints[near, ::order], first[near], last[near])
            return Match(cell, [routes.names[n] for n in near], stretches, ends)
    return None


def _nearest_stretches(to_start: Floats, to_goal: Floats, slack: float) -> tuple[Ints, Ints]:
    """Each route's waypoints nearest to the start and, later, to the goal, with no whole lap between them."""
    places = np.arange(to_start.shape[1])
    last = (np.minimum.accumulate(to_start, axis=1) + to_goal).argmin(axis=1)
    first = np.where(places <= last[:, None], to_start, np.inf).argmin(axis=1)
    last = _first_visit(to_goal, first, slack)
    return places[-1] - _first_visit(to_start[:, ::-1], places[-1] - last, slack), last


def _first_visit(distances: Floats, since: Ints, slack: float) -> Ints:
    """The nearest waypoint of the first pass, from `since` on, that comes within `slack` of the nearest."""
    ahead = np.where(np.arange(distances.shape[1]) >= since[:, None], distances, np.inf)
    beyond = ahead - ahead.min(axis=1, keepdims=True)
    arrived = np.logical_or.accumulate(beyond <= slack, axis=1)
    gone = np.logical_or.accumulate(arrived & (beyond > 2 * slack), axis=1)
    nearest: Ints = np.where(gone, np.inf, ahead).argmin(axis=1)
    return nearest


def _cut(joints: Floats, first: Ints, last: Ints) -> Floats:
    """Evenly spaced waypoints between two of each route's own."""
    places, rows = np.linspace(first, last, _WAYPOINTS, axis=1), np.arange(len(joints))[:, None]
    before = np.minimum(places.astype(int), joints.shape[1] - 2)
    shares = (places - before)[..., None]
    stretches: Floats = (1 - shares) * joints[rows, before] + shares * joints[rows, before + 1]
    return stretches
