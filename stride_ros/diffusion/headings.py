"""What a workcell's prior is told besides: where in its cell the motion is.

The other conditions do not change when the scene and the ends turn together, so these alone carry the
canonical frame. A sample is an offset from the straight path, and is the same in both frames.
"""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats

_HARMONICS = np.arange(1, 5)
HEADINGS = 6 * len(_HARMONICS)


def headings(start: Floats, goal: Floats) -> Floats:
    """(..., HEADINGS) waves of the first joint's (...) canonical angles, at the ends and half-way.

    The two branches between the same ends are half a turn apart half-way.
    """
    angles = np.stack([start, goal, (start + goal) / 2], axis=-1)[..., None] * _HARMONICS
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1).reshape(*np.shape(start), HEADINGS)
