"""Run a planned trajectory on the simulated arm, as the executor would by default."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.execution.replanner import Replanner
from stride_ros.planning.planner import Planner
from stride_ros.sim.goals import GoalRejected
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.waypoints import Waypoints
from stride_ros.trajectory.trajectory import Trajectory

_POSITION_TOLERANCE, _SPEED_TOLERANCE = 0.01, 0.02  # rad, rad/s
_PERIOD, _SETTLING = 0.005, 1.0  # s
_ORIGIN = 1.0  # s: a stamp of 0 would mean "on receipt"


@dataclass(frozen=True)
class SimulatedRun:
    """How the simulated arm ran a trajectory.

    Attributes:
        duration: Of the trajectory as it was retimed [s].
        arrival: When it came to rest at the goal for good [s], or None if it did not.
        reflex: Whether it tripped a reflex.
    """

    duration: float
    arrival: float | None
    reflex: bool


def set_out(planner: Planner, cell: Workcell, plan: Trajectory) -> Replanner | None:
    """The executor's core, at full speed and about to run a plan; or None if it refuses the plan."""
    fingers = dict(zip(planner.robot.other_joints, cell.start.others, strict=True))
    scene = replace(cell.scene, held=cell.held) if cell.held else cell.scene
    replanner = Replanner(planner, scene, command_delay=_PERIOD)
    replanner.set_scene(scene, _ORIGIN, fingers)
    replanner.observe(_ORIGIN, plan.positions[0], plan.velocities[0])
    try:
        replanner.set_trajectory(plan)
    except CertificationFailed:
        return None
    return replanner


def simulate(replanner: Replanner, plan: Trajectory) -> SimulatedRun:
    """Run what `set_out` has prepared on the simulated arm, at 100 Hz, and measure the arm."""
    simulator = Simulator(replanner.cell.start.robot, plan.positions[0], now=_ORIGIN)
    arm, arrival, duration, away = simulator.arm, 0.0, 0.0, False
    for step in count():
        simulator.advance(now := _ORIGIN + step * _PERIOD)
        if step % 2 == 0 and (command := replanner.update(now, arm.position, arm.velocity)):
            with suppress(GoalRejected):  # After a reflex.
                simulator.follow(Waypoints.of(command.trajectory), command.start)
        assert replanner.motion
        duration = duration or replanner.motion.plan.duration
        error, speed = abs(arm.position - plan.positions[-1]).max(), abs(arm.velocity).max()
        if away := error > _POSITION_TOLERANCE or speed > _SPEED_TOLERANCE:
            arrival = (step + 1) * _PERIOD
        if (
            simulator.reflex
            or now > replanner.motion.arrival + _SETTLING
            or replanner.status.phase == "failed"
        ):
            break
    return SimulatedRun(duration, None if away else arrival, bool(simulator.reflex))
