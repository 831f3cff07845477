"""Run the features through the interfaces, and show the medians."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from time import perf_counter
from typing import Any
from xml.etree.ElementTree import fromstring

import numpy as np
import yaml
from matplotlib.figure import Figure

from stride_ros.bench.breadth.cases import Feature
from stride_ros.bench.breadth.interfaces import Interface, Times, command
from stride_ros.bench.breadth.query import BreadthQuery
from stride_ros.bench.breadth.tabletop import Tabletop
from stride_ros.bench.report import align_columns
from stride_ros.errors import Unsupported
from stride_ros.planning.planner import Planner

ARMS = {name: name for name in ("panda", "fr3", "dual_fr3")}
_MAX_QUERIES = 15

Row = dict[str, Any]


def ur5_files(folder: Path) -> str:
    """Write example-robot-data's UR5 with an acceleration limit of 5 rad/s², and return the URDF's path."""
    try:
        share = Path(str(distribution("example-robot-data").locate_file("cmeel.prefix/share")))
    except PackageNotFoundError:
        raise Unsupported("the UR5 needs its model: pip install example-robot-data") from None
    source = share / "example-robot-data/robots/ur_description"
    urdf = (source / "urdf/ur5_robot.urdf").read_text().replace("package://", f"{share}/")
    joints = (joint.attrib["name"] for joint in fromstring(urdf).iterfind("joint[@type='revolute']"))
    limits = {name: {"has_acceleration_limits": True, "max_acceleration": 5.0} for name in joints}
    (folder / "joint_limits.yaml").write_text(yaml.safe_dump({"joint_limits": limits}))
    (folder / "ur5.srdf").write_text((source / "srdf/ur5.srdf").read_text())
    (folder / "ur5.urdf").write_text(urdf)
    return str(folder / "ur5.urdf")


def run(
    features: Sequence[Feature],
    arms: Mapping[str, str],
    interfaces: Sequence[Interface],
    seconds: float = 0.15,
    seed: int = 0,
) -> Iterator[Row]:
    """Each interface gets the same new queries of each size for about `seconds`, and at least one."""
    planners = {arm: Planner(arms[arm]) for arm in {feature.robot for feature in features} & set(arms)}
    for feature in features:
        if not (planner := planners.get(feature.robot)):
            continue
        asked = [partial(interface, arms[feature.robot], planner) for interface in interfaces]
        # Imports and kernels are loaded, and nodes started, once in a process's life.
        first = feature.make(Tabletop(planner, np.random.default_rng(seed)), feature.sizes[0])
        for ask in asked:
            if ask.func is not command:
                ask(first)
        for size in feature.sizes:
            yield _row(feature, size, planner, asked, seconds, seed)


def _row(
    feature: Feature,
    size: float | str,
    planner: Planner,
    interfaces: Sequence[Callable[[BreadthQuery], Times]],
    seconds: float,
    seed: int,
) -> Row:
    case, times, as_expected = feature.name.format(size), defaultdict(list), []

    @cache
    def query(number: int) -> BreadthQuery:
        return feature.make(Tabletop(planner, np.random.default_rng([seed, number, *case.encode()])), size)

    for interface in interfaces:
        began = perf_counter()
        for number in range(_MAX_QUERIES):
            for column, (taken, solved) in (found := interface(query(number))).items():
                times[column].append(1e3 * taken)
                as_expected.append(solved == feature.solvable)
            if not found or perf_counter() - began > seconds:
                break
    query.cache_clear()
    medians = {column: float(np.median(values)) for column, values in times.items()}
    return {"case": case, "median_ms": medians, "as_expected": [sum(as_expected), len(as_expected)]}


def table(rows: Sequence[Row]) -> str:
    columns = _columns(rows)
    lines = [["median ms", *columns, "as expected"]]
    for row in rows:
        times = (row["median_ms"].get(column) for column in columns)
        cells = ["-" if t is None else f"{t:,.{int(t < 20)}f}" for t in times]
        lines.append([row["case"], *cells, "{}/{}".format(*row["as_expected"])])
    return "\n".join(align_columns(lines))


def figure(rows: Sequence[Row]) -> Figure:
    drawing = Figure(figsize=(8, 1 + 0.18 * len(rows)), layout="constrained")
    axes = drawing.add_subplot(xscale="log", xlabel="median time to the answer [ms]", ylim=(len(rows), -1))
    columns = _columns(rows)
    for column in columns:
        interface, again, _ = column.partition(" again")
        colour, times = f"C{columns.index(interface)}", [row["median_ms"].get(column) for row in rows]
        axes.plot(times, range(len(rows)), "|" if again else "o", color=colour, label=column, mew=1.5)
    axes.set_yticks(range(len(rows)), [row["case"] for row in rows])
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.grid(color="0.9")
    drawing.legend(loc="outside upper right", ncols=5, frameon=False)
    return drawing


def _columns(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row["median_ms"]))
