"""Drawing lists, or a playback, as an animation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image

from stride_ros.arrays import Floats
from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath
from stride_ros.plotting.cell_view import SceneLook
from stride_ros.plotting.drawing import Item, LineItem
from stride_ros.plotting.picture import best_view, bodies_of, draw, view_from
from stride_ros.plotting.playback import Playback
from stride_ros.plotting.surfaces import transformed
from stride_ros.plotting.traces import tool_traces

_AZIMUTH, _ELEVATION = np.radians([15, 24])
_DPI, _SIDE = 100, 500
_RATE, _MOST_FRAMES, _PAUSE = 25, 150, 0.6  # Frames a second; frames; s at each end
_MARGIN = 0.25  # m about the robot that the picture takes in


def save_playback(path: FilePath, playback: Playback) -> None:
    """Write a GIF, or else a web page, as the path's suffix says. Both run at the planned speed."""
    if Path(path).suffix.lower() != ".gif":
        from stride_ros.plotting.browser.page import Page

        Page.of(playback).save(path)
        return
    look, times, pixels = SceneLook(), playback.frame_times(_RATE, _MOST_FRAMES), 3 * _SIDE // 2
    frames = [playback.layers(time, look) for time in times]
    subject = [item for n in (0, len(frames) // 2, -1) for item in (*frames[n]["robot"], *frames[n]["held"])]
    for cell, motion, _ in playback.clips:
        subject += [LineItem(trace, 0, (0, 0, 0, 0)) for trace in tool_traces(cell.start, motion, 20)]
    view, framed = best_view(subject, [*frames[0]["obstacles"], *frames[0]["paths"]], _MARGIN, pixels)
    periods = np.full(len(times), times[1])
    periods[[0, -1]] += _PAUSE
    lists = ([item for items in layers.values() for item in items] for layers in frames)
    captions = [playback.step_at(time) or playback.title for time in times]
    _save_gif(path, zip(lists, captions, strict=True), periods, view, framed, pixels, (_SIDE, _SIDE))


def save_animation(
    path: FilePath, frames: Sequence[Sequence[Item]], period: float, size: tuple[int, int] = (560, 440)
) -> None:
    """Write a frame for every `period` [s], all seen from in front of the base. `size` is in pixels."""
    framed = np.concatenate([body.triangles.reshape(-1, 3) for items in frames for body in bodies_of(items)])
    view = view_from(_AZIMUTH, _ELEVATION, framed, pixels := 2 * max(size))
    _save_gif(
        path, ((items, "") for items in frames), np.full(len(frames), period), view, framed, pixels, size
    )


def _save_gif(
    path: FilePath,
    frames: Iterable[tuple[Sequence[Item], str]],
    periods: Floats,
    view: Floats,
    framed: Floats,
    pixels: int,
    size: tuple[int, int],
) -> None:
    """Each frame has its items and a caption. `view` maps the points `framed` into a square of `pixels`."""
    (width, height), images, file = size, [], BytesIO()
    figure = Figure((width / _DPI, height / _DPI), _DPI)
    axes = figure.add_axes((0, 0, 1, 1))
    half = np.array([-0.5, 0.5]) * max(1.03 * np.ptp(transformed(framed, view)[:, :2], axis=0) / size)
    with rc_context({"font.size": 13, "savefig.bbox": None}):
        for items, caption in frames:
            axes.clear()
            draw(axes, items, view, pixels, {})
            axes.set(xlim=pixels / 2 + half * width, ylim=pixels / 2 - half * height)
            axes.text(0.015, 0.98, caption, va="top", size=11, transform=axes.transAxes, parse_math=False)
            figure.savefig(raw := BytesIO(), format="rgba", dpi=_DPI)
            images.append(Image.frombytes("RGBA", size, raw.getvalue()).convert("RGB"))
    # A GIF counts in hundredths of a second, so the frames' ends are rounded and not their lengths.
    lengths = 10 * np.diff(np.round(100 * np.cumsum(periods)), prepend=0).astype(int)
    images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=lengths.tolist(), loop=0)
    write_atomically(path, file.getvalue())
