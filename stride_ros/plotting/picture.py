"""Render a drawing list on Matplotlib axes, in an orthographic view."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from stride_ros.arrays import Floats
from stride_ros.plotting.drawing import Item, LineItem, PointItem, SolidItem, TextItem
from stride_ros.plotting.plans import BEST_WIDTH
from stride_ros.plotting.raster import Body, render
from stride_ros.plotting.scenes import HEIGHT_COLOURS, height_bands
from stride_ros.plotting.surfaces import shape_triangles, transformed, tube_mesh
from stride_ros.scene.shapes import Cloud

_AZIMUTHS, _ELEVATIONS = np.radians(np.arange(15, 360, 30)), np.radians([18, 35])
_TRIAL_PIXELS = 80


def bodies_of(items: Iterable[Item]) -> list[Body]:
    """What the rasteriser draws of the items: the solids, and the wide lines."""
    bodies = []
    for item in items:
        if isinstance(item, LineItem) and item.width >= BEST_WIDTH:
            tube = transformed(shape_triangles(tube_mesh(item.points, item.width)), item.pose.matrix())
            bodies.append(Body(tube, item.colour[:3], 1.0, 0.0))
        elif isinstance(item, SolidItem) and item.shapes:
            triangles, opacity = np.concatenate([*map(shape_triangles, item.shapes)]), item.colour[3]
            if isinstance(item.shapes[0], Cloud):
                bodies += _by_height(triangles, opacity)
            else:
                bodies.append(Body(triangles, item.colour[:3], opacity, 0.5 if opacity > 0.5 else 0.35))
    return bodies


def _by_height(triangles: Floats, opacity: float) -> list[Body]:
    bands = height_bands(triangles[:, :, 2].mean(axis=1))
    return [Body(triangles[bands == n], shade[:3], opacity, 0.0) for n, shade in enumerate(HEIGHT_COLOURS)]


def best_view(
    subject: Sequence[Item], surroundings: Sequence[Item], margin: float, pixels: int
) -> tuple[Floats, Floats]:
    """Choose the direction from which the most shows of the subject's opaque solids and of its lines.

    The picture takes in the subject, and its surroundings up to `margin` [m] from it.

    Returns:
        The (4, 4) map from a point to its column, row and depth, and the (N, 3) points that it frames.
    """
    solids = bodies_of(item for item in subject if isinstance(item, SolidItem))
    others = bodies_of(surroundings)
    trace = np.concatenate([item.points for item in subject if isinstance(item, LineItem)])
    framed = np.concatenate([trace, *(body.triangles.reshape(-1, 3) for body in solids)])
    bounds = framed.min(axis=0) - margin, framed.max(axis=0) + margin
    dots = np.reshape([item.position for item in surroundings if isinstance(item, PointItem)], (-1, 3))
    around = np.concatenate([dots, *(body.triangles.reshape(-1, 3) for body in others)])
    framed = np.concatenate([framed, around.clip(*bounds)])
    bodies = [Body(body.triangles, (0, 0, 0), 1.0, 0.0) for body in solids if body.opacity == 1]
    bodies += [Body(body.triangles, (1, 1, 1), body.opacity, 0.0) for body in others]

    def visibility(rotation: Floats) -> float:
        picture = render(bodies, _fit(rotation, framed, _TRIAL_PIXELS), _TRIAL_PIXELS, _TRIAL_PIXELS)
        return float(
            np.maximum(0.6 - picture, 0).sum() * (np.ptp(trace @ rotation[:2].T, axis=0).sum() + 0.3)
        )

    rotation = max((_rotation(*angles) for angles in product(_AZIMUTHS, _ELEVATIONS)), key=visibility)
    return _fit(rotation, framed, pixels), framed


def view_from(azimuth: float, elevation: float, framed: Floats, pixels: int) -> Floats:
    """As `best_view`'s map, from a given direction [rad], with the (N, 3) points `framed` in the picture."""
    return _fit(_rotation(azimuth, elevation), framed, pixels)


def _rotation(azimuth: float, elevation: float) -> Floats:
    """Rows: the picture's right, its down, and the direction in which the camera looks."""
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    ahead = -np.array(
        [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    )
    return np.array([right, np.cross(ahead, right), ahead])


def _fit(rotation: Floats, framed: Floats, pixels: int) -> Floats:
    seen = framed @ rotation.T
    low, high = seen.min(axis=0), seen.max(axis=0)
    scale = 0.97 * pixels / (high - low)[:2].max()
    view = np.eye(4)
    view[:3, :3], view[:3, 3] = scale * rotation, pixels / 2 - scale * (low + high) / 2
    return view


def draw(
    axes: Axes, items: Sequence[Item], view: Floats, pixels: int, labels: Mapping[str, str]
) -> list[Artist]:
    """Draw the items. Lines, points and text lie over the solids; a wide line is dotted where it is hidden.

    Returns:
        A legend's entries for the groups that `labels` names, in its order.
    """
    axes.imshow(render(bodies_of(items), view, pixels, pixels).clip(0, 1))
    keys: dict[str, Artist] = {}
    for item in items:
        label = labels.get(item.group, "")
        match item:
            case SolidItem():
                keys[label] = Patch(color=item.colour[:3], alpha=max(item.colour[3], 0.4), label=label)
            case LineItem():
                x, y, _ = transformed(item.points, view @ item.pose.matrix()).T
                style = ":" if item.width >= BEST_WIDTH else "-"
                keys[label] = axes.plot(x, y, style, color=item.colour, linewidth=1.3, label=label)[0]
            case PointItem():
                x, y, _ = transformed(np.array(item.position), view)
                keys[label] = axes.plot(x, y, "o", color=item.colour, mec="black", ms=8, label=label)[0]
            case TextItem():
                x, y, _ = transformed(np.array(item.position), view)
                halo = [withStroke(linewidth=3, foreground="white")]
                axes.text(
                    x, y, item.text, color=item.colour, ha="center", path_effects=halo, parse_math=False
                )
    axes.set(xlim=(0, pixels), ylim=(pixels, 0))
    axes.set_axis_off()
    return [keys[label] for label in labels.values() if label in keys]
