"""The network's layers for planning. At a batch of a few samples, BLAS and torch spend longer setting up."""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.files.tensors import Tensors
from stride_ros.simd.jit import inline, kernel
from stride_ros.simd.lanes import WIDTH, Lanes, larger, load, spread, store

_PANEL = 2 * WIDTH
_ROWS = 4


class DenseLayers:
    """A `network.Layer` over stored weights."""

    def __init__(self, weights: Tensors) -> None:
        self._layers = {}
        for name in (key.removesuffix(".bias") for key in weights if key.endswith(".bias")):
            table = np.vstack([weights[f"{name}.weight"], weights[f"{name}.bias"]])
            padded = np.pad(table, ((0, 0), (0, -table.shape[1] % _PANEL))).reshape(len(table), -1, _PANEL)
            panels = np.ascontiguousarray(padded.swapaxes(0, 1), np.float32)
            self._layers[name] = panels, table.shape[1], 0.0 if name.endswith("up") else -np.inf

    def __call__(self, name: str, inputs: Floats, added: Floats | None) -> Floats:
        panels, width, floor = self._layers[name]
        outputs = _multiply(np.ascontiguousarray(inputs, np.float32), panels, floor)[:, :width]
        return outputs if added is None else outputs + added


@inline
def _add_product(sums: tuple[Lanes, Lanes], value: float, left: Lanes, right: Lanes) -> tuple[Lanes, Lanes]:
    return sums[0] + left * value, sums[1] + right * value


@kernel
def _multiply(inputs: Floats, panels: Floats, floor: float) -> Floats:
    """Four rows by one panel of columns at a time, so that the sums stay in registers."""
    rows, depth = inputs.shape
    outputs = np.empty((rows + _ROWS, len(panels) * _PANEL), np.float32)
    for panel in range(len(panels)):
        for row in range(0, rows, _ROWS):
            a = b = c = d = load(panels, panel, depth, 0), load(panels, panel, depth, WIDTH)
            second, third, fourth = min(row + 1, rows - 1), min(row + 2, rows - 1), min(row + 3, rows - 1)
            for k in range(depth):
                left, right = load(panels, panel, k, 0), load(panels, panel, k, WIDTH)
                a, b = (
                    _add_product(a, inputs[row, k], left, right),
                    _add_product(b, inputs[second, k], left, right),
                )
                c, d = (
                    _add_product(c, inputs[third, k], left, right),
                    _add_product(d, inputs[fourth, k], left, right),
                )
            for n, sums in enumerate((a, b, c, d)):
                store(larger(sums[0], spread(floor)), outputs, row + n, panel * _PANEL)
                store(larger(sums[1], spread(floor)), outputs, row + n, panel * _PANEL + WIDTH)
    return outputs[:rows]
