"""A trained skill: planning its next actions, and its file."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from stride_ros.arrays import Floats, Ints
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath
from stride_ros.formats.files.tensors import DAMAGE, Tensors, check_layers, load_tensors, save_tensors
from stride_ros.tasks.flow.model import Model, numpy_backend
from stride_ros.tasks.flow.network import Backend
from stride_ros.tasks.flow.perceptron import Perceptron, perceptron_sizes, regress
from stride_ros.tasks.skill.scaling import Scaling
from stride_ros.tasks.skill.settings import Learning

TEMPERATURE = 0.7
_KIND, _VERSION = "skill", 1


@dataclass(frozen=True, eq=False)
class Skill:
    """Continuous actions for an observation, as they were demonstrated. `fit_skill` makes one.

    A flow draws a token for each chunk of the next actions. A second network adds an offset to the chunks
    that the tokens stand for.

    Attributes:
        learning: The settings that it was trained with.
        codebook: (horizon, codes, chunk × acted) the scaled chunk of each token. Regression has no codes.
        flow: The model of the tokens, or None for regression.
        offsets: The second network's weights.
    """

    learning: Learning
    scaling: Scaling
    codebook: Floats
    flow: Model | None
    offsets: Tensors

    @property
    def observed(self) -> int:
        """The numbers in an observation."""
        return len(self.scaling.mean)

    @property
    def ahead(self) -> int:
        """The actions in a plan."""
        return self.learning.horizon * self.learning.chunk

    @cached_property
    def _ops(self) -> Backend:
        return numpy_backend(self.offsets)

    def plan(
        self, observations: ArrayLike, rng: Generator, temperature: float = TEMPERATURE, count: int = 1
    ) -> Floats:
        """The next (ahead, acted) actions for one observation, or (B, ahead, acted) for B of them.

        No action is outside the least and the greatest that were demonstrated. Take the first few, and plan
        again.

        Args:
            rng: The source of randomness.
            temperature: 1 chooses among the demonstrated ways as often as each was shown. Less favours the
                commoner ones.
            count: How many plans to draw, of which the one of least energy is returned.
        """
        given = values.array(observations, "the observation")
        if given.ndim not in (1, 2) or given.shape[-1] != self.observed or not given.size:
            raise InvalidInput(f"an observation needs {self.observed} numbers, not the shape {given.shape}")
        rows = np.atleast_2d(given)
        features = self.scaling.features(rows)
        tokens = None
        if self.flow:
            [rng] = values.instances(rng, (Generator,), "rng")
            tokens = self.flow.sample(features, rng, count, temperature=temperature)[:, 0, :, 0]
        inputs, centres = offset_inputs(features, self.codebook, tokens)
        scaled = centres + regress(self._ops, inputs, self.learning.layers)
        plans = self.scaling.actions(rows, scaled.reshape(len(rows), self.ahead, -1))
        return plans if given.ndim == 2 else plans[0]

    def save(self, path: FilePath) -> None:
        """Write the skill as a safetensors file."""
        parts = {
            "scaling": self.scaling._asdict(),
            "flow": self.flow.weights if self.flow else {},
            "offsets": self.offsets | {"codebook": self.codebook},
        }
        arrays = {f"{part}/{name}": array for part, each in parts.items() for name, array in each.items()}
        save_tensors(path, _KIND, _VERSION, {"learning": vars(self.learning)}, arrays)

    @classmethod
    def load(cls, path: FilePath) -> Skill:
        """Read a skill that `save` wrote. Raises `MalformedFile`."""
        notes, arrays = load_tensors(path, _KIND, _VERSION)
        scaling, flow, offsets = (
            {name.removeprefix(part): array for name, array in arrays.items() if name.startswith(part)}
            for part in ("scaling/", "flow/", "offsets/")
        )
        try:
            learning, (observed, acted) = Learning(**notes["learning"]), scaling["anchors"].shape
            network, model = flow_network(learning, observed), None
            book = (
                learning.horizon,
                learning.codes * (learning.variant != "regression"),
                learning.chunk * acted,
            )
            check_layers(scaling, {}, **Scaling.shapes(observed, acted))
            check_layers(offsets, offset_sizes(learning, observed, acted), codebook=book)
            if learning.variant != "regression":
                check_layers(flow, network.layer_sizes())
                model = Model(network, learning.variant, flow)
            return cls(learning, Scaling(**scaling), offsets.pop("codebook"), model, offsets)
        except DAMAGE as error:
            raise MalformedFile(f"{path}: is a damaged skill: {error}") from None


def flow_network(learning: Learning, observed: int) -> Perceptron:
    """The sizes of the network that denoises the tokens."""
    return Perceptron(2 * observed, (learning.codes,), learning.horizon, learning.width, learning.layers)


def offset_sizes(learning: Learning, observed: int, acted: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer of the network that regresses the offsets."""
    outputs = learning.horizon * learning.chunk * acted
    inputs = 2 * observed + outputs * (learning.variant != "regression")
    return perceptron_sizes(inputs, outputs, learning.width, learning.layers)


def offset_inputs(features: Floats, codebook: Floats, tokens: Ints | None) -> tuple[Floats, Any]:
    """What that network is given for (B, horizon) tokens, and what its outputs are added to."""
    if tokens is None:
        return features, 0.0
    centres = codebook[range(len(codebook)), tokens].reshape(len(tokens), -1)
    return np.hstack([features, centres]), centres
