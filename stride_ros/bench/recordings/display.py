"""The suite's figures as text, and its plans as a picture."""

from __future__ import annotations

from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Circle

from stride_ros.bench.recordings.suite import BALL, DRAWN, NEAR, RouteOutcome
from stride_ros.bench.report import align_columns, format_cells

_COLUMNS = {
    "solved": ("solved", ".1%"),
    "near": (f"within {100 * NEAR:g} cm", ".1%"),
    "rarer": ("rarer route", ".1%"),
    "median_cm": ("median cm", ".1f"),
    "worst_cm": ("worst cm", ".1f"),
    "diffusion": ("by diffusion", ".1%"),
    "motion_s": ("motion s", ".2f"),
    "median_ms": ("median ms", ".1f"),
    "worst_ms": ("worst ms", ".1f"),
}
_VIEWS = {"from the front": (1, 2), "from above": (1, 0)}
_COLOURS = {"general": "#e69f00", "tuned": "#0072b2"}


def table(report: dict[str, Any]) -> str:
    shown = " and ".join(f"{count} {route}" for route, count in report["recordings"].items())
    lines = [
        f"Recordings: {shown}. "
        + "Training: {training_s:.0f} s, {training_cpu_s:.0f} s of CPU.".format(**report)
    ]
    for kind, rows in report["scenes"].items():
        cells = [[name, *format_cells(figures, _COLUMNS)] for name, figures in rows.items()]
        lines += ["", *align_columns([[kind, *(title for title, _ in _COLUMNS.values())], *cells])]
    return "\n".join(lines)


def routes_figure(outcome: RouteOutcome) -> Figure:
    """The tool's curves in the recordings and in the first plans, in each kind of scene."""
    figure = Figure(figsize=(11, 7), dpi=90, layout="constrained")
    panels = figure.subplots(len(_VIEWS), len(outcome.trials), sharex=True, sharey="row", squeeze=False)
    for row, (view, (across, up)) in zip(panels, _VIEWS.items(), strict=True):
        for axes, (kind, trials) in zip(row, outcome.trials.items(), strict=True):
            groups = {("recordings", "#b8b8b8"): outcome.shown} | {
                (f"plans with the {name} prior", colour): [
                    t.curve for t in trials[name][:DRAWN] if t.curve is not None
                ]
                for name, colour in _COLOURS.items()
            }
            for (label, colour), curves in groups.items():
                for number, curve in enumerate(curves):
                    axes.plot(
                        curve[:, across],
                        curve[:, up],
                        color=colour,
                        linewidth=0.7,
                        label=None if number else label,
                    )
            for centre in trials["tuned"][0].balls:
                axes.add_patch(
                    Circle((centre[across], centre[up]), BALL, color="#d55e00", alpha=0.5, zorder=3)
                )
            axes.set(
                title=f"{kind}, {view}",
                xlabel=f"{'xyz'[across]} [m]",
                ylabel=f"{'xyz'[up]} [m]",
                aspect="equal",
            )
            axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure
