"""Jobs in a control loop, on the simulated arm. The simulator's own time does not count."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from time import perf_counter

import numpy as np

from stride_ros.bench.breadth.query import Job, Timing
from stride_ros.bench.breadth.tabletop import DOWN
from stride_ros.execution.replanner import Replanner
from stride_ros.execution.skill_runner import SkillRunner
from stride_ros.locations import DATA
from stride_ros.planning.goals import Goal, JointGoal, PoseGoal
from stride_ros.planning.planner import Planner
from stride_ros.scene.scene import Scene
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.waypoints import Waypoints
from stride_ros.tasks.skill.skill import Skill

SKILL_FILE = DATA / "examples/push_t/skill.safetensors"
HOME, UNDER_WAY = "ready", 0.2  # s after which the arm is called back

_CYCLE, _CYCLES = 0.01, 100


def _cycles(simulator: Simulator, driver: Replanner | SkillRunner) -> Iterator[Timing]:
    """Each update's time, and whether it gave a command."""
    while True:
        began = perf_counter()
        command = driver.update(simulator.time, simulator.arm.position, simulator.arm.velocity)
        spent = perf_counter() - began
        if command:
            simulator.follow(Waypoints.of(command.trajectory), command.start)
        simulator.advance(simulator.time + _CYCLE)
        yield spent, bool(command)


def _started(planner: Planner, build: Callable[[], Scene]) -> tuple[Simulator, Replanner, float]:
    """An arm at `HOME`, a replanner for it, and the time that giving that the scene took."""
    simulator, replanner = Simulator(planner.robot, now=1.0), Replanner(planner, Scene())
    began = perf_counter()
    replanner.set_scene(build(), simulator.time)
    return simulator, replanner, perf_counter() - began


@dataclass(frozen=True)
class ChangeOfGoal(Job):
    """The time to the first command for a goal; and to that for going `HOME`, once `UNDER_WAY`."""

    goal: JointGoal

    def times(self, planner: Planner, build: Callable[[], Scene]) -> tuple[Timing, Timing]:
        simulator, replanner, building = _started(planner, build)
        cycles = _cycles(simulator, replanner)

        def commanded(goal: Goal, spent: float) -> Timing:
            replanner.set_goal(goal)
            for seconds, has_command in islice(cycles, _CYCLES):
                spent += seconds
                if has_command:
                    break
            return spent, replanner.status.phase == "moving"

        first = commanded(self.goal, building)
        list(islice(cycles, round(UNDER_WAY / _CYCLE)))
        return first, commanded(JointGoal(HOME), 0.0)


@dataclass(frozen=True)
class Dodging(Job):
    """The slowest cycle on the way to a goal, with the scene renewed in each; and the mean one."""

    goal: JointGoal

    def times(self, planner: Planner, build: Callable[[], Scene]) -> tuple[Timing, Timing]:
        simulator, replanner, _ = _started(planner, Scene)
        scene, start, spent = build(), simulator.time, list[float]()
        replanner.set_goal(self.goal)
        cycles = _cycles(simulator, replanner)
        while len(spent) < 10 * _CYCLES and replanner.status.phase not in ("arrived", "failed"):
            later, began = scene.after(simulator.time - start), perf_counter()
            replanner.set_scene(later, simulator.time)
            spent.append(perf_counter() - began + next(cycles)[0])
        arrived = replanner.status.phase == "arrived"
        return (max(spent), arrived), (float(np.mean(spent)), arrived)


@dataclass(frozen=True)
class RunningSkill(Job):
    """A second of the pushing example's skill, on random observations; and the next second."""

    random: np.random.Generator

    def times(self, planner: Planner, build: Callable[[], Scene]) -> tuple[Timing, Timing]:
        (simulator, replanner, building), skill = _started(planner, build), Skill.load(SKILL_FILE)
        runner = SkillRunner(
            skill,
            replanner,
            0.1,
            lambda: self.random.normal(skill.scaling.mean, 0.05),
            lambda action: PoseGoal((*(0.03 * np.sin(action[:2]) + (0.3, 0)), 0.55), DOWN),
        )
        cycles = _cycles(simulator, runner)

        def second(spent: float) -> Timing:
            seconds, commands = zip(*islice(cycles, _CYCLES), strict=True)
            return spent + sum(seconds), any(commands) and not replanner.status.error

        return second(building), second(0.0)
