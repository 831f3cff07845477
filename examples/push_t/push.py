"""The simulated Panda pushes a T onto its outline, with a skill learned from people. Writes push.gif.

It needs the pusht extra, whose physics move the block. `stride bench pusht` trained the skill, on the
demonstrations of Chi et al., Diffusion Policy (MIT licence). They had no arm and no bottle: the replanner
keeps the one clear of the other.
"""

from pathlib import Path

import numpy as np

from stride_ros import (
    Box,
    Cylinder,
    Obstacle,
    Planner,
    Pose,
    PoseGoal,
    Replanner,
    Request,
    Scene,
    Skill,
    SkillRunner,
)
from stride_ros.bench.pusht.episodes import start_episode
from stride_ros.bench.pusht.frames import GOAL, observe, to_target
from stride_ros.collision.workcell import build_workcell
from stride_ros.plotting.animation import save_animation
from stride_ros.plotting.drawing import SolidItem, colour
from stride_ros.plotting.scenes import FIXTURE, link_shapes
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.waypoints import Waypoints

CORNER, PIXEL = np.array([0.3, -0.2048]), 0.0008  # Where PushT's field lies, and its scale [m]
HEIGHT, THICKNESS, DOWN = 0.025, 0.04, (1, 0, 0, 0)  # The tool's height, the block's, and the hand's attitude
CYCLE, PERIOD = 0.01, 0.1  # s, of the arm and of the skill
SHUT = {"panda_finger_joint1": 0.0, "panda_finger_joint2": 0.0}
TABLE = Obstacle("table", Box((1.0, 0.8, 0.04), Pose((0.35, 0, -0.03))))
BOTTLE = Obstacle("bottle", Cylinder(radius=0.03, height=0.2, pose=Pose((0.5, 0.29, 0.09))))
SCENE = Scene([TABLE, BOTTLE], joints=SHUT)  # The block is left out: it is there to be touched.
GREEN, BLUE, GREY, RED = map(colour, ("#8fd694", "#1565c0", "#d5dae1", "#e04040"))


class Table:
    """gym-pusht, with the arm's tool as its pusher."""

    def __init__(self, seed):
        self._field = start_episode(seed, GOAL)[0].unwrapped
        self.state = self._seen = self._field.get_obs()

    @property
    def coverage(self):
        return self._field._get_coverage()

    def advance(self, tool):
        """One cycle, in which the tool has moved to this position. Above the block, it pushes nothing."""
        pusher = self._field.agent
        pusher.velocity = tuple(((tool[:2] - CORNER) / PIXEL - pusher.position) / CYCLE)
        for shape in pusher.shapes:
            shape.sensor = bool(tool[2] > THICKNESS)
        self._field.space.step(CYCLE)
        self.state = self._field.get_obs()

    def observation(self):
        before, self._seen = self._seen, self.state
        return observe(self.state, before, GOAL, "block")

    def goal_of(self, action):
        """The demonstrated pusher hung on its target by a spring. The tool goes where that would go."""
        field, target = self._field, to_target(action, self.state, GOAL, "block")
        position, velocity = self.state[:2], np.array(field.agent.velocity)
        for _ in range(round(PERIOD / CYCLE)):
            velocity = velocity + CYCLE * (field.k_p * (target - position) - field.k_v * velocity)
            position = position + CYCLE * velocity
        return tool_at(position), (*(PIXEL * velocity), 0)


def tool_at(pixels):
    return PoseGoal((*(CORNER + PIXEL * pixels), HEIGHT), DOWN)


def run(seed=0, seconds=40):
    """Yield the simulator and the table in each cycle, until the arm has covered the outline and stopped."""
    planner, table = Planner("panda"), Table(seed)
    robot, skill = planner.robot, Skill.load(Path(__file__).with_name("skill.safetensors"))
    start = planner.plan(SCENE, Request("ready", tool_at(table.state[:2]))).trajectory.positions[-1]
    sim, replanner = Simulator(robot, start), Replanner(planner, SCENE, max_speed=0.5)

    def observation():
        return table.observation() if table.coverage < 0.95 else None

    runner = SkillRunner(skill, replanner, PERIOD, observation, table.goal_of, executed=2, temperature=0.2)
    for now in np.arange(0, seconds, CYCLE):
        sim.advance(now)
        table.advance(robot.link_pose(robot.tool_link, sim.arm.position, robot.other_positions(SHUT))[:3, 3])
        if command := runner.update(now, sim.arm.position, sim.arm.velocity):
            sim.publish(Waypoints.of(command.trajectory), command.start)
        yield sim, table
        if replanner.status.phase == "failed" or (
            replanner.status.phase == "idle" and table.coverage >= 0.95
        ):
            return


def tee(x, y, angle, thickness):
    """The block's bar and stem."""
    turn, stem = (0, 0, np.sin(angle / 2), np.cos(angle / 2)), np.array([-np.sin(angle), np.cos(angle)])
    return [
        Box(
            (PIXEL * across, PIXEL * along, thickness),
            Pose((*(CORNER + PIXEL * ((x, y) + middle * stem)), thickness / 2 - 0.01), turn),
        )
        for across, along, middle in ((120, 30, 15), (30, 90, 75))
    ]


def picture(sim, table):
    """One frame, as a drawing list."""
    q = sim.arm.position
    cell = build_workcell(sim.robot, Scene(), SHUT | dict(zip(sim.robot.joint_names, q, strict=True)))
    return [
        SolidItem(TABLE.shapes, FIXTURE),
        SolidItem(BOTTLE.shapes, RED),
        SolidItem(tee(*GOAL, 0.004), GREEN),
        SolidItem(tee(*table.state[2:], THICKNESS + 0.01), BLUE),
        *(SolidItem([shape], GREY) for _, shape in link_shapes(cell, q)),
    ]


if __name__ == "__main__":
    frames = []
    for number, (sim, table) in enumerate(run()):
        if number % 20 == 0:
            frames.append(picture(sim, table))
    print(f"{table.coverage:.0%} of the outline is covered after {sim.time:.1f} s")
    save_animation("push.gif", [*frames, picture(sim, table)], 0.1)
