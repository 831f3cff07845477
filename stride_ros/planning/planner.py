"""The one way from a request to a trajectory."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from stride_ros.collision.workcell import build_workcell
from stride_ros.diffusion.prior import find_prior
from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.files import values
from stride_ros.files.documents import FilePath
from stride_ros.planning.attempts import Attempts
from stride_ros.planning.clock import Clock
from stride_ros.planning.ends import Ends, check_start, start_joints
from stride_ros.planning.request import Request
from stride_ros.planning.result import Result, Stage
from stride_ros.planning.warm_up import warm_up
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import CLEARANCE


class Planner:
    """Plans certified motions for one arm. It is warm on return, keeps nothing between plans, and is thread-safe.

    Args:
        robot: A built-in arm's name, the path of a URDF, or a `Robot`.
        prior: "general", the path of a trained prior, or None for none. An arm that the general prior was not
            trained for plans without one.
        fallback: Whether to search when the prior's samples fail.
        clearance: The gap to keep from obstacles and from the arm itself [m].
    """

    def __init__(
        self,
        robot: FilePath | Robot = "panda",
        prior: FilePath | None = "general",
        fallback: bool = True,
        *,
        clearance: float = CLEARANCE,
    ) -> None:
        self.fallback = values.flag(fallback, "fallback")
        self.clearance = values.number(clearance, "clearance")
        if not 0.001 <= self.clearance <= 0.1:
            raise values.wrong("clearance", "between 0.001 and 0.1 m", clearance)
        self.robot = robot if isinstance(robot, Robot) else Robot.load(robot)
        self.prior = None if prior is None else find_prior(prior, self.robot)
        warm_up(self.robot, self.prior)

    def plan(
        self,
        scene: Scene,
        request: Request,
        seed: int = 0,
        *,
        should_stop: Callable[[], bool] | None = None,
        on_stage: Callable[[Stage], None] | None = None,
    ) -> Result:
        """Return a trajectory that keeps every limit and the clearance, from rest to rest.

        Args:
            seed: The same seed gives the same answer.
            should_stop: Asked about once a millisecond; true cancels the plan.
            on_stage: Told of each stage when it first begins.

        Raises:
            PlanningError: Its type and text name the cause.
        """
        if not (isinstance(scene, Scene) and isinstance(request, Request)):
            raise InvalidInput(f"plan takes a Scene and a Request, not {type(scene).__name__} and {type(request).__name__}")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise values.wrong("seed", "a whole number, 0 or more", seed)
        clock, robot, random = Clock(request.timeout, should_stop, on_stage), self.robot, np.random.default_rng(seed)
        clock.enter("checking")
        if request.group and robot.groups and request.group not in robot.groups:
            raise UnknownName("planning group", request.group, sorted(robot.groups))
        cell = build_workcell(robot, scene, start_joints(robot, scene, request.start), request.held)
        cell = cell.slowed(request.velocity_scale, request.acceleration_scale)
        check_start(cell)
        attempts = Attempts(cell, Ends(cell, request.goals, random), self.prior, self.clearance, clock, random)
        trajectory, source, end = attempts.first_success(self.fallback)
        return Result(trajectory, source, end.index, clock.timings())
