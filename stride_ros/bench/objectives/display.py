"""The suite's figures as text and as a plot."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from stride_ros.bench.intervals import format_interval
from stride_ros.bench.report import align_columns

_COLUMNS = {
    "success": ("success %", 100, "{0:.1f} ({1:.0f}-{2:.0f})"),
    "gained_on_mcss": ("less MCSS", 100, "{0:+.1f} ({1:+.0f}, {2:+.0f})"),
    "all_reached": ("all reached %", 100, "{0:.1f}"),
    "ordered_pairs": ("ordered pairs %", 100, "{0:.1f} ±{3:.1f}"),
    "motion_s": ("motion s", 1, "{0:.2f} ±{3:.2f}"),
}


def table(report: dict[str, Any]) -> str:
    lines = []
    for task, rows in report["tasks"].items():
        columns = {key: column for key, column in _COLUMNS.items() if key in rows["TDP"]}
        cells = [[task, *(title for title, _, _ in columns.values()), "median ms", "mean ms"]]
        for name, row in rows.items():
            figures = (format_interval(row[key], scale, form) for key, (_, scale, form) in columns.items())
            cells.append([name, *figures, f"{row['median_ms']:.0f}", f"{row['mean_ms']:.0f}"])
        lines += [*align_columns(cells), ""]
    return "\n".join(
        [*lines, "{problems} problems a task, with 95% intervals and CPU times".format(**report)]
    )


def sweep_figure(report: dict[str, Any]) -> Figure:
    """Success and the motion's duration against the guidance strength, with a column for each task."""
    figure = Figure(figsize=(11, 5.5), dpi=100, layout="constrained")
    panels = figure.subplots(2, len(report["sweep"]), sharex=True, squeeze=False)
    for column, (task, methods) in zip(panels.T, report["sweep"].items(), strict=True):
        for (name, rows), shift, colour in zip(
            methods.items(), (0.94, 1.0, 1.06), ("#d55e00", "#0072b2", "#009e73"), strict=True
        ):
            strengths = [shift * row["strength"] for row in rows]  # Staggered, so that equal rows both show.
            for axes, key, scale in (column[0], "success", 100), (column[1], "motion_s", 1):
                value, low, high = scale * np.array([row[key] for row in rows]).T
                bars = np.maximum([value - low, high - value], 0)
                axes.errorbar(strengths, value, bars, color=colour, marker="o", elinewidth=0.7, label=name)
                axes.grid(alpha=0.3)
        column[0].set(title=task.replace("_", " "), ylim=(0, 102), xscale="log")
        column[1].set(xlabel="strength [s/rad]")
    panels[0, 0].set_ylabel("success [%]")
    panels[1, 0].set_ylabel("mean motion [s]")
    panels[0, 0].legend(frameon=False, loc="lower right")
    return figure
