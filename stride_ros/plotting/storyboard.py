"""A task's plan, as one picture for each step."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from stride_ros.collision.workcell import RobotState, build_workcell
from stride_ros.plotting.raster import Body, Colour, render
from stride_ros.plotting.surfaces import hull_triangles, placed, shape_triangles
from stride_ros.plotting.sweep import best_turn, framing, tube
from stride_ros.plotting.traces import tool_trace
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.tasks.plan import ArmMove, TaskPlan
from stride_ros.tasks.task import Task

_ARM, _FIXED = to_rgb("#dfe3e8"), to_rgb("#cbb894")
_COLUMNS, _PIXELS = 4, 600
_SURROUNDINGS = 0.12  # m


def task_figure(robot: Robot, task: Task, plan: TaskPlan) -> Figure:
    """Each step just before the hand withdraws, with the tool's way there. The plan needs a step."""
    palette = [to_rgb(colormaps["tab20"](n)) for n in (*range(0, 20, 2), *range(1, 20, 2))]
    colours = dict(zip(task.domain.entities, palette, strict=False))
    panels = []
    for step in plan.steps:
        ways = [move for move in step.moves[:-1] if isinstance(move, ArmMove)]
        trace = np.concatenate(
            [tool_trace(RobotState.of(robot, m.before.joints), m.trajectory) for m in ways]
        )
        panels.append((*_bodies(robot, task, step.moves[-1].before, colours), trace))
    seen = np.concatenate([body.triangles for arm, things, _, _ in panels for body in (*arm, *things)])
    framed = np.concatenate([seen.reshape(-1, 3), *(trace for *_, trace in panels)])
    near = framed.min(axis=0) - _SURROUNDINGS, framed.max(axis=0) + _SURROUNDINGS
    arm, things, fixed, _ = panels[0]
    framed = np.concatenate([framed, *(body.triangles.reshape(-1, 3).clip(*near) for body in fixed)])
    everything = [body for _, things, _, _ in panels for body in things]
    turn = best_turn(everything, np.concatenate([trace for *_, trace in panels]), [*arm, *fixed], framed)
    view, columns = framing(turn, framed, _PIXELS), min(len(panels), _COLUMNS)
    rows, heights = -(-len(panels) // columns), placed(framed, view)[:, 1]
    figure = Figure(
        figsize=(max(4 * columns, 6), (0.4 + 4 * float(np.ptp(heights)) / _PIXELS) * rows + 0.5),
        dpi=100,
        layout="constrained",
    )
    for number, (step, (arm, things, fixed, trace)) in enumerate(zip(plan.steps, panels, strict=True), 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.imshow(render([*arm, *things, *fixed, tube(trace)], view, _PIXELS, _PIXELS).clip(0, 1))
        axes.set_title(f"{number}. {step.text}", parse_math=False)
        axes.set_ylim(heights.max(), heights.min())
        axes.set_axis_off()
    keys = [Patch(color=colour, label=name.replace("$", r"\$")) for name, colour in colours.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=8, frameon=False)
    return figure


def _bodies(
    robot: Robot, task: Task, scene: Scene, colours: Mapping[str, Colour]
) -> tuple[list[Body], list[Body], list[Body]]:
    """The arm, the task's things, and the rest."""
    cell = build_workcell(robot, scene, scene.joints)
    q, origin = np.array(cell.start.q), np.zeros(3)
    links = [
        placed(hull_triangles(shape.hulls), cell.link_pose(link, q)) for link, shape in robot.geometry.items()
    ]
    shapes = [
        (name, shape_triangles(s, origin)) for name, s in zip(cell.shape_names, cell.shapes, strict=True)
    ]
    for item in cell.held:
        shapes += [
            (item.name, placed(shape_triangles(s, origin), cell.link_pose(item.link, q))) for s in item.shapes
        ]
    things = [
        Body(faces, colours[name], 0.3 if name in task.drawers else 1.0)
        for name, faces in shapes
        if name in colours
    ]
    fixed = [Body(faces, _FIXED, 0.18, 0.4) for name, faces in shapes if name not in colours]
    return [Body(faces, _ARM) for faces in links], things, fixed
