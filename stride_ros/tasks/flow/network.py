"""The transformer, written once for training in torch and for planning without it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput

FREE = -1
"""In place of a token: not known, or not applicable."""

_MASKED = np.float32(-1e9)


class Backend(NamedTuple):
    """The operations that differ between NumPy and torch. `softmax` and `normalise` take the last axis."""

    xp: Any
    array: Callable[[Floats], Any]
    layer: Callable[[str, Any], Any]
    softmax: Callable[[Any], Any]
    normalise: Callable[[Any], Any]


KeyValueCache = list[tuple[Any, Any, Any]]
"""For each layer, a context's keys and values, and the attention bias that hides its padding."""


class TokenDenoiser(ABC):
    """The sizes of a network that predicts a plan's clean tokens, given noisy ones and a context."""

    streams: tuple[int, ...]
    horizon: int

    @abstractmethod
    def layer_sizes(self) -> dict[str, tuple[int, int]]:
        """The inputs and outputs of each layer."""

    @abstractmethod
    def embeddings(self) -> dict[str, int]:
        """For each layer that takes one-hot tokens, how many it takes at once."""

    @abstractmethod
    def checked_contexts(self, contexts: Any) -> Any:
        """A batch of contexts as an array, or `InvalidInput`."""

    @abstractmethod
    def encode(self, ops: Backend, contexts: Any) -> Any:
        """The work on a batch of contexts that all samples and passes share."""

    @abstractmethod
    def predict(self, ops: Backend, cache: Any, plans: Ints, confidence: Floats, causal: bool) -> Any:
        """The logits of the clean tokens, all streams side by side, for (B, count, horizon, streams) plans.

        `confidence` is each token's chance of not being noise: 0 masks it, and 1 pins it. It stands in for
        the time.
        If `causal`, a step sees neither its own action nor any later step.
        """

    def checked_plans(self, plans: Ints, axes: int) -> Ints:
        plans = checked_tokens(plans, self.streams, axes, "plans")
        if plans.shape[-2] != self.horizon:
            raise InvalidInput(f"plans must have the horizon's {self.horizon} steps, not {plans.shape[-2]}")
        return plans

    def split(self, logits: Any) -> list[Any]:
        """Each stream's part of the last axis."""
        return [logits[..., a:b] for a, b in pairwise(accumulate(self.streams, initial=0))]


