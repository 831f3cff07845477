"""The denoiser: a residual perceptron, as training runs it. Planning runs `inference`, which must agree."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Layer = Callable[[str, Any, Any], Any]
"""Maps a name, (B, inputs) and an optional (B or 1, outputs) to add, to (B, outputs).

A layer whose name ends in "up" is followed by a rectifier.
"""

_LARGEST = 2**14


@dataclass(frozen=True)
class Denoiser:
    """The network's sizes and forward pass. Stored priors and checkpoints hold these fields by name."""

    conditions: int
    dof: int
    modes: int
    width: int = 320
    scene_blocks: int = 2
    path_blocks: int = 2

    def __post_init__(self) -> None:
        if not all(type(size) is int and 0 <= size <= _LARGEST for size in vars(self).values()):
            raise ValueError(f"a network's sizes must be whole numbers up to {_LARGEST:,}")

    def layer_sizes(self) -> dict[str, tuple[int, int]]:
        """The inputs and outputs of each layer."""
        size, width = self.modes * self.dof, self.width
        blocks = [f"scene{i}" for i in range(self.scene_blocks)] + [
            f"path{i}" for i in range(self.path_blocks)
        ]
        return {
            "scene": (self.conditions, width),
            "path": (3 * size + 2, width),
            **{f"{block}.{half}": (width, width) for block in blocks for half in ("up", "down")},
            "out": (width, size),
        }

    def encode(self, layer: Layer, conditions: Any) -> Any:
        """Encode the conditions. It runs once for a problem; all samples and steps share the result."""
        return _blocks(layer, "scene", self.scene_blocks, layer("scene", conditions, None))

    def predict(self, xp: Any, layer: Layer, scene: Any, tangents: Any, paths: Any, level: Any) -> Any:
        """The velocity of (B, modes, dof) noisy tangents. `xp` is numpy or torch.

        `paths` holds the same samples as free control points, which enter by their cosine and sine only.
        `level` is (B, 2): the schedule's signal and noise.
        """
        flat, angles = tangents.reshape(len(tangents), -1), paths.reshape(len(tangents), -1)
        features = xp.concatenate([flat * level[:, :1], xp.cos(angles), xp.sin(angles), level], axis=1)
        hidden = _blocks(layer, "path", self.path_blocks, layer("path", features, scene))
        return layer("out", hidden, None).reshape(tangents.shape)


def _blocks(layer: Layer, name: str, count: int, hidden: Any) -> Any:
    for i in range(count):
        hidden = layer(f"{name}{i}.down", layer(f"{name}{i}.up", hidden, None), hidden)
    return hidden
