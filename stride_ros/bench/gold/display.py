"""The suite's figures as text, and some of its routes as a picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from stride_ros.bench.gold.mazes import SETTINGS, WALL_SHIFT, Maze
from stride_ros.bench.intervals import format_interval
from stride_ros.bench.objectives.methods import DEFAULT
from stride_ros.bench.report import align_columns

_SHOWN = {"MCSS": "#d55e00", "TDP": "#0072b2", DEFAULT: "#009e73"}
_PANELS = 4


def table(report: dict[str, Any]) -> str:
    cells = [["score", *SETTINGS, "gold picked %", "mean ms"]]
    for name, row in report["methods"].items():
        scores = (format_interval(row[setting], 1, "{0:.1f} ±{3:.1f}") for setting in SETTINGS)
        cells.append([name, *scores, format_interval(row["picked"], 100, "{0:.1f}"), f"{row['mean_ms']:.0f}"])
    return "\n".join(
        [*align_columns(cells), f"{report['episodes']} episodes, with 95% intervals and CPU times"]
    )


def routes_figure(mazes: Sequence[Maze], routes: dict[str, Any]) -> Figure:
    """A row for each maze, with its first episodes toward the fixed goal."""
    figure = Figure(figsize=(11, 2.3 * len(mazes) + 0.4), dpi=100, layout="constrained")
    for maze, row in zip(mazes, figure.subplots(len(mazes), _PANELS, squeeze=False), strict=True):
        low, high = WALL_SHIFT - 0.5, np.add(maze.holds("#").shape, WALL_SHIFT - 0.5)
        for axes in row:
            axes.set_axis_off()
        for n, (axes, gold) in enumerate(zip(row, maze.gold["single"], strict=False)):
            axes.imshow(maze.holds("#"), "Greys", vmax=3, extent=(low, high[1], high[0], low))
            for width, (name, colour) in zip((5, 3, 1.3), _SHOWN.items(), strict=True):
                route = np.array(routes[maze.name][name][n])
                axes.plot(*route.T[::-1], color=colour, linewidth=width, label=name)
            axes.plot(*gold[::-1], "*", color="gold", markeredgecolor="black", markersize=13, label="gold")
            axes.plot(*route[0, ::-1], "o", color="black", label="start")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return figure
