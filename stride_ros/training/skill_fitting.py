"""Learns a skill from arrays of observations and actions, in torch."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import ArrayLike
from scipy.cluster.vq import kmeans2
from torch import Tensor

from stride_ros.arrays import Floats, Ints
from stride_ros.formats.files import values
from stride_ros.formats.files.tensors import Tensors
from stride_ros.tasks.flow.perceptron import regress
from stride_ros.tasks.skill.episodes import Episodes
from stride_ros.tasks.skill.scaling import Scaling
from stride_ros.tasks.skill.settings import Learning
from stride_ros.tasks.skill.skill import Skill, flow_network, offset_inputs, offset_sizes
from stride_ros.training.flow_fitting import fit_flow, torch_backend
from stride_ros.training.loop import adamw, best_device, random_weights, train_loop

Report = Callable[[float, float], None]

_RATE = 3e-3
_CLUSTERED = 10_000  # chunks, from which a codebook is made
_DITHER = 0.1  # standard deviations of the actions


def fit_skill(
    observations: ArrayLike | Sequence[ArrayLike],
    actions: ArrayLike | Sequence[ArrayLike],
    episode_ends: ArrayLike | None = None,
    *,
    learning: Learning | None = None,
    report: Report = lambda share, loss: None,
) -> Skill:
    """Learn a skill from demonstrations, on CUDA if there is one.

    Args:
        observations: For each episode, (steps, observed) numbers: all that the next actions depend on.
        actions: For each episode, (steps, acted) numbers: what was done after each observation.
        episode_ends: For episodes that are laid end to end in two arrays, the row after each one's last.
        learning: The settings, if not the default ones.
        report: Gets the share of the work that is done, and the loss.
    """
    [learning] = values.instances(Learning() if learning is None else learning, (Learning,), "learning")
    examples = _Examples(Episodes.of(observations, actions, episode_ends), learning)
    flow, first = None, 0.5 * (learning.variant != "regression")
    if learning.variant != "regression":
        # No entropy bound: it would have an arm try at random what no demonstration shows.
        flow, _ = fit_flow(
            flow_network(learning, len(examples.scaling.mean)),
            examples.for_flow,
            learning.steps,
            learning.variant,
            entropy=0,
            batch=learning.batch,
            seed=learning.seed,
            report=lambda share, loss: report(first * share, loss),
            pins=[np.array(False)],
        )
    offsets = _fit_offsets(examples, learning, lambda share, loss: report(first + (1 - first) * share, loss))
    return Skill(learning, examples.scaling, examples.codebook, flow, offsets)


class _Examples:
    """Each step of the demonstrations, with the chunks of actions from there on and their tokens."""

    def __init__(self, episodes: Episodes, learning: Learning) -> None:
        self._episodes, self._learning, ahead = episodes, learning, learning.horizon * learning.chunk
        self.scaling, self._rows = Scaling.fit(episodes, ahead), episodes.rows_ahead(ahead)
        self._features = self.scaling.features(episodes.observations)
        self._deviations = episodes.observations.std(axis=0)
        self.codebook = np.zeros(
            (learning.horizon, 0, learning.chunk * episodes.actions.shape[1]), np.float32
        )
        if learning.variant != "regression":
            chunks = self._noisy(default_rng(learning.seed), _CLUSTERED)[1].swapaxes(0, 1)
            with warnings.catch_warnings():  # A code that no chunk is nearest to does no harm.
                warnings.filterwarnings("ignore", "One of the clusters is empty")
                books = [kmeans2(each, each[: learning.codes], minit="matrix")[0] for each in chunks]
            self.codebook = np.array(books)

    def _noisy(self, rng: Generator, count: int) -> tuple[Floats, Floats]:
        """Features with noise, and chunks that lead from what those show back to the demonstrated actions."""
        rows, (seen, done, _) = rng.integers(len(self._rows), size=count), self._episodes
        noise = self._learning.noise * rng.standard_normal((count, self._features.shape[1]), np.float32)
        shown = seen[rows] + noise[:, : seen.shape[1]] * self._deviations
        chunks = self.scaling.scaled(shown, done[self._rows[rows]]).astype(np.float32)
        return self._features[rows] + noise, chunks.reshape(count, self._learning.horizon, -1)

    def draw(self, rng: Generator, count: int) -> tuple[Floats, Floats, Ints | None]:
        """Features, chunks and their tokens. A chunk between two codes gets either, so both learn from it."""
        features, chunks = self._noisy(rng, count)
        if not (book := self.codebook).size:
            return features, chunks, None
        dithered = (chunks + _DITHER * rng.standard_normal(chunks.shape, np.float32)).swapaxes(0, 1)
        distances = np.vecdot(book, book)[:, None] - 2 * dithered @ book.swapaxes(1, 2)
        return features, chunks, distances.argmin(axis=-1).T

    def for_flow(self, rng: Generator, count: int) -> tuple[Floats, Ints]:
        features, _, tokens = self.draw(rng, count)
        assert tokens is not None
        return features, tokens[..., None]


def _fit_offsets(examples: _Examples, learning: Learning, report: Report) -> Tensors:
    """Regress what the tokens leave out, or without tokens the whole plan, by least absolute error."""
    sizes = offset_sizes(learning, *examples.scaling.anchors.shape)
    weights = {n: w.requires_grad_() for n, w in random_weights(sizes, best_device(), learning.seed).items()}
    ops = torch_backend(weights)

    def loss(step: int) -> Tensor:
        features, chunks, tokens = examples.draw(default_rng([learning.seed, step]), learning.batch)
        inputs, centres = offset_inputs(features, examples.codebook, tokens)
        wanted = ops.array(chunks.reshape(len(chunks), -1) - centres)
        errors: Tensor = regress(ops, inputs, learning.layers) - wanted
        return errors.abs().mean()

    run = {"steps": learning.steps, "seed": learning.seed}
    train_loop(weights, adamw(weights.values()), _RATE, loss, lambda: 0.0, run, None, report, math.inf)
    return {name: weight.detach().cpu().numpy() for name, weight in weights.items()}