@dataclass(frozen=True)
class Network(TokenDenoiser):
    """A transformer's sizes. The context attends to itself once; a plan's steps attend to it and each other.

    Attributes:
        features: How many values each feature of a context's token can take.
        streams: The same for each token of a plan's step. The first is the action.
        horizon: The steps in a plan.
        width: The size of a token's embedding.
        layers: The number of transformer blocks.
        heads: The number of attention heads in each.
    """

    features: tuple[int, ...]
    streams: tuple[int, ...]
    horizon: int
    width: int = 64
    layers: int = 2
    heads: int = 4

    def __post_init__(self) -> None:
        sizes = *self.features, *self.streams, self.horizon, self.width, self.layers, self.heads
        if not (self.features and self.streams and all(type(n) is int and 0 < n <= 4096 for n in sizes)):
            raise InvalidInput(f"{self} needs features, streams, and whole sizes from 1 to 4096")
        if self.width % self.heads:
            raise InvalidInput(f"a width of {self.width} cannot be shared by {self.heads} heads")

    def layer_sizes(self) -> dict[str, tuple[int, int]]:
        width, tokens = self.width, sum(self.streams)
        block = {"query": (1, 1), "key_value": (1, 2), "output": (1, 1), "up": (1, 2), "down": (2, 1)}
        return {
            "context": (sum(self.features), width),
            "plan": (tokens + self.horizon, width),
            **{f"{i}.{n}": (a * width, b * width) for i in range(self.layers) for n, (a, b) in block.items()},
            "out": (width, tokens),
        }

    def embeddings(self) -> dict[str, int]:
        return {"context": len(self.features), "plan": len(self.streams) + 1}

    def checked_contexts(self, contexts: Any) -> Ints:
        return checked_tokens(contexts, self.features, 3, "contexts")

    def encode(self, ops: Backend, contexts: Ints) -> KeyValueCache:
        """The keys and values of (B, N, features) contexts, which all samples and passes share."""
        padding = ops.array(_MASKED * (contexts == FREE).all(axis=-1)[:, None, None, None])
        hidden = ops.layer("context", ops.array(one_hot(contexts, self.features, 1.0)))[:, None]
        cache: KeyValueCache = []
        for i in range(self.layers):
            normalised = ops.normalise(hidden)
            cache.append((*self._keys_and_values(ops, i, normalised), padding))
            if i < self.layers - 1:
                hidden = self._block(ops, i, hidden, normalised, cache[i:])
        return cache

    def predict(
        self, ops: Backend, cache: KeyValueCache, plans: Ints, confidence: Floats, causal: bool
    ) -> Any:
        steps = np.broadcast_to(np.arange(self.horizon)[:, None], (*plans.shape[:-1], 1))
        tokens = np.concatenate([plans, steps], -1)
        weights = np.concatenate([confidence, np.ones(steps.shape)], -1)
        if causal:
            for array in tokens, weights:
                array[..., 1:, 0] = array[..., :-1, 0]
            weights[..., 0, 0] = 0
        hidden = ops.layer("plan", ops.array(one_hot(tokens, (*self.streams, self.horizon), weights)))
        causal_mask = ops.array(np.triu(np.full((self.horizon, self.horizon), _MASKED * causal), 1))
        for i in range(self.layers):
            normalised = ops.normalise(hidden)
            hidden = self._block(
                ops,
                i,
                hidden,
                normalised,
                [cache[i], (*self._keys_and_values(ops, i, normalised), causal_mask)],
            )
        return ops.layer("out", ops.normalise(hidden))

    def _split_heads(self, values: Any) -> Any:
        return values.reshape(*values.shape[:-1], -1, self.width // self.heads).swapaxes(-2, -3)

    def _keys_and_values(self, ops: Backend, i: int, normalised: Any) -> tuple[Any, Any]:
        both = self._split_heads(ops.layer(f"{i}.key_value", normalised))
        return both[:, :, : self.heads].swapaxes(-1, -2), both[:, :, self.heads :]

    def _block(self, ops: Backend, i: int, hidden: Any, normalised: Any, sources: KeyValueCache) -> Any:
        queries = self._split_heads(ops.layer(f"{i}.query", normalised) * (self.heads / self.width) ** 0.5)
        attention = ops.softmax(
            ops.xp.concatenate([queries @ keys + bias for keys, _, bias in sources], axis=-1)
        )
        ends = pairwise(accumulate((values.shape[-2] for _, values, _ in sources), initial=0))
        first, *rest = (attention[..., a:b] @ source[1] for (a, b), source in zip(ends, sources, strict=True))
        hidden = hidden + ops.layer(f"{i}.output", sum(rest, first).swapaxes(-2, -3).reshape(hidden.shape))
        return hidden + ops.layer(f"{i}.down", ops.layer(f"{i}.up", ops.normalise(hidden)))


def one_hot(tokens: Ints, sizes: tuple[int, ...], weights: Floats | float) -> Floats:
    """One-hot encode each row of tokens side by side, each scaled by its weight."""
    encoded = np.zeros((*tokens.shape[:-1], sum(sizes)), np.float32)
    places = np.maximum(tokens, 0) + np.cumsum((0, *sizes[:-1]))
    np.put_along_axis(encoded, places, weights * (tokens != FREE), axis=-1)
    return encoded


def checked_tokens(tokens: Any, sizes: tuple[int, ...], axes: int, what: str) -> Ints:
    """Check tokens' shape and range. One out of range would silently stand for another."""
    array = np.asarray(tokens)
    if array.dtype.kind != "i" or array.ndim != axes or array.shape[-1] != len(sizes) or not array.size:
        raise InvalidInput(f"{what} must be integers on {axes} axes, {len(sizes)} on the last: {array.shape}")
    if (wrong := (array < FREE) | (array >= sizes)).any():
        place = np.argwhere(wrong)[0].tolist()
        raise InvalidInput(
            f"{what}{place} must be from {FREE} to {sizes[place[-1]] - 1}, not {array[wrong][0]}"
        )
    return array
