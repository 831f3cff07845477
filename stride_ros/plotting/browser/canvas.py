"""Keeps viser's scene equal to a drawing list, by sending only what has changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from viser import SceneApi

from stride_ros.plotting.browser.nodes import Node, nodes_of
from stride_ros.plotting.drawing import Item
from stride_ros.plotting.playback import Layers

_Key = tuple[str, str, int]


class Canvas:
    """Nodes are named by their layer and a number, so a name from a file is never taken for a path."""

    def __init__(self, scene: SceneApi) -> None:
        self._scene, self._numbers = scene, count()
        self._items: Layers = {}
        self._nodes: dict[str, dict[_Key, tuple[Node, Any]]] = {}

    def show(self, layers: Layers) -> None:
        """Replace these layers. The others stay."""
        for layer, items in layers.items():
            if items is not self._items.get(layer):
                self._items[layer] = items
                self._show(layer, items)

    def _show(self, layer: str, items: Sequence[Item]) -> None:
        old, new, seen = self._nodes.get(layer, {}), {}, Counter[tuple[str, str]]()
        for node in nodes_of(items):
            key = node.group, node.method, seen[node.group, node.method]
            seen[node.group, node.method] += 1
            if key in old and old[key][0].identity == node.identity:
                shown, handle = old.pop(key)
                for name, value in node.properties.items():
                    if isinstance(value, np.ndarray) or value != shown.properties[name]:
                        setattr(handle, name, value)
            else:
                add = getattr(self._scene, node.method)
                handle = add(f"/{layer}/{next(self._numbers)}", **node.geometry(), **node.properties)
            new[key] = node, handle
        for _, handle in old.values():
            handle.remove()
        self._nodes[layer] = new
