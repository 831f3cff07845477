"""A sequence of drawing lists as an animated GIF."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure

from stride_ros.formats.files.documents import FilePath
from stride_ros.plotting.drawing import Item
from stride_ros.plotting.picture import bodies_of, draw, view_from

_AZIMUTH, _ELEVATION = np.radians([15, 24])
_DPI = 100


def save_animation(
    path: FilePath, frames: Sequence[Sequence[Item]], period: float, size: tuple[int, int] = (560, 440)
) -> None:
    """Write a frame for every `period` [s], all seen from in front of the base. `size` is in pixels."""
    (width, height), fine = size, 2 * max(size)
    framed = np.concatenate([body.triangles.reshape(-1, 3) for items in frames for body in bodies_of(items)])
    view, figure = view_from(_AZIMUTH, _ELEVATION, framed, fine), Figure((width / _DPI, height / _DPI))
    axes, writer = figure.add_axes((0, 0, 1, 1)), PillowWriter(fps=round(1 / period))
    half = np.array([-0.5, 0.5]) * max(1.03 * np.ptp(framed @ view[:2, :3].T, axis=0) / size)
    with rc_context({"font.size": 13}), writer.saving(figure, str(path), _DPI):
        for items in frames:
            axes.clear()
            draw(axes, items, view, fine, {})
            axes.set(xlim=fine / 2 + half * width, ylim=fine / 2 - half * height)
            writer.grab_frame()
