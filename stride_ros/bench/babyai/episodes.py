"""Playing episodes: the bot's demonstrations, and the trials of a policy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from minigrid.core.actions import Actions
from minigrid.utils.baby_ai_bot import BabyAIBot
from numpy.random import Generator

from stride_ros.arrays import Floats, Ints
from stride_ros.bench.babyai.levels import start_episode
from stride_ros.bench.babyai.tokens import EARLY, HORIZON, context, plan, trimmed
from stride_ros.tasks.flow import Model

Policy = Callable[[Sequence[Any]], Ints]
"""Gives each episode its next few actions. A "done" ends them early."""

_BOT_LIMIT = 500
_PASSES = _TAKEN = HORIZON // 2


def demonstration(level: str, seed: int) -> tuple[Ints, Ints]:
    """The context and the plan from each of the bot's steps on, each followed by its mirror image."""
    episode = start_episode(level, seed, _BOT_LIMIT)
    bot = BabyAIBot(episode)
    contexts, rows, reward, ended, late = [], [], 0.0, False, False
    while not (ended or late):
        action = bot.replan()
        contexts += [context(episode), context(episode, mirrored=True)]
        rows.append((action, *episode.agent_pos, episode.agent_dir, *episode.front_pos))
        _, reward, ended, late, _ = episode.step(action)
    steps = np.array(
        rows + [(Actions.done, *episode.agent_pos, episode.agent_dir, *episode.front_pos)] * HORIZON
    )
    # A step's goal is the next cell that the agent acts on, or faces at the end.
    acts = np.flatnonzero(steps[:, 0] > Actions.forward)
    steps[:, 4:] = steps[acts[np.searchsorted(acts, range(len(steps)))], 4:]
    plans = [plan(steps[k : k + HORIZON], mirrored) for k in range(len(rows)) for mirrored in (False, True)]
    kept = len(plans) * (reward > 0)  # A failure teaches nothing.
    return np.array(contexts, np.int8)[:kept], np.array(plans, np.int8)[:kept]


def flow_plans(model: Model, contexts: Ints, rng: Generator, count: int, temperature: float) -> Ints:
    """Plans in order of rising energy. Nothing is pinned: the model chooses its goals."""
    return model.sample(contexts, rng, count, None, {0: EARLY}, _PASSES, temperature=temperature)


def planning_policy(sample: Callable[[Ints], Ints]) -> Policy:
    """Take the first actions of the best of the plans that `sample` gives each context.

    Where an episode has been before, the best plan has led in a circle, so the least likely is taken.
    """
    visited: set[tuple[Any, bytes]] = set()

    def policy(episodes: Sequence[Any]) -> Ints:
        seen = np.array([context(episode) for episode in episodes])
        places = [(episode, row.tobytes()) for episode, row in zip(episodes, seen, strict=True)]
        ranks = [-1 if place in visited else 0 for place in places]
        visited.update(places)
        plans = sample(trimmed(seen))
        return plans[range(len(plans)), ranks, :_TAKEN, 0]

    return policy


def random_policy(actions: Ints, rng: Generator) -> Policy:
    """Choose evenly, but not from actions that the bot hardly takes there: those would waste steps."""
    useful = np.flatnonzero(np.bincount(actions) > len(actions) / 100)
    return lambda episodes: rng.choice(useful, (len(episodes), HORIZON))


def play(level: str, seeds: Iterable[int], max_steps: int, policy: Policy) -> Floats:
    """The steps that each episode took to succeed, or infinity. They run side by side, as one batch."""
    running = {n: start_episode(level, seed, max_steps) for n, seed in enumerate(seeds)}
    lengths = np.full(len(running), np.inf)
    while running:
        for (n, episode), actions in zip([*running.items()], policy([*running.values()]), strict=True):
            for action in actions.tolist():
                if action == Actions.done:
                    break
                _, reward, ended, late, _ = episode.step(action)
                if ended or late:
                    lengths[n] = episode.step_count if reward > 0 else np.inf
                    del running[n]
                    break
    return lengths
