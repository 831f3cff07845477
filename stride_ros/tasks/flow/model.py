"""A trained GenPlan model: sampling plans, scoring them, and its file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.random import Generator

from stride_ros.arrays import Bools, Floats, Ints
from stride_ros.errors import InvalidInput, MalformedFile, UnknownName
from stride_ros.formats.files.documents import FilePath
from stride_ros.formats.files.tensors import DAMAGE, Tensors, check_layers, load_tensors, save_tensors
from stride_ros.tasks.flow.markov_chain import MarkovChain
from stride_ros.tasks.flow.network import FREE, Backend, Network, TokenDenoiser, checked_tokens
from stride_ros.tasks.flow.perceptron import Perceptron

Variant = Literal["mask", "uniform", "cloning"]
"""GenPlan's two kinds of noise, and the baseline: the same network, writing actions from first to last."""

EPSILON = 1e-5
_KIND, _VERSION = "task model", 2


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model. Its contexts are what its network takes.

    A `Network` takes (B, N, features) sets of tokens, of which one that is all `FREE` is padding.
    A `Perceptron` takes (B, inputs) real numbers.

    Attributes:
        weights: "<layer>.weight" as (inputs, outputs) and "<layer>.bias", for each layer of the network.
        notes: Any JSON that the domain needs in order to read the tokens.
    """

    network: TokenDenoiser
    variant: Variant
    weights: Tensors
    notes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.variant not in get_args(Variant):
            raise UnknownName("variant", self.variant, get_args(Variant))

    @cached_property
    def ops(self) -> Backend:
        """The network's operations in NumPy, with these weights."""
        return numpy_backend(self.weights)

    def sample(
        self,
        contexts: Ints | Floats,
        rng: Generator,
        count: int = 16,
        pinned: Ints | None = None,
        banned: Mapping[int, Bools] | None = None,
        steps: int | None = None,
        revision: float = 0.0,
        temperature: float = 1.0,
        ranked: bool = True,
    ) -> Ints:
        """Return (B, count, horizon, streams) plans; if `ranked`, each context's in order of rising energy.

        Args:
            contexts: B contexts.
            rng: The source of randomness.
            count: The plans for each context.
            pinned: Tokens that every plan has, and FREE elsewhere. It broadcasts to (B, horizon, streams).
            banned: For a stream's index, the values that are not drawn. They broadcast to (B, horizon, size).
            steps: Passes of the network: one for each step of a plan by default, and always for cloning.
            revision: The rate at which decided tokens return to noise.
            temperature: 0 takes the likeliest value at each draw.
            ranked: Whether to order the plans by energy, which takes one more pass for each step.
        """
        network, steps = self.network, self.network.horizon if steps is None else steps
        if not (count > 0 and steps > 0 and 0 <= revision < np.inf and 0 <= temperature < np.inf):
            raise InvalidInput("count and steps must be above 0, and revision and temperature 0 or more")
        cache, pins = self._encode(contexts, pinned)
        bias = self._ban_bias(pins, banned or {})

        def denoise(tokens: Ints, confidence: Floats) -> Ints:
            scores = self._logits(cache, tokens, confidence) + bias
            # The largest of the logits plus Gumbel noise is a draw from their softmax.
            scores -= temperature * np.log(rng.standard_exponential(scores.shape, np.float32) + 1e-30)
            return np.stack([part.argmax(axis=-1) for part in network.split(scores)], axis=-1)

        plans = pins.repeat(count, axis=1)
        if self.variant == "cloning":
            for step in range(network.horizon):
                drawn = np.where(plans == FREE, denoise(plans, np.ones(plans.shape)), plans)
                plans[:, :, step, 0] = drawn[:, :, step, 0]
            plans = drawn
        else:
            plans = MarkovChain(network.streams, self.variant == "uniform").run(
                denoise, plans, steps, revision, rng
            )
        if ranked and count > 1:
            order = self._energy(cache, plans, pins).argsort(axis=1, kind="stable")
            plans = np.take_along_axis(plans, order[..., None, None], axis=1)
        return plans

    def energy(self, contexts: Ints | Floats, plans: Ints, pinned: Ints | None = None) -> Floats:
        """The sum of -log p(action) for (B, count) plans, with each step but its pins hidden in turn.

        For cloning, each action is given only those before it, which makes this the negative log-likelihood.
        """
        cache, pins = self._encode(contexts, pinned)
        return self._energy(cache, self.network.checked_plans(plans, 4), pins)

    def _encode(self, contexts: Ints | Floats, pinned: Ints | None) -> tuple[Any, Ints]:
        network = self.network
        cache = network.encode(self.ops, network.checked_contexts(contexts))
        shape = len(contexts), network.horizon, len(network.streams)
        pins = _broadcast(FREE if pinned is None else pinned, shape, "pinned")
        return cache, checked_tokens(pins, network.streams, 3, "pinned")[:, None].astype(np.int64)

    def _ban_bias(self, pins: Ints, banned: Mapping[int, Bools]) -> Floats:
        """What to add to the logits so that banned values are not drawn."""
        bias = np.zeros((*pins.shape[:-1], sum(self.network.streams)), np.float32)
        parts = dict(enumerate(self.network.split(bias[:, 0])))
        for stream, values in banned.items():
            if stream not in parts:
                raise InvalidInput(f"banned: there is no stream {stream!r}")
            bans = _broadcast(values, parts[stream].shape, f"banned[{stream}]").astype(bool)
            if (bans.all(axis=-1) & (pins[:, 0, :, stream] == FREE)).any():
                raise InvalidInput(f"every value of stream {stream} is banned at some step")
            parts[stream][bans] = -np.inf
        return bias

    def _logits(self, cache: Any, plans: Ints, confidence: Floats) -> Any:
        return self.network.predict(self.ops, cache, plans, confidence, self.variant == "cloning")

    def _energy(self, cache: Any, plans: Ints, pins: Ints) -> Floats:
        steps, pinned = np.arange(self.network.horizon), np.broadcast_to(pins != FREE, plans.shape)
        if self.variant == "cloning":
            logits = self._logits(cache, plans, pinned | (np.arange(plans.shape[-1]) == 0))
        else:
            each = [self._logits(cache, plans, pinned | (steps != k)[:, None])[:, :, k] for k in steps]
            logits = np.stack(each, axis=2)
        probabilities = np.take_along_axis(_softmax(self.network.split(logits)[0]), plans[..., :1], axis=-1)[
            ..., 0
        ]
        return np.asarray(
            -np.log(probabilities + 1e-30).sum(axis=-1, where=~pinned[..., 0] & (plans[..., 0] != FREE))
        )

    def save(self, path: FilePath) -> None:
        """Write the model as a safetensors file."""
        notes = {"network": vars(self.network), "variant": self.variant, "notes": self.notes}
        save_tensors(path, _KIND, _VERSION, notes, self.weights)

    @classmethod
    def load(cls, path: FilePath) -> Model:
        """Read a model that `save` wrote. Raises `MalformedFile`."""
        notes, arrays = load_tensors(path, _KIND, _VERSION)
        try:
            sizes: Any = {k: tuple(n) if type(n) is list else n for k, n in dict(notes["network"]).items()}
            network = Perceptron(**sizes) if "inputs" in sizes else Network(**sizes)
            check_layers(arrays, network.layer_sizes())
            return cls(network, notes["variant"], arrays, dict(notes["notes"]))
        except DAMAGE as error:
            raise MalformedFile(f"{path}: is a damaged task model: {error}") from None


def numpy_backend(stored: Tensors) -> Backend:
    """A network's operations in NumPy, with these weights."""
    weights = {name: array.astype(np.float32) for name, array in stored.items()}

    def layer(name: str, inputs: Floats) -> Any:
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ weights[f"{name}.weight"]
        outputs += weights[f"{name}.bias"]
        return (np.maximum(outputs, 0) if name.endswith("up") else outputs).reshape(*inputs.shape[:-1], -1)

    return Backend(np, np.asarray, layer, _softmax, _normalise)


def _broadcast(values: Any, shape: tuple[int, ...], what: str) -> Any:
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise InvalidInput(f"{what} does not broadcast to {shape}") from None


def _softmax(scores: Floats) -> Any:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def _normalise(values: Floats) -> Any:
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(np.vecdot(centred, centred)[..., None] / values.shape[-1] + EPSILON)
