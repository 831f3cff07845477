"""The suite's figures as text and as a plot."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from stride_ros.bench.intervals import format_interval
from stride_ros.bench.report import align_columns
from stride_ros.bench.spheres.evaluation import BUDGETS, REFINED, STEPS
from stride_ros.bench.spheres.queries import SCENES

_TABULATED = REFINED, "60", "10", "0"
# Each column's title, scale, and format of its estimate, low end, high end and half width.
_COLUMNS = {
    "success": ("success %", 100, "{0:.1f} ({1:.0f}-{2:.0f})"),
    "success_on_negatives": ("on negatives %", 100, "{0:.0f}"),
    "free": ("free %", 100, "{0:.0f}"),
    "clear": ("clear of training spheres %", 100, "{0:.0f}"),
    "smoothness": ("smoothness", 1, "{0:.1f} ±{3:.1f}"),
    "path": ("path", 1, "{0:.1f} ±{3:.1f}"),
    "best": ("best", 1, "{0:.1f} ±{3:.1f}"),
    "milliseconds": ("ms", 1, "{0:.1f}"),
    "success_gained": ("Δ success", 100, "{0:+.1f} ({1:+.0f}, {2:+.0f})"),
    "best_gained": ("Δ best", 1, "{0:+.2f} ±{3:.2f}"),
}
_COLOURS = "#e69f00", "#d55e00", "#56b4e9", "#0072b2", "#cc79a7", "#000000", "#808080", "#009e73"
_MARKERS = "vsxoD*^P"


def table(report: dict[str, Any]) -> str:
    lines = []
    for budget in _TABULATED:
        for scene, rows in report["budgets"][budget].items():
            numbers = {name: str(number) for number, name in enumerate(rows, 1)}
            cells = [
                [f"{scene}; guidance: {budget}", *(title for title, _, _ in _COLUMNS.values()), "Δ from"]
            ]
            for name, row in rows.items():
                figures = (
                    format_interval(row[key], scale, form) for key, (_, scale, form) in _COLUMNS.items()
                )
                cells.append([f"{numbers[name]} {name}", *figures, numbers.get(row["against"], "-")])
            lines += [*align_columns(cells), ""]
    whole = report["planner_from_cloud"]
    lines.append(
        "{queries} queries of {samples} samples, with 95% intervals".format(**report["settings"])
        + f"; {report['negative_queries']} need a negative branch when turned."
    )
    solved = format_interval(whole["success"], *_COLUMNS["success"][1:])
    lines.append(
        f"The planner, search off, from a cloud of each turned scene: {solved} % solved,"
        f" {whole['unsafe']} unsafe, median {whole['median_ms']:.1f} ms."
    )
    return "\n".join(lines)


def success_figure(report: dict[str, Any]) -> Figure:
    """Success against guidance steps, with a panel for each kind of scene."""
    figure = Figure(figsize=(11, 5), dpi=100, layout="constrained")
    panels = figure.subplots(1, len(SCENES), sharey=True, squeeze=False)[0]
    for axes, scene in zip(panels, SCENES, strict=True):
        for n, name in enumerate(report["budgets"][REFINED][scene]):
            value, low, high = (
                100 * np.array([report["budgets"][b][scene][name]["success"] for b in BUDGETS]).T
            )
            places = np.arange(len(BUDGETS)) + 0.04 * (n - 3.5)  # Staggered, so that equal rows both show.
            bars = np.maximum([value - low, high - value], 0)
            axes.errorbar(
                places,
                value,
                bars,
                color=_COLOURS[n],
                marker=_MARKERS[n],
                markersize=5,
                elinewidth=0.6,
                label=name,
            )
        axes.set_xticks(range(len(BUDGETS)), [*map(str, STEPS), REFINED.replace(" + ", " +\n")])
        axes.set(title=f"{scene} scenes", xlabel="guidance steps for each sample", ylim=(0, 102))
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("queries with a certified sample [%], 95% intervals")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure
