"""Each joint's position, velocity and acceleration, against its limits."""

import numpy as np
from matplotlib.figure import SubFigure

from stride_ros.collision.workcell import Workcell
from stride_ros.trajectory.trajectory import Trajectory

_CURVE, _LIMIT = "#1f5fa8", "#d81b4a"
_COLUMNS = ("position", ""), ("velocity", "/s"), ("acceleration", "/s²")


def draw_curves(figure: SubFigure, cell: Workcell, trajectory: Trajectory) -> None:
    """One row for each joint. The limits are the cell's, so they include the request's scaling."""
    joints = cell.space.arm.joints
    times = np.linspace(0, trajectory.duration or 1.0, 1000)
    q, v, a = (trajectory.sample(times, order) for order in range(3))
    down, up = (
        np.clip(
            np.sqrt(joints["envelope_gain"] * room.clip(0)) - joints["envelope_offset"], 0, joints["velocity"]
        )
        for room in (q - joints["envelope_lower"], joints["envelope_upper"] - q)
    )
    columns = (
        (q, joints["lower"], joints["upper"]),
        (v, -down, up),
        (a, -joints["acceleration"], joints["acceleration"]),
    )
    grid = figure.subplots(len(joints), len(columns), sharex=True, squeeze=False)
    unit = "rad or m" if joints["prismatic"].any() else "rad"
    for panels, (title, rate), (values, *limits) in zip(grid.T, _COLUMNS, columns, strict=True):
        panels[0].set_title(f"{title} [{unit.replace(' ', rate + ' ', 1)}{rate}]", fontsize=10)
        panels[-1].set_xlabel("time [s]", fontsize=9)
        for joint, axes in enumerate(panels):
            for limit in limits:
                axes.plot(times, np.broadcast_to(limit, q.shape)[:, joint], "--", color=_LIMIT, linewidth=0.8)
            axes.plot(times, values[:, joint], color=_CURVE, linewidth=1.4)
            axes.margins(x=0, y=0.1)
            axes.tick_params(labelsize=7, length=2)
            axes.locator_params(nbins=4)
            axes.spines[["top", "right"]].set_visible(False)
    for axes, name in zip(grid[:, 0], trajectory.joint_names, strict=True):
        axes.set_ylabel(name, fontsize=7, parse_math=False)
