"""What a skill observes of PushT, and the frame in which it gives the pusher's targets."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from stride_ros.arrays import Floats

Frame = Literal["block", "goal"]
"""Counted from the block, a push is the same wherever that lies. Counted from the goal, each is new."""

GOAL = np.array([256, 256, np.pi / 4])
"""gym-pusht's."""

_CENTRE = 45j  # The block's centre of mass. Points are complex, and its stem lies along the imaginary axis.


def observe(states: Floats, before: Floats, goal: Floats, frame: Frame) -> Floats:
    """(..., 8) the pusher, its last step, and the place and direction of the goal or else of the block."""
    origin, axis = _frame(states[..., 2:] if frame == "block" else goal)
    other, other_axis = _frame(goal if frame == "block" else states[..., 2:])
    pusher = _complex(states)
    vectors = pusher - origin, pusher - _complex(before), other - origin, other_axis * 1j
    return np.concatenate([_real(vector / axis) for vector in vectors], axis=-1)


def to_action(targets: Floats, states: Floats, goal: Floats, frame: Frame) -> Floats:
    """Targets on the table, as a skill has them."""
    origin, axis = _frame(states[..., 2:] if frame == "block" else goal)
    return _real((_complex(targets) - origin) / axis)


def to_target(actions: Floats, states: Floats, goal: Floats, frame: Frame) -> Floats:
    """A skill's actions, as targets on the table, which is 512 pixels square."""
    origin, axis = _frame(states[..., 2:] if frame == "block" else goal)
    return _real(origin + _complex(actions) * axis).clip(0, 512)


def mirrored(rows: Floats) -> Floats:
    """Observations or actions, reflected in the stem. The block is symmetric, so those are as true."""
    return np.asarray(rows * np.resize([-1, 1], rows.shape[-1]))


def _frame(poses: Floats) -> tuple[Any, Any]:
    axis = np.exp(1j * poses[..., 2])
    return _complex(poses) + _CENTRE * axis, axis


def _complex(rows: Floats) -> Any:
    return rows[..., 0] + 1j * rows[..., 1]


def _real(points: Any) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)
