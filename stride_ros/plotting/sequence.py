"""One figure of a planned sequence."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure, SubFigure
from matplotlib.rcsetup import cycler

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import RobotState, build_workcell
from stride_ros.planning.sequences.plan import ArmMove, SequencePlan
from stride_ros.plotting.drawing import Item, SolidItem, TextItem, colour, faded
from stride_ros.plotting.picture import best_view, draw
from stride_ros.plotting.plans import TOOL_COLOUR, sequence_items
from stride_ros.plotting.scenes import HELD, held_shapes, link_shapes
from stride_ros.plotting.sweep import obstacle_items
from stride_ros.plotting.traces import tool_positions
from stride_ros.robot.robot import Robot

_ARM = colour("#dfe3e8", 0.55)
_LEGEND = {"tool": "tool", "carrying": "carrying", "held": "held"}
_PIXELS, _MARGIN = 1400, 0.15  # m
_TICK = 0.002  # s
_JOINT_STYLES = cycler(linestyle=["-", "--", ":"]) * cycler(color=list(TABLEAU_COLORS)[:7])


def sequence_figure(robot: Robot, plan: SequencePlan) -> Figure:
    """Draw the tool's path through the scene with each step's number, beside its speed and the joints'.

    Args:
        robot: The arm that was planned for.
        plan: What `Planner.plan_sequence` returned.
    """
    first = plan.moves[0].before
    cell = build_workcell(robot, first, first.joints)
    arm: list[Item] = [SolidItem([shape], _ARM) for _, shape in link_shapes(cell, np.array(cell.start.q))]
    subject = [*sequence_items(robot, plan, TOOL_COLOUR, HELD), *_loads(robot, plan)]
    around = obstacle_items(cell)
    figure = Figure(figsize=(15, 8), dpi=110)
    left, right = figure.subfigures(1, 2, squeeze=False)[0]
    solids = [item for item in subject if not isinstance(item, TextItem)]
    axes = left.add_axes((0.02, 0.07, 0.96, 0.88))
    view = best_view([*solids, *arm], around, _MARGIN, _PIXELS)[0]
    keys = draw(axes, [*subject, *arm, *around], view, _PIXELS, _LEGEND)
    axes.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False)
    left.suptitle(f"{robot.name}: {plan.duration:.2f} s", parse_math=False)
    _draw_speeds(right, cell.start, plan)
    return figure


def _loads(robot: Robot, plan: SequencePlan) -> Iterator[Item]:
    """What the arm carries, where each trajectory leaves it."""
    for move in plan.moves:
        if isinstance(move, ArmMove) and move.before.held:
            cell = build_workcell(robot, move.before, move.before.joints)
            for _, shape in held_shapes(cell, move.trajectory.positions[-1]):
                yield SolidItem([shape], faded(HELD, 0.6), "held")


def _draw_speeds(figure: SubFigure, start: RobotState, plan: SequencePlan) -> None:
    """The gripper's actions take no time here."""
    tool, joints = figure.subplots(2, 1, sharex=True)
    begin, marks = 0.0, dict[float, list[str]]()
    for move in plan.moves:
        if not isinstance(move, ArmMove):
            marks.setdefault(begin, []).append(move.command)
            continue
        motion = move.trajectory
        times: Floats = np.linspace(0, motion.duration, int(np.clip(motion.duration / _TICK, 2, 2000)))
        q, v = motion.sample(times), motion.sample(times, 1)
        for link, style in zip(start.robot.tool_links, cycle(("-", "--", ":"))):
            steps = tool_positions(start, q + 1e-4 * v, link) - tool_positions(start, q, link)
            tool.plot(begin + times, np.linalg.norm(steps, axis=1) / 1e-4, style, color=TOOL_COLOUR)
        joints.set_prop_cycle(_JOINT_STYLES)
        lines = joints.plot(begin + times, 100 * v / start.robot.limits.velocity, linewidth=1.1)
        for number, arrival in zip(move.steps, move.arrivals, strict=True):
            if number not in plan.choices:  # The gripper's marks show a pick and place.
                marks.setdefault(begin + arrival, []).append(str(number))
        begin += motion.duration
    for time in marks:
        for axes in tool, joints:
            axes.axvline(time, color="#c5cad1", linewidth=0.7, zorder=0)
    top = tool.secondary_xaxis("top")
    top.set_xticks(list(marks), ["\n".join(texts) for texts in marks.values()], fontsize=8)
    tool.set_ylabel("the tool's speed [m/s]")
    tool.set_ylim(bottom=0)
    if len(names := start.robot.tool_links) > 1:
        tool.legend(tool.lines[: len(names)], names, fontsize=7, frameon=False)
    joints.set(xlabel="time [s]", ylabel="joint velocity [% of its limit]")
    if plan.trajectories:
        joints.legend(
            lines,
            start.robot.joint_names,
            fontsize=7,
            ncols=4,
            frameon=False,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.16),
        )
    figure.subplots_adjust(left=0.1, right=0.98, bottom=0.17, top=0.92, hspace=0.08)
