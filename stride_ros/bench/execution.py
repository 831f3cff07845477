"""Run a planned trajectory on the simulated arm, as the executor would by default."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stride_ros.collision.workcell import Workcell
from stride_ros.errors import CertificationFailed
from stride_ros.execution.preparation import prepare
from stride_ros.execution.settings import ExecutionSettings
from stride_ros.formats.files.documents import read_yaml
from stride_ros.locations import DATA
from stride_ros.robot.robot import Robot
from stride_ros.sim import waypoints as controller
from stride_ros.sim.simulator import Simulator
from stride_ros.trajectory.retiming import TimedWaypoints
from stride_ros.trajectory.trajectory import Trajectory

_POSITION_TOLERANCE, _SPEED_TOLERANCE = 0.01, 0.02  # rad, rad/s
_PERIOD, _SETTLING = 0.005, 2.0  # s


@dataclass(frozen=True)
class SimulatedRun:
    """How the simulated arm ran a trajectory.

    Attributes:
        arrival: When it came to rest at the goal for good [s], or None if it did not.
        reflex: Whether it tripped a reflex.
    """

    arrival: float | None
    reflex: bool


def command_for(cell: Workcell, plan: Trajectory) -> Trajectory | None:
    """What the executor sends to a simulated Franka's controller, or None if it refuses the plan."""
    control = read_yaml(DATA / "config/controller.yaml")
    settings = ExecutionSettings(1.0, stiffness=control["stiffness"], damping=control["damping"])
    points = TimedWaypoints(plan.joint_names, plan.times, plan.positions, plan.velocities, plan.accelerations)
    try:
        return prepare(cell, settings, points).setpoints
    except CertificationFailed:
        return None


def simulate(robot: Robot, plan: Trajectory, command: Trajectory) -> SimulatedRun:
    """Give the simulated controller the `command` for a `plan`, and measure the arm."""
    simulator, arrival = Simulator(robot, plan.positions[0]), 0.0
    simulator.follow(controller.Waypoints.of(command))
    for time in np.arange(0, command.duration + _SETTLING, _PERIOD).tolist():
        simulator.advance(time)
        arm = simulator.arm
        error, speed = abs(arm.position - plan.positions[-1]).max(), abs(arm.velocity).max()
        if away := error > _POSITION_TOLERANCE or speed > _SPEED_TOLERANCE:
            arrival = time + _PERIOD
    return SimulatedRun(None if away else arrival, bool(simulator.reflex))
