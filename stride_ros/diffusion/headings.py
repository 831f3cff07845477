"""A workcell prior's further conditioning: the direction in which the motion lies within its cell.

The other conditions do not change when the scene and the ends rotate together, so these alone carry the
canonical frame. A sample is an offset from the straight path, and is the same in both frames.
"""

from __future__ import annotations

import numpy as np

from stride_ros.arrays import Floats

_HARMONICS = np.arange(1, 5)
HEADING_FEATURES = 6 * len(_HARMONICS)


def heading_features(start: Floats, goal: Floats) -> Floats:
    """(..., HEADING_FEATURES) Fourier features of the first joint's angle at the ends and half-way.

    Angles are in the canonical frame. The two ways round between the same ends differ by π half-way.
    """
    angles = np.stack([start, goal, (start + goal) / 2], axis=-1)[..., None] * _HARMONICS
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1).reshape(
        *np.shape(start), HEADING_FEATURES
    )
