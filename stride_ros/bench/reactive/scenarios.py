"""What happens in each kind of episode."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.objectives.tasks import TableScene
from stride_ros.errors import PlanningError
from stride_ros.planning.goals import JointGoal, PoseGoal
from stride_ros.planning.queries import check_state
from stride_ros.planning.request import Request
from stride_ros.scene.objects import HeldObject, Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Sphere
from stride_ros.trajectory.trajectory import Trajectory

_SHORTEST = 1.1  # s, so that there is a middle of the motion for things to happen in
_BRAKING = 0.4  # s
_TARGET_SPEED = 0.2  # m/s


@dataclass(frozen=True)
class ReactiveEpisode:
    """One run of the arm.

    Attributes:
        scene: The scene at each time. It is the same object for as long as nothing changes.
        goal: The joint positions to reach in the end; from `since` on, if there is a `first_goal`.
        since: When the arm is free to go there, from which its arrival counts.
        target: In place of a goal: a pose at each time, and its velocity if that is given.
    """

    start: Floats
    scene: Callable[[float], Scene]
    goal: Floats
    since: float = 0.0
    first_goal: Floats | None = None
    target: Callable[[float], tuple[PoseGoal, Floats | None]] | None = None


class Unsuitable(PlanningError):
    """This table does not make an episode of the kind."""


def _motion(table: TableScene) -> tuple[Floats, Floats, Trajectory]:
    start, goal = table.free[:2]
    plan = table.plan_directly(start, JointGoal(goal))
    if plan.duration < _SHORTEST:
        raise Unsuitable("the motion is too short")
    return start, goal, plan


def _tool(table: TableScene, q: Floats) -> Floats:
    position: Floats = table.tool_positions_at(q[None])[0]
    return position


def _with(table: TableScene, *obstacles: Obstacle) -> Scene:
    return replace(table.scene, obstacles=[*table.scene.obstacles, *obstacles])


def _require_room_to_brake(table: TableScene, scene: Scene, plan: Trajectory, since: float) -> None:
    for q in plan.sample(np.arange(0, since + _BRAKING, 0.02)):
        check_state(table.planner, scene, q.tolist())


def plain(table: TableScene, weight: float = 0.0) -> ReactiveEpisode:
    start, goal, _ = _motion(table)
    load = HeldObject("load", table.planner.robot.tool_link, Sphere(0.01), weight=weight)
    scene = replace(table.scene, held=[load] * bool(weight))
    return ReactiveEpisode(start, lambda _: scene, goal)


def new_goal(table: TableScene) -> ReactiveEpisode:
    (start, first, _), goal = _motion(table), table.free[2]
    table.plan_directly(start, JointGoal(goal))
    return ReactiveEpisode(start, lambda _: table.scene, goal, 0.5, first)


def ball_appears(table: TableScene) -> ReactiveEpisode:
    start, goal, plan = _motion(table)
    later = _with(table, Obstacle("ball", Sphere(0.06, Pose(_tool(table, plan.sample(0.9))))))
    table.planner.plan(later, Request(start.tolist(), JointGoal(goal.tolist()), timeout=0.5))
    _require_room_to_brake(table, later, plan, 0.1)
    return ReactiveEpisode(start, lambda time: later if time >= 0.1 else table.scene, goal)


def balls_cross(table: TableScene) -> ReactiveEpisode:
    """Each ball sinks through the tool's planned path just as the tool gets there, and spares both ends."""
    (start, goal, plan), random, balls = _motion(table), table.random, []
    for _ in range(60):
        time = random.uniform(0.2, 0.8) * plan.duration
        velocity = np.array([0, 0, -random.uniform(0.15, 0.4)])
        centre = _tool(table, plan.sample(time)) - velocity * time + random.normal(0, 0.03, 3)
        spared = [(start, t) for t in (0, 0.15, 0.3)] + [(goal, t) for t in np.arange(plan.duration, 8, 0.2)]
        try:
            for q, t in spared:
                ball = Obstacle("ball", Sphere(0.08, Pose(centre + velocity * t)))
                check_state(table.planner, Scene([ball]), q.tolist())
        except PlanningError:
            continue
        balls.append((centre, velocity))
        if len(balls) == 5:
            break
    else:
        raise Unsuitable("the balls would hit an end")

    def scene(time: float) -> Scene:
        spheres = [(Sphere(0.05, Pose(centre + velocity * time)), velocity) for centre, velocity in balls]
        return _with(table, *(Obstacle(f"ball {n}", s, velocity=v) for n, (s, v) in enumerate(spheres)))

    return ReactiveEpisode(start, scene, goal)


def blocked_goal(table: TableScene) -> ReactiveEpisode:
    start, goal, plan = _motion(table)
    blocked = _with(table, Obstacle("ball", Sphere(0.06, Pose(_tool(table, goal)))))
    begin, end = table.random.uniform((0, 1), (0.3, 2))
    _require_room_to_brake(table, blocked, plan, begin)
    return ReactiveEpisode(
        start, lambda time: blocked if begin <= time < end else table.scene, goal, round(end, 2)
    )


def moving_target(table: TableScene, with_velocity: bool) -> ReactiveEpisode:
    """The tool points down, and goes round a random circle in empty space."""
    robot, scene, radius = table.planner.robot, Scene(), table.random.uniform(0.1, 0.2)
    axes = np.linalg.qr(table.random.normal(size=(3, 3)))[0][:2]

    def target(time: float) -> tuple[PoseGoal, Floats | None]:
        cos, sin = np.cos(angle := time * _TARGET_SPEED / radius), np.sin(angle)
        position = np.array([0.45, 0, 0.4]) + radius * np.array([cos, sin]) @ axes
        velocity = _TARGET_SPEED * np.array([-sin, cos]) @ axes
        return PoseGoal(position, (1, 0, 0, 0)), velocity if with_velocity else None

    start = np.array(list(robot.named_states["ready"].values()))
    return ReactiveEpisode(start, lambda _: scene, start, target=target)


SCENARIOS: dict[str, Callable[[TableScene], ReactiveEpisode]] = {
    "a plain motion": plain,
    "with 2 kg": lambda table: plain(table, 2.0),
    "a new goal after 0.5 s": new_goal,
    "a ball appears 0.8 s ahead": ball_appears,
    "five balls cross": balls_cross,
    "the goal is blocked for a while": blocked_goal,
    "a pose moves at 0.2 m/s": lambda table: moving_target(table, False),
    "with its velocity given": lambda table: moving_target(table, True),
}
