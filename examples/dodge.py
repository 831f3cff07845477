"""Dodge a moving ball and change goal in mid-motion, on the simulated arm. Writes dodge.gif."""

import numpy as np

from stride_ros import Box, Obstacle, Planner, Pose, PoseGoal, Replanner, Scene, Sphere
from stride_ros.collision.workcell import build_workcell
from stride_ros.plotting.animation import save_animation
from stride_ros.plotting.drawing import LineItem, PointItem, SolidItem, TextItem, colour
from stride_ros.plotting.scenes import FIXTURE, link_shapes
from stride_ros.plotting.traces import tool_trace
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.waypoints import Waypoints

TABLE = Obstacle("table", Box((1.1, 1.5, 0.04), Pose((0.35, 0, -0.03))))
START = (-0.85, 0.55, 0, -1.95, 0, 2.5, 0)
GOALS = {0.3: (0.4, 0.5, 0.1), 2.6: (0.5, -0.45, 0.35), 3.4: (0.4, 0.3, 0.55)}  # By their times [s]
ROLLS_AT, BALL_START, BALL_VELOCITY = 0.7, np.array([0.8, 0.32, 0.1]), np.array([-0.2, -0.25, 0])
CAPTIONS = {
    0: "a goal",
    ROLLS_AT: "a ball rolls into the way",
    2.6: "a new goal",
    3.4: "another, in mid-motion",
}
RED, BLUE, GREY, BLACK = map(colour, ("#e04040", "#1565c0", "#d5dae1", "#222222"))


def scene_at(time):
    """The replanner learns of the ball's velocity only once it rolls."""
    ball = Sphere(0.11, Pose(BALL_START + max(time - ROLLS_AT, 0) * BALL_VELOCITY))
    velocity = BALL_VELOCITY * (time >= ROLLS_AT)
    return Scene([TABLE, Obstacle("ball", ball, velocity=velocity, margin_rate=0.02)])


def run(seconds=4.8):
    """Yield the time, the simulator, the replanner and the goal's position, every 10 ms."""
    planner = Planner("panda")
    sim, replanner, goal = Simulator(planner.robot, START), Replanner(planner, scene_at(0), 0.35), None
    for now in np.arange(round(seconds * 100)) / 100:
        sim.advance(now)
        if now in GOALS:
            replanner.set_goal(PoseGoal(goal := GOALS[now], quat_xyzw=(1, 0, 0, 0)))
        replanner.set_scene(scene_at(now), now)
        if command := replanner.update(now, sim.arm.position, sim.arm.velocity):
            sim.publish(Waypoints.of(command.trajectory), command.start)
        yield now, sim, replanner, goal


def picture(now, sim, replanner, goal):
    """One frame, as a drawing list."""
    q, (table, ball) = sim.arm.position, scene_at(now).obstacles
    cell = build_workcell(sim.robot, Scene(), dict(zip(sim.robot.joint_names, q, strict=True)))
    return [
        SolidItem(table.shapes, FIXTURE),
        SolidItem(ball.shapes, RED),
        *(SolidItem([shape], GREY) for _, shape in link_shapes(cell, q)),
        LineItem(tool_trace(cell.start, replanner.remaining_plan, 40), 0.002, BLUE),
        *([PointItem(goal, BLUE)] if goal else []),
        TextItem(CAPTIONS[max(time for time in CAPTIONS if time <= now)], (0.9, 0.1, -0.13), BLACK),
    ]


if __name__ == "__main__":
    frames = [picture(*cycle) for number, cycle in enumerate(run()) if number % 5 == 0]
    save_animation("dodge.gif", frames, 0.05)
