"""Residual perceptrons on real numbers, written once for training in torch and for acting without it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput
from stride_ros.tasks.flow.network import Backend, TokenDenoiser, one_hot


def perceptron_sizes(inputs: int, outputs: int, width: int, layers: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer of `regress`."""
    blocks = {f"{i}.{name}": (width, width) for i in range(layers) for name in ("up", "down")}
    return {"context": (inputs, width), **blocks, "out": (width, outputs)}


def regress(ops: Backend, inputs: Floats, layers: int) -> Any:
    """The outputs of a perceptron of so many residual blocks."""
    return ops.layer("out", ops.normalise(_blocks(ops, _embedded(ops, inputs), range(layers))))


@dataclass(frozen=True)
class Perceptron(TokenDenoiser):
    """A denoiser whose context is a vector of real numbers. The plan enters before the last block.

    Attributes:
        inputs: The numbers in a context.
        streams: How many values each token of a plan's step can take. The first is the action.
        horizon: The steps in a plan.
        width: The units in a layer.
        layers: The number of residual blocks.
    """

    inputs: int
    streams: tuple[int, ...]
    horizon: int
    width: int = 256
    layers: int = 3

    def __post_init__(self) -> None:
        sizes = self.inputs, *self.streams, self.horizon, self.width, self.layers
        if not (self.streams and all(type(n) is int and 0 < n <= 4096 for n in sizes)):
            raise InvalidInput(f"{self} needs streams, and whole sizes from 1 to 4096")

    def layer_sizes(self) -> dict[str, tuple[int, int]]:
        tokens = self.horizon * sum(self.streams)
        return perceptron_sizes(self.inputs, tokens, self.width, self.layers) | {"plan": (tokens, self.width)}

    def embeddings(self) -> dict[str, int]:
        return {"plan": self.horizon * len(self.streams)}

    def checked_contexts(self, contexts: Any) -> Floats:
        array = np.asarray(contexts)
        if array.dtype.kind not in "fi" or array.shape[1:] != (self.inputs,) or not array.size:
            raise InvalidInput(f"contexts must be rows of {self.inputs} numbers: {array.shape}")
        if not np.isfinite(array).all():
            raise InvalidInput("contexts must be finite")
        return array

    def encode(self, ops: Backend, contexts: Floats) -> Any:
        return _blocks(ops, _embedded(ops, contexts), range(self.layers - 1))[:, None, None]

    def predict(self, ops: Backend, cache: Any, plans: Ints, confidence: Floats, causal: bool) -> Any:
        horizon, tokens = self.horizon, one_hot(plans, self.streams, confidence)[:, :, None]
        if causal:  # Each step gets a pass of its own, on what it may see.
            seen = np.tri(horizon, k=-1, dtype=np.float32)[..., None].repeat(tokens.shape[-1], axis=-1)
            seen[range(horizon), range(horizon), self.streams[0] :] = 1
            tokens = tokens * seen
        hidden = cache + ops.layer("plan", ops.array(tokens.reshape(*tokens.shape[:3], -1)))
        logits = ops.layer("out", ops.normalise(_blocks(ops, hidden, range(self.layers - 1, self.layers))))
        logits = logits.reshape(*plans.shape[:2], -1, sum(self.streams))
        return logits[:, :, :: horizon + 1] if causal else logits


def _embedded(ops: Backend, inputs: Floats) -> Any:
    return ops.layer("context", ops.array(inputs.astype(np.float32)))


def _blocks(ops: Backend, hidden: Any, numbers: range) -> Any:
    for i in numbers:
        hidden = hidden + ops.layer(f"{i}.down", ops.layer(f"{i}.up", ops.normalise(hidden)))
    return hidden
