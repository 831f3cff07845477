"""The arm's sweep through its scene."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.objectives.message import NO_MARKS, Marks
from stride_ros.plotting.raster import Body, Colour, render
from stride_ros.plotting.surfaces import hull_triangles, placed, shape_triangles
from stride_ros.plotting.traces import tool_trace
from stride_ros.robot.hulls import box_hull
from stride_ros.scene.shapes import Cloud, Shape
from stride_ros.trajectory.trajectory import Trajectory

_START, _GOAL, _HELD, _TRACE = map(to_rgb, ("#6fb1f2", "#ffab52", "#d884f0", "#d81b4a"))
_BASE, _GHOST, _SMALL, _LARGE = map(to_rgb, ("#c5cad1", "#8fa3bd", "#86c9a0", "#cbb894"))
_OTHER, _REGION, _AVOIDED = map(to_rgb, ("#3d3ba8", "#2fbf71", "#e5484d"))
_HEIGHTS = [to_rgb(colour) for colour in ("#cbb894", "#9db85c", "#3fa672", "#23848c", "#3b4a8a")]
_GHOSTS = 5
_PIXELS = 1400
_SMALL_SIZE = 0.3  # m: a larger obstacle is drawn translucent
_SURROUNDINGS = 0.45  # m about the sweep that the picture takes in
_AZIMUTHS, _ELEVATIONS = np.radians(np.arange(15, 360, 30)), np.radians([18, 35])


def draw_sweep(
    axes: Axes,
    cell: Workcell,
    trajectory: Trajectory,
    alternatives: Sequence[Trajectory] = (),
    marks: Marks = NO_MARKS,
    regions: Sequence[Shape] = (),
) -> None:
    """Draw the arm at both ends, ghosts at equal steps of time, the tool's trace and the obstacles."""
    trace, *others = (tool_trace(cell.start, motion) for motion in (trajectory, *alternatives))
    arm = _arm(cell, trajectory.sample(np.linspace(0, trajectory.duration, _GHOSTS + 2)))
    swept = np.concatenate([body.triangles for body in arm]).reshape(-1, 3)
    obstacles = [body for shape in cell.shapes for body in _obstacle(shape, swept.mean(axis=0))]
    zones = {"goal region": (regions, _REGION), "keep away": (marks.avoided, _AVOIDED)}
    obstacles += [
        Body(shape_triangles(shape, trace[0]), colour, 0.3, 0.2)
        for shapes, colour in zones.values()
        for shape in shapes
    ]
    bounds = swept.min(axis=0) - _SURROUNDINGS, swept.max(axis=0) + _SURROUNDINGS
    framed = np.concatenate(
        [
            swept,
            trace,
            *others,
            np.reshape(marks.points + marks.peaks, (-1, 3)).clip(*bounds),
            *(body.triangles.reshape(-1, 3).clip(*bounds) for body in obstacles),
        ]
    )
    view = framing(best_turn(arm, trace, obstacles, framed), framed, _PIXELS)
    axes.imshow(render([*arm, tube(trace), *obstacles], view, _PIXELS, _PIXELS).clip(0, 1))
    # Dots show where the trace runs behind something.
    [line] = axes.plot(*placed(trace, view).T[:2], ":", color=_TRACE, linewidth=1.5, label="tool")
    keys = {"start": _START, "on the way": _GHOST, "goal": _GOAL} | ({"held": _HELD} if cell.held else {})
    handles: list[Artist] = [Patch(color=colour, label=label) for label, colour in keys.items()]
    handles += [line, *_overlay(axes, view, trace, others, marks)]
    handles += [
        Patch(color=colour, alpha=0.4, label=label) for label, (shapes, colour) in zones.items() if shapes
    ]
    axes.set(xlim=(0, _PIXELS), ylim=(_PIXELS, 0))
    axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, frameon=False)
    axes.set_axis_off()


