"""Run one episode on the simulated arm, at 100 Hz with commands 10 ms late, and measure it."""

from __future__ import annotations

from dataclasses import dataclass, field
from time import thread_time

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.reactive.baseline import StopAndReplan
from stride_ros.bench.reactive.scenarios import ReactiveEpisode
from stride_ros.errors import InCollision
from stride_ros.execution.replanner import Replanner
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.queries import check_state
from stride_ros.robot.limits import Limits
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.waypoints import Waypoints

_CYCLE, _EPOCH = 0.01, 1.0  # s. An episode begins after time for a grasp.
_AT_GOAL, _RESTING, _STOPPED = 0.01, 0.02, 0.05  # rad, rad/s, rad/s
_LONGEST, _STAY, _CHASE = 10.0, 0.2, (1.5, 3.5)  # s: an episode; at the goal; while a lag counts


@dataclass
class EpisodeRecord:
    """What was measured.

    Attributes:
        arrival: From the episode's `since` until the arm rested at the goal [s]; None if it did not.
        floor: The least time for that, from the arm's state then.
        stopped: Whether it came to rest on the way.
        error: The tool's largest distance from its plan [m].
        lags: Its distances from a moving target [m].
        updates: The processor time of each cycle [s].
    """

    arrival: float | None = None
    floor: float = 0.0
    stopped: bool = False
    touched: bool = False
    reflex: bool = False
    error: float = 0.0
    lags: list[float] = field(default_factory=list)
    updates: list[float] = field(default_factory=list)


def floor(limits: Limits, q: Floats, v: Floats, goal: Floats) -> float:
    """The slowest joint's time to rest at the goal, at full speed and acceleration with no obstacle."""
    overshoots = (goal - q) < v * abs(v) / (2 * limits.acceleration)
    distance, speed = (np.where(overshoots, -1, 1) * each for each in (goal - q, v))
    reach = distance + speed**2 / (2 * limits.acceleration)  # As if it had started from rest.
    peak = np.minimum(np.sqrt(np.maximum(reach, 1e-12) * limits.acceleration), limits.velocity)
    return float((reach / peak + (peak - speed) / limits.acceleration).max())


def run_episode(
    planner: Planner, episode: ReactiveEpisode, method: type[Replanner | StopAndReplan]
) -> EpisodeRecord:
    robot, scene, record = planner.robot, episode.scene(0.0), EpisodeRecord()
    simulator, driver = Simulator(robot, episode.start), method(planner, scene)
    if scene.held:  # The arm is not told of this load.
        simulator.object_mass, simulator.gripper.object_width = scene.held[0].weight, 0.02
        simulator.gripper.command(0.01)
    arm, others, speeds, command = simulator.arm, robot.other_positions({}), [], None

    def tool(q: Floats) -> Floats:
        return robot.link_pose(robot.tool_link, q, others)[:3, 3]

    driver.set_goal(JointGoal((episode.goal if episode.first_goal is None else episode.first_goal).tolist()))
    for cycle in range(round((_CHASE[1] if episode.target else _LONGEST) / _CYCLE)):
        time = round(cycle * _CYCLE, 6)
        simulator.advance(_EPOCH + time)
        if command and not simulator.reflex:
            simulator.follow(Waypoints.of(command.trajectory), _EPOCH + command.start)
        if time == episode.since:
            record.floor = floor(robot.limits, arm.position, arm.velocity, episode.goal)
            if episode.first_goal is not None and isinstance(driver, StopAndReplan):
                driver.stop()
            driver.set_goal(JointGoal(episode.goal.tolist()))
        latest, target = episode.scene(time), episode.target and episode.target(time)
        began = thread_time()
        if latest is not scene:
            driver.set_scene(scene := latest, time)
        if target:
            driver.set_goal(*target)
        command = driver.update(time, arm.position, arm.velocity)
        record.updates.append(thread_time() - began)

        if isinstance(driver, Replanner):
            error = tool(arm.position) - tool(arm.position - driver.tracking_error)
            record.error = max(record.error, float(np.linalg.norm(error)))
        if target and time >= _CHASE[0]:
            record.lags.append(float(np.linalg.norm(tool(arm.position) - np.array(target[0].position))))
        try:
            check_state(planner, scene, arm.position.clip(robot.limits.lower, robot.limits.upper).tolist())
        except InCollision:
            record.touched = True
        if target or time < episode.since:
            continue
        speeds.append(abs(arm.velocity).max())
        if abs(arm.position - episode.goal).max() > _AT_GOAL or speeds[-1] > _RESTING:
            record.arrival = None
        elif record.arrival is None:
            record.arrival = time - episode.since
            record.stopped = min(speeds[10:-15], default=1.0) < _STOPPED
        elif time > episode.since + record.arrival + _STAY:
            break
    record.reflex = bool(simulator.reflex)
    return record
