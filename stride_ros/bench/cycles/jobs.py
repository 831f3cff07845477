"""Random jobs. Each function plans one, and yields its figures by name."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from time import thread_time
from typing import TypeVar

import numpy as np
import pinocchio as pin

from stride_ros.bench.breadth.tabletop import DOWN
from stride_ros.bench.cycles.cluttered_table import cluttered_table
from stride_ros.collision.workcell import RobotState
from stride_ros.errors import PickFailed
from stride_ros.locations import DATA
from stride_ros.planning.constraints import Line
from stride_ros.planning.goals import JointGoal, PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.queries import solve_pose
from stride_ros.planning.request import Request
from stride_ros.planning.sequences.plan import ArmMove, GripperMove, Move
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.planning.sequences.steps import MoveTo
from stride_ros.plotting.traces import tool_positions
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.tasks.planner import TaskPlanner
from stride_ros.trajectory.trajectory import Trajectory

T = TypeVar("T")
Figures = Iterator[tuple[str, float]]

_MIDDLE = np.array([0, -0.1, 0, -2.0, 0, 1.9, 0.785])
_SHARES = np.linspace(0, 1, 1001)[1:, None]
_NOISE, _SPEED, _RAMP = 0.0002, 0.05, 0.2  # m, m/s, s
_TICK = 1e-4  # s
_STILL = 0.01  # rad/s
_STOPS = "stops in a cycle, besides those to grasp and to release"


def stops(trajectory: Trajectory) -> int:
    """How often every joint all but stands still, once the arm is under way and before it arrives."""
    slow = abs(trajectory.sample(np.arange(0, trajectory.duration, 0.001), 1)).max(axis=1) < _STILL
    return int((np.diff(slow[slow.argmin() :].astype(int)) == -1).sum())


def _timed(plan: Callable[[], T]) -> tuple[T, float]:
    began = thread_time()
    return plan(), 1e3 * (thread_time() - began)


class Jobs:
    """Plans a Panda's jobs, and keeps the `moves` of the cycles and tasks for checking."""

    def __init__(self, planner: Planner, seed: int) -> None:
        self._planner, self._random = planner, np.random.default_rng(seed)
        self._tasks = TaskPlanner(DATA / "examples/drawer_shelf/task.yaml", planner=planner)
        self.moves: list[ArmMove] = []

    def carry(self) -> Figures:
        places = self._random.uniform((0.35, 0.1, 0.05), (0.6, 0.35, 0.25), (2, 3)) * [[1, -1, 1], [1, 1, 1]]
        start, end = (
            solve_pose(self._planner, Scene(), "ready", PoseGoal(place, DOWN), timeout=60).tolist()
            for place in places
        )
        lifted = Request(start, JointGoal(end), retreat=Line((0, 0, 0.1)), approach=Line((0, 0, -0.1)))
        free, whole = (
            self._planner.plan(Scene(), r).trajectory for r in (Request(start, lifted.goal), lifted)
        )
        yield "lift 10 cm, carry and lower 10 cm ÷ the free move", whole.duration / free.duration
        yield "stops on that way", stops(whole)

    def waypoints(self) -> Figures:
        places = self._random.uniform((0.35, -0.3, 0.15), (0.6, 0.3, 0.5), (10, 3))
        for path in "free", "line":
            steps = [MoveTo(PoseGoal(place, DOWN), path, blend_radius=0.03) for place in places]
            request = SequenceRequest("ready", [MoveTo(steps[0].goal, blend_radius=0.03), *steps[1:]])
            name = f"planning 10 blended poses, by {'lines' if path == 'line' else 'free moves'} [ms]"
            yield name, _timed(partial(self._planner.plan_sequence, Scene(), request))[1]

    def process_paths(self) -> Figures:
        planner, random = self._planner, self._random
        start, way = _MIDDLE + random.uniform(-0.4, 0.4, 7), random.normal(size=3)
        state = RobotState.of(planner.robot, dict(zip(planner.robot.joint_names, start, strict=True)))
        first = pin.SE3ToXYZQUAT(
            pin.SE3(planner.robot.link_pose(planner.robot.tool_link, start, state.others))
        )
        seam = _SHARES[4::5] * 0.2 * way / np.linalg.norm(way)
        curve = 0.08 * np.sin(_SHARES * random.uniform(-12, 12, 3))
        clean, noisy, wavy = (
            [Pose(first[:3] + shift, first[3:]) for shift in shifts + random.normal(0, noise, shifts.shape)]
            for shifts, noise in ((seam, 0.0), (seam, _NOISE), (curve, _NOISE))
        )
        exact, rough = (planner.follow(Scene(), start.tolist(), poses) for poses in (clean, noisy))
        if exact.fraction == 1:
            ratio = rough.trajectory.duration / exact.trajectory.duration
            yield "a 20 cm seam with 0.2 mm of noise ÷ the clean one", ratio
        (motion, _), spent = _timed(lambda: planner.follow(Scene(), start.tolist(), wavy, speed=_SPEED))
        yield "planning a noisy path of 1,000 poses [ms]", spent
        if motion.duration > 2.5 * _RAMP:
            times = np.linspace(_RAMP, motion.duration - _RAMP, 1000)
            early, late = (tool_positions(state, motion.sample(times + lag)) for lag in (0, _TICK))
            speeds = np.linalg.norm(late - early, axis=1) / _TICK
            yield "its speed's error at 0.05 m/s, once under way [%]", 100 * abs(speeds / _SPEED - 1).max()

    def picks(self) -> Figures:
        raw, mapped, request = cluttered_table(self._planner.robot, self._random)
        for name, scene in ("an obstacle map", mapped), ("a raw cloud that shows the object", raw):
            began = thread_time()
            try:
                plan = self._planner.plan_sequence(scene, request)
            except PickFailed:
                yield (
                    "refusing 50 grasps and 10 places, of which no pair works [ms]",
                    1e3 * (thread_time() - began),
                )
                continue
            yield f"50 grasps and 10 places in {name}, with the cycle [ms]", 1e3 * (thread_time() - began)
            yield _STOPS, self._extra_stops(list(plan.moves))

    def task(self) -> Figures:
        goal, seed = "both cans in the drawer, and the drawer shut", int(self._random.integers(10**6))
        plan = self._tasks.plan(goal, seed=seed)
        if len(plan.steps) == 8:
            yield "the example's 8-step task, its motions in all [s]", plan.duration
        yield (
            "stops in that task, likewise",
            self._extra_stops([m for step in plan.steps for m in step.moves]),
        )

    def _extra_stops(self, moves: list[Move]) -> int:
        arms = [move for move in moves if isinstance(move, ArmMove)]
        self.moves += arms
        needed = sum(isinstance(move, GripperMove) for move in moves)
        return len(arms) - 1 - needed + sum(stops(move.trajectory) for move in arms)