def _overlay(axes: Axes, view: Floats, best: Floats, others: Sequence[Floats], marks: Marks) -> list[Artist]:
    """Draw the alternatives by rank, and the points by number, over all else. Return their keys."""

    def label(text: str, place: Floats, colour: Colour) -> None:
        halo = [withStroke(linewidth=3, foreground="white")]
        axes.annotate(
            text,
            tuple(placed(place, view)[:2]),
            (5, 5),
            textcoords="offset points",
            color=colour,
            path_effects=halo,
        )

    keys: dict[str, Artist] = {}
    for rank, trace in enumerate(others, 2):
        [keys["others"]] = axes.plot(*placed(trace, view).T[:2], color=_OTHER, lw=1.1, label="next best")
        rest = np.concatenate([best, *(other for other in others if other is not trace)])
        label(f"#{rank}", trace[np.linalg.norm(trace[:, None] - rest[::4], axis=2).min(1).argmax()], _OTHER)
    for name, places, sign in ("point", marks.points, "o"), ("peak", marks.peaks, "*"):
        if places:
            spots = placed(np.array(places), view).T[:2]
            [keys[name]] = axes.plot(
                *spots, sign, color="gold", mec="black", ms=8 + 5 * (sign == "*"), label=name
            )
    for number, point in enumerate(marks.points, 1):
        label(str(number), np.array(point), (0, 0, 0))
    return list(keys.values())


def _arm(cell: Workcell, configurations: Floats) -> list[Body]:
    """Solid at the first and the last of the (N, dof) configurations, and a ghost at the others."""
    robot, others = cell.start.robot, cell.start.others
    parts = [(link, hull_triangles(shape.hulls), False) for link, shape in robot.geometry.items()]
    parts += [(item.link, shape_triangles(s, np.zeros(3)), True) for item in cell.held for s in item.shapes]
    bodies: list[Body] = []
    ghosts = []
    for link, triangles, held in parts:
        start, *between, goal = (placed(triangles, robot.link_pose(link, q, others)) for q in configurations)
        # Two colours in one place would speckle, and the first joint often turns its link in place.
        in_place = robot.posture(others).mounts[link][0] <= 1 or np.allclose(start, goal, atol=0.002)
        colours = (_HELD, _HELD) if held else (_BASE, _BASE) if in_place else (_START, _GOAL)
        bodies += map(Body, (start, goal), colours)
        ghosts += [ghost for ghost in between if not np.allclose(ghost, start, atol=0.002)]
    return [*bodies, Body(np.concatenate(ghosts), _GHOST, 0.33, 0.25)] if ghosts else bodies


def _obstacle(shape: Shape, focus: Floats) -> list[Body]:
    triangles = shape_triangles(shape, focus)
    if isinstance(shape, Cloud):
        # Loose points have no shading to show their depth, so colour gives their height.
        heights = triangles[:, :, 2].mean(axis=1)
        low, high = np.quantile(heights, (0.02, 0.98)) + 0.01  # A table alone then has one colour.
        bands = np.searchsorted(np.linspace(low, high, len(_HEIGHTS) + 1)[1:-1], heights)
        return [Body(triangles[bands == n], colour, 0.7, 0.0) for n, colour in enumerate(_HEIGHTS)]
    small = np.ptp(triangles, axis=(0, 1)).max() < _SMALL_SIZE
    return [Body(triangles, _SMALL, 0.85) if small else Body(triangles, _LARGE, 0.22, 0.45)]


def tube(trace: Floats) -> Body:
    bead = box_hull((0.005, 0.005, 0.005))
    pieces = (np.concatenate([early + bead, late + bead]) for early, late in pairwise(trace))
    return Body(hull_triangles(pieces), _TRACE, 1.0, 0.0)


def _turn(azimuth: float, elevation: float) -> Floats:
    """Rows: the picture's right, its down, and the direction in which the camera looks."""
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    ahead = -np.array(
        [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    )
    return np.array([right, np.cross(ahead, right), ahead])


def framing(turn: Floats, framed: Floats, pixels: int) -> Floats:
    seen = framed @ turn.T
    low, high = seen.min(axis=0), seen.max(axis=0)
    scale = 0.97 * pixels / (high - low)[:2].max()
    view = np.eye(4)
    view[:3, :3], view[:3, 3] = scale * turn, pixels / 2 - scale * (low + high) / 2
    return view


def best_turn(arm: Sequence[Body], trace: Floats, obstacles: Sequence[Body], framed: Floats) -> Floats:
    """The direction from which the most shows of the arm at its ends, and of the tool's trace."""
    bodies = [Body(body.triangles, (0, 0, 0), 1.0, 0.0) for body in arm if body.opacity == 1]
    bodies += [Body(body.triangles, (1, 1, 1), body.opacity, 0.0) for body in obstacles]

    def merit(turn: Floats) -> float:
        picture = render(bodies, framing(turn, framed, 80), 80, 80)
        spread = np.ptp(trace @ turn[:2].T, axis=0).sum() + 0.3
        return float(np.maximum(0.6 - picture, 0).sum() * spread)

    return max((_turn(*angles) for angles in product(_AZIMUTHS, _ELEVATIONS)), key=merit)
