"""Runs a learned skill on an arm, with every target going through a `Replanner`."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import NoPathFound
from stride_ros.execution.command import Command
from stride_ros.execution.replanner import Replanner
from stride_ros.formats.files import values
from stride_ros.planning.constraints import PathConstraint
from stride_ros.planning.goals import Goal
from stride_ros.tasks.skill.skill import TEMPERATURE, Skill
from stride_ros.trajectory.trajectory import Trajectory

_ROUNDING = 1e-6  # s


class SkillRunner:
    """Gives a `Replanner` a skill's next target in each period.

    The skill never commands the arm. It only names goals, so whatever it has learned, each motion is
    certified against the replanner's scene and the arm's limits. Short of a blocked target, the arm waits.

    Once the replanner has failed, it is given no more targets until you call its `set_goal(None)`.

    Args:
        period: The time between the demonstrations' steps [s].
        observe: Is called once a period, for the observation. None brakes the arm until there is one again.
        goal_of: Is then called with an action, for the goal that this stands for. If the arm is to pass
            through that goal one period later, return it with the velocity there, as `set_goal` takes it.
        executed: How many of a plan's actions are taken before the skill plans again.
        temperature: As in `Skill.plan`.
        max_travel: The furthest that any joint may go from where it is, to reach one target [rad]. It keeps
            the arm from swinging into another posture for a target that is blocked in this one.
        keep: A path constraint for every motion.
        seed: Chooses the samples.
    """

    def __init__(
        self,
        skill: Skill,
        replanner: Replanner,
        period: float,
        observe: Callable[[], ArrayLike | None],
        goal_of: Callable[[Floats], Goal | tuple[Goal, ArrayLike]],
        *,
        executed: int = 1,
        temperature: float = TEMPERATURE,
        max_travel: float = 1.0,
        keep: PathConstraint | None = None,
        seed: int = 0,
    ) -> None:
        [self._skill] = values.instances(skill, (Skill,), "the skill")
        self._replanner: Replanner = values.instances(replanner, (Replanner,), "the replanner")[0]
        self._period, self._executed = values.number(period, "period"), values.whole(executed, "executed")
        if self._period <= 0:
            raise values.wrong("period", "above 0 s", period)
        if not 1 <= self._executed <= skill.ahead:
            raise values.wrong("executed", f"from 1 to the {skill.ahead} actions of a plan", executed)
        self._observe, self._goal_of, self._temperature, self._keep = observe, goal_of, temperature, keep
        self._max_travel = values.length(max_travel, "max_travel")
        self._rng = np.random.default_rng(values.whole(seed, "seed"))
        self._actions, self._stepped = deque[Floats](), -inf

    def update(
        self, now: float, positions: ArrayLike, velocities: ArrayLike, setpoints: ArrayLike | None = None
    ) -> Command | None:
        """Run one control cycle. Call it in place of `Replanner.update`, whose arguments and result it has.

        If it raises for a bad observation or goal, the last goal is dropped, so the next cycle brakes.
        """
        now, status = values.number(now, "now"), self._replanner.status
        periods = (now - self._stepped + _ROUNDING) / self._period
        if status.error and status.phase in ("braking", "failed"):
            self._stepped = -inf
        elif not 0 <= periods < 1:
            on_time = 1 <= periods < 2
            self._stepped = self._stepped + self._period if on_time else now
            try:
                self._step(on_time)
            except BaseException:
                self._replanner.set_goal(None)
                self._actions.clear()
                raise
        replanner, given = self._replanner, self._replanner.constraint
        replanner.constraint = partial(self._check, given)
        try:
            return replanner.update(now, positions, velocities, setpoints)
        finally:
            replanner.constraint = given

    def _check(
        self, given: Callable[[Workcell, Trajectory], None] | None, cell: Workcell, plan: Trajectory
    ) -> None:
        travel = abs(plan.positions - plan.positions[0]).max(axis=0)
        if travel.max() > self._max_travel:
            raise NoPathFound(
                f"the way to the skill's target moves {plan.joint_names[travel.argmax()]} by"
                f" {travel.max():.2f} rad, and max_travel is {self._max_travel:g}"
            )
        if given:
            given(cell, plan)

    def _step(self, on_time: bool) -> None:
        observation = self._observe()
        if observation is None or not on_time:
            self._actions.clear()
        if observation is None:
            self._replanner.set_goal(None)
            return
        checked = values.numbers(observation, "the observation", self._skill.observed)
        if not self._actions:
            self._actions.extend(self._skill.plan(checked, self._rng, self._temperature)[: self._executed])
        target = self._goal_of(self._actions.popleft())
        goal, velocity = target if isinstance(target, tuple) else (target, None)
        self._replanner.set_goal(goal, velocity, keep=self._keep, stamp=self._stepped + self._period)
