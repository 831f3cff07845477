"""The seed strategy that goes through a via point near the arm's home configuration.

The prior knows the way from open space into a narrow place far better than that from one such place into
another. The two legs are optimised as one path, so the arm need not stop at the via point or pass through it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.hulls import have_clearance
from stride_ros.collision.workcell import Workcell
from stride_ros.planning.problem import PlanningProblem
from stride_ros.planning.refining import Refiner
from stride_ros.planning.seeds.shortcut import evenly_spaced
from stride_ros.planning.seeds.strategy import SeedStrategy
from stride_ros.planning.states import home_positions
from stride_ros.trajectory.splines import fit_path, path_basis

_CANDIDATES, _SAMPLES = 16, 64
_WIDEST = 0.4  # rad more that the last candidate may stray
_CLEARANCE = 0.005  # m, and as much again for the spheres
_LEG_EVALUATIONS = 6


class ViaPoint(SeedStrategy):
    """One path through a via point, each of whose two legs comes from the strategy `legs`.

    `spread` is how far the via point may stray from the arm's home configuration [rad].
    """

    def __init__(self, legs: SeedStrategy, spread: float) -> None:
        self._legs, self._spread, self.source = legs, spread, legs.source

    def paths(self, problem: PlanningProblem, refiner: Refiner) -> list[Floats]:
        via = _via_point(problem.cell, refiner.start, refiner.goal, self._spread, problem.random)
        if via is None:  # Further samples may still help, but the straight line has been tried.
            return self._legs.paths(problem, refiner) if self.source == "diffusion" else []
        legs = []
        for start, goal in (refiner.start, via), (via, refiner.goal):
            leg_refiner = problem.new_refiner(start, goal)
            legs.append(self._legs.paths(problem, leg_refiner)[0])
            leg_refiner.guide(legs[-1], _LEG_EVALUATIONS)
        return [_concatenated(legs)]


def _via_point(
    cell: Workcell, start: Floats, goal: Floats, spread: float, random: np.random.Generator
) -> Floats | None:
    """A free configuration about `spread` from the home one, facing between the start and the goal."""
    robot, joints = cell.start.robot, cell.space.arm.joints
    home = home_positions(robot)
    poses = np.tile([float(home[name]) for name in robot.joint_names], (_CANDIDATES, 1))
    firsts, lasts = ([robot.joint_names.index(own[n]) for own in robot.arms.values()] for n in (0, -1))
    poses[:, firsts] = (start[firsts] + goal[firsts]) / 2
    if spread:
        turning = firsts + lasts
        shares = random.random((_CANDIDATES, len(turning)))
        poses[:, turning] = start[turning] + shares * (goal - start)[turning]
    poses += random.standard_normal(poses.shape) * np.linspace(spread, spread + _WIDEST, _CANDIDATES)[:, None]
    poses = np.where(joints["idle"], start, np.clip(poses, joints["lower"], joints["upper"]))
    free = poses[have_clearance(cell.space, poses, _CLEARANCE, _CLEARANCE)]
    return free[0] if len(free) else None


def _concatenated(legs: Sequence[Floats]) -> Floats:
    """One B-spline along several, with as many control points as each."""
    count = len(legs[0])
    weights = path_basis(count, _SAMPLES).weights[:, 0].T
    route = np.vstack([legs[0][0], *(weights @ leg for leg in legs), legs[-1][-1]])
    return fit_path(evenly_spaced(route), count)
