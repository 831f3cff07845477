"""A skill on the simulated arm, judged by the oracle."""

from functools import cache

import numpy as np
import oracle
import pytest
from trials import tool_pose

from stride_ros import (
    Box,
    JointGoal,
    Learning,
    Obstacle,
    Planner,
    Pose,
    PoseGoal,
    Replanner,
    Request,
    Scene,
    SkillRunner,
)
from stride_ros.errors import ControlFailed, InvalidInput, PathBlocked
from stride_ros.sim.faults import Faults
from stride_ros.sim.simulator import Simulator
from stride_ros.sim.waypoints import Waypoints
from stride_ros.training.skill_fitting import fit_skill


@cache
def sweep():
    """Takes the tool's y from 0 to 0.3 m."""
    path = np.r_[np.linspace(0, 0.3, 7), [0.3] * 3][:, None]
    learning = Learning(chunk=1, horizon=2, codes=4, width=16, layers=1, steps=150, batch=32)
    return fit_skill([path[:-1]], [path[1:]], learning=learning)


class Rig:
    def __init__(self, *obstacles, **options):
        planner, self.scene = Planner("panda", prior=None), Scene(obstacles)
        self.sim, self.replanner = Simulator(planner.robot, now=1.0), Replanner(planner, self.scene, 0.5)
        self.observe, self.goals, (x, _, z) = lambda: [self.y], [], self.tool

        def goal_of(action):
            self.goals.append(self.sim.time)
            return PoseGoal((x, action[0], z), (1, 0, 0, 0))

        self.runner = SkillRunner(sweep(), self.replanner, 0.1, lambda: self.observe(), goal_of, **options)

    @property
    def tool(self):
        return tool_pose(self.sim.arm.position).translation

    @property
    def y(self):
        return self.tool[1]

    def run(self, seconds):
        sim, visited = self.sim, []
        for _ in range(round(100 * seconds)):
            if command := self.runner.update(sim.time, sim.arm.position, sim.arm.velocity):
                sim.follow(Waypoints.of(command.trajectory), command.start)
            sim.advance(sim.time + 0.01)
            visited.append(sim.arm.position)
        return np.array(visited)


def test_the_arm_does_as_it_was_shown_with_one_target_a_period():
    (rig := Rig(executed=2)).run(2.5)
    assert rig.y == pytest.approx(0.3, abs=0.04) and not rig.sim.reflex
    assert np.diff(rig.goals) == pytest.approx([0.1] * 24)


def test_a_wall_that_the_demonstrations_never_had_is_not_hit():
    rig = Rig(Obstacle("wall", Box((0.5, 0.02, 0.5), Pose((0.45, 0.25, 0.45)))))
    visited = rig.run(1.5)
    problem = oracle.Problem(oracle.panda(), rig.scene, Request(visited[0], JointGoal(visited[0])))
    assert min(problem.gap(q, 0.01) for q in visited[::5]) > 0.002
    assert rig.y > 0.05 and rig.replanner.status.phase == "waiting" and "wall" in rig.replanner.status


def test_a_target_past_max_travel_and_one_that_the_user_s_check_refuses_are_not_gone_to():
    def refuse(cell, plan):
        raise PathBlocked("not today")

    far, checked = Rig(max_travel=0.01), Rig()
    checked.replanner.constraint = refuse
    for rig, reason in (far, "max_travel is 0.01"), (checked, "not today"):
        assert np.ptp(rig.run(0.1), axis=0).max() < 1e-6 and reason in rig.replanner.status
    assert checked.replanner.constraint is refuse and far.replanner.constraint is None


def test_the_arm_stands_while_nothing_is_observed():
    (rig := Rig()).run(0.3)
    observe, rig.observe = rig.observe, lambda: None
    rig.run(0.6)
    assert rig.replanner.status == "idle" and 0.01 < rig.y < 0.2
    rig.observe = observe
    rig.run(2)
    assert rig.y == pytest.approx(0.3, abs=0.04)


def test_a_bad_observation_is_raised_and_the_arm_brakes():
    (rig := Rig()).run(0.3)
    rig.observe = lambda: [np.nan]
    with pytest.raises(InvalidInput, match="observation"):
        rig.run(0.1)
    rig.run(0.01)
    assert rig.replanner.status == "braking"


def test_a_failure_is_not_undone_by_the_next_target():
    rig = Rig()
    rig.sim.faults = Faults(blocked_joint="panda_joint3")
    rig.run(1.5)
    assert rig.replanner.status.phase == "failed" and isinstance(rig.replanner.status.error, ControlFailed)
    rig.sim.faults, given = Faults(), len(rig.goals)
    rig.run(0.5)
    assert len(rig.goals) == given
    rig.replanner.set_goal(None)
    rig.run(0.3)
    assert len(rig.goals) > given


@pytest.mark.parametrize("options", [{"executed": 0}, {"executed": 3}, {"max_travel": 0}, {"seed": -1}])
def test_wrong_options_are_named(options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        Rig(**options)
