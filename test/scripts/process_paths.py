"""Measure `Planner.follow` on random seams and curves, and check each motion with the tests' oracle."""

import sys
from pathlib import Path
from time import thread_time

import numpy as np
import pinocchio as pin

sys.path.insert(0, str(Path(__file__).parents[1] / "helpers"))

import oracle
from trials import planner, tool_pose

from stride_ros import JointGoal, Pose, Request, Scene

MIDDLE = np.array([0, -0.1, 0, -2.0, 0, 1.9, 0.785])
SHARES = np.linspace(0, 1, 1001)[1:, None]
TRIALS, NOISE, SPEED = 200, 0.0002, 0.05


def follow(start, shifts, **options):
    """The result, the planning time [ms], and whether the oracle finds a fault."""
    first = pin.SE3ToXYZQUAT(tool_pose(start))
    poses = [Pose(first[:3] + shift, first[3:]) for shift in shifts]
    began = thread_time()
    result = planner().follow(Scene(), start, poses, **options)
    spent, request = thread_time() - began, Request(start, JointGoal(result.trajectory.positions[-1]))
    return (
        result,
        1e3 * spent,
        bool(oracle.Problem(oracle.panda(), Scene(), request).faults(result.trajectory)),
    )


def speed_error(motion):
    """The tool's largest relative error of speed, from 0.2 s after the start to 0.2 s before the end."""
    times = np.linspace(0.2, motion.duration - 0.2, 1000)
    early, late = ([tool_pose(q).translation for q in motion.sample(times + lag)] for lag in (0, 1e-4))
    return abs(np.linalg.norm(np.subtract(late, early), axis=1) / 1e-4 / SPEED - 1).max()


def main(seed):
    random, ratios, errors, times, faults, partial = np.random.default_rng(seed), [], [], [], 0, 0
    planner()
    for _ in range(TRIALS):
        start, way = MIDDLE + random.uniform(-0.4, 0.4, 7), random.normal(size=3)
        seam = SHARES[4::5] * 0.2 * way / np.linalg.norm(way)
        clean, noisy = (follow(start, seam + random.normal(0, noise, seam.shape)) for noise in (0, NOISE))
        if clean[0].fraction == 1:
            ratios.append(noisy[0].trajectory.duration / clean[0].trajectory.duration)
        curve = 0.08 * np.sin(SHARES * random.uniform(-12, 12, 3))
        steady = follow(start, curve + random.normal(0, NOISE, curve.shape), speed=SPEED)
        times.append(steady[1])
        errors += [speed_error(steady[0].trajectory)] if steady[0].trajectory.duration > 0.5 else []
        faults, partial = faults + clean[2] + noisy[2] + steady[2], partial + (steady[0].fraction < 1)
    print("| | Median | p95 | Worst |\n|---|---|---|---|")
    for name, found, digits in (
        ("A 20 cm seam with 0.2 mm of noise, its duration ÷ the clean seam's", ratios, 3),
        ("A noisy curve of 1,000 poses at 0.05 m/s: the speed's error [%]", 100 * np.array(errors), 2),
        ("Planning that curve [ms]", times, 1),
    ):
        print(f"| {name} |", *(f"{value:.{digits}f} |" for value in np.percentile(found, (50, 95, 100))))
    print(f"{partial} of {TRIALS} curves end early; {faults} of {3 * TRIALS} motions have a fault")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
