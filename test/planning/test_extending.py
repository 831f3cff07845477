"""A seed strategy or a cost term needs nothing but its own code and a place in a list."""

from copy import copy
from functools import reduce
from math import inf

import numba
import numpy as np
import pytest
from trials import LEFT, RIGHT, SWING, WALL, changed, plan, planner

from stride_ros import Scene
from stride_ros.collision.spheres import Hinge
from stride_ros.planning.costs import total
from stride_ros.planning.costs.term import PARTS, CostWeights, PathSamples, gradient_in
from stride_ros.planning.seeds.shortcut import evenly_spaced
from stride_ros.planning.seeds.strategy import SeedStrategy
from stride_ros.planning.states import start_cell
from stride_ros.simd.jit import inner
from stride_ros.simd.lanes import lane, spread, stack
from stride_ros.trajectory.splines import fit_path

OVERHEAD = np.array(changed(j2=-1.0, j4=-1.2))


class Overhead(SeedStrategy):
    def paths(self, problem, refiner):
        return [fit_path(evenly_spaced(np.array([refiner.start, OVERHEAD, refiner.goal])), 16)]

    def trajectory(self, problem, refiner, path):
        return refiner.unrefined(path)


def test_a_new_seed_strategy_gives_the_motion():
    own = copy(planner())
    own.schedule = ((Overhead(),),)
    result = plan(SWING, Scene([WALL]), using=own)
    assert result.source == "search"
    assert abs(result.trajectory.positions - OVERHEAD).max(axis=1).min() < 0.2


@inner
def spring(space, weights, samples, gradient):
    gradient.q[0] = 2.0 * samples.q[0]
    return samples.q[0] * samples.q[0], spread(inf)


def test_cost_terms_add_up_with_their_gradients():
    three = reduce(total.summed, [spring] * 3)

    @numba.njit
    def at(space, weights, angle):
        zero, dof = spread(0.0), len(space.arm.joints)
        q, gradient = stack(zero, dof), gradient_in(stack(zero, PARTS * dof), dof)
        q[0] = spread(angle)
        cost, clearance = three(space, weights, PathSamples(q, q, q, q), gradient)
        return lane(cost, 0), lane(gradient.q[0], 0), lane(clearance, 0)

    space = start_cell(planner().robot, Scene(), RIGHT, ()).space
    weights = CostWeights(Hinge(0.0, 0.0, 0.0, 0.0), 0.0, 0.0, 1.0)
    assert at(space, weights, LEFT[0]) == pytest.approx((3 * LEFT[0] ** 2, 6 * LEFT[0], inf))
