"""The task planner: it searches for steps, then checks that the arm can do them, until both agree."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from time import perf_counter
from typing import Literal

import numpy as np

from stride_ros.errors import Cancelled, DeadlineExceeded, ImpossibleGoal, InvalidInput, NoPathFound
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath
from stride_ros.planning.goals import Joints
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import checked_scale, checked_start, checked_timeout
from stride_ros.planning.sequences.gripper import GripperModel
from stride_ros.planning.states import check_start, start_cell
from stride_ros.scene.scene import Scene
from stride_ros.tasks.astar import check_relaxed_problems, shortest_skeleton
from stride_ros.tasks.blending import blended
from stride_ros.tasks.defaults import SAMPLES, TIMEOUT
from stride_ros.tasks.domain import State
from stride_ros.tasks.feasibility import FeasibilityCheck
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.guided_search import GuidedSearch
from stride_ros.tasks.obstruction import ObstructionCheck
from stride_ros.tasks.plan import TaskPlan
from stride_ros.tasks.preconditions import Preconditions
from stride_ros.tasks.proposals import Proposer, TaskModel
from stride_ros.tasks.skill_planner import SkillPlanner
from stride_ros.tasks.task import Task
from stride_ros.tasks.vocabulary import StateDescription


class TaskPlanner:
    """Plans pick, place and drawer steps with their motions. It is stateless, and threads may share it.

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
        self.gripper = GripperModel(self.planner.robot)
        grasps = {name: item.grasp for name, item in self.task.objects.items()}
        for name, grasp in (grasps | {name: d.handle for name, d in self.task.drawers.items()}).items():
            if self.gripper.widest and grasp.width >= self.gripper.opening:
                raise values.wrong(
                    f"the width of {name}", f"under the fingers' {self.gripper.opening:g} m", grasp.width
                )

    def plan(
        self,
        goal: StateDescription,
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
            goal: In the task's own names: "box on table, drawer shut", a list of such clauses, or a mapping.
            scene: Shows where the objects and drawers are now; by default the task's own.
            start: As in a `Request`. If the scene has no joints either, it is "ready".
            seed: The same seed gives the same plan.
            timeout: The time allowed for all the planning [s].
            velocity_scale: The share of the arm's speed limits to use.
            acceleration_scale: The same for its acceleration limits.
            should_stop: Called often; planning ends with `Cancelled` once it returns true.

        Raises:
            ImpossibleGoal: No order of steps reaches it.
            NoPathFound: None was found, though there may be one. `DeadlineExceeded` if time ran out.
            PlanningError: Any other names a fault of the goal, the scene or the start.
        """
        began, task = perf_counter(), self.task
        start, timeout = checked_start(start), checked_timeout(timeout)
        scales = (
            checked_scale(velocity_scale, "velocity_scale"),
            checked_scale(acceleration_scale, "acceleration_scale"),
        )
        wanted = TaskGoal(task, goal)
        scene = self._start_scene(task.scene if scene is None else scene, start)

        def check_stop() -> None:
            if should_stop and should_stop():
                raise Cancelled("planning was cancelled")
            if perf_counter() - began > timeout:
                raise DeadlineExceeded(f"no plan was certified within the {timeout:g} s allowed")

        # A drawer that a stopped slide has left in the hand is let go first.
        free = (
            self.gripper.open(scene).after if any(item.name in task.drawers for item in scene.held) else scene
        )
        state, seed = task.state(free), values.whole(seed, "seed")
        preconditions = Preconditions(task, ObstructionCheck(task, self.gripper, free, state))
        skills = SkillPlanner(task, self.planner, self.gripper, seed, *scales, check_stop)
        feasibility = FeasibilityCheck(preconditions, skills, scene, state)
        search = self.model and GuidedSearch(
            preconditions, state, wanted, self.model, np.random.default_rng(seed)
        )
        source: Literal["model", "search"] = "model"
        steps = None
        try:
            while steps is None:
                check_relaxed_problems(preconditions, state, wanted, check_stop)
                skeleton = (
                    search.find_skeleton(self.samples, check_stop) if search and source == "model" else None
                )
                if skeleton is None:
                    if not self.fallback:
                        drawn = search.samples if search else 0
                        raise NoPathFound(f"{drawn} samples gave no plan, and the fallback search is off")
                    skeleton = shortest_skeleton(preconditions, state, wanted, check_stop, self._heuristic)
                    source = "search"
                steps = feasibility.plan_motions(skeleton)
        except ImpossibleGoal as error:
            if feasibility.timed_out:
                raise NoPathFound(f"no plan was found, but a step ran out of time: {error}") from None
            raise
        except NoPathFound as error:
            if feasibility.banned:
                error.note(f"the last step to be banned was {feasibility.banned[-1]}")
            raise
        with suppress(DeadlineExceeded):  # The steps are certified as they are.
            steps = blended(skills, state, steps, timeout - (perf_counter() - began))
        samples = search.samples if search else 0
        return TaskPlan(steps, task.named(state), source, samples, feasibility.banned, perf_counter() - began)

    def _heuristic(self, goal: TaskGoal, state: State) -> int:
        """The heuristic of the fallback's A*."""
        return goal.distance(state)

    def _start_scene(self, scene: Scene, start: Joints | None) -> Scene:
        """The scene with every joint at the start, and held shapes in the frames of their links."""
        if not isinstance(scene, Scene):
            raise values.wrong("the scene", "a Scene", scene)
        robot = self.planner.robot
        unknown = start is None and scene.joints.keys().isdisjoint(robot.joint_names)
        cell = start_cell(robot, scene, "ready" if unknown else start, ())
        check_start(cell)
        for item in scene.obstacles:
            if item.name in self.task.domain.index and item.frame not in (*robot.base_aliases, *scene.frames):
                raise InvalidInput(
                    f"{item.name} is placed by the link {item.frame}; give it in the base frame"
                )
        for held in cell.held:
            if (held.link == robot.tool_link) != (held.name in self.task.domain.index):
                raise InvalidInput(
                    f"{held.name} is attached to {held.link};"
                    f" the task's objects, and no others, go on {robot.tool_link}"
                )
        joints = zip(
            (*robot.joint_names, *robot.other_joints), (*cell.start.q, *cell.start.others), strict=True
        )
        return replace(scene, joints=dict(joints), held=cell.held, moving_joints=())
