"""Sample joint positions that meet a goal for several arms at once.

Each arm's pose is solved by itself, since a seed that suits all arms is rare. The best solutions are then
paired up and solved together, which settles the joints that they share and parts the arms.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np

from stride_ros.arrays import Floats, Records
from stride_ros.collision.one_arm import one_arm
from stride_ros.collision.workcell import Workcell
from stride_ros.errors import Unsupported
from stride_ros.planning.clock import Clock
from stride_ros.planning.goals import CombinedGoal, JointGoal, PoseGoal
from stride_ros.planning.ik import solve_ik, solve_shifted_ik
from stride_ros.planning.pose_sampler import SOLVED, PoseSampler, ranking_scores
from stride_ros.planning.states import joint_goal_positions, named_joints
from stride_ros.robot.kinematics import moving_joints
from stride_ros.simd.lanes import WIDTH

_PAIRINGS, _REMEMBERED = 2 * WIDTH, 4


def goal_sampler(
    cell: Workcell, goal: PoseGoal | CombinedGoal, start: Floats | None = None
) -> PoseSampler | CombinedSampler:
    """The inverse kinematics of any goal that has a pose."""
    return (
        PoseSampler(cell, goal, start) if isinstance(goal, PoseGoal) else CombinedSampler(cell, goal, start)
    )


class CombinedSampler:
    """What `PoseSampler` is to one pose.

    Attributes:
        link: The link that is furthest from its pose, or all of them if each can get there alone.
    """

    def __init__(self, cell: Workcell, goal: CombinedGoal, start: Floats | None = None) -> None:
        robot, poses = cell.start.robot, [part for part in goal.goals if isinstance(part, PoseGoal)]
        self._cell, self._start = cell, np.array(cell.start.q if start is None else start)
        self._pinned = np.zeros(len(self._start), bool)
        for part in goal.goals:
            if isinstance(part, JointGoal):
                self._pinned = np.isin(
                    robot.joint_names, list(named_joints(robot, part.positions, "the goal"))
                )
                self._start[self._pinned] = joint_goal_positions(cell, part)[self._pinned]
        self._arms = [PoseSampler(one_arm(cell, pose.link, False), pose, self._start) for pose in poses]
        self._moved = np.array([moving_joints(cell.space.arm.joints, cell.mount(p.link)[0]) for p in poses])
        for (one, first), (other, second) in combinations(zip(self._arms, self._moved, strict=True), 2):
            if (first <= second).all() or (second <= first).all():
                raise Unsupported(
                    f"the goal has poses for both {one.link} and {other.link}, which are on one arm;"
                    " use one link, with an offset if need be"
                )
        self._best: list[tuple[Floats, Floats]] = [
            (np.empty((0, len(self._start))), np.empty(0)) for _ in poses
        ]
        self.link, self.miss = " and ".join(arm.link for arm in self._arms), np.inf

    def solve(
        self, joints: Records, random: np.random.Generator, relaxed: bool, stuck: bool = False
    ) -> tuple[Floats, Floats]:
        """As `PoseSampler.solve`."""
        joints, ranked = self._with_pins(joints), []
        for n, arm in enumerate(self._arms):
            found = arm.solve(joints, random, relaxed, stuck)
            q, gaps = (np.concatenate(pair) for pair in zip(found, self._best[n], strict=True))
            order = ranking_scores(joints, self._start, q, gaps).argsort()
            self._best[n] = q[order[:_REMEMBERED]], gaps[order[:_REMEMBERED]]
            ranked.append(q[order])
        if not all(map(len, ranked)):
            worst = max(self._arms, key=lambda arm: arm.miss)
            self.link, self.miss = worst.link, worst.miss
            return np.empty((0, len(self._start))), np.empty(0)
        # The first pairing is of each arm's best. Later ones go further down the ranks.
        depths = np.linspace(0, 1, _PAIRINGS)
        picks = [q[(depths * random.random(_PAIRINGS) * len(q)).astype(int)] for q in ranked]
        shares = self._moved / np.maximum(self._moved.sum(axis=0), 1)
        seeds = self._start + np.einsum("aj,anj->nj", shares, picks - self._start)
        errors, gaps = solve_ik(self._cell.space, joints, self._targets(relaxed), seeds[0].copy(), seeds)
        if self.link in (arm.link for arm in self._arms):
            self.link, self.miss = " and ".join(arm.link for arm in self._arms), np.inf
        self.miss = min(self.miss, float(errors.min()))
        return self._cell.start.robot.nearest_turns(seeds[errors < SOLVED], self._start), gaps[
            errors < SOLVED
        ]

    def is_hopeless(self, cell: Workcell, clock: Clock, collides: bool) -> bool:
        """Whether `PoseSampler.is_hopeless` holds for any of the poses."""
        return any(arm.is_hopeless(cell, clock, collides) for arm in self._arms)

    def nearest(self, joints: Records, seed: Floats) -> Floats | None:
        """As `PoseSampler.nearest`."""
        joints = self._with_pins(joints)
        seeds = np.tile(np.where(self._pinned, self._start, seed), (WIDTH, 1))
        solve_shifted_ik(joints, self._targets(False), seeds, np.zeros((WIDTH, 3)))
        q: Floats = np.clip(seeds[0], joints["lower"], joints["upper"])
        return q if self.is_met(q) else None

    def is_met(self, q: Floats) -> bool:
        """Whether joint positions meet every part of the goal."""
        return bool((q == self._start)[self._pinned].all()) and all(arm.is_met(q) for arm in self._arms)

    def _targets(self, relaxed: bool) -> Records:
        return np.concatenate([arm.target(relaxed) for arm in self._arms])

    def _with_pins(self, joints: Records) -> Records:
        joints = joints.copy()
        joints["lower"][self._pinned] = joints["upper"][self._pinned] = self._start[self._pinned]
        return joints
