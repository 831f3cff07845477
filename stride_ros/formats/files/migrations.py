"""Bringing stored arrays of an older format version up to the next one."""

import re
from collections.abc import Callable
from typing import Any

_ATTENTION_LAYERS = {"ask": "query", "offer": "key_value", "mix": "output"}
_ATTENTION = re.compile(rf"(?<=\d\.)({'|'.join(_ATTENTION_LAYERS)})(?=\.)")


def _rename_attention_layers(arrays: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's optimiser state is named after the weights, and is renamed with them."""
    return {_ATTENTION.sub(lambda old: _ATTENTION_LAYERS[old[0]], name): a for name, a in arrays.items()}


MIGRATIONS: dict[tuple[str, int], Callable[[dict[str, Any]], dict[str, Any]]] = {
    ("task model", 1): _rename_attention_layers,
    ("checkpoint", 2): _rename_attention_layers,
    # These only gained a note, of their viewpoints. Without it they have `Viewpoints.plain`.
    ("prior", 1): dict,
    ("dataset", 1): dict,
}
"""By a file's kind and version: what turns its arrays into those of the next version."""
