"""Compare denoising and guidance schedules: `python benchmarks/guidance.py`.

The problems are generated, from a seed that training did not use. Kept are those that the optimiser fails
from a straight line and that the whole planner solves. Each schedule draws one batch and refines its best.
"""

import time

import numpy as np

from stride_ros import JointGoal, Planner, PlanningError, Request
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.planning.clock import Clock
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.training.problems import random_problems
from stride_ros.trajectory.splines import straight_path

PROBLEMS = 500
SCHEDULES = (
    Sampling(1, (1.0,), between=0, after=1),
    Sampling(4, (0.9, 0.55), between=0, after=1),
    Sampling(4, (0.9, 0.55), between=6, after=1),
    Sampling(4, (0.9, 0.55), between=0, after=6),
    Sampling(4, (0.9, 0.55), between=3, after=3),
    Sampling(8, (0.9, 0.55), between=0, after=1),
    Sampling(8, (0.9, 0.65, 0.4), between=0, after=8),
    Sampling(8, (0.9, 0.65, 0.4), between=4, after=8),
)


def hard_problems(planner):
    random = np.random.default_rng(2**40)
    while True:
        for cell, start, goal in random_problems(planner.robot, random):
            refiner = Refiner(cell, start, goal, Clock())
            if refiner.finish(straight_path(start, goal, CONTROL_POINTS), 2):
                continue
            names = *planner.robot.joint_names, *planner.robot.other_joints
            joints = dict(zip(names, (*start, *cell.start.others), strict=True))
            try:
                planner.plan(cell.scene, Request(joints, JointGoal(goal), timeout=0.1, held=cell.held))
            except PlanningError:
                continue
            yield cell, refiner
            break  # One from each scene.


def main():
    planner = Planner()
    problems = [problem for problem, _ in zip(hard_problems(planner), range(PROBLEMS), strict=False)]
    print("samples  levels            between  after  solved  mean ms")
    for schedule in SCHEDULES:
        random, solved, began = np.random.default_rng(0), 0, time.process_time()
        for cell, refiner in problems:
            sampler = Sampler(planner.prior, cell.space, refiner.start, refiner.goal, refiner.end_room)
            solved += bool(refiner.finish(sampler.sample(schedule, refiner.guide, random)[0], 2))
        took = 1e3 * (time.process_time() - began) / PROBLEMS
        print(
            f"{schedule.samples:7}  {schedule.levels!s:17} {schedule.between:7} {schedule.after:6}"
            f" {solved / PROBLEMS:7.1%} {took:8.2f}"
        )


if __name__ == "__main__":
    main()
