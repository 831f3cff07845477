"""Playing PushT with a skill, in gym-pusht."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np

from stride_ros.arrays import Floats
from stride_ros.bench.pusht.frames import Frame, observe, to_target

Policy = Callable[[Floats], Floats]
"""Gives each of a batch of observations the actions to take before it is asked again."""


def start_episode(seed: int, goal: Floats) -> tuple[Any, Floats]:
    """An environment, which ends at a coverage of 0.95 or after 300 steps, and its first state."""
    environment: Any = gymnasium.make("gym_pusht:gym_pusht/PushT-v0", disable_env_checker=True)
    state, _ = environment.reset(seed=seed)
    environment.unwrapped.goal_pose = goal
    return environment, state


def play(policy: Policy, seeds: Sequence[int], goal: Floats, frame: Frame) -> Floats:
    """For each episode: its final coverage, its greatest, and its steps. They run as one batch."""
    environments, first = zip(*(start_episode(seed, goal) for seed in seeds), strict=True)
    states, before = np.array(first), np.array(first)
    results, running = np.zeros((len(seeds), 3)), np.ones(len(seeds), bool)
    while (rows := np.flatnonzero(running)).size:
        for actions in policy(observe(states[rows], before[rows], goal, frame)).swapaxes(0, 1):
            before = states.copy()
            for row, target in zip(rows, to_target(actions, states[rows], goal, frame), strict=True):
                if running[row]:
                    states[row], _, covered, late, info = environments[row].step(target)
                    _, greatest, steps = results[row]
                    results[row] = info["coverage"], max(greatest, info["coverage"]), steps + 1
                    running[row] = not (covered or late)
    return results
