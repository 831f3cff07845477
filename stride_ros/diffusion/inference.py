"""The denoiser's forward pass as SIMD kernels. For a few samples, BLAS and torch spend longer setting up.

The weights are seldom in the processor's cache when a plan begins, so they are quantised to 16-bit integers.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stride_ros.arrays import Floats, Ints
from stride_ros.diffusion.schedule import add_noise, split_prediction
from stride_ros.formats.files.tensors import Tensors
from stride_ros.simd.frames import sin_cos
from stride_ros.simd.jit import inline, inner, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, lane, larger, load, spread, stack, store
from stride_ros.trajectory.splines import PINNED

_PANEL = 2 * WIDTH
_ROWS = 4


class PackedLayers(NamedTuple):
    """Quantised layers: an input layer, residual blocks of two, and perhaps an output layer.

    Output columns are grouped in panels of 32, which are stored one after another.

    Attributes:
        weights: (inputs of every panel, 32), in units of their column's scale.
        columns: (panels, 2, 32) scales and biases.
        spans: (layers, 4): the first row of weights, the inputs, the first panel and the panels.
    """

    weights: Ints
    columns: Floats
    spans: Ints


def pack_layers(weights: Tensors, names: Sequence[str]) -> PackedLayers:
    tables, columns, spans, row, panel = [], [], [], 0, 0
    for name in names:
        table = np.vstack([weights[f"{name}.weight"], weights[f"{name}.bias"]], dtype=np.float32)
        padded = np.pad(table, ((0, 0), (0, -table.shape[1] % _PANEL))).reshape(len(table), -1, _PANEL)
        scales, (depth, count, _) = abs(padded[:-1]).max(axis=0) / 32767 + 1e-30, padded[:-1].shape
        tables.append(np.rint(padded[:-1] / scales).astype(np.int16).swapaxes(0, 1).reshape(-1, _PANEL))
        columns.append(np.stack([scales, padded[-1]], axis=1))
        spans.append((row, depth, panel, count))
        row, panel = row + depth * count, panel + count
    return PackedLayers(np.concatenate(tables), np.concatenate(columns), np.array(spans))


@inline
def _add_product(sums: tuple[Lanes, Lanes], value: float, left: Lanes, right: Lanes) -> tuple[Lanes, Lanes]:
    return sums[0] + left * value, sums[1] + right * value


@inner
def _add_layer(layers: PackedLayers, number: int, inputs: Floats, outputs: Floats, floor: float) -> None:
    """Four rows by one panel at a time, so that the sums stay in registers.

    Most probes see nothing and most rectifiers are off, so the weights of inputs that are zero go unread.
    """
    weights, columns, spans = layers
    depth, last, count = spans[number, 1], len(inputs) - 1, 0
    used = stack(0, depth + 1)
    for place in range(depth):
        used[count], size = place, 0.0
        for row in range(len(inputs)):
            size += abs(inputs[row, place])
        count += size != 0.0
    for panel in range(spans[number, 3]):
        table, own = weights[spans[number, 0] + panel * depth :], columns[spans[number, 2] + panel]
        for row in range(0, len(inputs), _ROWS):
            a = b = c = d = spread(0.0), spread(0.0)
            first, second = inputs[row], inputs[min(row + 1, last)]
            third, fourth = inputs[min(row + 2, last)], inputs[min(row + 3, last)]
            for place in range(count):
                k = np.uint64(used[place])  # Unsigned, so that indexing checks no sign.
                left, right = load(table, k, 0), load(table, k, WIDTH)
                a, b = _add_product(a, first[k], left, right), _add_product(b, second[k], left, right)
                c, d = _add_product(c, third[k], left, right), _add_product(d, fourth[k], left, right)
            for n in range(min(_ROWS, len(inputs) - row)):
                for half in range(2):
                    at, to = half * WIDTH, panel * _PANEL + half * WIDTH
                    value = (a, b, c, d)[n][half] * load(own, 0, at) + load(own, 1, at)
                    store(larger(value + load(outputs, row + n, to), floor), outputs, row + n, to)


@inner
def _fill(rows: Floats, values: Floats) -> None:
    for row in range(len(rows)):
        for i in range(rows.shape[1]):
            rows[row, i] = values[i] if i < len(values) else 0.0


@inner
def _run(layers: PackedLayers, inputs: Floats, hidden: Floats, spare: Floats) -> None:
    """Add the blocks' output to `hidden`. That of a last layer goes into `spare`."""
    _add_layer(layers, 0, inputs, hidden, -np.inf)
    for number in range(1, len(layers.spans), 2):
        is_last = number + 1 == len(layers.spans)
        _fill(spare, hidden[0, :0])
        _add_layer(layers, number, hidden, spare, -np.inf if is_last else 0.0)
        if not is_last:
            _add_layer(layers, number + 1, spare, hidden, -np.inf)


@kernel
def encode(layers: PackedLayers, conditions: Floats) -> Floats:
    """`Denoiser.encode` of (1, conditions)."""
    work = np.empty((2, 1, layers.spans[0, 3] * _PANEL), np.float32)
    _fill(work[0], conditions[0, :0])
    _run(layers, conditions, work[0], work[1])
    scene: Floats = work[0, 0]
    return scene


@kernel
def denoise(
    layers: PackedLayers,
    scene: Floats,
    line: Floats,
    modes: Floats,
    parts: Floats,
    shares: tuple[float, float],
) -> None:
    """One DDIM step, in place: `parts` (2, B, modes, dof) holds the clean estimates and their noise.

    `line` is the straight path as the network sees it.
    """
    (_, count, free, dof), (signal, noise) = parts.shape, shares
    size = free * dof
    features = np.empty((count, 3 * size + 2), np.float32)
    work = np.empty((2, count, max(len(scene), layers.spans[-1, 3] * _PANEL)), np.float32)
    for n in range(count):
        for i in range(free):
            for j in range(dof):
                parts[0, n, i, j] = add_noise(parts[0, n, i, j], parts[1, n, i, j], signal, noise)
        for i in range(free):
            for j in range(dof):
                angle = line[PINNED + i, j]
                for k in range(free):
                    angle += modes[PINNED + i, k] * parts[0, n, k, j]
                (sin, cos), at = sin_cos(spread(angle)), i * dof + j
                features[n, at] = parts[0, n, i, j] * signal
                features[n, size + at], features[n, 2 * size + at] = lane(cos, 0), lane(sin, 0)
        features[n, -2], features[n, -1] = shares
    _fill(work[0], scene)
    _run(layers, features, work[0], work[1])
    for n in range(count):
        for i in range(free):
            for j in range(dof):
                clean, random = split_prediction(parts[0, n, i, j], work[1, n, i * dof + j], signal, noise)
                parts[0, n, i, j], parts[1, n, i, j] = clean, random
