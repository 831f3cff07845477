"""The suite's figures as text and as a plot."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from stride_ros.bench.report import align_columns

_TABULATED = 2, 5, 10, 20, 50, 100  # ms
_STYLES = ("#0072b2", "-"), ("#009e73", "--"), ("#000000", ":")


def table(report: dict[str, Any]) -> str:
    columns = [report["budgets_ms"].index(budget) for budget in _TABULATED]
    rows = [["% unsolved after", *(f"{budget} ms" for budget in _TABULATED), "median ms", "motion/baseline"]]
    for group, variants in report["groups"].items():
        for name, row in variants.items():
            unsolved = [f"{100 - 100 * row['solved'][n] / row['problems']:.1f}" for n in columns]
            last = (row["median_ms"], ".1f"), (row["motion_over_baseline"][-1], ".3f")
            rows.append([f"{group}: {name}", *unsolved, *(format(x, form) if x else "-" for x, form in last)])
    return "\n".join(align_columns(rows))


def budget_figure(report: dict[str, Any]) -> Figure:
    """Success and motion time against the budget, in the familiar kinds of scene and in the unseen ones."""
    figure, budgets = Figure(figsize=(10, 6.5), dpi=100, layout="constrained"), report["budgets_ms"]
    panels = figure.subplots(2, 2, sharex=True, sharey="row", squeeze=False, height_ratios=(3, 2))
    for (success, motion), group in zip(panels.T, ("familiar", "unseen"), strict=True):
        for (name, row), (colour, dashes) in zip(report["groups"][group].items(), _STYLES, strict=True):
            solved, ratios = np.array(row["solved"]), np.array(row["motion_over_baseline"], float)
            success.plot(budgets, 100 * solved / row["problems"], dashes, color=colour, label=name)
            motion.plot(budgets, 100 * (ratios - 1), dashes, color=colour)
        success.set(title=f"{row['problems']} problems in {group} kinds of scene", ylim=(0, 100))
        motion.set(xscale="log", xlabel="time budget [ms]", xlim=(budgets[0], budgets[-1]))
        motion.set_xticks((1, *_TABULATED), map(str, (1, *_TABULATED)))
    for axes in panels.flat:
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0, 0].set_ylabel("solved [%]")
    panels[1, 0].set_ylabel("motion time, from the baseline's [%]")
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure
