"""Summary statistics of planned problems, as plain data and as text tables."""

import resource
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from stride_ros.bench.measure import PlanRecord
from stride_ros.planning.result import Result, Source

_SOURCES = get_args(Source)
_COLUMNS = {
    "median_ms": ("median ms", ".2f"),
    "p95_ms": ("p95 ms", ".2f"),
    "motion_s": ("motion s", ".3f"),
    "motion_over_floor": ("motion/floor", ".3f"),
    "length_rad": ("length rad", ".2f"),
    "peak_jerk": ("peak jerk", ".0f"),
}


def summarise(runs: Sequence[PlanRecord]) -> dict[str, Any]:
    families = dict.fromkeys(run.family for run in runs)
    return {
        "families": {name: _figures([run for run in runs if run.family == name]) for name in families},
        "overall": _figures(runs),
        "peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
        "unsolved": [
            {
                "family": r.family,
                "number": r.number,
                "error": type(r.outcome).__name__,
                "message": str(r.outcome),
            }
            for r in runs
            if not isinstance(r.outcome, Result)
        ],
    }


def _figures(runs: Sequence[PlanRecord]) -> dict[str, Any]:
    """Times are over all the runs; the motions' figures are means over the solved ones, or None."""
    solved = [run.outcome for run in runs if isinstance(run.outcome, Result)]
    median, p95 = np.percentile([1e3 * run.seconds for run in runs], [50, 95]).tolist()
    motion, floor = sum(result.trajectory.duration for result in solved), sum(run.floor for run in runs)
    return {
        "problems": len(runs),
        "solved": len(solved),
        "sources": {source: sum(result.source == source for result in solved) for source in _SOURCES},
        "median_ms": median,
        "p95_ms": p95,
        "motion_s": motion / len(solved) if solved else None,
        "motion_over_floor": motion / floor if floor else None,
        "length_rad": sum(result.trajectory.length for result in solved) / len(solved) if solved else None,
        "peak_jerk": sum(result.trajectory.peak_jerk for result in solved) / len(solved) if solved else None,
    }


def table(report: dict[str, Any]) -> str:
    """A summary as text, with a line for each unsolved problem."""
    rows = [["family", "solved", *_SOURCES, *(title for title, _ in _COLUMNS.values())]]
    totals = {name.replace("_", " "): report[name] for name in ("overall", "without_prior") if name in report}
    for name, figures in *report["families"].items(), *totals.items():
        counts = "{solved}/{problems}".format(**figures), *map(str, figures["sources"].values())
        rows.append([name, *counts, *format_cells(figures, _COLUMNS)])
    lines = align_columns(rows)
    lines.append(f"peak memory: {report['peak_memory_mb']:.0f} MB")
    lines += ["unsolved: {family} {number}: {error}: {message}".format(**miss) for miss in report["unsolved"]]
    return "\n".join(lines)


def format_cells(figures: dict[str, Any], columns: dict[str, tuple[str, str]]) -> list[str]:
    """Format one table row. `columns` maps each key to its title and format specification."""
    return ["-" if figures[key] is None else format(figures[key], form) for key, (_, form) in columns.items()]


def align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Pad rows of cells into lines: the first column is left-aligned, the others right-aligned."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows]
