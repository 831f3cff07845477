"""Small helpers for viser's inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from viser import GuiApi, GuiDropdownHandle

from stride_ros.formats.files.values import Triple

NOTHING = "(none)"
"""A dropdown's entry for no choice."""

_STEP = 0.001  # m


def block(html: str, style: str = "", role: str = "note") -> str:
    """Markup, in which any name must be escaped already, with the margins of the inputs about it."""
    common = "padding:0 0.8em 0.5em;font-size:13px;line-height:1.35;overflow-wrap:anywhere"
    return f'<div role="{role}" style="{common};{style}">{html}</div>'


def offer(dropdown: GuiDropdownHandle[str], options: Iterable[str], chosen: str) -> None:
    """Set a dropdown's entries, and the one that is chosen if it is among them."""
    if (entries := tuple(dict.fromkeys(options))) != dropdown.options:
        dropdown.options = entries
    if chosen != dropdown.value and chosen in entries:
        dropdown.value = chosen  # type: ignore[misc]  # viser's setter is hidden from mypy.


class Lengths:
    """A field for three lengths [m], which is left to whoever types in it until the lengths change."""

    def __init__(self, gui: GuiApi, label: str, on_input: Callable[[Any], Any]) -> None:
        self._field: Any = gui.add_vector3(f"{label} [m]", (0.0, 0.0, 0.0), step=_STEP)
        self._field.on_update(on_input)
        self._shown: Triple | None = None

    def show(self, value: Triple | None) -> None:
        """None disables the field."""
        is_new, self._shown, self._field.disabled = value != self._shown, value, value is None
        if value and is_new and not np.allclose(self._field.value, value, rtol=0, atol=0.6 * _STEP):
            x, y, z = (round(float(length), 3) + 0.0 for length in value)
            self._field.value = x, y, z
