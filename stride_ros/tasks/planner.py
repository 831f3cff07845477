"""From a goal to certified steps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Literal

import numpy as np

from stride_ros.errors import Cancelled, DeadlineExceeded, ImpossibleGoal, InvalidInput, NoPathFound
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath
from stride_ros.planning.goals import JointGoal, Joints
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.planning.states import check_start, start_cell
from stride_ros.scene.scene import Scene
from stride_ros.tasks.checks import Checks
from stride_ros.tasks.exhaustion import require_hope, shortest_route
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.hand import Hand
from stride_ros.tasks.moves import Mover
from stride_ros.tasks.obstruction import Obstruction
from stride_ros.tasks.plan import TaskPlan
from stride_ros.tasks.proposals import Proposer, TaskModel
from stride_ros.tasks.rehearsal import Rehearsal
from stride_ros.tasks.search import Exploration
from stride_ros.tasks.skills import State
from stride_ros.tasks.task import Task
from stride_ros.tasks.words import Wishes

SAMPLES, TIMEOUT = 512, 20.0


class TaskPlanner:
    """Plans the steps of one task. It keeps nothing from plan to plan, and threads may share it.

    Args:
        task: A `Task`, or the path of its file.
        model: "own" for the one beside the task's file, the path of another, or None for none.
        planner: For the motions; by default a Panda's.
        fallback: Whether to try every order of steps once the model's samples are spent.
        samples: The most short plans to draw from the model for one goal.
    """

    def __init__(
        self,
        task: Task | FilePath,
        model: FilePath | Proposer | None = "own",
        planner: Planner | None = None,
        fallback: bool = True,
        samples: int = SAMPLES,
    ) -> None:
        self.task = task if isinstance(task, Task) else Task.load(task)
        self.fallback, self.samples = values.flag(fallback, "fallback"), values.whole(samples, "samples")
        if not (model is None or isinstance(model, Proposer)):
            model = TaskModel.load(self.task, None if model == "own" else model)
        if not (planner is None or isinstance(planner, Planner)):
            raise values.wrong("planner", "a Planner", planner)
        self.model, self.planner = model, planner or Planner()
        self.hand = Hand(self.planner.robot)
        grasps = {name: item.grasp for name, item in self.task.objects.items()}
        for name, grasp in (grasps | {name: d.handle for name, d in self.task.drawers.items()}).items():
            if grasp.width >= self.hand.opening:
                raise values.wrong(
                    f"the width of {name}", f"under the fingers' {self.hand.opening:g} m", grasp.width
                )

    def plan(
        self,
        goal: Wishes,
        scene: Scene | None = None,
        start: Joints | None = None,
        seed: int = 0,
        *,
        timeout: float = TIMEOUT,
        velocity_scale: float = 1.0,
        acceleration_scale: float = 1.0,
        should_stop: Callable[[], bool] | None = None,
    ) -> TaskPlan:
        """Return steps whose every trajectory is certified, with the objects where earlier steps leave them.

        Args:
            scene: Shows where the objects and drawers are now; by default the task's own.
            start: As in a `Request`. If the scene has no joints either, it is "ready".
            timeout: The time allowed for all the planning [s].

        Raises:
            ImpossibleGoal: No order of steps reaches it.
            DeadlineExceeded, NoPathFound: None was found, though there may be one.
            PlanningError: Any other names a fault of the goal, the scene or the start.
        """
        began, task = perf_counter(), self.task
        pace = Request(start, JointGoal("unused"), velocity_scale, acceleration_scale, timeout)
        wanted, scene = (
            TaskGoal(task, goal),
            self._settled(task.scene if scene is None else scene, pace.start),
        )

        def look_up() -> None:
            if should_stop and should_stop():
                raise Cancelled("planning was cancelled")
            if perf_counter() - began > pace.timeout:
                raise DeadlineExceeded(f"no plan was certified within the {pace.timeout:g} s allowed")

        # A drawer that a stopped slide has left in the hand is let go first.
        free = self.hand.open(scene).after if any(item.name in task.drawers for item in scene.held) else scene
        state, seed = task.state(free), values.whole(seed, "seed")
        checks = Checks(task, Obstruction(task, self.hand, free, state))
        rehearsal = Rehearsal(checks, Mover(task, self.planner, self.hand, seed, pace, look_up), scene, state)
        exploration = self.model and Exploration(
            checks, state, wanted, self.model, np.random.default_rng(seed)
        )
        source: Literal["model", "search"] = "model"
        steps = None
        try:
            while steps is None:
                require_hope(checks, state, wanted, look_up)
                route = (
                    exploration.route(self.samples, look_up) if exploration and source == "model" else None
                )
                if route is None:
                    if not self.fallback:
                        drawn = exploration.samples if exploration else 0
                        raise NoPathFound(f"{drawn} samples gave no plan, and the fallback search is off")
                    route, source = shortest_route(checks, state, wanted, look_up, self._estimate), "search"
                steps = rehearsal.certified(route)
        except ImpossibleGoal as error:
            if rehearsal.in_doubt:
                raise NoPathFound(f"no plan was found, but a step ran out of time: {error}") from None
            raise
        except (DeadlineExceeded, NoPathFound) as error:
            last = "".join(f"; the last step to be banned was {cause}" for cause in rehearsal.banned[-1:])
            raise type(error)(f"{error}{last}") from None
        samples = exploration.samples if exploration else 0
        return TaskPlan(steps, task.named(state), source, samples, rehearsal.banned, perf_counter() - began)

    def _estimate(self, goal: TaskGoal, state: State) -> int:
        """What guides the fallback search."""
        return goal.distance(state)

    def _settled(self, scene: Scene, start: Joints | None) -> Scene:
        """The scene with every joint at the start, and held shapes in the frames of their links."""
        if not isinstance(scene, Scene):
            raise values.wrong("the scene", "a Scene", scene)
        robot = self.planner.robot
        unknown = start is None and scene.joints.keys().isdisjoint(robot.joint_names)
        cell = start_cell(robot, scene, "ready" if unknown else start, ())
        check_start(cell)
        for item in scene.obstacles:
            if item.name in self.task.rules.index and item.frame not in (*robot.base_aliases, *scene.frames):
                raise InvalidInput(
                    f"{item.name} is placed by the link {item.frame}; give it in the base frame"
                )
        for held in cell.held:
            if (held.link == robot.tool_link) != (held.name in self.task.rules.index):
                raise InvalidInput(
                    f"{held.name} is attached to {held.link};"
                    f" the task's objects, and no others, go on {robot.tool_link}"
                )
        joints = zip(
            (*robot.joint_names, *robot.other_joints), (*cell.start.q, *cell.start.others), strict=True
        )
        return replace(scene, joints=dict(joints), held=cell.held, moving_joints=())
