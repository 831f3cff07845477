"""Compare denoising and guidance schedules: `python benchmarks/guidance.py`.

The optimiser fails every problem from a straight line. One set is from training's generator, with a seed
that training did not use; the other is `stride bench hard`'s. A schedule draws a batch and refines its best.
"""

import time
from itertools import islice

import numpy as np

from stride_ros import JointGoal, Planner, PlanningError, Request
from stride_ros.bench.hard.problems import hard_problems
from stride_ros.bench.hard.scenes import FAMILIAR, UNSEEN
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.planning.clock import Clock
from stride_ros.planning.refining import CONTROL_POINTS, Refiner
from stride_ros.planning.states import start_cell
from stride_ros.training.problems import random_problems
from stride_ros.trajectory.splines import straight_path

LIKE_TRAINING, PER_FAMILY = 500, 60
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


def like_training(planner):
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


def hard(robot):
    for family in FAMILIAR + UNSEEN:
        for scene, request in islice(hard_problems(robot, family, 0), PER_FAMILY):
            cell = start_cell(robot, scene, request.start, request.held)
            yield cell, Refiner(cell, np.array(request.start), np.array(request.goals[0].positions), Clock())


def compare(planner, problems):
    print("samples  levels            between  after  solved  mean ms")
    for schedule in SCHEDULES:
        random, solved, began = np.random.default_rng(0), 0, time.process_time()
        for cell, refiner in problems:
            sampler = Sampler(planner.prior, cell.space, refiner.start, refiner.goal, refiner.end_room)
            solved += bool(refiner.finish(sampler.sample(schedule, refiner.guide, random)[0], 2))
        took = 1e3 * (time.process_time() - began) / len(problems)
        print(
            f"{schedule.samples:7}  {schedule.levels!s:17} {schedule.between:7} {schedule.after:6}"
            f" {solved / len(problems):7.1%} {took:8.2f}"
        )


def main():
    planner = Planner()
    print("Like training's")
    compare(planner, list(islice(like_training(planner), LIKE_TRAINING)))
    print("Hard")
    compare(planner, list(hard(planner.robot)))


if __name__ == "__main__":
    main()
