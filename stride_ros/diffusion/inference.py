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
from stride_ros.simd.jit import inner, kernel
from stride_ros.simd.lanes import WIDTH, lane, larger, load, spread, stack, store
from stride_ros.trajectory.splines import PINNED

_AT_ONCE = 4  # inputs
_HUGE_PAGE = 2**21  # bytes


class PackedLayers(NamedTuple):
    """Quantised layers: an input layer, residual blocks of two, and perhaps an output layer.

    Attributes:
        weights: The (inputs, outputs) table of each layer in turn, in units of their column's scale.
        columns: (2, outputs of every layer) scales and biases.
        spans: (layers, 4): the first weight, the inputs, the first column and the outputs, padded to lanes.
    """

    weights: Ints
    columns: Floats
    spans: Ints


def pack_layers(weights: Tensors, names: Sequence[str]) -> PackedLayers:
    tables, columns, spans, first, column = [], [], [], 0, 0
    for name in names:
        table = np.vstack([weights[f"{name}.weight"], weights[f"{name}.bias"]], dtype=np.float32)
        padded = np.pad(table, ((0, 0), (0, -table.shape[1] % WIDTH)))
        scales, (inputs, outputs) = abs(padded[:-1]).max(axis=0) / 32767 + 1e-30, padded[:-1].shape
        tables.append(np.rint(padded[:-1] / scales).astype(np.int16).ravel())
        columns.append([scales, padded[-1]])
        spans.append((first, inputs, column, outputs))
        first, column = first + inputs * outputs, column + outputs
    # NumPy asks for huge pages for so large an array. They spare the processor hundreds of page lookups.
    room = np.empty(first + _HUGE_PAGE, np.int16)
    aligned = room[-room.ctypes.data % _HUGE_PAGE // room.itemsize :][:first]
    return PackedLayers(np.concatenate(tables, out=aligned), np.hstack(columns), np.array(spans))


@inner
def _add_layer(layers: PackedLayers, number: int, inputs: Floats, outputs: Floats, floor: float) -> None:
    """Most probes see nothing and most rectifiers are off, so the weights of zero inputs go unread."""
    weights, columns, spans = layers
    first, depth, column, width = spans[number, 0], spans[number, 1], spans[number, 2], spans[number, 3]
    starts, values = stack(0, depth + _AT_ONCE), stack(np.float32(0), depth + _AT_ONCE)
    sums = stack(spread(0.0), width // WIDTH)
    for row in range(len(inputs)):
        count = 0
        for place in range(depth):
            starts[count], values[count] = first + place * width, inputs[row, place]
            count += inputs[row, place] != 0.0
        for k in range(count, count + _AT_ONCE):
            starts[k], values[k] = first, 0.0
        for block in range(width // WIDTH):
            sums[block] = spread(0.0)
        for k in range(0, count, _AT_ONCE):
            a, b, c, d = values[k], values[k + 1], values[k + 2], values[k + 3]
            on_a, on_b, on_c, on_d = starts[k], starts[k + 1], starts[k + 2], starts[k + 3]
            for block in range(width // WIDTH):
                at = block * WIDTH
                sums[block] += (load(weights, on_a + at) * a + load(weights, on_b + at) * b) + (
                    load(weights, on_c + at) * c + load(weights, on_d + at) * d
                )
        for block in range(width // WIDTH):
            at = block * WIDTH
            value = sums[block] * load(columns, 0, column + at) + load(columns, 1, column + at)
            store(larger(value + load(outputs, row, at), floor), outputs, row, at)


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
    work = np.empty((2, 1, layers.spans[0, 3]), np.float32)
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
    work = np.empty((2, count, max(len(scene), layers.spans[-1, 3])), np.float32)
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
