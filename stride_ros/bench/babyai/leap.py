"""LEAP (Chen et al., ICLR 2023), as a baseline: a masked model of actions, whose plans are resampled.

It has the flow's network and context, so it is told where its goal is, as its authors tell it. It predicts no
states or goals, and has no entropy bound.
"""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from stride_ros.arrays import Floats, Ints
from stride_ros.bench.babyai.tokens import EARLY
from stride_ros.tasks.flow import FREE, Model

_SWEEPS = 1


def actions_alone(plans: Ints) -> Ints:
    """Plans with every other stream FREE, which training then neither shows nor scores."""
    return np.where(np.arange(plans.shape[-1]) == 0, plans, FREE)


def leap_plans(model: Model, contexts: Ints, rng: Generator, count: int, temperature: float) -> Ints:
    """Plans in order of rising energy. All actions are drawn at once, then each again given the others."""
    network, ops = model.network, model.ops
    cache = network.encode(ops, contexts)
    plans = np.full((len(contexts), count, network.horizon, len(network.streams)), FREE)

    def drawn() -> Ints:
        logits: Floats = network.split(network.predict(ops, cache, plans, np.ones(plans.shape), False))[0]
        scores = np.where(EARLY, -np.inf, logits)
        return np.asarray((scores + temperature * rng.gumbel(size=scores.shape)).argmax(axis=-1))

    plans[..., 0] = drawn()
    for _ in range(_SWEEPS):
        for step in rng.permutation(network.horizon):
            plans[:, :, step, 0] = FREE
            plans[:, :, step, 0] = drawn()[:, :, step]
    order = model.energy(contexts, plans).argsort(axis=1, kind="stable")
    return np.take_along_axis(plans, order[..., None, None], axis=1)
