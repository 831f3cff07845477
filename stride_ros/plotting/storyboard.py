"""A task's plan, as one picture for each step."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from stride_ros.collision.workcell import RobotState, build_workcell
from stride_ros.planning.sequences.plan import ArmMove
from stride_ros.plotting.drawing import Colour, Item, LineItem, SolidItem, colour, faded
from stride_ros.plotting.picture import best_view, draw
from stride_ros.plotting.plans import BEST_WIDTH, TOOL_COLOUR
from stride_ros.plotting.scenes import FIXTURE, held_shapes, link_shapes, object_colour, obstacle_shapes
from stride_ros.plotting.surfaces import transformed
from stride_ros.plotting.traces import tool_trace
from stride_ros.robot.robot import Robot
from stride_ros.tasks.plan import TaskPlan
from stride_ros.tasks.task import Task

_ARM = colour("#dfe3e8")
_COLUMNS, _PIXELS = 4, 600
_MARGIN = 0.12  # m


class _Panel(NamedTuple):
    arm: list[SolidItem]
    objects: list[Item]
    fixtures: list[Item]
    trace: LineItem


def task_figure(robot: Robot, task: Task, plan: TaskPlan) -> Figure:
    """Draw each step of a plan just before the hand withdraws, with the tool's way there.

    Args:
        robot: The arm that the plan is for.
        task: The task, whose objects each get a colour.
        plan: A plan with at least one step.
    """
    colours = {name: object_colour(number) for number, name in enumerate(task.domain.entities)}
    panels = [_panel(robot, task, plan, number, colours) for number in range(len(plan.steps))]
    # The arm counts for the framing, but it is the objects that must show.
    subject = [item for panel in panels for item in (*panel.objects, panel.trace)]
    subject += [SolidItem(item.shapes, faded(_ARM, 0.5)) for p in panels for item in p.arm]
    view, framed = best_view(subject, [*panels[0].arm, *panels[0].fixtures], _MARGIN, _PIXELS)
    columns, heights = min(len(panels), _COLUMNS), transformed(framed, view)[:, 1]
    rows = -(-len(panels) // columns)
    size = max(4 * columns, 6), (0.4 + 4 * float(np.ptp(heights)) / _PIXELS) * rows + 0.5
    figure = Figure(figsize=size, dpi=100, layout="constrained")
    for number, (step, panel) in enumerate(zip(plan.steps, panels, strict=True), 1):
        axes = figure.add_subplot(rows, columns, number)
        draw(axes, [*panel.arm, *panel.objects, *panel.fixtures, panel.trace], view, _PIXELS, {})
        axes.set_title(f"{number}. {step.text}", parse_math=False)
        axes.set_ylim(heights.max(), heights.min())
    keys = [Patch(color=shade, label=name.replace("$", r"\$")) for name, shade in colours.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=8, frameon=False)
    return figure


def _panel(robot: Robot, task: Task, plan: TaskPlan, step: int, colours: Mapping[str, Colour]) -> _Panel:
    moves = list(plan.steps[step].moves)
    while isinstance(moves[-1], ArmMove):
        moves.pop()
    cell = build_workcell(robot, moves[-1].after, moves[-1].after.joints)
    q = np.array(cell.start.q)
    shapes = [*obstacle_shapes(cell), *held_shapes(cell, q)]
    traces = [
        tool_trace(RobotState.of(robot, m.before.joints), m.trajectory)
        for m in moves
        if isinstance(m, ArmMove)
    ]
    return _Panel(
        [SolidItem([shape], _ARM) for _, shape in link_shapes(cell, q)],
        [
            SolidItem([shape], faded(colours[name], 0.3 if name in task.drawers else 1.0))
            for name, shape in shapes
            if name in colours
        ],
        [SolidItem([shape], faded(FIXTURE, 0.18)) for name, shape in shapes if name not in colours],
        LineItem(np.concatenate(traces), BEST_WIDTH, TOOL_COLOUR),
    )
